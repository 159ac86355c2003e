"""The log stays small, and history can be removed on purpose."""

import json
import os
import random
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from daemon.backup.backups import backups_of
from daemon.log.store import DamagedLog, LogStore
from daemon.log.verify import verify
from daemon.system import platform
from tests.characters.edits import FILES
from tests.harness import Studio, eventually
from tests.music.edits import SONG
from tests.spine.looking import records
from tests.spine.notes import Desk, asynchronous
from tests.spine.roster import MOVE, call, damage_on_disk, damage_to, lay_out, refusal, set_damage
from tests.spine.servers import Server

SECRET = "sk-live-Zürich-0451"
# No domain owns it.
SHEET = "sheets/frames.csv"
DAWN, ART = "music/songs/dawn.js", "characters/moss/art.png"


def noise(length, seed=1):
    return random.Random(seed).randbytes(length // 2).hex()


def stored_bytes(path, table, column):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(f"SELECT sum(length({column})) FROM {table}").fetchone()[0]


async def edit_many_times(desk, count):
    word, versions = noise(20_000), []
    for number in range(count):
        versions.append(word := f"{word[: number * 50]}edit{word[number * 50 + 4 :]}")
        if number % 2:
            await desk.set(a=word)
        else:
            (saving := desk.folder / "saving").write_text(word)
            saving.replace(desk.file("a"))
            await desk.sync.record_outside_edits(["notes/a.txt"])
    await desk.stop()
    return versions


@asynchronous
async def test_versions_are_stored_as_deltas_on_a_base_and_each_reads_back(tmp_path):
    desk = await Desk(tmp_path).start()
    versions, path = await edit_many_times(desk, 100), desk.workspace.log_file
    assert stored_bytes(path, "records", "body") < 100 * 2000
    assert stored_bytes(path, "blobs", "data") < 50 * 1500
    with closing(LogStore(path)) as store:
        assert [r.events[0].changes[0].after for r in store.records(0, 100)] == versions
        chains = "SELECT count(*) FROM records a JOIN records b ON a.base = b.position WHERE b.base"
        assert (
            store.value(chains) == 0 and store.value("SELECT count(DISTINCT base) FROM records") > 1
        )
    assert verify(path).blobs == 50


@pytest.mark.parametrize("position", [1, 3])
@asynchronous
async def test_damage_to_a_base_or_a_delta_is_found(tmp_path, position):
    desk = await Desk(tmp_path).start()
    await edit_many_times(desk, 4)
    with closing(sqlite3.connect(desk.workspace.log_file)) as db, db:
        (body,) = db.execute("SELECT body FROM records WHERE position = ?", [position]).fetchone()
        flipped = body[:40] + bytes([body[40] ^ 1]) + body[41:]
        db.execute("UPDATE records SET body = ? WHERE position = ?", [flipped, position])
    with pytest.raises(DamagedLog) as caught:
        verify(desk.workspace.log_file)
    assert caught.value.position == position


@pytest.mark.slow
def test_backups_share_their_art_and_each_still_restores(studio, tmp_path_factory):
    art = random.Random(1).randbytes(3_000_000)
    lay_out(studio, FILES | {ART: art})
    taken = []
    for damage in range(51, 55):
        set_damage(studio, damage)
        taken.append(Path(call(studio, "back_up")["path"]))
    named = Path(studio.json("backup", tmp_path_factory.mktemp("away") / "copy.sqlite")["path"])
    assert sum(path.stat().st_size for path in taken[0].parent.iterdir()) < 1.5 * len(art)
    assert verify(named).records == 5
    assert platform.WINDOWS or {path.stat().st_mode & 0o777 for path in (named, *taken)} == {0o600}

    with Studio(tmp_path_factory.mktemp("empty")) as empty:
        restored = empty.json("restore", taken[0])
        assert restored["taken_in"] == [] and damage_on_disk(empty) == 51
        assert empty.files()[ART] == art and "framesmith.rules.json" in empty.files()
    alone = shutil.copy(taken[0], named.with_name("alone.db"))
    named.unlink()
    assert "newer backup" in studio.cli("restore", alone, status=1).stderr


@pytest.mark.slow
def test_an_exported_session_holds_only_what_it_read_or_wrote(studio, tmp_path_factory):
    private = {
        ART: b"unreleased art",
        DAWN: SONG.encode(),
        "music/songs/secret.js": b"// unreleased",
    }
    agent = lay_out(studio, FILES | private).agent()
    agent.call("update_move", **damage_to(51))
    agent.refusal("get_song", project="nonesuch")
    agent.call("update_project_metadata", project="dawn", key="Am")
    folder = tmp_path_factory.mktemp("report")
    done = studio.cli("log", "--session", "last", "--export", report := folder / "report.jsonl")
    assert MOVE in done.stderr and DAWN in done.stderr and "secret" not in done.stderr
    assert ART not in done.stderr and "secret.js" not in report.read_text()

    assert studio.json("replay", report, "--check")["checked"] == 2
    with Studio(studio.json("replay", report, "--into", folder / "copy")["into"]) as copy:
        built, live = copy.files(), studio.files()
    assert {MOVE, DAWN} <= built.keys() and ART not in built
    assert built == {path: live[path] for path in built}


def test_the_history_is_read_backwards_only_as_far_as_it_is_asked_for(studio):
    agent = lay_out(studio).agent()
    agent.refusal("update_move", **damage_to("many"))
    for damage in range(100, 140):
        agent.call("update_move", **damage_to(damage))
    assert len(agent.call("get_history", limit=2)["entries"]) == 2
    studio.stop()
    assert agent.call("get_history", outcome="refused")["entries"][0]["tool"] == "update_move"
    positions = [entry["position"] for entry in agent.call("get_history", limit=100)["entries"]]
    assert positions == [*range(41, 1, -1), None, 1]


def test_prune_keeps_positions_and_all_that_came_after(studio, tmp_path_factory):
    agent = lay_out(studio, FILES | {ART: b"first"}).agent()
    old = agent.call("update_move", **damage_to(51))["command_id"]
    agent.call("create_checkpoint", name="early")
    agent.call("update_move", **damage_to(99), proposal="idea")
    agent.call("update_move", **damage_to(52))
    undo = agent.call("undo")["command_id"]
    (studio.root / ART).write_bytes(b"second")
    base = agent.call("create_checkpoint", name="base")["position"]
    agent.call("redo", command_id=undo)
    deleted = agent.call("delete_character", character_id="moss")["command_id"]
    before, files = records(studio), studio.files()

    shown = studio.cli("prune", "--before", "base", status=1).stdout
    assert "'early'" in shown and "'idea'" in shown and records(studio) == before
    assert "no position" in agent.refusal("get_history", since="proposal:idea").message
    assert studio.json("prune", "--before", "base", "--yes")["base"] == base
    assert [r.position for r in records(studio)] == [r.position for r in before[base - 1 :]]
    assert studio.json("verify")["ok"] and studio.files() == files

    for tool, arguments in (
        ("undo", {"command_id": old}),
        ("undo", {"command_id": records(studio)[0].command.id}),
        ("restore_checkpoint", {"name": "early"}),
        ("diff", {"from": 1}),
    ):
        assert "pruned" in agent.refusal(tool, **arguments).message
    assert "pruned" in agent.call("get_history", outcome="ok")["entries"][-1]["line"]
    agent.call("undo", command_id=deleted)
    assert (damage_on_disk(studio), studio.files()[ART]) == (52, b"second")
    agent.call("restore_checkpoint", name="base")
    agent.call("accept_proposal", name="idea")
    assert damage_on_disk(studio) == 99 and call(studio, "rebuild")["taken_in"] == []
    studio.cli("replay", "--session", "last", "--check")
    with Studio(studio.json("replay", "--into", tmp_path_factory.mktemp("copy"))["into"]) as copy:
        assert studio.files().items() - copy.files().items() == {(SHEET, FILES[SHEET])} and call(
            copy, "undo"
        )


def work_with_a_secret(studio):
    script = f"// {SECRET}\n// {noise(9000)}\n{SONG}"
    lay_out(studio, FILES | {DAWN: script.encode(), "music/notes/keys.md": SECRET.encode("utf-16")})
    agent = studio.agent()
    agent.call("update_move", **damage_to(0) | {"move_data": {"name": SECRET}})
    agent.call("export_character", character_id="moss", output_path="moss.xlsx")
    agent.refusal("get_song", project=SECRET)
    agent.call("get_history")
    studio.stop()
    assert "still in" in studio.cli("purge", "--text", SECRET, "--yes", status=1).stderr

    agent.call("update_move", **damage_to(0) | {"move_data": {"name": "Jab"}})
    patch = [{"action": "replace_line", "line_number": 1, "new_content": "// No key"}]
    agent.call("update_song", project="dawn", patch=patch, auto_validate=False)
    for path in ("moss.xlsx", "music/notes/keys.md"):
        (studio.root / path).unlink()
    agent.call("update_move", **damage_to(51))
    return agent


def holding_it(*folders):
    """The files that hold it, plainly or in a log's packed rows."""
    forms = [SECRET.encode(encoding) for encoding in ("utf-8", "utf-16-le")]
    found = []
    for path in (path for folder in folders for path in Path(folder).rglob("*") if path.is_file()):
        contents = [path.read_bytes()]
        if path.suffix == ".sqlite" and path.stem != "trace":
            with closing(LogStore(path, read_only=True)) as store:
                contents += [*store.bodies(0, store.head), *map(store.blob, store.blob_hashes())]
        found += [path.name] * any(form in data for form in forms for data in contents)
    return found


@pytest.mark.slow
def test_purge_removes_a_text_from_everything_and_the_history_still_works(tmp_path, monkeypatch):
    monkeypatch.setenv("BACKLINE_DATA", str(data := tmp_path / "data"))
    with Server(tmp_path / "nats") as server, Studio(tmp_path / "studio") as studio:
        studio.configure(bus={"url": server.url})
        agent = work_with_a_secret(studio)
        mine = Path(call(studio, "back_up")["path"])
        eventually(lambda: holding_it(tmp_path / "nats"))
        assert call(studio, "get_status")["replica"]["replicas"] == 1
        assert str(mine) in studio.cli("purge", "--text", SECRET, status=1).stdout
        assert "log.sqlite" in holding_it(studio.root)
        files = studio.files()

        done = studio.json("purge", "--text", SECRET, "--yes")
        assert done["stored_files"] == 3 and SECRET not in json.dumps(done, ensure_ascii=False)
        assert holding_it(studio.root, data) == [mine.name] and verify(mine).records
        eventually(lambda: not holding_it(tmp_path / "nats"))
        assert studio.json("verify")["ok"] and studio.files() == files

        agent.call("undo")
        agent.call("undo")
        assert studio.files()[DAWN].startswith(b"// purged_") and damage_on_disk(studio) == 40
        studio.cli("replay", "--until", 1, "--into", tmp_path / "past")
        studio.stop()
        with Studio(tmp_path / "other") as other:
            other.cli("restore", "--from-bus", "--bus", server.url, "--name", "studio")
            assert records(other)[: len(records(studio))] == records(studio)
        assert holding_it(tmp_path / "past", tmp_path / "other") == []


@pytest.mark.slow
def test_purge_removes_every_version_of_a_file(studio):
    agent = lay_out(studio).agent()
    agent.call("update_move", **damage_to(51))
    agent.call("create_project", name="dawn", script=f"// {SECRET}\n{SONG}", auto_validate=False)
    agent.call("update_project_metadata", project="dawn", key="Am", proposal="idea")
    assert "still exists" in studio.cli("purge", "--path", DAWN, "--yes", status=1).stderr
    (studio.root / DAWN).unlink()
    assert "The proposal 'idea' holds it" in studio.cli("purge", "--path", DAWN, "--yes").stdout

    assert (
        holding_it(
            studio.root, backups_of(call(studio, "get_status")["workspace_id"])[0].path.parent
        )
        == []
    )
    assert agent.call("list_proposals")["total"] == 0 and agent.call("get_history")["entries"]
    agent.call("undo")
    assert damage_on_disk(studio) == 40 and refusal(studio, "get_song", project="dawn", at="3")


_DIE_AT = """
import os, sys
left = int(os.environ["DIE_AT"])

def die(event, arguments):
    global left
    if event in ("os.rename", "os.remove", "shutil.rmtree") and (left := left - 1) == 0:
        os.kill(os.getpid(), 9)

sys.addaudithook(die)
from daemon.cli import main
main()
"""


@pytest.mark.parametrize(
    "command", [("purge", "--text", SECRET), ("prune", "--before", "5")], ids=lambda c: c[0]
)
@pytest.mark.slow
def test_it_survives_being_killed_and_is_finished_by_running_it_again(
    tmp_path, monkeypatch, command
):
    monkeypatch.setenv("BACKLINE_DATA", str(data := tmp_path / "data"))
    with Studio(tmp_path / "studio") as studio:
        work_with_a_secret(studio).close()
        studio.stop()
        files, last = studio.files(), records(studio)[-1].command.id
        program = [
            *studio.command()[:2],
            "-c",
            _DIE_AT,
            *command,
            "--yes",
            "--workspace",
            studio.root,
        ]
        stride = int(os.environ.get("BACKLINE_KILL_STRIDE", 6))
        for kills, step in enumerate(range(1, 200, stride)):  # noqa: B007
            environment = studio.environment | {"DIE_AT": str(step)}
            done = subprocess.run(program, env=environment, capture_output=True, text=True)
            assert verify(studio.workspace.log_file) and studio.files() == files
            if done.returncode >= 0:
                break
        assert kills > 1 and (done.returncode == 0 or "nothing to prune" in done.stderr)
        assert command[0] == "prune" or holding_it(studio.root, data) == []
        call(studio, "undo", command_id=last)
        assert damage_on_disk(studio) == 40
