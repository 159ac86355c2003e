"""Characters through the real adapter, daemon and disk."""

import itertools
import json
import shutil

import pytest

from schemas.characters.tools import TOOLSET
from tests.characters.edits import FILES
from tests.characters.fighters import FULL

_NAMES = (f"copy{number}" for number in itertools.count())


def save(root, files):
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)


@pytest.fixture(scope="module")
def agent(shared_studio):
    save(shared_studio.root, FILES)
    return shared_studio.agent("--toolsets", "characters")


@pytest.fixture
def who(agent):
    """A copy of Ember for this test alone."""
    name = next(_NAMES)
    agent.call("duplicate_character", character_id="ember", new_id=name)
    return {"character_id": name}


@pytest.fixture
def states(shared_studio, who):
    return shared_studio.root / "characters" / who["character_id"] / "states"


def test_the_tools_fit_their_budget_and_the_guides_can_be_read(agent):
    tools = agent.request("tools/list")["tools"]
    ours = [tool for tool in tools if tool["name"] in {c.tool() for c in TOOLSET.commands}]
    assert len(ours) == 30 and len(tools) <= 45
    for_the_model = [
        {key: tool[key] for key in ("name", "description", "inputSchema")} for tool in ours
    ]
    assert len(json.dumps(for_the_model, separators=(",", ":"))) <= 17_500
    for guide, words in (("notation", "QCF"), ("rules", "registry")):
        read = agent.request("resources/read", {"uri": f"framesmith://{guide}_guide"})
        assert words in read["contents"][0]["text"]


def test_make_all_light_attacks_one_frame_faster(agent, shared_studio):
    root, real = shared_studio.root, {"character_id": "wren"}
    save(root, {path: data for path, data in FULL.items() if "/wren/" in path})
    before = shared_studio.files()
    agent.call("create_checkpoint", name="before-lights")
    reply = agent.call(
        "batch_update_moves", **real, where='button == "L"', adjust='{"startup": "-1"}'
    )

    assert reply["files_written"]
    assert json.loads((root / "characters/wren/states/5L.json").read_text())["startup"] == 5
    table = {
        row["id"]: row["startup"] for row in agent.call("get_frame_data_table", **real)["moves"]
    }
    assert [table[stem] for stem in ("5L", "2L", "j.L", "5M")] == [5, 4, 3, 9]
    assert "wren 2L: startup 5 -> 4" in shared_studio.cli("log").stdout
    notes = agent.call("get_patch_notes", **{"from": "before-lights"}, **real)["notes"]
    assert any("now links into itself" in note["note"] for note in notes)
    agent.call("undo", command_id=reply["command_id"])
    assert shared_studio.files() == before


def test_framesmiths_later_names_work(agent, who):
    state = agent.call("get_state", **who, state_input="5L")
    agent.call("update_state", **who, state_data=state | {"damage": 33})
    agent.call("create_state", **who, state_data=state | {"input": "6L"})
    agent.call("delete_state", **who, state_input="5M")
    damage = {row["id"]: row["damage"] for row in agent.call("list_states", **who)["moves"]}
    assert (damage["5L"], damage["6L"], "5M" in damage) == (33, 30, False)


def test_an_outside_edit_is_seen_at_once_and_a_broken_one_is_left_alone(agent, who, states):
    jab, file = {**who, "move_input": "5L"}, states / "5L.json"
    revision = agent.call("get_move", **jab)["revision"]
    file.write_text(file.read_text().replace('"damage": 30', '"damage": 44'))
    edit = {"move_data": {"hitstun": 14}}
    assert (
        agent.refusal("update_move", **jab, **edit, expected_revision=revision).code == "conflict"
    )
    assert agent.call("update_move", **jab, **edit)["move"]["damage"] == 44

    file.write_text('{\n  "input": ')
    refusal = agent.refusal("update_move", **jab, move_data={"damage": 1})
    assert (refusal.code, refusal.details["line"], file.read_text()) == (
        "conflict",
        2,
        '{\n  "input": ',
    )
    assert agent.call("update_move", **who, move_input="5M", **edit)["files_written"]


def test_deleting_a_character_is_undone_to_the_byte(agent, who, states, shared_studio):
    (states / "9X.json").write_text("{oops")
    before = shared_studio.files()
    reply = agent.call("delete_character", **who)
    assert not states.parent.exists()
    agent.call("undo", command_id=reply["command_id"])
    assert shared_studio.files() == before


