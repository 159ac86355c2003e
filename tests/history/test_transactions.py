"""Batches, proposals, merges and revisions, through the real adapter."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from daemon.cli.common import with_daemon
from daemon.log.store import Entry, LogStore
from daemon.system.ids import new_envelope
from schemas.errors import Refusal
from tests.characters.edits import FILES as CHARACTERS
from tests.harness import Studio
from tests.history.moves import damage, hit
from tests.music.edits import FILES as MUSIC
from tests.patches.edits import FILES as PATCHES
from tests.spine.git import commit_all, git

JAB, DAWN = "characters/moss/moves/5L.json", "music/songs/dawn.js"
MOVE = {"character_id": "moss", "move_input": "5L"}
OSC = {"deviceName": "Drone", "id": "osc"}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    with Studio(tmp_path_factory.mktemp("all")) as studio:
        for path, data in (CHARACTERS | MUSIC | PATCHES).items():
            (studio.root / path).parent.mkdir(parents=True, exist_ok=True)
            (studio.root / path).write_bytes(data)
        studio.me = studio.agent(name="me")
        studio.me.call("create_checkpoint", name="fresh")
        yield studio


@pytest.fixture
def work(workspace):
    yield workspace
    workspace.me.call("restore_checkpoint", name="fresh")
    for row in workspace.me.call("list_proposals")["proposals"]:
        workspace.me.call("discard_proposal", name=row["name"])


def step(tool, **arguments):
    return {"tool": tool, "arguments": arguments}


def voice(name, code):
    patch = [{"action": "replace_voice", "voice": name, "new_content": code}]
    return {"project": "dawn", "patch": patch}


def jab(**fields):
    return MOVE | {"move_data": fields}


def position(agent):
    return agent.call("get_status")["position"]


EVERY_DOMAIN = [
    step("update_move", **jab(damage=41)),
    step("update_move", **jab(startup=9)),
    step("update_song", **voice("kick", 's("bd*2")')),
    step("init_device", deviceName="Fresh"),
    step("max_create_object", id="osc", x=10, y=10, **{"class": "cycle~ 220"}),
    step("set_face_theme", theme="night"),
]


def test_a_batch_is_one_record_one_line_of_history_and_one_undo(work):
    me, before, start = work.me, work.files(), position(work.me)
    assert len(me.call("batch", steps=EVERY_DOMAIN, dry_run=True)["would_change"]) >= 6
    assert (work.files(), position(me)) == (before, start)

    reply = me.call("batch", steps=EVERY_DOMAIN)
    assert len(reply["results"]) == 6 and reply["results"][4]["device"] == "Fresh"
    assert reply["hardware"]["patches"]["delivered"] is False
    assert reply["hardware"]["face"]["delivered_to"] == []
    stored = json.loads(work.files()[JAB])
    assert (stored["damage"], stored["startup"]) == (41, 9)
    assert b"cycle~ 220" in work.files()["patches/Fresh.maxpat"]
    (entry,) = me.call("get_history", since=start, outcome="ok")["entries"]
    assert (entry["tool"], entry["position"]) == ("batch", start + 1)
    me.call("undo")
    assert work.files() == before


@pytest.mark.parametrize(
    ("bad", "code"),
    [
        (step("update_move", **jab(active=0)), "validation_error"),
        (step("update_move", character_id="moss"), "validation_error"),
        (step("update_move", **jab(damage=1), proposal="other"), "validation_error"),
        (step("get_move", **MOVE), "validation_error"),
        (step("undo"), "validation_error"),
        (step("batch", steps=[]), "validation_error"),
        (step("updat_move"), "not_found"),
        (step("reverse_rejected"), "not_found"),
    ],
)
def test_a_refused_step_is_named_and_nothing_lands(work, bad, code):
    before, start = work.files(), position(work.me)
    refusal = work.me.refusal("batch", steps=[EVERY_DOMAIN[0], bad])
    assert (refusal.code, refusal.details["step"]) == (code, 1)
    assert (work.files(), position(work.me)) == (before, start)


def test_a_batch_exports_what_its_earlier_steps_made(work):
    export = step("export_character", character_id="moss", output_path="out/moss.json")
    work.me.call("batch", steps=[step("update_move", **jab(damage=777)), export])
    assert b"777" in work.files()["out/moss.json"]
    work.me.call("undo")
    assert "out/moss.json" not in work.files()


def test_a_proposal_changes_nothing_until_it_is_accepted(work):
    me, before = work.me, work.files()
    reply = me.call("batch", steps=EVERY_DOMAIN, proposal="try")
    assert reply["proposal"] == "try" and "files_written" not in reply
    me.call("max_update_object", **OSC, text="saw~ 55", proposal="try")
    work.kill()
    assert work.files() == before and damage(me, "5L") == 40

    assert me.call("get_move", **MOVE, proposal="try")["damage"] == 41
    assert 's("bd*2")' in me.call("get_song", project="dawn", proposal="try")["script"]
    assert "saw~ 55" in json.dumps(me.call("get_patch", deviceName="Drone", proposal="try"))
    assert me.picture("render_patch", deviceName="Fresh", proposal="try")[0]["objects"] == 1
    assert me.picture("render_face", proposal="try")[1] != me.picture("render_face")[1]
    differing = me.call("diff", **{"from": "now", "to": "proposal:try"})
    assert {c["domain"] for c in differing["changes"]} == {"characters", "music", "patches", "face"}
    notes = me.call("get_patch_notes", **{"from": "now", "to": "proposal:try"})
    assert "41" in json.dumps(notes)
    (row,) = me.call("list_proposals")["proposals"]
    assert (row["name"], row["author"], row["merges"]) == ("try", "me", True)
    assert any("damage 40 -> 41" in line for line in row["changes"])

    assert me.call("accept_proposal", name="try", expected_revision=row["revision"])[
        "files_written"
    ]
    assert damage(me, "5L") == 41 and me.call("list_proposals")["proposals"] == []
    me.call("undo")
    assert work.files() == before and me.call("list_proposals")["total"] == 1


def test_a_proposal_is_checked_and_performs_no_action(work):
    me = work.me
    assert me.refusal("update_move", **jab(active=0), proposal="p").code == "validation_error"
    reply = me.call("perform_gesture", gesture="wink", proposal="p")
    assert (reply["delivered"], reply["changed"]) == (False, False)
    assert me.refusal("get_move", **MOVE, proposal="p").details["field"] == "proposal"
    assert me.refusal("update_move", **jab(damage=1), proposal="a\nb").code == "validation_error"


def test_a_proposal_merges_with_later_work_and_lists_each_clash(work):
    me = work.me
    me.call("update_move", **jab(damage=41, startup=9), proposal="p")
    me.call("update_song", **voice("kick", 's("bd*2")'), proposal="p")
    me.call("update_move", **jab(name="Poke"))
    me.call("update_song", **voice("hats", 's("hh*16")'))
    seen = me.call("get_move", **MOVE, proposal="p")
    assert (seen["name"], seen["damage"]) == ("Poke", 41)

    me.call("update_move", **jab(damage=50, startup=8))
    me.call("update_move", **jab(hitstun=20), proposal="p")
    assert me.call("list_proposals")["proposals"][0]["merges"] is False
    refusal = me.refusal("accept_proposal", name="p")
    assert refusal.code == "conflict"
    assert {clash["field"] for clash in refusal.details["clashes"]} == {"damage", "startup"}

    assert me.call("accept_proposal", name="p", only=["dawn"])["remaining"] == 1
    assert b'kick: s("bd*2")\nhats: s("hh*16")' in work.files()[DAWN]
    assert me.refusal("accept_proposal", name="p", only=["dawn"]).code == "not_found"
    me.call("discard_proposal", name="p")
    me.call("undo")
    assert me.call("get_move", **MOVE, proposal="p")["hitstun"] == 20


def test_a_proposal_that_merges_into_something_invalid_is_a_conflict(work):
    me, song = work.me, {"project": "dawn"}

    def rewrite(script, **more):
        me.call(
            "update_song",
            **song,
            patch=[{"action": "replace_script", "new_content": script}],
            **more,
        )

    me.call(
        "max_wire_objects",
        deviceName="Drone",
        sourceId="dial",
        outlet=0,
        destId="osc",
        inlet=0,
        proposal="cord",
    )
    me.call("max_remove_object", **OSC)
    assert "needs the object osc" in me.refusal("accept_proposal", name="cord").message

    rewrite('const pace = 2\nkick: s("bd")\nhats: s("hh")\n')
    rewrite('const pace = 2\nkick: s("bd")\nhats: s("hh").fast(pace)\n', proposal="pace")
    rewrite('const speed = 2\nkick: s("bd")\nhats: s("hh")\n')
    refusal = me.refusal("accept_proposal", name="pace")
    assert refusal.code == "conflict" and "would not run" in refusal.message


@pytest.mark.slow
def test_the_command_line_lists_accepts_and_discards(work):
    work.me.call("update_move", **jab(damage=41), proposal="one")
    work.me.call("update_move", **jab(damage=42), proposal="two")
    assert "damage 40 -> 42" in work.cli("proposals").stdout
    assert "damage: 41 -> 42" in work.cli("diff", "proposal:one", "proposal:two").stdout
    assert work.cli("accept", "one").stdout.startswith("Accepted:")
    assert work.cli("accept", "two", status=1).stderr.count("damage") == 1
    assert work.json("discard", "two")["discarded"] == "two"
    assert damage(work.me, "5L") == 41


def test_a_read_answers_for_a_past_point(work):
    changed = hit(work.me, "5L", 41)
    hit(work.me, "5L", 42)
    work.me.call("max_remove_object", **OSC)
    for point, expected in (("fresh", 40), (changed, 41), (position(work.me), 42)):
        assert work.me.call("get_move", **MOVE, at=point)["damage"] == expected
    assert work.me.picture("render_patch", deviceName="Drone", at="fresh")[0]["objects"] == 5
    assert work.me.refusal("get_move", **MOVE, at="frsh").details["field"] == "at"


def test_a_client_in_review_changes_no_file_by_any_tool(work):
    agent, before = work.agent("--review", name="guest"), work.files()
    assert damage(agent, "5L") == 40
    theirs = hit(work.me, "5M", 77)
    changed = work.files()
    reply = agent.call("update_move", **jab(damage=41))
    assert reply["proposal"] == "review-guest" and damage(agent, "5L") == 41
    listed = agent.request("tools/call", {"name": "list_characters", "arguments": {}})
    assert "review-guest" in listed["content"][-1]["text"]

    agent.call("undo")
    assert damage(agent, "5L") == 40
    agent.call("redo")
    agent.call("undo", command_id=theirs)
    agent.call("export_character", character_id="moss", output_path="out/moss.json")
    agent.call("batch", steps=EVERY_DOMAIN[2:], proposal=None)
    agent.call("delete_character", character_id="ember", proposal="")
    agent.call("restore_checkpoint", name="fresh", domain="music")
    assert "review mode" in agent.refusal("accept_proposal", name="review-guest").message
    assert agent.refusal("batch", steps=[step("accept_proposal", name="review-guest")])
    assert work.files() == changed
    assert not work.me.call("get_history", subject="moss 5M", client="me")["entries"][0].get(
        "undone"
    )

    work.cli("accept", "review-guest", "--only", "moss")
    assert work.files()["characters/moss/moves/5M.json"] == before["characters/moss/moves/5M.json"]
    assert damage(work.me, "5L") == 41
    assert "--review" in work.cli("connect", "claude-code", "--review").stdout


def test_a_client_in_review_takes_back_only_what_it_proposed(work):
    agent = work.agent("--review", name="guest")
    mine = work.me.call("update_move", **jab(damage=41), proposal="mine")["command_id"]
    assert agent.refusal("discard_proposal", name="mine").code == "conflict"
    assert agent.refusal("undo", command_id=mine).code == "conflict"
    agent.call("update_move", **jab(damage=42))
    agent.call("discard_proposal", name="review-guest")
    assert [row["name"] for row in work.me.call("list_proposals")["proposals"]] == ["mine"]


def test_a_checkpoint_made_in_a_proposal_includes_what_was_proposed_by_then(work):
    inside = {"proposal": "trying"}
    work.me.call("update_move", **jab(damage=41), **inside)
    work.me.call("create_checkpoint", name="halfway", **inside)
    work.me.call("update_move", **jab(damage=42), **inside)
    (change,) = work.me.call("diff", **{"from": "halfway"}, **inside)["changes"]
    assert change["line"] == "moss 5L: damage 41 -> 42"
    work.me.call("restore_checkpoint", name="halfway", **inside)
    assert work.me.call("get_move", **MOVE, **inside)["damage"] == 41

    work.me.call("accept_proposal", name="trying")
    hit(work.me, "5L", 43)
    assert work.me.call("get_move", **MOVE, at="halfway")["damage"] == 41
    work.me.call("restore_checkpoint", name="halfway")
    assert damage(work.me, "5L") == 41


def test_a_proposal_is_listed_as_merging_only_if_it_can_be_accepted(work):
    work.me.call("export_character", character_id="moss", output_path="new.json", proposal="file")
    (work.root / "new.json").write_text("Mine")
    script = 'const a = "bd"\n\n// Drums\n\nkick: s("bd*4")\n'
    work.me.call("create_project", name="uses", script=script)
    for line, code, more in ((5, "kick: s(a)", {"proposal": "script"}), (1, "// Gone", {})):
        patch = [{"action": "replace_line", "line": line, "new_content": code}]
        work.me.call("update_song", project="uses", patch=patch, **more)
    rows = work.me.call("list_proposals")["proposals"]
    assert {row["name"]: row["merges"] for row in rows} == {"file": False, "script": False}
    for row in rows:
        assert work.me.refusal("accept_proposal", name=row["name"]).message == row["problem"]
    (work.root / "new.json").unlink()


def test_a_step_of_the_wrong_shape_is_named(work):
    for wrong in ({"arguments": {}}, {"tool": "set_emotion", "arguments": 3}, "set_emotion"):
        refused = work.me.refusal("batch", steps=[step("set_emotion", mood="sad"), wrong])
        assert refused.details["step"] == 1


def test_an_import_never_reads_a_file_that_an_earlier_step_is_to_replace(work):
    export = {"deviceName": "Drone", "filePath": "out/old.maxpat", "overwrite": True}
    work.me.call("export_patch", **export)
    steps = [
        step("max_update_object", **OSC, text="saw~ 55"),
        step("export_patch", **export),
        step("import_patch", filePath="out/old.maxpat"),
    ]
    refused = work.me.refusal("batch", steps=steps)
    assert (refused.code, refused.details["step"]) == ("conflict", 2)
    work.me.call("undo")


def test_undo_keeps_a_later_edit_to_the_next_line_and_a_name_typed_into_the_file(work):
    kick = work.me.call("update_song", **voice("kick", 's("bd*2")'))["command_id"]
    work.me.call("update_song", **voice("hats", 's("hh*16")'))
    work.me.call("undo", command_id=kick)
    assert b'kick: s("bd*4")\nhats: s("hh*16")' in work.files()[DAWN]

    changed = hit(work.me, "5L", 41)
    (work.root / JAB).write_text(json.dumps(json.loads(work.files()[JAB]) | {"name": "Typed"}))
    work.me.call("undo", command_id=changed)
    stored = json.loads(work.files()[JAB])
    assert (stored["damage"], stored["name"]) == (40, "Typed")
    work.me.call("redo")
    assert damage(work.me, "5L") == 41


def test_git_stash_and_pop_do_not_block_an_undo(work):
    git(work.root, "init")
    commit_all(work.root)
    before, changed = work.files()[JAB], hit(work.me, "5L", 41)
    git(work.root, "stash")
    assert damage(work.me, "5L") == 40
    git(work.root, "stash", "pop")
    work.me.call("undo", command_id=changed)
    assert (work.root / JAB).read_bytes() == before


@pytest.mark.parametrize(
    ("read", "edit", "other"),
    [
        (
            step("get_song", project="dawn"),
            lambda n: step("update_song", **voice("kick", f's("bd*{n}")')),
            step("update_project_metadata", project="dusk", key="Am"),
        ),
        (
            step("get_clip", clip_id="pulse"),
            lambda n: step("update_clip", clip_id="pulse", description=f"Take {n}"),
            step("update_project_metadata", project="dusk", key="Am"),
        ),
        (
            step("get_patch", deviceName="Drone"),
            lambda n: step("max_update_object", **OSC, text=f"saw~ {n}"),
            step("init_device", deviceName="Other"),
        ),
        (
            step("get_current_emotion"),
            lambda n: step("set_face_theme", theme=("night", "sunny")[n % 2]),
            step("init_device", deviceName="Other"),
        ),
        (
            step("get_move", **MOVE),
            lambda n: step("update_move", **jab(damage=n)),
            step("update_move", character_id="moss", move_input="5M", move_data={"damage": 1}),
        ),
    ],
    ids=["song", "clip", "device", "face", "move"],
)
def test_a_write_may_name_the_revision_that_it_read(work, read, edit, other):
    def call(step, **more):
        return work.me.call(step["tool"], **step["arguments"], **more)

    revision = call(read)["revision"]
    call(other)
    following = call(edit(2), expected_revision=revision)["revision"]
    with pytest.raises(Refusal) as caught:
        call(edit(3), expected_revision=revision)
    assert (caught.value.code, caught.value.details["field"]) == ("conflict", "expected_revision")
    call(edit(3), expected_revision=following)


def test_two_imports_whose_names_differ_only_in_case_do_not_both_land(work):
    agents = work.me, work.agent()

    def lands(agent, name):
        try:
            return bool(agent.call("import_patch", filePath="inbox/Spare.maxpat", deviceName=name))
        except Refusal:
            return False

    with ThreadPoolExecutor(2) as pool:
        for number in range(8):
            assert sum(pool.map(lands, agents, (f"Pad{number}", f"pad{number}"))) == 1


@pytest.mark.slow
def test_replay_checks_batches_and_proposals_and_fails_if_it_checked_nothing(work):
    agent = work.agent()
    session = agent.call("get_status")["session"]
    work.cli("replay", "--session", session, "--check", status=1)
    agent.call("batch", steps=EVERY_DOMAIN[:3])
    agent.call("batch", steps=EVERY_DOMAIN[3:], proposal="p")
    revision = agent.call("get_song", project="dawn")["revision"]
    agent.call("update_song", **voice("kick", 's("bd")'), proposal="p", expected_revision=revision)
    assert work.json("replay", "--session", session, "--check") == {
        "same": True,
        "checked": 3,
        "skipped": 0,
    }


def test_a_repeated_stop_song_keeps_its_keys_after_a_restart(work):
    sent = new_envelope("stop_song", {}, "session", "test", "cli")

    def reply():
        return json.loads(bytes(with_daemon(work.workspace, lambda c: c.bus.send(sent)).reply))

    first = reply()
    work.kill()
    assert first.keys() <= reply().keys() and "stopped" in first


def test_work_of_a_domain_that_is_not_loaded_is_listed_and_its_undo_is_refused_in_words(studio):
    studio.workspace.prepare()
    sent = {"id": "later", "session": "s", "client": "c", "time": 1, "tool": "save_dance"}
    change = {"subject": ["waltz", "steps"], "before": None, "after": 3}
    event = {"domain": "dances", "name": "DanceSaved", "changes": [change]}
    body = json.dumps({"position": 1, "command": sent, "events": [event]}).encode()
    with closing(LogStore(studio.workspace.log_file)) as store:
        store.append([Entry.of(body, store.blob)])
    agent = studio.agent()
    assert agent.call("get_history")["entries"][0]["line"] == "waltz steps: created"
    refusal = agent.refusal("undo", command_id="later")
    assert (refusal.code, refusal.details["domain"]) == ("unavailable", "dances")
    assert studio.cli("log", "--session", "s").returncode == 0
