"""What the daemon and its search worker say to each other."""

from typing import TypeAlias

from msgspec import Struct


class Embed(Struct, frozen=True, tag=True):
    texts: dict[str, str]
    # Starter clips are the same in every workspace, so their vectors are also kept with the model.
    shared: bool = False


class Tidy(Struct, frozen=True, tag=True):
    """Drop these vectors, and compact the table."""

    keys: list[str]


class Nearest(Struct, frozen=True, tag=True):
    text: str
    limit: int


Request: TypeAlias = Embed | Tidy | Nearest


class Answer(Struct, frozen=True, omit_defaults=True):
    """The first full one lists the keys that the table holds."""

    keys: list[str] = []
    similarities: list[float] = []
    # Set on those that only say how the loading goes.
    progress: str | None = None
    error: str | None = None
