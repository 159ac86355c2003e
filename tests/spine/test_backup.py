"""Backups, restoring, and workspaces that are copied, moved or cleaned."""

import asyncio
import shutil
import socket
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from daemon.backup.backups import Backups, backups_of
from daemon.backup.identity import settle_identity
from daemon.backup.restore import restore_backup
from daemon.log.store import DamagedLog, LogStore
from daemon.log.verify import verify
from daemon.system import platform
from daemon.system.processes import Launcher, daemon_process
from daemon.system.workspace import Workspace
from schemas import config
from schemas.errors import Refusal
from tests.harness import Studio, eventually, free_port
from tests.spine.looking import processes_of, records
from tests.spine.notes import Desk, asynchronous
from tests.spine.roster import (
    MOVE,
    call,
    damage_in_log,
    damage_on_disk,
    edit_by_hand,
    flip_bit_in,
    lay_out,
    refusal,
    set_damage,
)


@pytest.fixture(scope="module")
def worked(tmp_path_factory):
    """Damage 101 to 106 at records 2 to 7, and a backup that was taken after 103."""
    with Studio(tmp_path_factory.mktemp("worked")) as studio:
        studio.configure(backups={"keep": 0})
        lay_out(studio)
        for value in range(101, 107):
            set_damage(studio, value)
            if value == 103:
                backup = Path(call(studio, "back_up")["path"])
    return studio.root, backup


@pytest.fixture
def studio(worked, tmp_path, monkeypatch):
    """That workspace and its backup, on a machine of their own."""
    root, backup = worked
    monkeypatch.setenv("BACKLINE_DATA", str(tmp_path / "data"))
    home = shutil.copytree(backup.parent, tmp_path / "data/workspaces" / backup.parent.name)
    with Studio(shutil.copytree(root, tmp_path / "studio")) as studio:
        (home / "home").write_text(str(studio.root))
        yield studio


def identity(root):
    with closing(LogStore((workspace := Workspace(root)).log_file)) as store:
        settle_identity(workspace, store)
        return store.workspace_id


def damage_record(studio, position):
    flip_bit_in(studio.workspace.log_file, b'"move_data":{"damage":%d' % (99 + position))


def test_restore_sets_the_log_aside_and_takes_newer_files_in(studio):
    files = studio.files()
    restored = studio.json("restore")
    assert (restored["position"], restored["taken_in"]) == (4, [MOVE])
    assert studio.files() == files
    assert verify(Path(restored["set_aside"], "log.sqlite")).records == 7
    call(studio, "undo", command_id=records(studio)[-1].command.id)
    assert damage_on_disk(studio) == 103

    # Going back was itself a mistake, and the daemon is running.
    restore_backup(studio.workspace, Path(restored["set_aside"], "log.sqlite"))
    assert daemon_process(studio.workspace) is None and len(records(studio)) == 8


def test_a_daemon_refuses_a_damaged_log_and_a_backup_mends_it_without_loss(studio):
    before, files = records(studio), studio.files()
    damage_record(studio, 3)
    damaged = studio.workspace.log_file.read_bytes()
    assert studio.json("verify", status=1)["error"]["details"]["position"] == 3
    refused = refusal(studio, "get_status")
    assert "record 3" in refused.message and "backline restore" in refused.message
    assert studio.workspace.log_file.read_bytes() == damaged

    restored = restore_backup(studio.workspace, None)
    assert (restored["salvaged"], restored["taken_in"]) == (3, [])
    assert records(studio) == before and studio.files() == files


@pytest.mark.parametrize("has_backup", [True, False])
def test_damage_after_the_backup_costs_history_but_no_file(studio, tmp_path, has_backup):
    files, workspace_id = studio.files(), identity(studio.root)
    if not has_backup:
        shutil.rmtree(tmp_path / "data")
    damage_record(studio, 6)
    restored = restore_backup(studio.workspace, None)
    assert (restored["position"], restored["lost"], restored["taken_in"]) == (5, 2, [MOVE])
    assert studio.files() == files and restored["workspace_id"] == workspace_id


def test_a_replica_is_not_given_up_for_less_unless_a_backup_is_named(studio):
    studio.configure(bus={"url": f"nats://127.0.0.1:{free_port(socket.SOCK_STREAM)}"})
    damage_record(studio, 6)
    with pytest.raises(Refusal, match="--from-bus"):
        restore_backup(studio.workspace, None)
    assert restore_backup(studio.workspace, backups_of(identity(studio.root))[0].path)["lost"] == 2


