"""Brings files to what the log says, unless someone else has changed them. All of it blocks."""

import errno
import logging
import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import TypeAlias

from daemon.files.disk import Disk
from daemon.files.ledger import UNREADABLE, Ledger, Seen, digest_of, look
from daemon.files.swapping import Displaced, Swap
from daemon.system import platform
from handlers.state import State
from projections.files import FileFormat, Values, contents, is_absent, sha256
from schemas.sources import Link, Source

log = logging.getLogger(__name__)

_HELD_OPEN = "another program has it open, or Windows denies access"


class Foreign:
    """A file that holds neither what we wanted nor what we last saw."""


# What a file now holds, or why it could not be written.
Outcome: TypeAlias = Seen | Foreign | str | None


@dataclass
class Writer:
    files: FileFormat
    disk: Disk
    ledger: Ledger
    blob: Callable[[str], bytes]
    # The values that a path's file was last known to hold.
    held: Callable[[str], Values | None]
    state: State
    displaced: list[Displaced] = field(default_factory=list)

    def write_all(self, paths: Collection[str]) -> dict[str, Outcome]:
        outcomes: dict[str, Outcome] = {}
        removed = {path for path in paths if is_absent(self.files, self.state, path)}
        # Removals go first: where case is ignored, a renamed file is its own old name.
        for path in (*removed, *(path for path in paths if path not in removed)):
            try:
                if path in removed:
                    self._remove_link(path, removed)
                elif (source := self.state.source(path)) and source.link:
                    self._restore_link(source.link, paths)
                outcomes[path] = self._write(path)
            except OSError as error:
                outcomes[path] = (
                    _HELD_OPEN if platform.is_held_open(error) else error.strerror or str(error)
                )
            except Exception as error:
                log.exception("%s could not be rendered", path)
                outcomes[path] = f"it could not be rendered ({error})"
        return outcomes

    def _source(self, path: str) -> Source:
        return self.state.source(path) or Source()

    def _remove_link(self, path: str, removed: set[str]) -> None:
        """What lies behind a link may be shared, so a link whose files all go is all that goes."""
        link = self.disk.link_at(path)
        if link and (link.path == path or removed.issuperset(self.ledger.under(f"{link.path}/"))):
            self.disk.remove(link.path)

    def _restore_link(self, link: Link, paths: Collection[str]) -> None:
        """Only if the files behind it are still the ones that are wanted."""
        place = self.disk.place(link.path)
        if os.path.lexists(place):
            return
        behind = os.path.normpath(os.path.join(os.path.dirname(place), link.target))  # noqa: PTH118, PTH120
        for path in (path for path in paths if f"{path}/".startswith(f"{link.path}/")):
            wanted = contents(self.files, self.state, path, self.blob)
            if wanted is not None and wanted != self.disk.bytes_at(behind + path[len(link.path) :]):
                return
        self.disk.make_link(link, is_folder=os.path.isdir(behind))  # noqa: PTH112

    def _write(self, path: str) -> Outcome:
        target = contents(self.files, self.state, path, self.blob)
        wanted = None if target is None else sha256(target)
        now = self.ledger.get(path)
        # The swap compares the bytes in any case, since a stamp can miss a save.
        if now is None or now.sha256 == wanted or now.stamp != self.disk.stamp(path):
            now = look(self.disk, path)[1]
        if digest_of(now) == wanted:
            return now
        if digest_of(now) == UNREADABLE and self._source(path).problem:
            return now
        if digest_of(now) != self.ledger.digest(path):
            return Foreign()
        if digest_of(now) == UNREADABLE:
            return now
        real, mode = self.disk.prepare(path)
        if mode is not None and not mode & 0o200:
            raise OSError(errno.EROFS, "it is read-only")
        mode = self._source(path).mode if mode is None else mode
        values = self.files.values_in(self.state, path)
        swap = Swap(path, real, digest_of(now), self.held(path), target, wanted, values, mode)
        is_made, displaced = swap.make(self.disk.staging)
        self.displaced += displaced
        if not is_made:
            return Foreign()
        if wanted is None:
            self.disk.remove_empty_folders(path)
            return None
        stamp = self.disk.stamp(path) or ""
        # A save may have landed already, and then the stamp would be that save's.
        return Seen(wanted, stamp if self.disk.bytes_at(real) == target else "")
