"""Puts another log in place of a workspace's own. The daemon is stopped meanwhile.

The new log is built beside the old one, checked, and brought into step with the files. Only then
is the old one set aside, so a restore that fails or is cut off can simply be run again.
"""

import itertools
import shutil
import sqlite3
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from daemon.backup.backups import Backup, Backups, backups_of, in_use
from daemon.backup.identity import id_in, ids_known_at, settle_identity, writer_of
from daemon.backup.placement import place_log
from daemon.bus.stopping import stop_daemon
from daemon.core.outside import recorder_for
from daemon.domains import domains
from daemon.log import synced_files
from daemon.log.journal import Journal
from daemon.log.rewrite import STAGING, append_all, copy_log
from daemon.log.store import DamagedLog, Entry, LogStore, log_exists, noted_head
from daemon.log.verify import verify
from daemon.system import platform
from daemon.system.lock import AlreadyLocked, lock_workspace
from daemon.system.tasks import open_tasks
from daemon.system.workspace import Workspace
from projections.files import paths_of
from schemas.changes import JsonObject
from schemas.config import Config
from schemas.errors import Refusal

_Build: TypeAlias = Callable[[Path], Coroutine[None, None, JsonObject]]

_ATTEMPTS_TO_STOP = 5


def available_backups(workspace: Workspace) -> list[list[Backup]]:
    """For each history that this folder has had, its backups. Newest first, both ways."""
    ids = {*ids_known_at(workspace), id_in(workspace)}
    histories = filter(None, (backups_of(known) for known in ids if known))
    return sorted(histories, key=lambda backups: backups[0].time, reverse=True)


def restore_backup(workspace: Workspace, chosen: Path | None) -> JsonObject:
    # What can be refused is refused before the daemon is stopped, so that it interrupts nobody.
    newest = None
    if chosen:
        chosen = _checked(chosen)
    elif _damage_in(workspace.log_file) is None:
        # Chosen now, since stopping the daemon takes a newer backup.
        newest = _newest_whole(workspace, is_damaged=False)

    async def build(staged: Path) -> JsonObject:
        log_file = workspace.log_file
        damage = _damage_in(log_file)
        source = chosen or newest or _newest_whole(workspace, damage is not None)
        if source:
            with closing(LogStore(source, read_only=True)) as backup:
                copy_log(backup, staged).close()
        with closing(LogStore(staged)) as store:
            position = store.head
            _carry_over(log_file, store, records=damage is not None, new=source is None)
            lost = max(0, noted_head(log_file) - store.head) if damage else 0
            if (lost or not log_exists(log_file)) and not chosen and workspace.config().bus.url:
                raise _replica_is_better()
            store.set_meta(rewound=1, lost_log="")
            return {
                "restored": str(source) if source else None,
                "damage": damage.what if damage else None,
                "salvaged": store.head - position,
                "lost": lost,
            }

    with in_use(chosen or newest):
        return replace_log(workspace, build, keep_deletions=True)


def replace_log(workspace: Workspace, build: _Build, keep_deletions: bool) -> JsonObject:
    """`build` makes the new log at the path that it is given, and says what it did."""
    config = workspace.config()
    with daemon_kept_out(workspace):
        staging = workspace.log_folder / STAGING
        staged = staging / workspace.log_file.name
        try:
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir()
            built = platform.run(build(staged))
            adopted = platform.run(_adopt_files(workspace, config, staged, keep_deletions))
            shutil.rmtree(workspace.tables, ignore_errors=True)
            set_aside = _swap(workspace, staged)
        except (OSError, sqlite3.Error) as error:
            raise Refusal("io_error", f"The log could not be restored: {error}.") from None
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        with closing(LogStore(workspace.log_file)) as store:
            store.note_head()
            settle_identity(workspace, store)
            # The newest backup must be of the history that now counts.
            if config.backups.keep:
                with suppress(Refusal):
                    Backups(store, config.backups).take(automatic=False)
            identity = {"workspace_id": store.workspace_id}
    return built | adopted | identity | {"set_aside": str(set_aside) if set_aside else None}


@contextmanager
def daemon_kept_out(workspace: Workspace) -> Iterator[None]:
    # A busy client starts a new daemon as soon as the last one stops.
    for _ in range(_ATTEMPTS_TO_STOP):
        stop_daemon(workspace)
        try:
            held = lock_workspace(workspace)
        except AlreadyLocked:
            continue
        with held:
            place_log(workspace, workspace.config())
            yield
        return
    raise Refusal("conflict", "Clients keep starting the daemon. Close them, and try again.")


