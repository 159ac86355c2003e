"""Spoken lines, and what the daemon says about them to its workers and to consoles."""

from typing import Annotated

from msgspec import Meta, Struct

from schemas.changes import Event

LINE_CHARACTERS = 1000
# Digits and symbols take many times longer to say than letters do.
LINE_SECONDS = 120
PAUSE_MS = 150
MOST_LINES_WAITING = 20


class Mouth(Struct, frozen=True, array_like=True):
    """In scene units."""

    width: int
    depth: int


class Phrase(Struct, frozen=True):
    """One caption, with each of its phonemes and the milliseconds that it lasts."""

    text: str
    phonemes: list[tuple[str, float]]


class Utterance(Struct, frozen=True):
    """A line, or its first captions. With no `wav` it is silent, and `problem` says why."""

    phrases: list[Phrase] = []
    wav: bytes | None = None
    problem: str | None = None
    # The estimated seconds of the captions that are still to be synthesised.
    later: float = 0

    @property
    def seconds(self) -> float:
        return round(sum(ms for phrase in self.phrases for _, ms in phrase.phonemes) / 1000, 3)


class Loaded(Struct, frozen=True):
    """The voice worker's first answer. Then it gives an Utterance for a caption, and for a list of
    captions the number of phonemes in each."""

    language: str = ""
    problem: str | None = None


class Sounding(Struct, frozen=True):
    """The answer of a console or of the loudspeaker: the line has begun, or why it has not."""

    line: int = 0
    problem: Annotated[str, Meta(max_length=400)] | None = None


class Listening(Struct, frozen=True):
    """What a console says: that the user has used it, so it may play, or how a line went."""

    touched: bool = False
    sounding: Sounding | None = None


class LineSpoken(Event, frozen=True):
    """An action: the face was given a line. With no text, it was only told to stop."""

    text: str
    seconds: float
    at: int
    display: str | None = None
    interrupt: bool = False
    # Why no voice could say it.
    silent: str | None = None