def test_a_whole_lost_folder_comes_back_from_its_backup(studio):
    files = studio.files()
    shutil.rmtree(studio.root)
    restore_backup(studio.workspace, None)
    assert damage_on_disk(studio) == 103
    assert {path for path in files if path.startswith("characters/")} <= studio.files().keys()


def test_what_is_no_backup_is_refused_and_changes_nothing(studio, tmp_path):
    before = studio.workspace.log_file.read_bytes()
    (tmp_path / "song.js").write_text("s('bd')" * 100)
    with closing(sqlite3.connect(tmp_path / "other.sqlite")) as other:
        other.execute("CREATE TABLE other (a)")
    for name in ("song.js", "other.sqlite", "missing"):
        with pytest.raises(Refusal, match="backup"):
            restore_backup(studio.workspace, tmp_path / name)
    assert studio.workspace.log_file.read_bytes() == before


def test_a_backup_under_load_is_whole_and_git_clean_then_loses_nothing(studio, tmp_path):
    with ThreadPoolExecutor(1) as pool:
        writing = pool.map(lambda value: set_damage(studio, value), range(200, 260))
        eventually(lambda: damage_on_disk(studio) > 200)
        saved = studio.json("backup", f"{tmp_path}/kept/")
        list(writing)
    (kept,) = (tmp_path / "kept").iterdir()
    assert verify(kept).records == saved["position"] > 7

    running = daemon_process(studio.workspace)
    for mistaken in ("missing", "backline.toml"):
        with pytest.raises(Refusal, match="backup"):
            restore_backup(studio.workspace, studio.root / mistaken)
    assert running.is_running()

    before = records(studio)
    if platform.WINDOWS:
        # There a running daemon's files cannot be deleted.
        studio.stop()
    shutil.rmtree(studio.workspace.private)
    eventually(lambda: processes_of(studio) == [])
    assert "Run `backline restore`" in studio.cli("verify", status=1).stderr
    edit_by_hand(studio, 300)
    assert restore_backup(studio.workspace, None)["taken_in"] == [MOVE]
    assert records(studio)[:-1] == before


@asynchronous
async def test_a_few_automatic_backups_are_kept_whatever_the_clock_does(tmp_path, monkeypatch):
    desk = await Desk(tmp_path).start()
    store = desk.journal.store
    backups = Backups(store, config.Backups(keep=2, hours=1e-9))
    assert not backups.is_due()
    await desk.set(a="first")
    backups.take(automatic=False)
    for year in (2030, 2020, 2010):
        monkeypatch.setattr(time, "strftime", lambda _, year=year: f"{year}-01-01-000000")
        await desk.set(a=f"word{year}")
        await backups.take_if_due(desk.journal)
    assert not backups.is_due()
    assert [backup.position for backup in backups_of(store.workspace_id)] == [4, 3, 1]

    await desk.stop()
    flip_bit_in(store.path, b'"after":"word2020')
    with pytest.raises(DamagedLog):
        backups.take(automatic=True)
    assert [backup.position for backup in backups_of(store.workspace_id)] == [4, 3, 1]


def test_a_move_keeps_the_id_and_a_copy_gets_its_own(studio, tmp_path, monkeypatch):
    original = identity(studio.root)
    copy = shutil.copytree(studio.root, tmp_path / "copy")
    assert original != identity(copy) == identity(copy) and identity(studio.root) == original

    moved = studio.root.rename(tmp_path / "moved")
    assert identity(moved) == original
    on_another_disk = shutil.copytree(moved, tmp_path / "another disk")
    shutil.rmtree(moved)
    assert identity(on_another_disk) == original

    monkeypatch.setenv("BACKLINE_DATA", str(tmp_path / "another machine"))
    assert identity(shutil.copytree(on_another_disk, tmp_path / "sent")) != original


def test_a_workspace_copied_and_moved_while_it_runs(studio, tmp_path):
    launcher = Launcher(studio.workspace)
    first = asyncio.run(launcher.running())
    with Studio(shutil.copytree(studio.root, tmp_path / "copié ici")) as copy:
        set_damage(copy, 200)
        assert call(copy, "get_status")["workspace_id"] != first.workspace_id
        assert call(studio, "get_status")["pid"] == first.process.pid
        assert (damage_in_log(studio), len(records(copy))) == (106, 8)

    with Studio(studio.root.rename(tmp_path / "moved")) as moved:
        eventually(lambda: not first.process.is_running())
        with pytest.raises(Refusal, match="moved or deleted"):
            asyncio.run(launcher.running())
        assert not studio.root.exists()
        assert call(moved, "get_status")["workspace_id"] == first.workspace_id