def _damage_in(log_file: Path) -> DamagedLog | None:
    try:
        if log_exists(log_file):
            verify(log_file)
    except DamagedLog as damage:
        return damage
    return None


def _checked(backup: Path) -> Path:
    backup = backup.expanduser().resolve()
    if not backup.is_file():
        message = f"There is no backup {backup}. `backline restore --list` shows those there are."
        raise Refusal("not_found", message, value=str(backup))
    if damage := _damage_in(backup):
        raise Refusal("io_error", f"{backup} is not a whole backup: {damage.what}.")
    return backup


def _newest_whole(workspace: Workspace, is_damaged: bool) -> Path | None:
    histories = available_backups(workspace)
    if is_damaged and (own := id_in(workspace)):
        histories = [backups_of(own)]
    elif len(histories) > 1 and workspace.log_file.exists() and not is_damaged:
        newest = "; ".join(f"{h[0].path} ({h[0].position:,} records)" for h in histories)
        message = f"This folder has had {len(histories)} histories. Name a backup of one: {newest}"
        raise Refusal("conflict", message)
    for backup in histories[0] if histories else ():
        if _damage_in(backup.path) is None:
            return backup.path
    if is_damaged:
        return None
    raise _no_backup(workspace)


def _replica_is_better() -> Refusal:
    message = (
        "The replica on the bus may hold records that the backups lack, and this would replace "
        "it. Run `backline restore --from-bus`; or name a backup, or take [bus] url away."
    )
    return Refusal("conflict", message, suggestion="backline restore --from-bus")


def _no_backup(workspace: Workspace) -> Refusal:
    message = f"There is no whole backup of {workspace.root}. If you have one elsewhere, name it."
    return Refusal("not_found", message)


def _carry_over(old_file: Path, store: LogStore, records: bool, new: bool) -> None:
    """Keep the old log's standing on the bus, and those of its records that still chain on."""
    with (
        suppress(Refusal, sqlite3.DatabaseError, UnicodeError),
        closing(LogStore(old_file, read_only=True, salvage=True)) as old,
    ):
        if (new and old.has_sound_id) or old.workspace_id == store.workspace_id:
            store.set_meta(workspace_id=old.workspace_id, writer=writer_of(old))
        # The two may be of different histories, and then not one record follows on.
        if records:
            try:
                append_all(store, _whole_entries(old, store))
            except sqlite3.Error as error:
                raise OSError(str(error)) from None


def _whole_entries(old: LogStore, earlier: LogStore) -> Iterator[Entry]:
    with suppress(DamagedLog, sqlite3.Error, UnicodeError):
        for entry in old.entries(earlier.head, old.head, earlier):
            # Its blobs are read now, so that damage to one ends the salvage and fails no commit.
            yield entry._replace(blobs=dict(entry.blobs))


async def _adopt_files(
    workspace: Workspace, config: Config, staged: Path, keep_deletions: bool
) -> JsonObject:
    """Record the files that differ from the log, and write those that are not there."""
    store = LogStore(staged)
    synced_files.forget_all(store)
    position = store.head
    taken_in: list[str] = []
    unwritten: list[str] = []
    async with open_tasks() as tasks:
        journal = Journal(store, staged.with_name("snapshot"), tasks)
        try:
            syncs = recorder_for(workspace, config, domains(), journal).syncs.values()
            for sync in syncs:
                sync.adopt(keep_deletions)
            for sync in syncs:
                for record in (await sync.rebuild())[1]:
                    taken_in += paths_of(sync.files, record.changes_in(sync.domain))
                await sync.save(is_last=True)
                unwritten += sync.pending
        finally:
            await journal.close()
    return {"position": position, "taken_in": sorted(taken_in), "unwritten": unwritten}


def _swap(workspace: Workspace, staged: Path) -> Path | None:
    """The noted head moves last, so that a crash in between reads as damage, not as a new start."""
    log_file = workspace.log_file
    head = log_file.with_suffix(".head")
    old = [*log_file.parent.glob(f"{log_file.name}*"), *log_file.parent.glob("trace.sqlite*")]
    aside = None
    if old:
        day = workspace.log_folder / "set-aside" / time.strftime("%Y-%m-%d")
        places = (day.with_name(f"{day.name}-{number}") for number in itertools.count(1))
        aside = next(place for place in places if not place.exists())
        aside.mkdir(parents=True)
        for path in sorted(old):
            platform.when_released(path.replace, aside / path.name)
    platform.flush_to_disk(staged)
    platform.when_released(staged.replace, log_file)
    if aside and head.exists():
        platform.when_released(head.replace, aside / head.name)
    head.unlink(missing_ok=True)
    platform.flush_to_disk(workspace.log_folder)
    return aside
