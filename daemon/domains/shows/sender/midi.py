"""One MIDI port. A driver can block, so each port has a process of its own."""

import ctypes
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from daemon.api import steady
from handlers.paging import some
from handlers.shows.items import CONTROLLER, NOTE_OFF, NOTE_ON, PULSE, SONG_POSITION, STOP
from handlers.shows.timing import Due, Lane, Transport
from schemas.errors import Refusal, not_found
from schemas.shows.sending import Open

if TYPE_CHECKING:
    from supriya_midi import MidiOut

_RETRY_SECONDS = 2.0
_ALL_NOTES_OFF = 123


@contextmanager
def _quietly() -> Iterator[None]:
    """ALSA and JACK each print several lines when they are not running."""
    errors = os.dup(2)
    with Path(os.devnull).open("wb") as null:
        os.dup2(null.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(errors, 2)
        os.close(errors)


def use_the_systems_jack() -> None:
    """supriya-midi brings a copy of JACK's library that is too old for today's servers."""
    with suppress(OSError):
        ctypes.CDLL("libjack.so.0", ctypes.RTLD_GLOBAL)


@_quietly()
def output_ports() -> dict[str, tuple["MidiOut", int]]:
    """Each port's name, with the client that can open it and its number there."""
    use_the_systems_jack()
    try:
        from supriya_midi import MidiOut, get_compiled_apis
    except ImportError as error:
        raise Refusal("unavailable", f"MIDI cannot be used here ({error}).") from None
    ports: dict[str, tuple[MidiOut, int]] = {}
    for api in get_compiled_apis():
        with suppress(Exception):
            client = MidiOut(api, "Backline")
            ports |= {name: (client, number) for number, name in enumerate(client.get_ports())}
    return ports


def port_names() -> list[str]:
    return list(output_ports())


def port_called(wanted: str, names: Sequence[str]) -> str:
    """Systems add numbers to a port's name, so a part of it will do."""
    alike = [name for name in names if wanted.casefold() in name.casefold()]
    if wanted in names or len(alike) == 1:
        return wanted if wanted in names else alike[0]
    if alike:
        raise Refusal("conflict", f"{wanted!r} fits several MIDI ports: {some(alike)}.")
    missing = not_found("MIDI port", wanted, names).message
    raise Refusal("not_found", f"{missing} This machine has {some(names, 12) or 'none'}.")


class Midi:
    def __init__(self, name: str) -> None:
        self._name = name
        self._port: MidiOut | None = None
        self._problem: str | None = None
        self._retry_at = 0.0
        self._lanes: set[Lane] = set()
        # When to end each note, by its channel and pitch.
        self._sounding: dict[tuple[int, int], float] = {}
        self._is_clocking = False

    def _connect(self) -> None:
        self._retry_at = steady() + _RETRY_SECONDS
        try:
            ports = output_ports()
            client, number = ports[port_called(self._name, list(ports))]
            self._port, self._problem = client.open_port(number, "Show"), None
        except Refusal as refusal:
            self._problem = refusal.message
        except Exception as error:
            self._problem = f"The MIDI port cannot be opened: {error}"
        for lane in self._lanes:
            lane.health.problem = self._problem

    def _write(self, *message: int) -> str | None:
        if self._port is not None:
            try:
                self._port.send_message(message)
            except Exception as error:
                self._port, self._problem = None, f"The MIDI port has failed: {error}"
        return self._problem

    def open(self, lane: Lane, order: Open) -> None:
        self._lanes.add(lane)
        self.tend(steady())
        lane.health.problem = self._problem
        for channel, pitch in order.hanging:
            self._write(NOTE_OFF | channel, pitch, 0)
        for channel in {channel for channel, _ in order.hanging}:
            self._write(CONTROLLER | channel, _ALL_NOTES_OFF, 0)

    def close(self, lane: Lane) -> None:
        self._lanes.remove(lane)
        if all(other.route.voice for other in self._lanes):
            self._stop_clock()

    def ahead(self, lane: Lane) -> float:
        return 0

    def send(self, lane: Lane, due: Due, transport: Transport) -> None:
        status, *data = map(int, due.item.atoms)
        if status >= SONG_POSITION:
            # A device counts its pulses, so even a late one is sent.
            self._is_clocking = status != STOP
            lane.count(self._write(status, *data), steady() - due.at, notes=status == PULSE)
        elif not 0 <= data[0] < 128:
            lane.count(f"{data[0]} is outside MIDI's range of 0 to 127.")
        elif lane.admits(due, steady()):
            if status & 0xF0 == NOTE_ON:
                self._end(note := (status & 0x0F, data[0]))
                self._sounding[note] = due.at + due.seconds
            lane.count(self._write(status, *data), steady() - due.at)

    def _end(self, note: tuple[int, int]) -> None:
        if self._sounding.pop(note, None) is not None:
            self._write(NOTE_OFF | note[0], note[1], 0)

    def _stop_clock(self) -> None:
        if self._is_clocking:
            self._is_clocking = False
            self._write(STOP)

    def tend(self, now: float) -> float:
        if self._port is None and now >= self._retry_at:
            self._connect()
        for note in [note for note, end in self._sounding.items() if end <= now + 1e-6]:
            self._end(note)
        return min(self._sounding.values(), default=math.inf)

    def release(self) -> None:
        for note in list(self._sounding):
            self._end(note)
        self._stop_clock()
        if self._port is not None:
            # Closing waits for the driver to send what it holds.
            self._port.close_port()
        self._port, self._retry_at = None, math.inf
