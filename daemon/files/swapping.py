"""Replaces a file so that what was there can be examined, and put back if it is a user's save.

A displaced file is then kept for a moment, because an editor that had it open may still write to
it. Its name says which path it was and what it should hold, so that a crash loses nothing either.
"""

# Every write passes through here, and pathlib doubles the cost.
# ruff: noqa: PTH101, PTH108, PTH116, PTH120, PTH123

import errno
import os
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from daemon.system import platform
from projections.files import Values, sha256

_HASH = 16
_PUT_BACK_SECONDS = 30


@dataclass
class Displaced:
    path: str
    place: str
    # The hash of what it held when it was displaced, and the values that this stood for.
    digest: str
    values: Values | None
    stamp: tuple[int, int] | None = None
    since: float = field(default_factory=time.monotonic)
    # It was at the path after the file that is there now, so a save to it is the newer one.
    is_newer: bool = False

    def late_save(self) -> tuple[bytes, int] | None:
        """What has been written to it since, and when. An emptied file is still being saved."""
        with suppress(OSError):
            status = os.stat(self.place)
            if (stamp := (status.st_size, status.st_mtime_ns)) != self.stamp and status.st_size:
                data = _read(self.place)
                if not sha256(data).startswith(self.digest) and data.strip(b"\0"):
                    return data, status.st_mtime_ns + self.is_newer
                # Two writes can share a tick of the disk's clock, so a new stamp proves nothing.
                if time.monotonic() - self.since > 0.02:
                    self.stamp = stamp
        return None

    def discard(self) -> None:
        with suppress(OSError):
            os.unlink(self.place)


@dataclass(frozen=True)
class Swap:
    """One attempt to give `path`, which is at `real`, new bytes or none."""

    path: str
    real: str
    # The hash and values of what should be there. None where there should be no file.
    expected: str | None
    before: Values | None
    data: bytes | None
    wanted: str | None
    after: Values
    mode: int | None

    def make(self, staging: str) -> tuple[bool, list[Displaced]]:
        """Whether it was made. If not, the user's newest save is in place."""
        # Framesmith counts every entry of a folder, so temporary files are made elsewhere.
        try:
            return self._make(staging)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
        is_made, displaced = self._make(os.path.dirname(self.real))
        for file in [file for file in displaced if file.late_save() is None]:
            displaced.remove(file)
            file.discard()
        return is_made, displaced

    def _make(self, folder: str) -> tuple[bool, list[Displaced]]:
        hashes = (sha256(self.path.encode()), self.expected or "", self.wanted or "")
        stem = f"{folder}/.{'-'.join(one[:_HASH] for one in hashes)}-{secrets.token_hex(4)}"
        temporary, kept = f"{stem}.tmp", f"{stem}.swap"
        if self.data is None:
            return self._set_aside(kept, None)
        try:
            with open(temporary, "wb") as file:
                file.write(self.data)
            if self.mode is not None:
                os.chmod(temporary, self.mode)
            if self.expected is None:
                platform.rename_if_absent(temporary, self.real)
                return True, []
            platform.when_released(os.rename, temporary, kept)
            temporary, ours = kept, os.stat(kept).st_ino
            if not platform.exchange(kept, self.real):
                return self._set_aside(f"{stem}.aside", kept)
        except (FileExistsError, FileNotFoundError):
            # It was made, or deleted, just now. But so may the staging folder have been.
            os.unlink(temporary)
            return False, []
        except OSError:
            Path(temporary).unlink(missing_ok=True)
            raise
        if sha256(_read(kept)) == self.expected:
            return True, [Displaced(self.path, kept, self.expected, self.before)]
        return False, [self._swap_back(kept, ours)]

    def _swap_back(self, kept: str, ours: int) -> Displaced:
        """Another save may land meanwhile, so swap until what comes out is what last went in."""
        assert self.wanted
        inside = ours
        while True:
            entering = os.stat(kept).st_ino
            try:
                platform.exchange(kept, self.real)
            except FileNotFoundError:
                break
            came = os.stat(kept).st_ino
            if came == inside == ours and sha256(_read(kept)) == self.wanted:
                return Displaced(self.path, kept, self.wanted, self.after, is_newer=True)
            if came == inside != ours:
                break
            inside, ours = entering, 0
        return Displaced(self.path, kept, self.expected or "?", self.before)

    def _set_aside(self, aside: str, new: str | None) -> tuple[bool, list[Displaced]]:
        """For a removal, and where files cannot be exchanged: the path is empty for a moment."""
        assert self.expected
        try:
            platform.when_released(os.rename, self.real, aside)
        except FileNotFoundError:
            if new:
                raise
            return True, []
        is_made = False
        try:
            if sha256(platform.when_released(_read, aside)) == self.expected:
                if new:
                    platform.rename_if_absent(new, self.real)
                is_made = True
        except FileExistsError:
            pass
        finally:
            # Whatever went wrong, an empty path would be taken for the user's deletion.
            if not is_made:
                _put_back(aside, self.real)
        # The outcome stands, even if Windows will not let these two be tidied.
        with suppress(OSError):
            if new:
                os.unlink(new)
        with suppress(OSError):
            platform.when_released(os.rename, aside, kept := aside.replace(".aside", ".swap"))
            aside = kept
        displaced = Displaced(self.path, aside, self.expected, self.before)
        return is_made, [displaced] if os.path.lexists(aside) else []


def _put_back(aside: str, real: str) -> None:
    """Unless a newer save is there."""
    deadline = time.monotonic() + _PUT_BACK_SECONDS
    while True:
        try:
            return platform.rename_if_absent(aside, real)
        except FileExistsError:
            return None
        except OSError as error:
            if not platform.is_held_open(error) or time.monotonic() > deadline:
                raise


def left_by_a_crash(staging: Path) -> dict[str, list[Path]]:
    """By `key_of` their paths."""
    found: dict[str, list[Path]] = {}
    for place in (*staging.glob(".*.aside"), *staging.glob(".*.swap")):
        found.setdefault(place.name[1 : 1 + _HASH], []).append(place)
    return found


def key_of(path: str) -> str:
    return sha256(path.encode())[:_HASH]


def recovered(path: str, real: str, place: Path) -> Displaced | None:
    """Put back a file that was set aside. Else keep it if it is neither of the known versions."""
    if place.suffix == ".aside" and not os.path.lexists(real):
        platform.when_released(place.rename, real)
        return None
    _, expected, wanted, _ = place.stem.split("-")
    if sha256(place.read_bytes())[:_HASH] in (expected, wanted):
        place.unlink()
        return None
    return Displaced(path, str(place), expected, None)


def _read(place: str) -> bytes:
    with open(place, "rb", buffering=0) as file:
        return file.readall()
