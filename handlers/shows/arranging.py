"""A show with its song: what it names that the song lacks, and what is played in which order."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from handlers.paging import some
from handlers.shows.cues import ENDING_TOOLS, place_of
from handlers.shows.routes import target_of
from handlers.shows.timing import HAIR
from schemas.changes import JsonObject
from schemas.errors import Refusal, invalid, not_found, shortened
from schemas.shows.songs import Score, Voice
from schemas.shows.values import BARS_A_SECOND, NOTES_A_SECOND, Cue, Fault, Route, Selection, Show

# Controls that every note has.
PITCH, FREQUENCY = ("note", "pitch", "midi"), "freq"

# Too short a part of a bar to hear, and still more than an error of rounding.
INSTANT = 1e-6

_MOST_LISTED = 64


def fault_of(refusal: Refusal, field: str) -> Fault:
    details = refusal.details
    return Fault(
        field, refusal.message, refusal.code, details.get("value"), details.get("suggestion")
    )


class Span(NamedTuple):
    """The bars that are played. A whole song that loops has no end: its cycles count on, as they
    do in Strudel, so that what is left to chance keeps changing."""

    begin: float
    end: float
    loops: bool


class Step(NamedTuple):
    """A bar of the song, or what the span has of it, and the position at which it is played."""

    position: float
    begin: float
    end: float

    @property
    def until(self) -> float:
        return self.position_of(self.end)

    def position_of(self, bar: float) -> float:
        return self.position + bar - self.begin

    def passes(self, bar: float, every: float | None) -> Iterator[float]:
        """The positions at which it passes a bar that comes again after `every` bars, or never."""
        if every:
            bar += max(math.ceil((self.begin - bar) / every - HAIR), 0) * every
        while self.begin - HAIR <= bar < self.end - HAIR:
            yield self.position_of(bar)
            bar += every or math.inf


class Cued(NamedTuple):
    """A step, cut short if a cue ends the show in it, and each of its cues with its position."""

    step: Step
    cues: list[tuple[float, Cue]]
    is_last: bool


def steps(span: Span, position: float, bar: float) -> Iterator[Step]:
    while bar < span.end - HAIR or span.loops:
        bar = bar if bar < span.end - HAIR else span.begin
        step = Step(position, bar, min(math.floor(bar + HAIR) + 1, span.end))
        yield step
        position, bar = step.until, step.end


@dataclass(frozen=True, eq=False)
class Arrangement:
    show: Show
    script: str
    score: Score

    def faults(self) -> Iterator[Fault]:
        score = self.score
        for number, route in enumerate(self.show.routes):
            if refused := score.unknown_voices.get(route.voice or ""):
                yield fault_of(Refusal.from_reply(refused), f"routes[{number}].voice")
            elif route.control and self.control_of(route) is None:
                own = {name for voice in self.voices_of(route) for name in voice.controls}
                known, kind = sorted({*own, *PITCH, FREQUENCY}), f"control in {route.voice} called"
                refusal = not_found(kind, route.control, known)
                refusal.message += f" It has {some(known, 20)}."
                yield fault_of(refusal, f"routes[{number}].control")
        for number, cue in enumerate(self.show.cues):
            place, field = place_of(cue), f"cues[{number}].at"
            if isinstance(place, str):
                if refused := score.unknown_sections.get(place):
                    refusal = Refusal.from_reply(refused)
                    refusal.message = refusal.message.replace("from_bar and to_bar", "a bar")
                    yield fault_of(refusal, field)
            elif score.sections and place > math.ceil(score.length):
                message = f"Bar {cue.at} is never reached: the song has {score.length:g} bars."
                message += f" A cue at {math.ceil(score.length) + 1} fires as it ends."
                yield Fault(field, message, "validation_error", cue.at)

    def warnings(self) -> Iterator[str]:
        for line, message in self.score.errors[:3]:
            yield f"The song has an error on line {line}: {message}"
        for number, route in enumerate(self.show.routes):
            if (voices := self.voices_of(route)) and not any(voice.sounds for voice in voices):
                yield f"routes[{number}].voice: {route.voice} has no notes. Is it muted?"
        yield from self._doubled()
        if self.length > self.score.length:
            yield (
                f"The song repeats after bar {self.score.length:g}, and a cue lies beyond. So "
                "bars count on through its repeats, and each cue fires once."
            )

    def _doubled(self) -> Iterator[str]:
        """One voice may hold another, as a stack holds its layers."""
        senders: dict[Route, int] = {}
        for number, route in enumerate(self.show.routes):
            for voice in self.voices_of(route):
                sent = replace(route, voice=voice.name, clock=False)
                if (first := senders.setdefault(sent, number)) < number and voice.sounds:
                    yield f"routes[{number}] doubles the notes of {voice.name} in routes[{first}]."

    def require_playable(self) -> None:
        score = self.score
        if score.errors and not score.most_notes:
            raise self.refusal_for(score.errors[0])
        if min(speed for _, speed in score.tempos) <= 0:
            raise invalid("The song's tempo is not above 0, so it cannot be played.", "song")

    def refusal_for(self, error: tuple[int, str]) -> Refusal:
        line, message = error
        song = shortened(self.show.song)
        return invalid(f"The song {song} has an error on line {line}: {message}", "song", line=line)

    def voices_of(self, route: Route) -> list[Voice]:
        names = self.score.layers.get(route.voice or "", ())
        return [voice for voice in self.score.voices if voice.name in names]

    def control_of(self, route: Route) -> str | None:
        """The engine's name for the route's control."""
        if route.control in (*PITCH, FREQUENCY):
            return route.control
        found = (voice.controls.get(route.control or "") for voice in self.voices_of(route))
        return next(filter(None, found), None)

    @cached_property
    def unrouted(self) -> list[Voice]:
        """What the console plays. A voice that only moves the face or a control is still heard."""
        sent = (r for r in self.show.routes if target_of(r) != "gesture" and not r.control)
        routed = {voice.name for route in sent for voice in self.voices_of(route)}
        return [voice for voice in self.score.voices if voice.sounds and voice.name not in routed]

    @cached_property
    def _places(self) -> list[tuple[float, int]]:
        """Each bar that has a cue, with the cue's number."""
        places = []
        for number, cue in enumerate(self.show.cues):
            if isinstance(place := place_of(cue), str):
                places += [(start, number) for start in self.score.starts.get(place, ())]
            elif not self.score.sections:
                places.append((place, number))
            elif place <= math.ceil(self.score.length):
                # One at the end belongs to the last bar, and not to the first of the next pass.
                places.append((min(place, self.score.length - INSTANT), number))
        return places

    @cached_property
    def length(self) -> float:
        """A song with no sections goes on until its last cue."""
        beyond = (math.floor(bar) + 1 for bar, _ in self._places if bar >= self.score.length)
        return max(beyond, default=self.score.length)

    def span(self, selection: Selection) -> Span:
        section, to_bar = selection.section, selection.to_bar
        begin: float = (selection.from_bar or 1) - 1
        if section is not None:
            if selection.from_bar:
                raise invalid("Give a section or from_bar, but not both.", "section")
            if refused := self.score.unknown_sections.get(section):
                raise Refusal.from_reply(refused)
            begin = self.score.starts[section][0]
        if begin >= (to_bar or self.length):
            why = f"to_bar is {to_bar}" if to_bar else f"the show has {self.length:g} bars"
            message = f"It would start at bar {begin + 1:g}, and {why}."
            advice = None if to_bar else "Give to_bar as well, to go on as the song loops."
            raise invalid(message, "from_bar", suggestion=advice)
        is_endless = selection.loop and not begin and not to_bar
        return Span(begin, math.inf if is_endless else to_bar or self.length, selection.loop)

    def cued(self, step: Step, span: Span, after: float) -> Cued:
        """Only a cue `after` a position ends the show, so that it can be played on from there."""
        length = self.score.length
        # With no sections, a show that goes on past the song's length is one stretch of bars.
        repeats = self.score.sections or (span.end == math.inf and self.length == length)
        every = length if repeats else None
        cues: list[tuple[float, Cue]] = []
        end = math.inf
        for at, number in sorted((p, n) for b, n in self._places for p in step.passes(b, every)):
            cue = self.show.cues[number]
            if cue.tool in ENDING_TOOLS:
                if at <= after + HAIR or end < math.inf:
                    continue
                end, step = at, step._replace(end=step.begin + max(at - step.position, 0))
            if at <= end + HAIR:
                cues.append((at, cue))
        return Cued(step, cues, end < math.inf)

    def speed_at(self, bar: float) -> float:
        inside = (bar + HAIR) % self.score.length
        return next(speed for since, speed in reversed(self.score.tempos) if since <= inside)

    def speeds_in(self, step: Step) -> list[tuple[float, float]]:
        """Each position from which the song plays at some number of bars a second."""
        tempos = (tempo for tempo in self.score.tempos if tempo[0] < self.score.length)
        length = self.score.length
        changes = [(at, speed) for bar, speed in tempos for at in step.passes(bar, length)]
        return [(step.position, self.speed_at(step.begin)), *sorted(changes)]

    def summary(self) -> JsonObject:
        score = self.score
        sections = [
            {"name": shortened(s.name, 40), "bars": [int(s.begin) + 1, math.ceil(s.end - HAIR)]}
            for s in score.sections[:_MOST_LISTED]
        ]
        return {
            "bars": self.length,
            "tempo": round(score.tempos[0][1] * score.beats * 60, 2),
            "sections": sections,
            "voices": [voice.name for voice in score.voices if voice.sounds][:_MOST_LISTED],
            "unrouted": [voice.name for voice in self.unrouted][:_MOST_LISTED],
        }

    def place_of(self, bar: float) -> JsonObject:
        """A song with no sections has no end to wrap at, so its bars count on."""
        sections = self.score.sections
        bar = (bar + HAIR) % self.score.length if sections else bar + HAIR
        section = next((s.name for s in sections if s.begin <= bar < s.end), None)
        beat = int(bar % 1 * self.score.beats) + 1
        return {"bar": int(bar) + 1, "beat": beat, "section": section}


def require_within_limits(score: Score, speed: float) -> None:
    if speed > BARS_A_SECOND or speed * score.most_notes > NOTES_A_SECOND:
        message = (
            f"A show plays at most {BARS_A_SECOND} bars and {NOTES_A_SECOND:,} notes a second."
        )
        raise Refusal("limit_exceeded", message, field="song", limit=NOTES_A_SECOND)
