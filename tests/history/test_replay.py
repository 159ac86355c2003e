import json

import pytest

from tests.harness import Studio
from tests.history.moves import damage, hit


def own_files(studio):
    return {path: data for path, data in studio.files().items() if not path.startswith("sheets/")}


@pytest.fixture(scope="module")
def session(dojo, tmp_path_factory):
    """A session with another's write in the middle of it, and its export."""
    agent = dojo.agent()
    hit(agent, "5L", 41)
    hit(dojo.second, "5L", 43)
    agent.refusal("update_move", character_id="moss", move_input="5L", move_data={"startup": -5})
    agent.call("duplicate_character", character_id="ember", new_id="ash")
    hit(agent, "5L", 44)
    name, files = agent.call("get_status")["session"], own_files(dojo)
    export = tmp_path_factory.mktemp("report") / "report.jsonl"
    dojo.cli("log", "--session", name, "--export", export)
    dojo.second.call("restore_checkpoint", name="fresh")
    return name, export, files


@pytest.mark.slow
def test_a_session_is_shown_call_by_call(dojo, session):
    calls = dojo.json("log", "--session", session[0])["calls"]
    assert [call["outcome"] for call in calls] == ["ok", "validation_error", "ok", "ok", "ok"]
    assert calls[0]["events"][0]["lines"] == ["moss 5L: damage 40 -> 41"]
    assert [call["arguments"]["move_data"] for call in calls[:2]] == [
        {"damage": 41},
        {"startup": -5},
    ]
    assert all(call["milliseconds"] > 0 for call in calls)


def test_a_past_workspace_is_built_with_no_daemon_and_works(dojo, tmp_path):
    hit(dojo.first, "5L", 41)
    dojo.first.call("create_checkpoint", name="then")
    then = own_files(dojo)
    dojo.first.call("delete_character", character_id="moss")
    dojo.stop()
    live = dojo.files()
    dojo.cli("replay", "--until", "then", "--into", tmp_path / "past")
    assert not dojo.json("status", status=1)["running"]
    assert dojo.files() == live
    with Studio(tmp_path / "past") as past:
        assert past.files() == then
        past.cli("undo")
        assert damage(past.agent(), "5L") == 40
    assert "not an empty folder" in dojo.cli("replay", "--into", tmp_path, status=1).stderr


def test_todays_code_decides_a_session_the_same_way(dojo, session):
    reply = dojo.json("replay", "--session", session[0], "--check")
    assert reply == {"same": True, "checked": 4, "skipped": 0}


def test_an_export_replays_elsewhere_and_holds_no_secrets(dojo, session, studio, tmp_path):
    _, export, files = session
    assert studio.json("replay", export, "--check")["checked"] == 4
    studio.cli("replay", export, "--into", tmp_path / "copy")
    assert Studio(tmp_path / "copy").files() == files
    assert "token" not in export.read_text()
    assert str(dojo.root) not in export.read_text()


def test_check_reports_the_first_outcome_that_differs(session, studio, tmp_path):
    lines = [json.loads(line) for line in session[1].read_text().splitlines()]
    last = [line["record"] for line in lines if line["type"] == "record"][-1]
    last["command"]["arguments"]["move_data"]["damage"] = 45
    pasted = "\r\n".join(["```json", *map(json.dumps, lines), "```"])
    (tmp_path / "old.jsonl").write_text(pasted, encoding="utf-8-sig")
    difference = studio.json("replay", tmp_path / "old.jsonl", "--check", status=1)[
        "first_difference"
    ]
    assert difference["command_id"] == last["command"]["id"]
    assert difference["recorded"] == ["moss 5L: damage 43 -> 44"]
    assert difference["now"] == ["moss 5L: damage 43 -> 45"]


def test_an_export_that_was_cut_short_is_refused(session, studio, tmp_path):
    (tmp_path / "cut.jsonl").write_text("\n".join(session[1].read_text().splitlines()[:-2]))
    assert "should have" in studio.cli("replay", tmp_path / "cut.jsonl", "--check", status=1).stderr


@pytest.mark.parametrize("option", [("--until", "fresh"), ("--step",)])
def test_an_option_that_would_be_ignored_is_refused(dojo, option):
    assert "for --" in dojo.cli("replay", "--session", "last", "--check", *option, status=2).stderr
