"""What a browser is asked to render, and what it answers. Times count bars from 0."""

from typing import Annotated, TypeAlias

from msgspec import Meta, Struct

# A script runs beside the code that answers, so each answer is bounded.
Said: TypeAlias = Annotated[list[Annotated[str, Meta(max_length=1000)]], Meta(max_length=500)]

NO_BROWSER = (
    "Rendering needs Chrome, Edge or Chromium. Install one, or run `backline setup --browser`."
)


class Plan(Struct, frozen=True):
    """Which bars and voices of a script to play or render."""

    script: str
    begin: float
    end: float
    # Bars in one of Strudel's cycles.
    speed: float
    # Each time, with the bars in a second from then on.
    tempos: list[tuple[float, float]]
    # Each voice's start and end in the script, and whether it holds other voices.
    voices: list[tuple[int, int, bool]]
    # The voices to be heard, or None for all. -1 is whatever is in no voice.
    solo: list[int] | None


class Job(Plan, frozen=True):
    frames: int
    rate: int


class Outcome(Struct, frozen=True):
    missing: Said = []
    # The drums for which the built-in kit stood in.
    stand_ins: Said = []
    errors: Said = []
    # Why there is no sound at all.
    failure: str | None = None


class Order(Struct, frozen=True):
    """To the worker, which writes the samples to `path`."""

    job: Job
    path: str


class News(Struct, frozen=True, omit_defaults=True):
    """From the worker: the seconds rendered so far, and at last the outcome."""

    seconds: float = 0
    outcome: Outcome | None = None
    # Why no browser can be used.
    no_browser: str | None = None
