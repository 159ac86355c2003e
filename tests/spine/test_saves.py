"""An editor's save is never lost, whenever it comes and however it is made."""

import errno
import json
import os
import threading
import time

import pytest

from daemon.files import swapping
from daemon.system import platform
from tests.characters.edits import FILES
from tests.faults.soak import race_saves
from tests.music.edits import SONG
from tests.spine.notes import Desk, asynchronous
from tests.spine.roster import MOVE, damage_to, lay_out

DAWN = "music/songs/dawn.js"


def rename_over(path, data):
    (temporary := path.with_name(".saving")).write_bytes(data)
    temporary.replace(path)


def in_place(path, data):
    path.write_bytes(data)


@pytest.fixture(params=["exchange", "two renames"])
def at_the_swap(request, monkeypatch):
    """Runs each of some actions just before one of the next swaps, on either kind of disk."""
    waiting, exchange = [], platform.exchange

    def hooked(first, second):
        if waiting:
            waiting.pop(0)()
        return request.param == "exchange" and exchange(first, second)

    monkeypatch.setattr(platform, "exchange", hooked)
    return waiting


@pytest.mark.parametrize("save", [rename_over, in_place])
@asynchronous
async def test_a_save_in_the_last_instant_stays_and_is_reported(tmp_path, at_the_swap, save):
    desk = await Desk(tmp_path).start()
    await desk.set(a="one")
    at_the_swap.append(lambda: save(desk.file("a"), b"theirs"))
    reply = await desk.set(a="two")
    assert (reply["files_written"], reply["conflict"]) == (False, ["notes/a.txt"])
    assert desk.file("a").read_text() == desk.word("a") == "theirs"


@pytest.mark.parametrize("step", ["reading the old", "moving in the new"])
@asynchronous
async def test_a_file_is_put_back_when_a_step_between_two_renames_fails(
    tmp_path, monkeypatch, step
):
    desk = await Desk(tmp_path).start()
    await desk.set(a="one")
    module, name, ending = {
        "reading the old": (swapping, "_read", ".aside"),
        "moving in the new": (platform, "rename_if_absent", ".swap"),
    }[step]
    real = getattr(module, name)

    def held(place, *more):
        if place.endswith(ending):
            raise PermissionError(errno.EACCES, "Permission denied")
        return real(place, *more)

    monkeypatch.setattr(platform, "exchange", lambda *_: False)
    with monkeypatch.context() as patched:
        patched.setattr(module, name, held)
        assert not (await desk.set(a="two"))["files_written"]
    assert desk.file("a").read_text() == "one"
    await desk.sync.write()
    assert desk.file("a").read_text() == desk.word("a") == "two"


@pytest.mark.needs("exchange")
@asynchronous
async def test_of_two_saves_around_a_swap_the_newer_stays_and_both_are_logged(
    tmp_path, monkeypatch
):
    desk = await Desk(tmp_path).start()
    await desk.set(a="one")
    saves, exchange = [b"older", b"newer"], platform.exchange

    def hooked(first, second):
        if saves:
            rename_over(desk.file("a"), saves.pop(0))
        return exchange(first, second)

    monkeypatch.setattr(platform, "exchange", hooked)
    await desk.set(a="two")
    await desk.stop()
    assert desk.file("a").read_text() == desk.word("a") == "newer"
    await desk.start()
    assert all(desk.journal.store.has_blob(swapping.sha256(data)) for data in (b"older", b"newer"))


@asynchronous
async def test_a_file_that_appears_or_is_saved_as_it_is_made_or_deleted_stays(tmp_path):
    desk = await Desk(tmp_path).start()
    await desk.set(gone="one")
    prepare = desk.sync.disk.prepare

    def hooked(path):
        rename_over(desk.workspace.root / path, b"theirs")
        return prepare(path)

    desk.sync.disk.prepare = hooked
    assert len((await desk.set(new="two", gone=None))["conflict"]) == 2
    assert [path.read_text() for path in desk.folder.iterdir()] == ["theirs", "theirs"]


