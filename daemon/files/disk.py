"""One domain's part of the disk: where its paths lead, and what is there."""

# Every write passes through here, and pathlib doubles the cost.
# ruff: noqa: PTH103, PTH112, PTH114, PTH115, PTH116, PTH120, PTH123, PTH211

import contextlib
import errno
import os
import re
import stat
from collections.abc import Container, Iterable, Iterator, Mapping
from pathlib import Path

from daemon.system import platform
from daemon.system.workspace import Workspace
from schemas.limits import FILE_BYTES, MEBIBYTE
from schemas.sources import Link, Problem

_DEEPEST_FOLDER = 16
# Those of a new file, whatever the umask, and with or without a lock.
_USUAL_MODES = (0o644, 0o664, 0o666)
_STRAY_COPY = re.compile(
    # Sync services copy whole folders too. Git's number is a process id, unlike RUN_BASE_01.
    r"(\([^/]*(conflicted copy|case conflict|selective sync conflict)[^/]*\)"
    r"|\.sync-conflict-[\w-]+)(\.\w+$|/)"
    r"|(?-i:_(BACKUP|BASE|LOCAL|REMOTE)_[1-9]\d+)\.\w+$",
    re.IGNORECASE,
)
LOCKED = Problem("It cannot be read: another program has it open, or Windows denies access.")


class Disk:
    """`roots` maps the first part of each path in the log to where it is on this machine."""

    def __init__(self, workspace: Workspace, roots: Mapping[str, Path]) -> None:
        self._workspace = workspace
        self.staging = str(workspace.run)
        self._copies: set[str] = set()
        self._places = {name: str(place) for name, place in roots.items()}
        self.roots = roots
        # A folder that the config names is the user's own choice, wherever it is.
        self._chosen = [
            path.resolve() for name, path in roots.items() if path != workspace.root / name
        ]

    def place(self, path: str) -> str:
        root, slash, rest = path.partition("/")
        if root in self.roots:
            return f"{self._places[root]}{slash}{rest}"
        return f"{self._workspace.root}/{path}"

    def path_at(self, place: Path) -> str | None:
        for name, root in self.roots.items():
            if place.is_relative_to(root):
                return "/".join((name, *place.relative_to(root).parts))
        return None

    def resolved(self, path: str) -> str | None:
        """Where a path really leads, or None if that is somewhere that tools may not write."""
        place = self.place(path)
        real = os.path.realpath(place)
        if real == place and path.partition("/")[0] in self.roots:
            return real
        target = Path(real)
        allowed = self._workspace.holds(target) or any(map(target.is_relative_to, self._chosen))
        return real if allowed else None

    def stamp(self, path: str) -> str | None:
        """A cheap sign of change, or None where there is no file."""
        try:
            status = os.stat(self.place(path))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            return None if error.errno == errno.ENAMETOOLONG else f"error {error.errno}"
        if not stat.S_ISREG(status.st_mode):
            return None
        if self.roots and is_stray_copy(path):
            self._copies.add(path)
            return None
        return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"

    def copies(self) -> dict[str, str]:
        """The copies that git or a sync service has left, which count as no files at all."""
        self._copies = {path for path in self._copies if os.path.lexists(self.place(path))}
        why = "It is a copy left by a merge or a sync conflict, so it is not read or changed."
        return dict.fromkeys(sorted(self._copies), why)

    def modified(self, path: str) -> int:
        parts = (self.stamp(path) or "").split()
        return int(parts[2]) if len(parts) > 2 else 0

    def _mode(self, path: str) -> int | None:
        try:
            return stat.S_IMODE(os.stat(self.place(path)).st_mode)
        except OSError:
            return None

    def is_read_only(self, path: str) -> bool:
        return (mode := self._mode(path)) is not None and not mode & stat.S_IWUSR

    def attributes(self, path: str) -> tuple[int | None, Link | None]:
        """Its mode if that is unusual, and the link that it is reached through."""
        mode = None if platform.WINDOWS else self._mode(path)
        mode = mode and mode | stat.S_IWUSR
        return None if mode in _USUAL_MODES else mode, self.link_at(path)

    def link_at(self, path: str) -> Link | None:
        """The outermost link on the way to a path. A root folder is never one."""
        parts = path.split("/")
        for end in range(min(2, len(parts)), len(parts) + 1):
            if os.path.islink(place := self.place(link := "/".join(parts[:end]))):
                return Link(link, os.readlink(place))
        return None

    def make_link(self, link: Link, is_folder: bool) -> None:
        os.makedirs(os.path.dirname(place := self.place(link.path)), exist_ok=True)
        os.symlink(link.target, place, is_folder)

    def walk(self, folder: str, known: Container[str], depth: int = 0) -> Iterator[str]:
        """The files below a folder, but for those that are `known`."""
        try:
            entries = list(os.scandir(self.place(folder)))
        except OSError:
            return
        for entry in entries:
            path = f"{folder}/{entry.name}"
            if (path in known and entry.is_file()) or entry.name == ".git":
                continue
            if not _is_unicode(entry.name):
                continue
            if not os.path.isdir(entry):
                yield path
            elif depth < _DEEPEST_FOLDER and not (entry.is_symlink() and self._loops(path)):
                yield from self.walk(path, known, depth + 1)

    def _loops(self, link: str) -> bool:
        real = Path(os.path.realpath(self.place(link)))
        return Path(os.path.realpath(self.place(link.rpartition("/")[0]))).is_relative_to(real)

    def read(self, path: str) -> bytes | Problem | None:
        if self.stamp(path) is None:
            return None
        real = self.resolved(path)
        if real is None:
            return Problem("It is a link to somewhere outside the workspace.")
        try:
            with open(real, "rb", buffering=0) as file:
                if os.fstat(file.fileno()).st_size > FILE_BYTES:
                    return Problem(f"It is larger than the limit of {FILE_BYTES // MEBIBYTE} MiB.")
                return file.readall()
        except FileNotFoundError:
            return None
        except OSError as error:
            if platform.is_held_open(error):
                return LOCKED
            return Problem(f"It cannot be read: {error.strerror}.")

    def bytes_at(self, place: str) -> bytes | None:
        with contextlib.suppress(OSError), open(place, "rb", buffering=0) as file:
            return file.readall()
        return None

    def prepare(self, path: str) -> tuple[str, int | None]:
        """Where to write a path, with its folder made, and the mode of the file that is there."""
        if (real := self.resolved(path)) is None:
            raise OSError(errno.EINVAL, "it leads outside the workspace")
        if (mode := self._mode(path)) is None:
            os.makedirs(os.path.dirname(real), exist_ok=True)
        return real, mode

    def remove(self, link: str) -> None:
        Path(self.place(link)).unlink()
        self.remove_empty_folders(link)

    def remove_empty_folders(self, path: str) -> None:
        """Those above a path, but never a root."""
        with contextlib.suppress(OSError):
            while "/" in (path := path.rpartition("/")[0]):
                Path(self.place(path)).rmdir()

    def flush(self, paths: Iterable[str]) -> None:
        files = {Path(self.place(path)) for path in paths}
        for place in (*files, *{file.parent for file in files}):
            # Some network drives cannot sync a folder, and a file may be gone or locked by now.
            with contextlib.suppress(OSError):
                platform.flush_to_disk(place)


def is_stray_copy(path: str) -> bool:
    # The first test is the quick one, since every file is looked at when the daemon starts.
    return ("(" in path or "_" in path or "-" in path) and _STRAY_COPY.search(path) is not None


def _is_unicode(name: str) -> bool:
    return name.isascii() or not any("\ud800" <= character <= "\udfff" for character in name)
