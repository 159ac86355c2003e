"""Brings files to what the log says, unless someone else has changed them. All of it blocks."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeAlias

from daemon.files.disk import Disk
from daemon.files.ledger import UNREADABLE, Ledger, Seen, digest_of, look
from handlers.state import State
from projections.files import FileFormat, contents, sha256

log = logging.getLogger(__name__)


class Foreign:
    """A file that holds neither what we wanted nor what we last saw."""


# What a file now holds, or why it could not be written.
Outcome: TypeAlias = Seen | Foreign | str | None


@dataclass(frozen=True)
class Writer:
    files: FileFormat
    disk: Disk
    ledger: Ledger
    blob: Callable[[str], bytes]

    def write_all(self, paths: Iterable[str], state: State) -> dict[str, Outcome]:
        outcomes: dict[str, Outcome] = {}
        # Removals go first: where case is ignored, a renamed file is its own old name.
        for path in sorted(paths, key=lambda path: bool(self.files.values_in(state, path))):
            try:
                outcomes[path] = self._write(path, state)
            except OSError as error:
                outcomes[path] = error.strerror or str(error)
            except Exception as error:
                log.exception("%s could not be rendered", path)
                outcomes[path] = f"it could not be rendered ({error})"
        return outcomes

    def _write(self, path: str, state: State) -> Outcome:
        target = contents(self.files, state, path, self.blob)
        wanted = None if target is None else sha256(target)
        # The bytes decide, not the stamp: two saves can fall within one tick of the disk's clock.
        now = look(self.disk, path)[1]
        if digest_of(now) == wanted:
            return now
        if digest_of(now) != self.ledger.digest(path):
            return Foreign()
        if digest_of(now) == UNREADABLE:
            return now
        if target is None or wanted is None:
            self.disk.remove(path)
            return None
        self.disk.write(path, target)
        return Seen(wanted, self.disk.stamp(path) or "")
