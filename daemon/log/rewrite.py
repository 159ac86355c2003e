"""Copies a log to a new file: to migrate it, to restore it, or to leave something out.

The copy is built beside the log and verified, and one rename then puts it in place. A crash at any
point leaves either the old log or the new one, whole.
"""

import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from daemon.log import synced_files
from daemon.log.store import DamagedLog, Entry, LogStore, log_exists
from daemon.log.tables import FORMAT_VERSION
from daemon.log.verify import verify
from daemon.system import platform
from schemas.errors import Refusal
from schemas.limits import MEBIBYTE

STAGING = "rewriting"
_BYTES_IN_A_COMMIT = 16 * MEBIBYTE


def append_all(
    target: LogStore, entries: Iterable[Entry], report: Callable[[int], None] | None = None
) -> None:
    """If the entries end in damage, those before it are still appended."""
    batch: list[Entry] = []
    size = 0
    try:
        for entry in entries:
            batch.append(entry)
            if (size := size + len(entry.body)) >= _BYTES_IN_A_COMMIT:
                full, batch, size = batch, [], 0
                target.append(full)
                if report:
                    report(target.head)
    finally:
        if batch:
            target.append(batch)


def copy_log(source: LogStore, path: Path, entries: Iterable[Entry] | None = None) -> LogStore:
    """A new log with these entries, or all of the source's, and its id and file ledger."""
    target = LogStore(path)
    try:
        append_all(target, source.entries(0, source.head) if entries is None else entries)
        target.copy_notes_from(source)
    except BaseException:
        target.close()
        raise
    return target


@contextmanager
def replacing(log_file: Path) -> Iterator[Path]:
    """Gives the path at which to build the new log. No process may have the old one open."""
    staging = log_file.with_name(STAGING)
    staged = staging / log_file.name
    try:
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir(mode=0o700)
        yield staged
        verify(staged)
        for path in (staged, log_file):
            _empty_write_ahead_log(path)
        platform.flush_to_disk(staged)
        platform.when_released(staged.replace, log_file)
        platform.flush_to_disk(log_file.parent)
    except (OSError, sqlite3.Error) as error:
        message = f"The log could not be rewritten ({error}), and is as it was."
        raise Refusal("io_error", message) from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _empty_write_ahead_log(path: Path) -> None:
    """One that was left beside the new file would be applied to it."""
    with closing(sqlite3.connect(path)) as db:
        (is_busy, *_) = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if is_busy:
        raise OSError("another program is reading it")
    for suffix in ("-wal", "-shm"):
        path.with_name(path.name + suffix).unlink(missing_ok=True)


def open_log(log_file: Path) -> tuple[LogStore, Refusal | None]:
    """The log in today's format, or else in its own, with why it cannot be written."""
    if not log_exists(log_file):
        return LogStore(log_file), None
    if (old := LogStore(log_file)).format == FORMAT_VERSION:
        return old, None
    try:
        with replacing(log_file) as staged, closing(old), closing(copy_log(old, staged)) as new:
            if new.checksum(new.head) != old.checksum(old.head):
                raise DamagedLog(log_file, "its copy has other records")
            # Format 1 kept no modes or links, so every file is looked at once more.
            synced_files.forget_stamps(new)
    except DamagedLog:
        raise
    except Refusal as refusal:
        message = f"The log is of format {old.format}, and has to be upgraded. {refusal.message}"
        return LogStore(log_file), Refusal("io_error", f"{message} Make room, and restart.")
    return LogStore(log_file), None