def test_an_import_is_one_step_and_an_export_comes_back_unchanged(agent, shared_studio):
    before, new = shared_studio.files(), {"character_id": "fresh"}
    preview = agent.call("import_frame_data", **new, path="sheets/frames.csv", dry_run=True)
    assert preview["consequences"] == ["fresh joins the roster, with 2 moves"]
    reply = agent.call("import_frame_data", **new, path="sheets/frames.csv")
    export = agent.call("export_character", **new, format="xlsx")
    assert agent.call("import_frame_data", **new, path=export["path"])["changed"] is False
    agent.call("undo", command_id=export["command_id"])
    agent.call("undo", command_id=reply["command_id"])
    assert shared_studio.files() == before


def test_the_rosters_figures_follow_edits(agent, who):
    def own_outliers():
        return [(row["move"], row["field"]) for row in agent.call("get_summary", **who)["outliers"]]

    assert ("5M", "damage") not in own_outliers()
    agent.call("update_move", **who, move_input="5M", move_data={"damage": 9000})
    assert own_outliers()[0] == ("5M", "damage")
    agent.call("delete_character", **who)
    assert who["character_id"] not in [
        r["character_id"] for r in agent.call("get_summary")["characters"]
    ]


def test_a_picture_reaches_the_client(agent, who):
    reply, png = agent.picture("render_move", **who, move_input="5L")
    assert (reply["meter"]["attacker"], png[:4]) == ("ssssaarrrrrrr", b"\x89PNG")


@pytest.mark.slow
@pytest.mark.needs("deleting watched folders")
def test_an_edit_made_while_stopped_is_logged_and_the_log_rebuilds_it_all(
    agent, states, shared_studio
):
    shared_studio.stop()
    (states / "2L.json").write_text((states / "2L.json").read_text().replace("Cinder", "Ash"))
    shared_studio.cli("start")
    assert '"Cinder Kick" -> "Ash Kick"' in " ".join(shared_studio.cli("log").stdout.split())
    before, summary = shared_studio.files(), agent.call("get_summary")
    shutil.rmtree(shared_studio.root / "characters")
    shared_studio.cli("rebuild")
    after = shared_studio.files()
    assert [path for path in before | after if before.get(path) != after.get(path)] == []
    assert agent.call("get_summary") == summary


def test_every_decision_comes_out_the_same_again(agent, shared_studio, tmp_path):
    agent.call("import_frame_data", character_id="again", path="sheets/frames.csv")
    shared_studio.cli("log", "--export", tmp_path / "all.jsonl")
    shared_studio.cli("replay", tmp_path / "all.jsonl", "--check")


def test_a_balance_pass_is_proposed_compared_accepted_checked_and_undone(studio):
    save(studio.root, FULL)
    agent, lights = studio.agent("--toolsets", "characters"), {"where": 'button == "L"'}
    rule = {"name": "Minus lights", **lights, "require": "advantage_on_block <= -2"}
    assert agent.call("update_game_rules", balance=[rule])["violation_count"] == 3
    failed = studio.cli("check", "--errors-only", status=1).stdout
    assert "characters/wren/states/5L.json: 5L advantage_on_block: error:" in failed

    before = studio.files()
    solved = {**lights, "set": {"advantage_on_block": -2}, "reason": "Turns should end."}
    renamed = {"character_id": "wren", "move_input": "5L", "new_input": "4L"}
    steps = [("batch_update_moves", solved), ("rename_move", renamed)]
    agent.call("batch", steps=[{"tool": t, "arguments": a} for t, a in steps], proposal="mild")
    agent.call("batch_update_moves", **lights, set={"advantage_on_block": -5}, proposal="harsh")
    sides = {"from": "now", "to": "proposal:mild", "versus": "proposal:harsh"}
    table = agent.call("get_patch_notes", **sides, format="markdown")["markdown"]
    assert "5L is renamed to 4L" in table and "-1 → -5 on block" in table and "*Turns" in table
    fight = {"attacker": "wren", "moves": ["4L"], "defender_action": "block"}
    assert agent.call("simulate_sequence", **fight, proposal="mild")["steps"][0]["advantage"] == -2
    assert agent.call("validate_character", proposal="mild")["valid"] and studio.files() == before

    agent.call("update_game_rules", balance=[rule | {"require": "advantage_on_block > -5"}])
    assert "Minus lights" in agent.refusal("accept_proposal", name="harsh").message
    agent.call("undo")
    agent.call("create_checkpoint", name="before")
    accepted = agent.call("accept_proposal", name="mild")
    studio.cli("check")
    assert not agent.call("validate_character", at="before")["valid"]
    agent.call("undo", command_id=accepted["command_id"])
    assert studio.files() == before
