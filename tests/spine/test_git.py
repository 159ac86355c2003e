"""Git is the user's other history."""

import shlex
import shutil
from types import SimpleNamespace

import psutil
import pytest

from daemon.backup.placement import refuse_network_drive
from daemon.files.disk import is_stray_copy
from daemon.system import platform
from daemon.system.workspace import Workspace
from schemas.config import Config, Log
from schemas.errors import Refusal
from tests.harness import Studio
from tests.music.edits import SONG
from tests.spine.git import commit_all, git
from tests.spine.looking import records
from tests.spine.roster import (
    MOVE,
    call,
    damage_on_disk,
    damage_to,
    edit_by_hand,
    lay_out,
    refusal,
    set_damage,
)

DAWN = "music/songs/dawn.js"


@pytest.fixture
def repository(studio):
    lay_out(studio)
    git(studio.root, "init", "-qb", "main")
    commit_all(studio.root)
    return studio


def lines_since(agent, position):
    agent.call("diff", **{"from": "now"})
    entries = agent.call("get_history", since=position, outcome="ok")["entries"]
    return [entry["line"] for entry in entries]


def head(agent):
    return agent.call("get_status")["position"]


@pytest.mark.parametrize("is_running", [True, False])
def test_a_checkout_is_one_line_and_a_folder_that_it_removes_is_deleted(repository, is_running):
    root, agent = repository.root, repository.agent()
    git(root, "checkout", "-qb", "songs")
    agent.call("create_project", name="dawn", script=SONG, auto_validate=False)
    agent.call("init_device", deviceName="Drone")
    agent.call("update_move", **damage_to(51))
    commit_all(root)
    start = head(agent)
    if not is_running:
        repository.stop()
    git(root, "checkout", "-q", "main")

    assert agent.call("list_projects")["projects"] == []
    (line,) = lines_since(agent, start)
    assert line.startswith(f"git checkout, now main at {git(root, 'rev-parse', 'HEAD')[:12]}: ")
    call(repository, "rebuild")
    assert git(root, "status", "--porcelain") == ""
    assert agent.call("create_project", name="dusk")["files_written"]


@pytest.mark.slow
def test_a_stash_and_a_rebase_are_a_line_each(repository):
    root, agent = repository.root, repository.agent()
    git(root, "checkout", "-qb", "work")
    for damage in (51, 52, 53):
        agent.call("update_move", **damage_to(damage))
        commit_all(root)
    git(root, "checkout", "-q", "main")
    agent.call("create_project", name="dawn", script=SONG, auto_validate=False)
    commit_all(root)
    agent.call("update_project_metadata", project="dawn", key="Am")
    agent.call("update_move", **damage_to(60))

    for command, said in (
        ("stash", "stash"),
        ("stash pop", "stash pop"),
        ("stash", "stash"),
        ("rebase main work", "rebase, now work"),
    ):
        start = head(agent)
        git(root, *command.split())
        (line,) = lines_since(agent, start)
        assert line.startswith(f"git {said}")
    assert agent.refusal("undo", session="outside").code == "not_found"

    start = head(agent)
    (root / DAWN).write_text(SONG)
    assert not lines_since(agent, start)[0].startswith("git")


@pytest.mark.slow
def test_a_stash_of_new_files_and_a_stop_at_a_conflict_are_a_line_each(repository):
    root, agent = lay_out(repository, {DAWN: SONG.encode()}).root, repository.agent()
    start = head(agent)
    git(root, "stash", "-u")
    (line,) = lines_since(agent, start)
    assert line.startswith("git stash")
    git(root, "stash", "pop")
    commit_all(root)
    for branch, damage in (("theirs", 51), ("ours", 52)):
        git(root, "checkout", "-qb", branch, "main")
        (root / DAWN).write_text(f"// {branch}\n{SONG}")
        edit_by_hand(repository, damage)
        commit_all(root)

    for command in ("merge", "cherry-pick", "rebase"):
        lines_since(agent, 0)
        start = head(agent)
        git(root, command, "theirs", check=False)
        (line,) = lines_since(agent, start)
        assert line.startswith(f"git {command}, now ours")
        (root / DAWN).write_text(SONG)
        assert not lines_since(agent, start + 1)[0].startswith("git")
        git(root, command, "--abort")


@pytest.mark.parametrize(
    ("path", "is_stray"),
    [
        ("characters/moss (Kim's conflicted copy 2026-03-01)/character.json", True),
        ("characters/moss (Selective Sync Conflict)/moves/5L.json", True),
        ("music/songs/dawn_REMOTE_4021.js", True),
        ("characters/moss/assets/RUN_BASE_01.png", False),
        ("characters/moss/assets/RUN_BASE_100/1.png", False),
    ],
)
def test_a_copied_folder_is_stray_and_numbered_art_is_not(path, is_stray):
    assert is_stray_copy(path) == is_stray