@pytest.mark.needs("exchange")
@asynchronous
async def test_a_save_displaced_just_before_a_crash_is_found_at_the_next_start(
    tmp_path, monkeypatch
):
    desk = await Desk(tmp_path).start()
    await desk.set(a="one")
    await desk.sync.save()
    exchange = platform.exchange

    def crash(first, second):
        rename_over(desk.file("a"), b"theirs")
        exchange(first, second)
        raise RuntimeError("killed")

    with monkeypatch.context() as patched:
        patched.setattr(platform, "exchange", crash)
        await desk.set(a="two")
    desk.crash()
    assert desk.file("a").read_text() == "two"
    await desk.start()
    assert desk.file("a").read_text() == desk.word("a") == "theirs"
    await desk.stop()
    assert list(desk.workspace.run.glob(".*")) == []


@pytest.mark.needs("moving open files")
def test_a_save_through_a_file_that_was_open_all_along_is_merged(studio):
    agent, path = lay_out(studio).agent(), studio.root / MOVE
    with path.open("r+b") as file:
        typed = json.loads(file.read()) | {"name": "Typed"}
        for damage in (51, 52):
            assert agent.call("update_move", **damage_to(damage))["files_written"]
        file.seek(0)
        file.write(json.dumps(typed).encode())
        file.truncate()
    deadline = time.monotonic() + 30
    while (stored := json.loads(path.read_bytes()))["name"] != "Typed":
        assert time.monotonic() < deadline
    assert stored["damage"] == 52


@pytest.mark.parametrize("way", ["rename-over", "in place"])
def test_no_save_is_lost_beside_an_agent_that_never_stops(studio, way):
    assert race_saves(studio, way, saves=40).lost == []


@pytest.mark.parametrize("first_part", [0, 12], ids=["emptied", "half written"])
def test_an_edit_waits_for_a_save_that_is_under_way(studio, first_part):
    agent, path = lay_out(studio, {DAWN: SONG.encode()}).agent(), studio.root / DAWN
    agent.call("list_projects")
    saved = SONG.replace("hh*8", "hh*16").encode()

    def finish(file):
        with file:
            file.write(saved[first_part:])

    with path.open("wb", buffering=0) as file:
        file.write(saved[:first_part])
        (rest := threading.Timer(0.3, finish, [file])).start()
        patch = [{"action": "replace_voice", "voice": "kick", "new_content": 's("bd")'}]
        agent.call("update_song", project="dawn", patch=patch, auto_validate=False)
        rest.join()
    assert 'kick: s("bd")\nhats: s("hh*16")' in path.read_text()


def test_windows_1252_opens_and_says_so_and_a_stray_byte_is_refused_with_its_line(studio):
    old, mixed = "// Été\n" + SONG, ("// Été\n" + SONG).encode() + b"// \xff\n"
    lay_out(studio, {DAWN: old.encode("cp1252"), "music/songs/mixed.js": mixed})
    agent = studio.agent()
    song = agent.call("get_song", project="dawn")
    assert song["script"] == old and "Windows-1252" in song["notice"]
    assert (
        "Windows-1252" in agent.call("update_project_metadata", project="dawn", key="Am")["notice"]
    )
    assert "Été".encode("cp1252") in studio.files()[DAWN]

    refusal = agent.refusal("update_project_metadata", project="mixed", key="Am")
    assert "line 5" in refusal.message and studio.files()["music/songs/mixed.js"] == mixed


