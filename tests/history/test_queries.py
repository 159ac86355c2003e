import json
import subprocess

from tests.characters.edits import FILES
from tests.history.moves import hit


def lines(agent, **filters):
    return [entry["line"] for entry in agent.call("get_history", **filters)["entries"]]


def test_history_has_changes_refusals_and_outside_edits_under_every_filter(dojo):
    first, second = dojo.first, dojo.second
    start = first.call("get_status")["position"]
    hit(first, "5L", 41)
    second.refusal("get_move", character_id="moss", move_input="5X")
    kick = dojo.root / "characters/moss/moves/5M.json"
    kick.write_text(kick.read_text().replace('"damage": 40', '"damage": 60'))
    first.call("get_move", character_id="moss", move_input="5M")

    outside, refusal, change = entries = first.call("get_history", since=start, limit=3)["entries"]
    assert [entry["kind"] for entry in entries] == ["outside", "refusal", "change"]
    assert change["line"] == "moss 5L: damage 40 -> 41"
    assert outside["line"] == "moss 5M: damage 40 -> 60"
    for filters, expected in [
        ({"session": "current"}, [change]),
        ({"client": "second"}, [refusal]),
        ({"subject": "moss 5M"}, [outside]),
        ({"subject": "5"}, []),
        ({"subject": "'; DROP TABLE history; --"}, []),
        ({"tool": "update_state"}, [change]),
        ({"outcome": "refused"}, [refusal]),
        ({"outcome": "conflict"}, []),
        ({"domain": "face"}, []),
        ({"until": change["time"]}, [change]),
    ]:
        assert lines(first, since=start, **filters) == [e["line"] for e in expected], filters
    assert lines(first, since=refusal["time"]) == [outside["line"]]
    assert first.call("get_history", reads=True, limit=1)["entries"][0]["tool"] == "get_move"
    assert first.refusal("get_history", domain="charcters").details["suggestion"] == "characters"


def test_pages_hold_every_entry_once_while_more_are_written(dojo):
    start = dojo.first.call("get_status")["position"]
    written = [hit(dojo.first, "5L", damage) for damage in range(100, 125)]
    seen, cursor = [], None
    while cursor or not seen:
        page = dojo.first.call("get_history", since=start, limit=4, cursor=cursor)
        seen += [entry["command_id"] for entry in page["entries"]]
        cursor = page.get("next_cursor")
        hit(dojo.second, "5M", len(seen))
    assert seen == written[::-1]
    assert lines(dojo.first, tool="create_checkpoint", limit=1) == [
        "checkpoint fresh: at position 1"
    ]


def test_a_damaged_table_is_rebuilt_unasked(dojo):
    before = dojo.first.call("get_history", limit=1000)["entries"]
    dojo.stop()
    (dojo.workspace.tables / "history.duckdb").write_bytes(b"damaged" * 4096)
    assert dojo.first.call("get_history", limit=1000)["entries"] == before


def test_diff_takes_checkpoints_positions_and_times(dojo):
    done = hit(dojo.first, "5L", 41)
    (entry,) = dojo.first.call("get_history", limit=1)["entries"]
    dojo.first.call("duplicate_move", character_id="moss", move_input="5M", new_input="5H")
    for to in (entry["position"], entry["time"], done):
        (change,) = dojo.first.call("diff", **{"from": "fresh", "to": to})["changes"]
        assert change["fields"] == [{"field": "damage", "before": 40, "after": 41}]
    backwards = dojo.first.call("diff", **{"from": "now", "to": "fresh"})["changes"]
    assert sorted(change["change"] for change in backwards) == ["changed", "deleted"]
    assert dojo.first.refusal("diff", **{"from": 10**9}).code == "not_found"
    assert "damage: 40 -> 41" in dojo.cli("diff", "fresh").stdout


def test_follow_shows_changes_and_refusals_as_they_come(dojo):
    command = dojo.command("log", "--follow", "--json", "--limit", "1")
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=dojo.environment) as follower:
        try:
            follower.stdout.readline()
            done = hit(dojo.first, "5L", 41)
            assert json.loads(follower.stdout.readline())["command_id"] == done
            dojo.first.refusal("undo", command_id="nonesuch")
            assert json.loads(follower.stdout.readline())["outcome"] == "not_found"
        finally:
            follower.kill()


def test_gestures_and_dropped_intents_are_told_in_words(dojo):
    dojo.first.call("perform_gesture", gesture="look", direction="up_left")
    dojo.first.call("push_emotion_intent", source="POST", mood="sad", intensity=1, confidence=0)
    assert lines(dojo.first, subject="face", reads=True, limit=2) == [
        "push_emotion_intent POST sad: changed nothing",
        "face: look up and left for 2 s",
    ]


def test_last_is_the_session_that_last_did_some_work(dojo):
    agent = dojo.agent()
    done = hit(agent, "5L", 41)
    dojo.second.call("create_checkpoint", name="after")
    assert lines(dojo.second, session="last") == ["moss 5L: damage 40 -> 41"]
    assert dojo.second.call("undo", session="last")["undone"] == [done]
    assert dojo.second.call("redo", session="last")["redone"] == [done]


def test_a_long_undo_names_all_that_it_affects_and_is_found_by_any_of_it(dojo):
    names = [f"twin{number}" for number in range(9)]
    dojo.second.call("create_checkpoint", name="alone")
    for name in names:
        dojo.first.call("duplicate_character", character_id="moss", new_id=name)
    assert dojo.first.call("restore_checkpoint", name="alone")["affects"] == ", ".join(names)
    dojo.first.call("undo")
    assert lines(dojo.first, subject="twin8 5L", limit=1) == ["undid: twin8 5L: created"]


def test_files_that_were_already_there_are_not_said_to_be_our_work(dojo):
    (line,) = lines(dojo.first, until=1, client="outside")
    assert line.startswith(f"found {len(FILES) - 1} files on disk: ")