def test_undo_after_a_switch_names_the_branch(repository):
    root, agent = repository.root, repository.agent()
    agent.call("update_move", **damage_to(51))
    git(root, "checkout", "-qb", "sweep")
    agent.call("undo")
    move = {"character_id": "moss", "move_input": "2H"}
    agent.call("duplicate_move", character_id="moss", move_input="5M", new_input="2H")
    commit_all(root)
    agent.call("delete_move", **move)
    commit_all(root)
    git(root, "checkout", "-q", "main")

    refused = agent.refusal("undo")
    assert (refused.code, refused.details["branch"]) == ("conflict", "sweep")
    assert git(root, "status", "--porcelain") == ""
    git(root, "checkout", "-q", "sweep")
    agent.call("undo")
    assert agent.call("get_move", **move)["input"] == "2H"


def test_conflict_markers_and_stray_copies_are_reported_and_left(repository):
    root = lay_out(repository, {DAWN: SONG.encode()}).root
    commit_all(root)
    for branch, kick in (("theirs", "bd*2"), ("ours", "bd*8")):
        git(root, "checkout", "-qb", branch, "main")
        (root / DAWN).write_text(SONG.replace("bd*4", kick))
        commit_all(root)
    git(root, "merge", "theirs", check=False)
    names = [
        "5L (conflicted copy 2026-03-01).json",
        "5L (Kim's conflicted copy).json",
        "5L_BACKUP_123.json",
    ]
    for name in names:
        shutil.copy(root / MOVE, (root / MOVE).with_name(name))

    files = call(repository, "get_status")["files"]
    (song,) = files["unparsed"]
    assert song["path"] == DAWN and song["problem"].startswith(
        "line 2: It has git's conflict markers"
    )
    assert {file["path"].rpartition("/")[2] for file in files["ignored"]} == set(names)
    assert len(call(repository, "list_moves", character_id="moss")["moves"]) == 2
    call(repository, "delete_character", character_id="moss")
    assert {path.name for path in (root / MOVE).parent.iterdir()} == set(names)


@pytest.mark.slow
def test_git_clean_after_a_stop_loses_nothing_and_is_told(repository):
    set_damage(repository, 51)
    call(repository, "back_up")
    set_damage(repository, 52)
    repository.stop()
    before = records(repository)
    git(repository.root, "clean", "-xfdq")

    agent = repository.agent()
    notice = agent.call("get_move", character_id="moss", move_input="5L")["notice"]
    assert "notice" not in agent.call("get_move", character_id="moss", move_input="5L")
    assert notice in repository.cli("status").stdout
    _, *command = shlex.split(notice.partition("run: ")[2])
    repository.cli(*command)
    assert records(repository) == before and call(repository, "get_status")["warnings"] == []


@pytest.mark.slow
def test_a_log_kept_outside_survives_git_clean_a_move_and_coming_back(tmp_path):
    with Studio(tmp_path / "OneDrive - Studio/game") as studio:
        set_damage(lay_out(studio), 51)
        assert "OneDrive" in call(studio, "get_status")["warnings"][0]
        studio.stop()
        studio.configure(log={"outside": True})
        assert call(studio, "get_status")["warnings"] == []
        studio.stop()
        assert list(studio.root.rglob("*.sqlite")) == []
        shutil.rmtree(studio.workspace.private)
        set_damage(studio, 52)

    with Studio(studio.root.rename(tmp_path / "moved")) as moved:
        call(moved, "undo")
        call(moved, "undo")
        assert damage_on_disk(moved) == 40 and (moved.workspace.private / "log.sqlite").exists()

    assert str(moved.root) in refusal(studio, "get_status").message and not studio.root.exists()


def test_a_network_drive_is_refused_unless_the_log_lies_elsewhere(tmp_path, monkeypatch):
    mounts = [
        SimpleNamespace(mountpoint=at, fstype=kind)
        for at, kind in (("/", "ext4"), (str(tmp_path), "smbfs"))
    ]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    monkeypatch.setattr(platform, "WINDOWS", False)
    refuse_network_drive(Workspace(tmp_path.parent), Config())
    refuse_network_drive(Workspace(tmp_path / "game"), Config(log=Log(outside=True)))
    with pytest.raises(Refusal, match="network drive"):
        refuse_network_drive(Workspace(tmp_path / "game"), Config())
