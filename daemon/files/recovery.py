"""Tells our own unfinished writes from the user's edits, after a crash.

The ledger is stored only once the files are safely on disk, so a file may hold any version that
was written since. Such a file is ours to finish; any other is the user's.
"""

import logging

from daemon.files.disk import Disk
from daemon.files.ledger import Ledger, look
from daemon.log.store import DamagedLog, LogStore
from handlers.state import State
from projections.files import FileFormat, contents, paths_of
from schemas.records import Record
from schemas.sources import FilesTakenIn

log = logging.getLogger(__name__)


def recognise_own_writes(
    domain: str,
    files: FileFormat,
    disk: Disk,
    ledger: Ledger,
    store: LogStore,
    state: State,
    unsaved: range,
) -> None:
    """Walk back from the head's state through the `unsaved` positions, matching each file."""
    settled: set[str] = set()
    for position in reversed(unsaved):
        record = store.record(position)
        changes = record.changes_in(domain)
        for path in paths_of(files, changes) - settled:
            try:
                version = contents(files, state, path, store.blob)
            except DamagedLog:
                raise
            except Exception:
                log.exception("%s could not be rendered, so it was never written", path)
                continue
            found, seen = look(disk, path)
            # A power cut can leave a renamed file empty, or full of zeros.
            is_blank = isinstance(found, bytes) and not found.strip(b"\0")
            if found == version or (is_blank and not was_taken_in(record)):
                ledger.note(path, seen)
                settled.add(path)
            elif was_taken_in(record):
                # The file really held this, so no older version can be left over from us.
                ledger.expect(path, version)
                settled.add(path)
        if changes:
            state = state.after(change.reversed() for change in reversed(changes))


def was_taken_in(record: Record) -> bool:
    return record.events[0].name == FilesTakenIn.__name__
