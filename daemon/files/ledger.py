"""What each of a domain's files held when we last read or wrote it."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from daemon.files.disk import LOCKED, Disk
from projections.files import sha256
from schemas.sources import Problem

# Stands in for the hash of a file that is there and cannot be read.
UNREADABLE = "unreadable"


class Seen(NamedTuple):
    sha256: str
    stamp: str


class Ledger:
    def __init__(self, rows: Iterable[tuple[str, str, str]]) -> None:
        self._seen: dict[str, Seen] = {}
        # The same paths by each folder above them, to notice deletions without a search.
        self._under: dict[str, set[str]] = {}
        self.unsaved: set[str] = set()
        by_folder: dict[str, list[str]] = {}
        for path, digest, stamp in rows:
            self._seen[path] = Seen(digest, stamp)
            by_folder.setdefault(path[: path.rfind("/") + 1], []).append(path)
        for innermost, paths in by_folder.items():
            for folder in _folders_above(innermost):
                self._under.setdefault(folder, set()).update(paths)

    def get(self, path: str) -> Seen | None:
        return self._seen.get(path)

    def digest(self, path: str) -> str | None:
        return digest_of(self._seen.get(path))

    def stamp(self, path: str) -> str | None:
        return seen.stamp if (seen := self._seen.get(path)) else None

    def paths(self) -> Collection[str]:
        return self._seen.keys()

    def under(self, folder: str) -> Collection[str]:
        return self._under.get(folder, ())

    def note(self, path: str, seen: Seen | None) -> None:
        self.unsaved.add(path)
        folders = _folders_above(path)
        if seen is None:
            self._seen.pop(path, None)
            for folder in folders:
                self._under.get(folder, set()).discard(path)
            return
        if path not in self._seen:
            for folder in folders:
                self._under.setdefault(folder, set()).add(path)
        self._seen[path] = seen

    def expect(self, path: str, data: bytes | None) -> None:
        """Note what a file should hold, with no stamp, so that it is looked at again."""
        self.note(path, None if data is None else Seen(sha256(data), ""))


def _folders_above(path: str) -> Iterator[str]:
    return (path[: index + 1] for index, letter in enumerate(path) if letter == "/")


def look(disk: Disk, path: str) -> tuple[bytes | Problem | None, Seen | None]:
    # The stamp comes first, so that a save during the read still looks like a change.
    stamp = disk.stamp(path)
    found = disk.read(path)
    if found is None or stamp is None:
        return None, None
    if found is LOCKED:
        # Closing a file leaves its stamp as it was, so with none it is looked at again.
        stamp = ""
    return found, Seen(UNREADABLE if isinstance(found, Problem) else sha256(found), stamp)


def digest_of(seen: Seen | None) -> str | None:
    return seen.sha256 if seen else None
