"""What the bridge in Max says. docs/max-bridge.md describes the conversation."""

from typing import Annotated

from msgspec import Meta, Struct

from schemas.changes import Json
from schemas.patches.commands import HandEdits, SeenCord

PROTOCOL = 1
DATAGRAM_BYTES = 4000
REPLY_PARTS = 50_000


class Hello(Struct, frozen=True):
    protocol: int
    version: str = ""
    edited: bool = False
    devices: int = 0

    @property
    def release(self) -> str:
        """Max gives 9.0.10 as "90a"."""
        return ".".join(str(int(d, 16)) for d in self.version[:3] if d in "0123456789abcdef")


class Answer(Struct, frozen=True):
    """One datagram. `link` names this run of the daemon, and `boot` this run of the script."""

    link: str
    boot: str
    id: int = 0
    hello: Hello | None = None
    denied: bool = False
    stale: bool = False
    busy: bool = False
    got: int | None = None
    result: Json = None
    part: Annotated[int, Meta(ge=0, lt=REPLY_PARTS)] = 0
    parts: Annotated[int, Meta(ge=0, le=REPLY_PARTS)] = 0
    text: str = ""


class Said(Struct, frozen=True):
    """What came of one operation, if there is anything to say."""

    error: str | None = None
    note: str | None = None
    value: Json = None


class Applied(Struct, frozen=True):
    """If `edited`, something that it would touch was changed by hand, and nothing was applied."""

    said: tuple[tuple[int, Said], ...]
    edited: bool = False


class ScannedDevice(Struct, frozen=True):
    """`revs` and `cords` are what it held before the edits, and come only when asked for."""

    name: str
    edits: HandEdits
    # Whether this run of the script found it there, so that all of it is reported as new.
    inherited: bool = False
    revs: tuple[tuple[str, str | None], ...] = ()
    cords: tuple[SeenCord, ...] = ()


class Scanned(Struct, frozen=True):
    devices: tuple[ScannedDevice, ...] = ()
    scratch: tuple[str, ...] = ()
    # The patch was edited under the scan, which must be made again.
    torn: bool = False
