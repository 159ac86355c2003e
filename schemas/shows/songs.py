"""What the music domain tells a show of its song. Times count bars from 0."""

from msgspec import Struct

from schemas.changes import JsonObject


class Section(Struct, frozen=True):
    name: str
    begin: float
    end: float


class Voice(Struct, frozen=True):
    name: str
    # What the console's player knows it by.
    number: int
    sounds: bool
    # Each name of a control that it uses, with the engine's own name for it.
    controls: dict[str, str]


class Score(Struct, frozen=True):
    length: float
    beats: float
    # Each time, with the bars in a second from then on.
    tempos: list[tuple[float, float]]
    sections: list[Section]
    voices: list[Voice]
    # For the names that were asked about: the voices that each stands for, where each section
    # starts, and the refusals of the rest.
    layers: dict[str, list[str]]
    starts: dict[str, list[float]]
    unknown_voices: dict[str, JsonObject]
    unknown_sections: dict[str, JsonObject]
    errors: list[tuple[int, str]]
    bars_in_a_run: int
    most_notes: int
    plan: JsonObject


class Sound(Struct, frozen=True):
    sound: str
    pitch: int | float
    velocity: int
    controls: dict[str, int | float | str]


class Note(Struct, frozen=True, array_like=True, gc=False):
    begin: float
    length: float
    voice: str
    # Among the `values` of its bars.
    value: int


class Bars(Struct, frozen=True):
    values: list[Sound]
    notes: list[Note]
    # Only those beyond the bars that were checked.
    errors: list[tuple[int, str]] = []