@pytest.mark.needs("links", "modes")
def test_deleting_removes_links_and_not_their_targets_and_undo_gives_back_links_and_modes(
    studio, tmp_path_factory
):
    lay_out(studio, FILES | {"art/shared/sheet.png": b"pixels", "art/theme.txt": b"tune"})
    outside = tmp_path_factory.mktemp("outside")
    (outside / "big.psd").write_bytes(b"layers")
    moss = studio.root / "characters/moss"
    links = {"assets": "../../art/shared", "theme.txt": "../../art/theme.txt", "psd": str(outside)}
    for name, target in links.items():
        (moss / name).symlink_to(target)
    (moss / "character.json").chmod(0o600)
    (moss / "moves/5L.json").chmod(0o755)
    agent, before = studio.agent(), studio.files()

    reply = agent.call("delete_character", character_id="moss")
    assert (reply["assets"], reply["links"]) == (0, 3) and not os.path.lexists(moss)
    assert studio.files()["art/shared/sheet.png"] == b"pixels" and (outside / "big.psd").exists()
    assert agent.call("delete_character", character_id="ember", dry_run=True)["assets"] == 1
    studio.kill()

    agent.call("undo")
    assert {name: str((moss / name).readlink()) for name in links} == links
    modes = [(moss / name).stat().st_mode & 0o777 for name in ("character.json", "moves/5L.json")]
    assert modes == [0o600, 0o755] and studio.files() == before

    (ember := studio.root / "characters/ember").rename(studio.root / "art/ember")
    ember.symlink_to("../art/ember")
    reply = agent.call("delete_character", character_id="ember")
    assert (reply["files"], reply["links"]) == (0, 1)
    agent.call("undo")
    assert ember.is_symlink()


def test_what_must_not_be_written_is_refused(studio):
    agent = lay_out(studio).agent()
    (studio.root / MOVE).chmod(0o444)
    before = studio.files()
    for tool, arguments in (("update_move", damage_to(51)), ("delete_character", {})):
        refusal = agent.refusal(tool, **{"character_id": "moss"} | arguments)
        assert "read-only" in refusal.message
    edits = (damage_to(51) | {"move_input": "5M"}, damage_to(51))
    steps = [{"tool": "update_move", "arguments": arguments} for arguments in edits]
    assert agent.refusal("batch", steps=steps).details["step"] == 1
    assert agent.call("update_move", **damage_to(51), proposal="later")["proposal"] == "later"

    for path in ("sub/.git/config", "a/.GIT/x.json", "sub/.backline/x.json", ".mcp.json"):
        export = {"character_id": "ember", "format": "json-blob", "output_path": path}
        assert agent.refusal("export_character", **export).code == "validation_error"
    for fields in ({"name": "x" * 1000}, {"animation": "x" * 7_000_000}):
        refusal = agent.refusal(
            "update_move", character_id="ember", move_input="5L", move_data=fields
        )
        assert refusal.code == "limit_exceeded"
    assert studio.files() == before


def test_no_sessions_undo_removes_the_files_that_were_there_at_first(studio):
    agent, before = lay_out(studio).agent(), studio.files()
    (found,) = agent.call("get_history")["entries"]
    assert agent.refusal("undo", session="outside").code == "not_found"
    edited = agent.call("update_move", **damage_to(51))["command_id"]
    rename_over(studio.root / MOVE, studio.files()[MOVE].replace(b"51", b"52"))
    assert "undo" not in agent.refusal("undo", command_id=edited).details["suggestion"].lower()

    agent.call("undo", session="outside")
    agent.call("undo", command_id=edited)
    assert studio.files() == before
    deleted = agent.call("undo", command_id=found["command_id"])["deletes"]
    assert set(deleted) == before.keys() - studio.files().keys() and MOVE in deleted


@pytest.mark.needs("links")
def test_a_restore_leaves_and_names_what_it_cannot_write(studio, tmp_path_factory):
    agent = lay_out(studio).agent()
    agent.call("create_checkpoint", name="before")
    agent.call("update_move", **damage_to(51))
    with (studio.root / "characters/moss/film.mov").open("wb") as film:
        film.truncate(65 * 1024 * 1024)
    (art := tmp_path_factory.mktemp("art") / "art.png").write_bytes(b"pixels")
    (studio.root / "characters/moss/art.png").symlink_to(art)

    left = agent.call("restore_checkpoint", name="before")["left"]
    assert [file["path"].rpartition("/")[2] for file in left] == ["art.png", "film.mov"]
    assert (studio.root / MOVE).read_bytes() == FILES[MOVE]
    assert all((studio.root / file["path"]).exists() for file in left)
