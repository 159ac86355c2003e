"""What the Strudel engine is asked and answers, and the verdict that is made of it.

Offsets count characters from the start of the script.
"""

from typing import Literal

from msgspec import Struct


class Probe(Struct, frozen=True):
    script: str
    # The start and end of each voice's expression, so that events can be told apart.
    voices: tuple[tuple[int, int], ...] = ()
    # Whether to list the engine's names even if the script has no fault.
    names: bool = False


class Fault(Struct, frozen=True):
    kind: Literal["syntax", "notation", "thrown", "logged", "plain", "note", "number"]
    message: str = ""
    offset: int | None = None
    # The mini-notation string at fault, from quote to quote.
    span: tuple[int, int] | None = None
    value: str = ""
    cycle: int | None = None


class Sound(Struct, frozen=True):
    name: str
    bank: str | None = None
    offset: int | None = None


class Heard(Struct, frozen=True):
    """The events of one voice."""

    events_by_cycle: list[int] = []
    sounds: dict[str, int] = {}
    # Each control's lowest and highest value, or None where it is not a number.
    controls: dict[str, tuple[float, float] | None] = {}
    pitches: list[float] = []
    # Where each sound starts within the first cycle that has it.
    onsets: dict[str, list[float]] = {}
    most_at_once: int = 0


class Names(Struct, frozen=True):
    methods: list[str] = []
    globals: list[str] = []
    # Every name of a control, with its main name.
    controls: dict[str, str] = {}
    scales: list[str] = []
    chords: list[str] = []


class Run(Struct, frozen=True):
    faults: list[Fault] = []
    cycles: int = 0
    cps: float = 0.5
    # One for each voice of the probe, and a last one for all other events.
    heard: list[Heard] = []
    # Those that are played and that neither the engine nor the script defines.
    samples: list[Sound] = []
    packs: list[str] = []
    # What the script uses that only a browser has.
    unchecked: list[str] = []
    synths: list[str] = []
    names: Names = Names()
    too_dense: bool = False
    milliseconds: float = 0.0
    # Why only the JavaScript syntax was checked, if so.
    no_engine: str | None = None


class Remark(Struct, frozen=True):
    """An error or a warning. Lines and columns count from 1."""

    line: int
    column: int
    message: str
    suggestion: str | None
    context: str


class Verdict(Struct, frozen=True, omit_defaults=True):
    valid: bool
    errors: list[Remark]
    warnings: list[Remark]
    checked: Literal["engine", "syntax only"]
    cycles_checked: int
    not_checked: list[str] = []
