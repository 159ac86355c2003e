"""`backline purge`: removes a secret from everything that Backline keeps.

Every step can be made again, so a purge that was cut off is finished by running it once more.
"""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import msgspec

from daemon.backup import rewriting
from daemon.backup.backups import backups_of, drop_automatic
from daemon.backup.identity import data_of, ids_known_at
from daemon.backup.restore import daemon_kept_out
from daemon.backup.secrets import File, Secret, Text
from daemon.core.outside import disks_of
from daemon.domains import domains
from daemon.files.git import Git
from daemon.log import synced_files
from daemon.log.store import Entry, LogStore
from daemon.system.workspace import Workspace
from handlers.paging import some
from handlers.state import EMPTY, State, States
from projections.files import FileFormat, all_paths
from schemas.changes import JsonObject
from schemas.errors import Refusal, invalid
from schemas.proposals import PROPOSALS

_SHORTEST_TEXT = 4
_COPIES = (
    "Copies that you made: backups saved elsewhere, exported sessions, `replay --into` folders."
)


def secret_named(workspace: Workspace, text: str | None, path: str | None) -> Secret:
    if text is not None:
        if len(text.strip()) < _SHORTEST_TEXT:
            raise invalid(f"The text needs at least {_SHORTEST_TEXT} characters.", "text")
        return Text(text)
    place = Path(os.path.abspath(workspace.root / Path(path or "").expanduser()))  # noqa: PTH100
    if os.path.lexists(place):
        raise Refusal("conflict", f"{place} still exists. Delete it first, and then purge.")
    disks = disks_of(workspace, workspace.config(), domains()).values()
    in_log = next(filter(None, (disk.path_at(place) for disk in disks)), None)
    if in_log is None and not place.is_relative_to(workspace.root):
        raise invalid(f"{place} is not in the workspace. Use --text for what came from it.", "path")
    return File(in_log or place.relative_to(workspace.root).as_posix(), _formats())


def plan(workspace: Workspace, secret: Secret) -> JsonObject:
    with closing(rewriting.open_to_read(workspace)) as store:
        states = rewriting.present_of(workspace, store).states
        _refuse_if_in_files(workspace, secret, states)
        purged = secret.without(store)
        left = sum(secret.is_in(msgspec.json.encode(record)) for record in purged.records())
        ids = {store.workspace_id, *ids_known_at(workspace)}
    backups = [backup for known in ids for backup in backups_of(known)]
    kept = (backup.path for backup in backups if not backup.is_automatic)
    not_reached = [f"{path}, a backup that you took." for path in kept if _holds(path, secret)]
    if left:
        not_reached.append(
            f"{left:,} records, where it is a number or one of Backline's own words."
        )
    if Git(workspace.root).mark() is not None:
        not_reached.append("Git's history, if it was ever committed or stashed.")
    if isinstance(secret, File):
        not_reached.append(
            "Other files into which it was copied or exported. Use --text for those."
        )
    else:
        not_reached.append("Files that Backline does not manage, such as notes and backline.toml.")
        not_reached.append("Any part of it, or form such as base64, that is not this whole text.")
    return {
        "records": purged.records_changed,
        "stored_files": len(purged.renamed),
        "proposals": _proposals_holding(secret, states.get(PROPOSALS, EMPTY)),
        "automatic_backups": sum(backup.is_automatic for backup in backups),
        "set_aside": [str(folder) for folder in _set_aside(workspace, secret)],
        "not_reached": [*not_reached, _COPIES],
    }


def _proposals_holding(secret: Secret, waiting: State) -> list[str]:
    return [
        name
        for name in waiting.names()
        if any(secret.is_proposed_in(entry) for entry in waiting.group(name).values())
    ]


