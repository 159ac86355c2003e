"""Ableton Link: a tempo and a phase that are shared with other programs on the network."""

import asyncio
import math
from importlib import import_module

import anyio

from daemon.api import steady
from schemas.errors import Refusal
from schemas.shows.sending import Anchor

_MISSING = "Ableton Link needs aalink, which has no build for this Python. Python 3.14 has it"

# Link takes no other tempos.
_SLOWEST, _FASTEST = 20, 999
_DISCOVERY_SECONDS = 1.0
_JOINING_SECONDS = 0.5
_CLEAN_READING_SECONDS = 0.0001


def require_link() -> None:
    try:
        import_module("aalink")
    except ImportError as error:
        is_absent = isinstance(error, ModuleNotFoundError)
        why = _MISSING if is_absent else f"Ableton Link does not load ({error})"
        raise Refusal("unavailable", f"{why}.", field="link") from None


class Link:
    """A position of the show is a number of Link's beats after the one at which it began."""

    def __init__(self) -> None:
        import aalink

        self._link = aalink.Link(120)
        self._beats, self._origin = 4.0, 0.0

    @property
    def peers(self) -> int:
        return int(self._link.num_peers)

    async def join(self) -> None:
        """A session's tempo is only known a moment after its peers are."""
        if not self._link.enabled:
            self._link.enabled = True
            with anyio.move_on_after(_DISCOVERY_SECONDS):
                while not self.peers:
                    await asyncio.sleep(0.02)
            await asyncio.sleep(_JOINING_SECONDS * bool(self.peers))

    def leave(self) -> None:
        self._link.enabled = False

    def set_speed(self, speed: float) -> None:
        self._link.tempo = min(max(speed * self._beats * 60, _SLOWEST), _FASTEST)

    def begin(self, beats: float, speed: float, insists: bool, lead: float) -> Anchor:
        """On the next bar line that is `lead` seconds away. Alone, it sets the phase itself."""
        self._beats = self._link.quantum = beats
        if insists or not self.peers:
            self.set_speed(speed)
        lead_beats = lead * self._link.tempo / 60
        if not self.peers:
            self._link.request_beat(-lead_beats * 1.1)
        self._origin = math.ceil((self._link.beat + lead_beats) / beats) * beats
        return self.read()

    def read(self, expected: float | None = None) -> Anchor:
        """Now. Joining another session can renumber the beats, so of the positions that have
        Link's phase, it gives the one nearest to the `expected`."""
        for _ in range(10):
            before, beat, after = steady(), self._link.beat, steady()
            if after - before < _CLEAN_READING_SECONDS:
                break
        position = (beat - self._origin) / self._beats
        if expected is not None:
            position -= round(position - expected)
        return Anchor(position, (before + after) / 2, self._link.tempo / 60 / self._beats)
