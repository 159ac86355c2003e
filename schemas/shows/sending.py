"""What the daemon and a sender process say to each other.

A position counts the bars since a show began to play, and goes on through its loops. A time is in
seconds on the steady clock. A lane is one route while it plays.
"""

from typing import TypeAlias

from msgspec import Struct

from schemas.shows.values import Route

Atom: TypeAlias = int | float | str


class Anchor(Struct, frozen=True, array_like=True):
    """One position's time, and the bars in a second from there on."""

    position: float
    time: float
    speed: float


class Item(Struct, frozen=True, array_like=True, gc=False):
    """Something to send. Its `length` is in bars, and what `atoms` are depends on the target."""

    position: float
    length: float
    atoms: tuple[Atom, ...]


class Health(Struct):
    sent: int = 0
    # Sent, but after their time.
    late: int = 0
    dropped: int = 0
    problem: str | None = None


class Open(Struct, frozen=True, tag=True):
    lane: int
    route: Route
    # Where an OSC host was found.
    address: str | None = None
    # After a crash: the counts so far, and each channel and pitch that may still be sounding.
    health: Health | None = None
    hanging: tuple[tuple[int, int], ...] = ()


class Close(Struct, frozen=True, tag=True):
    lane: int


class Retime(Struct, frozen=True, tag=True):
    anchors: tuple[Anchor, ...]


class Feed(Struct, frozen=True, tag=True):
    """Each lane's items from `start` on, in place of any that it has there."""

    start: float
    items: dict[int, list[Item]]


class Stop(Struct, frozen=True, tag=True):
    pass


Order: TypeAlias = Open | Close | Retime | Feed | Stop


class Report(Struct, frozen=True):
    """It comes at least once a second."""

    lanes: dict[int, Health]
    stopped: bool = False
