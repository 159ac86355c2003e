"""What each route makes of a song's notes."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from operator import attrgetter

from handlers.shows.arranging import FREQUENCY, PITCH, Arrangement, Step
from handlers.shows.routes import target_of
from handlers.shows.timing import HAIR
from schemas.shows.sending import Atom, Item
from schemas.shows.songs import Bars, Note, Sound
from schemas.shows.values import Route, Show

NOTE_OFF, NOTE_ON, CONTROLLER = 0x80, 0x90, 0xB0
SONG_POSITION, PULSE, START, CONTINUE, STOP = 0xF2, 0xF8, 0xFA, 0xFB, 0xFC

_PULSES_IN_A_BEAT = 24
_LONGEST_SLICE_SECONDS = 0.25


def lane_of(route: Route) -> Route:
    """A route's notes. Its clock is a lane of its own, which goes on when the notes are edited."""
    return route if route.voice else _clock_of(route)


def _clock_of(route: Route) -> Route:
    return Route(midi=route.midi, clock=True, latency_ms=route.latency_ms)


def lanes_of(show: Show) -> list[Route]:
    """A port gets one clock, however many of its routes ask."""
    asking = sorted((route for route in show.routes if route.clock), key=lambda r: not r.voice)
    clocks = {route.midi: _clock_of(route) for route in asking}
    return [*clocks.values(), *(route for route in show.routes if route.voice)]


def notes_in(bars: Bars, step: Step) -> Sequence[Note]:
    begin = attrgetter("begin")
    first, last = (bisect_left(bars.notes, at - HAIR, key=begin) for at in (step.begin, step.end))
    return bars.notes[first:last]


def items_of(arrangement: Arrangement, route: Route, bars: Bars, step: Step) -> list[Item]:
    voices = {voice.name for voice in arrangement.voices_of(route)}
    control = arrangement.control_of(route) if route.control else None
    if route.control and not control:
        return []
    return [
        Item(step.position_of(note.begin), note.length, atoms)
        for note in notes_in(bars, step)
        if note.voice in voices
        for atoms in _messages(route, control, note, bars.values[note.value])
    ]


def _messages(
    route: Route, control: str | None, note: Note, sound: Sound
) -> Iterator[tuple[Atom, ...]]:
    target, channel = target_of(route), _channel_of(route, sound) - 1
    pitch = sound.pitch if route.note is None else route.note
    if control:
        if (value := _value_of(sound, control)) is None:
            return
        if route.cc is None:
            yield (value,)
        elif not isinstance(value, str):
            low, high = route.range or ((0, 127) if control in PITCH else (0, 1))
            yield CONTROLLER | channel, route.cc, _seven_bits((value - low) / (high - low))
    elif route.superdirt:
        yield _for_superdirt(route, note, sound)
    elif target == "osc":
        yield pitch, sound.velocity, sound.sound
    elif target == "midi":
        yield from _for_midi(sound, channel, pitch)
    elif sound.velocity:
        yield (pitch, sound.velocity) if target == "deviceName" else ()


def _channel_of(route: Route, sound: Sound) -> int:
    """The route's, or else the one that the song gives with Strudel's midichan."""
    written = sound.controls.get("midichan", 1)
    return route.channel or (int(written) if written in range(1, 17) else 1)


def _value_of(sound: Sound, control: str) -> Atom | None:
    if control == FREQUENCY:
        return sound.controls.get(control) or 440 * 2 ** (min(sound.pitch - 69, 120) / 12)
    return sound.pitch if control in PITCH else sound.controls.get(control)


def _seven_bits(share: float) -> int:
    return round(min(max(share, 0), 1) * 127)


def _for_midi(sound: Sound, channel: int, pitch: float) -> Iterator[tuple[int, ...]]:
    """Strudel's own ccn and ccv are controllers, and an event with only those is no note."""
    number, value = sound.controls.get("ccn", ""), sound.controls.get("ccv", "")
    if not (isinstance(number, str) or isinstance(value, str)):
        yield CONTROLLER | channel, round(number), _seven_bits(value)
        if sound.controls.keys().isdisjoint(("note", "freq", "s")):
            return
    if sound.velocity:
        yield NOTE_ON | channel, round(pitch), sound.velocity


def _for_superdirt(route: Route, note: Note, sound: Sound) -> tuple[Atom, ...]:
    """Names and values in turn. SuperDirt's note 0 is MIDI's 60."""
    bank = sound.controls.get("bank", "")
    given: dict[str, Atom] = {"cycle": note.begin, "orbit": 0, **sound.controls}
    given["s"] = f"{bank}{sound.sound}"
    if route.note is not None or "note" in given:
        given["midinote"] = pitch = sound.pitch if route.note is None else route.note
        given["note"] = pitch - 60
    if "roomsize" in given:
        given["size"] = given.pop("roomsize")
    for name in ("bank", "cps", "delta", "octave"):
        given.pop(name, None)
    return tuple(atom for pair in given.items() for atom in pair)


def pulses(step: Step, beats: float, began: float, is_last: bool) -> list[Item]:
    """MIDI clock. At the position where it `began`, it tells the device where the song is."""
    rate = _PULSES_IN_A_BEAT * beats
    first, last = (math.ceil((at - began) * rate - 1e-6) for at in (step.position, step.until))
    items = [Item(began + pulse / rate, 0, (PULSE,)) for pulse in range(first, last)]
    if step.position == began:
        sixteenths = round(step.begin * beats * 4) % 2**14
        pointer = (SONG_POSITION, sixteenths & 127, sixteenths >> 7)
        opening = [pointer, (CONTINUE,)] if sixteenths else [(START,)]
        items[:0] = (Item(began, 0, atoms) for atoms in opening)
    return [*items, Item(step.until, 0, (STOP,))] if is_last else items


def slices(step: Step, speed: float, version: int) -> list[Item]:
    """A step in short pieces, whose notes the console finds for itself."""
    if (bars := step.end - step.begin) < HAIR:
        return []
    count = 2 ** min(max(math.ceil(math.log2(bars / speed / _LONGEST_SLICE_SECONDS)), 0), 12)
    edges = [step.begin + bars * number / count for number in range(count)]
    return [
        Item(step.position_of(begin), end - begin, (version, begin, end))
        for begin, end in zip(edges, [*edges[1:], step.end], strict=True)
    ]
