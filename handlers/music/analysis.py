"""A song's structure: its outline, filled in from the events that the engine really made."""

import re
from collections import Counter

from handlers.music.headers import tidy
from handlers.music.instruments import drum_of, family_of, note_name, role_of
from handlers.music.outline import Outline, Span, Voice
from handlers.music.songs import written_tempo
from handlers.paging import fitting, page
from schemas.changes import JsonObject
from schemas.errors import shortened
from schemas.music.engine import Heard, Run

_NOT_EFFECTS = frozenset(["s", "n", "note", "freq", "bank", "chord", "value", "color", "id"])
# The engine's own names for controls that everyone writes another way.
_AS_WRITTEN = {
    "cutoff": "lpf",
    "resonance": "lpq",
    "hcutoff": "hpf",
    "hresonance": "hpq",
    "bandf": "bpf",
    "bandq": "bpq",
    "fmi": "fm",
    "phaserrate": "phaser",
}
_PATTERN_CHARACTERS = 400
_MOST_LISTED = 40


def analyze(outline: Outline, run: Run, cursor: str | None) -> JsonObject:
    script = outline.script
    heard = run.heard or [Heard()] * len(outline.voices)
    voices = [
        _voice(outline, number, voice, events, run.cycles)
        for number, (voice, events) in enumerate(zip(outline.voices, heard, strict=False), 1)
    ]
    sections = _sections(outline)
    bpm = tempo_of(outline, run)
    setup = outline.setup
    paged = page("voices", voices, len(voices), cursor)
    busiest = len(voices) + len(script.calls) // 15
    return {
        "tempo": bpm,
        "cycles_per_second": round(run.cps, 4) if run.cycles else None,
        "setup": {
            "lines": _lines(outline, setup) if setup else None,
            "tempo": bpm,
            "packs": run.packs,
            "definitions": [voice.name for voice in outline.definitions][: _MOST_LISTED * 5],
        },
        **paged,
        "sections": fitting(sections[: _MOST_LISTED * 2]),
        "summary": {
            "total_lines": len(script.text.splitlines()),
            "voice_count": len(voices),
            "section_count": len(sections),
            "complexity": "simple" if busiest < 4 else "moderate" if busiest < 10 else "complex",
            "cycles_heard": run.cycles,
        },
    }


def tempo_of(outline: Outline, run: Run) -> float | None:
    written = written_tempo(outline.script.text)
    if not run.cycles:
        return written
    beats = written / (run.cps * 60) if written and run.cps else 0
    return written if round(beats, 2) in (3, 5, 6, 7) else tidy(run.cps * 240)


def _lines(outline: Outline, span: Span) -> list[int]:
    return [
        outline.script.line_of(span.start),
        outline.script.line_of(max(span.end - 1, span.start)),
    ]


def _voice(outline: Outline, number: int, voice: Voice, heard: Heard, cycles: int) -> JsonObject:
    sounds = [sound for sound, _ in Counter(heard.sounds).most_common(_MOST_LISTED)]
    instruments = dict.fromkeys(drum_of(sound) or family_of(sound) or sound for sound in sounds)
    effects = {
        _AS_WRITTEN.get(control, control): span and _range(*span)
        for control, span in heard.controls.items()
        if control not in _NOT_EFFECTS
    }
    active = [cycle for cycle, count in enumerate(heard.events_by_cycle) if count]
    pitches = heard.pitches
    return {
        "id": f"voice_{number}",
        "name": voice.name,
        "lines": _lines(outline, voice.whole),
        "type": role_of(heard),
        "instrument": ", ".join(instruments) or None,
        "sounds": sounds,
        "effects": list(effects),
        "effect_values": {name: value for name, value in effects.items() if value is not None},
        "pitch_range": [note_name(pitches[0]), note_name(pitches[-1])] if pitches else None,
        "midi_range": [int(pitches[0]), int(pitches[-1])] if pitches else None,
        "density": tidy(sum(heard.events_by_cycle) / cycles) if cycles else None,
        "active_cycles": _runs(active),
        "muted": voice.is_muted,
        "pattern": shortened(outline.script.text[slice(*voice.body)], _PATTERN_CHARACTERS),
    }


def _range(low: float, high: float) -> float | list[float]:
    low, high = (int(n) if n == int(n) else round(n, 3) for n in (low, high))
    return low if low == high else [low, high]


def _runs(cycles: list[int]) -> list[list[int]]:
    """As first and last of each unbroken run, counting from 1."""
    runs: list[list[int]] = []
    for cycle in cycles:
        if runs and runs[-1][1] == cycle:
            runs[-1][1] = cycle + 1
        else:
            runs.append([cycle + 1, cycle + 1])
    return runs


def _sections(outline: Outline) -> list[JsonObject]:
    def described(name: str, span: Span) -> JsonObject:
        inside = [v.name for v in outline.voices if span.start <= v.body.start < span.end]
        return {"name": name, "lines": _lines(outline, span), "voices": inside}

    sections = [described(section.name, section.whole) for section in outline.sections]
    defined = {voice.name: voice for voice in outline.definitions}
    # Arrangements in several voices run side by side, so the longest one stands for the form.
    arranged = [call for call in outline.script.calls if call.name == "arrange"]
    if call := max(arranged, key=lambda call: len(call.arguments), default=None):
        played = 0.0
        for number, part in enumerate(call.arguments, 1):
            if not (
                found := re.fullmatch(r"\[\s*(\d{1,6}(?:\.\d+)?)\s*,\s*([\w$]*).*", part, re.S)
            ):
                break
            start = outline.script.text.index(part, call.start)
            known = defined.get(found[2])
            name, span = (known.name, known.whole) if known else (f"part_{number}", None)
            section = described(name, span or Span(start, start + len(part)))
            sections.append(
                section | {"cycles": [tidy(played + 1), tidy(played + float(found[1]))]}
            )
            played += float(found[1])
    return sections