def purge(workspace: Workspace, secret: Secret, planned: JsonObject) -> JsonObject:
    stale: list[tuple[str, str]] = []

    def entries(old: LogStore) -> Iterator[Entry]:
        states = rewriting.present_of(workspace, old).states
        _refuse_if_in_files(workspace, secret, states)
        _refuse_if_in_values(secret, states)
        purged = secret.without(old)
        stale.extend(_modelled_on(states, set(purged.renamed)))
        return rewriting.with_their_blobs(purged.records(), purged.has_blob, purged.blob)

    with daemon_kept_out(workspace):
        rewriting.catch_up_files(workspace)
        rewriting.rewrite(workspace, entries)
        with closing(LogStore(workspace.log_file)) as store:
            synced_files.forget_hashes(store, stale)
            ids = {store.workspace_id, *ids_known_at(workspace)}
        try:
            _remove_the_rest(workspace, secret, ids)
        except (OSError, sqlite3.Error) as error:
            message = f"The log is purged, but not all the rest ({error}). Run it again."
            raise Refusal("io_error", message) from None
        rewriting.catch_up_files(workspace)
        rewriting.back_up(workspace)
        trouble = rewriting.replicate(workspace)
    later = [f"The replica, until the daemon next reaches it: {trouble}"] if trouble else []
    return planned | {"not_reached": [*later, *planned["not_reached"]]}


def _remove_the_rest(workspace: Workspace, secret: Secret, ids: set[str]) -> None:
    folder = workspace.log_folder
    for old in _set_aside(workspace, secret):
        shutil.rmtree(old)
    for path in (
        *folder.glob("trace.sqlite*"),
        *folder.glob("set-aside/*/trace.sqlite*"),
        *workspace.private.glob("daemon.log*"),
        *workspace.run.glob(".*"),
    ):
        path.unlink()
    # Copies of devices for Max to load, which are made again when they are needed.
    shutil.rmtree(workspace.private / "max", ignore_errors=True)
    for known in ids:
        drop_automatic(known)
        for partial in data_of(known).glob("partial*"):
            partial.unlink()


def _formats() -> dict[str, FileFormat]:
    return {name: domain.files.format for name, domain in domains().items() if domain.files}


def _refuse_if_in_files(workspace: Workspace, secret: Secret, states: States) -> None:
    holding = []
    for name, disk in disks_of(workspace, workspace.config(), domains()).items():
        paths = all_paths(_formats()[name], states.get(name, EMPTY))
        paths.update(disk.roots, *(disk.walk(root, ()) for root in disk.roots))
        holding += [p for p in paths if secret.is_in(disk.bytes_at(disk.place(p)) or b"")]
    if holding:
        message = f"The text is still in {some(sorted(holding))}. Take it out there first."
        raise Refusal("conflict", message, paths=sorted(holding))


def _refuse_if_in_values(secret: Secret, states: States) -> None:
    """Overwriting it there would change the present work."""
    for name, files in _formats().items():
        state = states.get(name, EMPTY)
        for path in sorted(all_paths(files, state).difference(state.problems())):
            values = list(files.values_in(state, path).values())
            if name != "exports" and secret.is_in(msgspec.json.encode(values)):
                message = f"The text is part of how {path} is stored now. Take it out there first."
                raise Refusal("conflict", message, paths=[path])


def _modelled_on(states: States, digests: set[str]) -> Iterator[tuple[str, str]]:
    """The files that take their formatting from one of these, and so have to be read again."""
    for name, files in _formats().items():
        state = states.get(name, EMPTY)
        for path in all_paths(files, state):
            if (source := state.source(path)) and source.blob in digests:
                yield name, path


def _set_aside(workspace: Workspace, secret: Secret) -> list[Path]:
    logs = sorted(workspace.log_folder.glob("set-aside/*/"))
    return [folder for folder in logs if _holds(folder / "log.sqlite", secret)]


def _holds(log_file: Path, secret: Secret) -> bool:
    """One that cannot be read may hold it."""
    try:
        with closing(LogStore(log_file, read_only=True)) as store:
            purged = secret.without(store)
            return any(purged.records_changed for _ in purged.records())
    except (Refusal, sqlite3.Error, UnicodeError):
        return True
