"""Where a workspace's log lies: in it, or with `[log] outside` in the user's data folder."""

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from daemon.log.store import LogStore
from daemon.system import platform
from daemon.system.workspace import Workspace
from schemas.config import Config
from schemas.errors import Refusal

_ADVICE = "Set [log] outside = true in backline.toml to keep it on this computer's own disk."
_NOTE = "log-outside"


def placement_warning(workspace: Workspace) -> str | None:
    if service := platform.sync_service(workspace.log_folder):
        return f"The log lies in a folder that {service} syncs, which can damage it. {_ADVICE}"
    return None


def refuse_network_drive(workspace: Workspace, config: Config) -> None:
    if not config.log.outside and platform.is_network_drive(workspace.root):
        message = f"{workspace.root} is on a network drive, where the log is not safe. {_ADVICE}"
        raise Refusal("unavailable", message, suggestion="[log] outside = true")


def place_log(workspace: Workspace, config: Config) -> None:
    """Move it to where the setting says. The caller has locked the workspace."""
    note, outside = workspace.private / _NOTE, workspace.outside_folder
    try:
        # The folder outside is named after the workspace's path, which may have changed.
        earlier = Workspace(Path(os.fsdecode(note.read_bytes()))) if note.exists() else workspace
        if earlier != workspace and earlier.outside_folder.is_dir() and not outside.is_dir():
            _copy(earlier.outside_folder, outside)
            if not (earlier.private / _NOTE).exists():
                shutil.rmtree(earlier.outside_folder)
        if config.log.outside:
            if not outside.is_dir():
                _copy(workspace.private, outside)
            _remove_log(workspace.private)
            if earlier != workspace or not note.exists():
                platform.write_private(note, os.fsencode(workspace.root))
        elif outside.is_dir():
            _remove_log(workspace.private)
            _copy_log(outside, workspace.private)
            platform.when_released(outside.rename, moved := outside.with_suffix(".moved"))
            shutil.rmtree(moved)
            note.unlink(missing_ok=True)
    except (OSError, sqlite3.Error) as error:
        raise Refusal("io_error", f"The log could not be moved: {error}.") from None


def _copy(source: Path, target: Path) -> None:
    """The folder appears in one step, whole."""
    staging = target.with_suffix(".moving")
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(mode=0o700, parents=True)
    _copy_log(source, staging)
    platform.when_released(staging.rename, target)
    platform.flush_to_disk(target.parent)


def _copy_log(source: Path, target: Path) -> None:
    if (source / "log.sqlite").exists():
        with closing(LogStore(source / "log.sqlite", read_only=True)) as store:
            store.copy_to(target / "log.sqlite", write_ahead=True)
        platform.flush_to_disk(target / "log.sqlite")
    if (source / "set-aside").is_dir():
        shutil.copytree(source / "set-aside", target / "set-aside")


def _remove_log(folder: Path) -> None:
    for path in (*folder.glob("log.sqlite*"), *folder.glob("log.head"), *folder.glob("trace.*")):
        path.unlink()
    for name in ("tables", "set-aside"):
        with suppress(FileNotFoundError):
            shutil.rmtree(folder / name)
