"""Copies of the log in the user's data folder. Each is verified before an older one is dropped.

The newest is always whole. The older ones keep their own records, and share its stored files.
"""

import asyncio
import logging
import os
import re
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from daemon.backup.identity import data_of
from daemon.log.journal import Journal
from daemon.log.store import DamagedLog, LogStore
from daemon.log.tables import FORMAT_VERSION
from daemon.log.verify import verify_checksums
from daemon.system import platform
from schemas import config
from schemas.changes import JsonObject
from schemas.errors import Refusal

log = logging.getLogger(__name__)

# The number orders them, since the clock may have been set back.
_NAME = re.compile(r"(?P<number>\d+)-[\d-]+-at-(?P<position>\d+)(?P<automatic>-auto)?\.sqlite")
_IN_USE = ".in-use"
_SETTLE_SECONDS = 30.0
_LOOK_SECONDS = 60.0


class Backup(NamedTuple):
    number: int
    path: Path
    position: int
    time: float
    is_automatic: bool

    def described(self) -> JsonObject:
        return {
            "path": str(self.path),
            "position": self.position,
            "time": time.strftime("%Y-%m-%dT%H:%M:%S%z", time.localtime(self.time)),
            "automatic": self.is_automatic,
        }


def backups_of(workspace_id: str) -> list[Backup]:
    """Newest first."""
    found = []
    for path in data_of(workspace_id).glob("*.sqlite"):
        if name := _NAME.fullmatch(path.name):
            with suppress(OSError):
                number, position, automatic = name.groups()
                made = path.stat().st_mtime
                found.append(Backup(int(number), path, int(position), made, bool(automatic)))
    return sorted(found, reverse=True)


class Backups:
    def __init__(self, store: LogStore, settings: config.Backups) -> None:
        self._store = store
        self._settings = settings
        self._lock = threading.Lock()
        self._error: str | None = None

    def take(self, automatic: bool) -> Backup:
        """Blocks. Raises DamagedLog rather than keep a copy of a damaged log."""
        with self._lock:
            try:
                backup = self._take(automatic)
            except (OSError, sqlite3.Error) as error:
                folder = data_of(self._store.workspace_id)
                self._error = f"No backup could be written to {folder}: {error}."
                raise Refusal("io_error", self._error) from None
            self._error = None
            return backup

    def _take(self, automatic: bool) -> Backup:
        workspace_id = self._store.workspace_id
        folder, earlier = data_of(workspace_id), backups_of(workspace_id)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        partial = folder / "partial"
        try:
            _remove(partial)
            self._store.copy_to(partial)
            position = verify_checksums(partial)
            platform.flush_to_disk(partial)
            number = earlier[0].number + 1 if earlier else 1
            name = f"{number:04}-{time.strftime('%Y-%m-%d-%H%M%S')}-at-{position}"
            name += "-auto" if automatic else ""
            platform.when_released(partial.replace, folder / f"{name}.sqlite")
        except DamagedLog as damage:
            raise DamagedLog(self._store.path, damage.what, damage.position) from None
        finally:
            _remove(partial)
        with suppress(OSError):
            platform.flush_to_disk(folder)
        newest, *older = backups_of(workspace_id)
        automatic_ones = [backup for backup in (newest, *older) if backup.is_automatic]
        surplus = automatic_ones[self._settings.keep or 1 :]
        dropped = [backup for backup in surplus if not backup.path.with_suffix(_IN_USE).exists()]
        # Oldest first, since each may need a stored file back from one that is newer.
        for backup in reversed(older):
            if backup not in dropped:
                _share(backup, newest)
        for backup in dropped:
            backup.path.unlink()
        return newest

    def is_due(self, is_stopping: bool = False) -> bool:
        if not (self._settings.keep and self._store.head):
            return False
        newest = next(iter(backups_of(self._store.workspace_id)), None)
        if newest is None:
            return True
        is_recent = 0 <= time.time() - newest.time < self._settings.hours * 3600
        return newest.position != self._store.head and (is_stopping or not is_recent)

    async def run(self, journal: Journal) -> None:
        period = self._settings.hours * 3600
        await asyncio.sleep(min(_SETTLE_SECONDS, period))
        while True:
            await self.take_if_due(journal)
            await asyncio.sleep(min(_LOOK_SECONDS, period))

    async def take_if_due(
        self, journal: Journal, is_stopping: bool = False, always: bool = False
    ) -> None:
        if always or (self.is_due(is_stopping) and not journal.read_only):
            try:
                await asyncio.to_thread(self.take, True)
            except DamagedLog as damage:
                journal.turn_read_only(damage)
            except Refusal as refusal:
                log.warning("%s", refusal.message)

    def status(self) -> JsonObject:
        backups = backups_of(self._store.workspace_id)
        newest = backups[0].described() if backups else None
        return {"count": len(backups), "newest": newest, "error": self._error}


@contextmanager
def in_use(backup: Path | None) -> Iterator[None]:
    """Keep an automatic backup from being dropped for a newer one."""
    mark = backup.with_suffix(_IN_USE) if backup and backup.stem.endswith("-auto") else None
    if mark:
        with suppress(OSError):
            mark.touch()
    try:
        yield
    finally:
        if mark:
            with suppress(OSError):
                mark.unlink()


def drop_automatic(workspace_id: str) -> None:
    """The others are first made whole again."""
    backups = backups_of(workspace_id)
    for backup in reversed(backups):
        if not backup.is_automatic:
            _share(backup, None)
    for backup in reversed(backups):
        if backup.is_automatic:
            _remove(backup.path)


def _share(backup: Backup, newest: Backup | None) -> None:
    try:
        theirs: set[str] = set()
        if newest:
            with closing(LogStore(newest.path, read_only=True)) as whole:
                theirs = set(whole.blob_hashes())
        with closing(LogStore(backup.path, read_only=True)) as store:
            if store.format == FORMAT_VERSION:
                store.share_blobs(theirs)
        os.utime(backup.path, (backup.time, backup.time))
    except (Refusal, OSError, sqlite3.Error) as error:
        log.warning("%s was left as it is: %s", backup.path, error)


def _remove(database: Path) -> None:
    for suffix in ("", "-journal", "-wal", "-shm"):
        database.with_name(database.name + suffix).unlink(missing_ok=True)
