"""One version of a show and its song, with the notes that will be needed soon."""

import itertools
import math

import msgspec

from daemon.api import Consult
from handlers.shows.arranging import Arrangement, Step, steps
from handlers.shows.timing import HAIR
from schemas.shows.songs import Bars
from schemas.shows.values import Selection

# The engine is asked for this much music at a time.
_CHUNK_SECONDS = 16
_MOST_BARS_IN_A_CHUNK = 256
_NOTES_IN_A_CHUNK = 1000

_numbers = itertools.count(1)


class Version:
    def __init__(
        self, name: str, selection: Selection, arrangement: Arrangement, consult: Consult
    ) -> None:
        self.name, self.selection, self.arrangement = name, selection, arrangement
        self.span = arrangement.span(selection)
        self.number = next(_numbers)
        # The position at which its show began, and the beats in a bar. An edit keeps both: one that
        # changes how a bar seems to divide must not change the tempo of other devices.
        self.origin, self.beats = 0.0, arrangement.score.beats
        # Of the song, beyond the bars that were checked before it played.
        self.error: str | None = None
        self._consult = consult
        self._chunks: dict[range, Bars] = {}
        score = arrangement.score
        affordable = max(score.bars_in_a_run // 2, _NOTES_IN_A_CHUNK // max(score.most_notes, 1))
        wanted = math.ceil(_CHUNK_SECONDS * self.first_speed)
        self._size = max(min(wanted, affordable, _MOST_BARS_IN_A_CHUNK), 1)

    def _speed(self, written: float) -> float:
        return self.selection.tempo / 60 / self.beats if self.selection.tempo else written

    @property
    def first_speed(self) -> float:
        return self._speed(self.arrangement.speed_at(self.span.begin))

    @property
    def top_speed(self) -> float:
        return self._speed(max(speed for _, speed in self.arrangement.score.tempos))

    def speeds_in(self, step: Step) -> list[tuple[float, float]]:
        return [(at, self._speed(speed)) for at, speed in self.arrangement.speeds_in(step)]

    @property
    def delay(self) -> float:
        """How long after its time the last route's notes are sent."""
        return max([0, *(-route.latency_ms / 1000 for route in self.arrangement.show.routes)])

    def _chunk_of(self, step: Step) -> range:
        """None straddles the end of the bars that were checked, whose notes need no new run."""
        bar, checked = math.floor(step.begin + HAIR), self.arrangement.score.bars_in_a_run
        begin = bar - (bar - checked) % self._size
        return range(max(begin, 0), begin + self._size)

    def bars_of(self, step: Step) -> Bars | None:
        return self._chunks.get(self._chunk_of(step))

    async def fetch(self, bar: float, bars: float) -> None:
        """Have the notes of so many bars from this one, and let go of all others."""
        ahead = itertools.takewhile(lambda step: step.position <= bars, steps(self.span, 0, bar))
        wanted = dict.fromkeys(map(self._chunk_of, ahead))
        for chunk in wanted:
            if chunk not in self._chunks:
                notes = await self._consult(
                    "get_notes", script=self.arrangement.script, begin=chunk.start, bars=len(chunk)
                )
                self._chunks[chunk] = msgspec.convert(notes, Bars)
                for line, message in self._chunks[chunk].errors[:1]:
                    self.error = self.error or f"The song loses notes at line {line}: {message}"
        self._chunks = {chunk: self._chunks[chunk] for chunk in wanted}
