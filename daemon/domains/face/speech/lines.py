"""The queue of lines. The face has one voice, so it says one line at a time."""

import asyncio
import itertools
import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

import anyio

from daemon.api import Host, steady
from daemon.domains.face.speech.outputs import Heard, Outputs
from daemon.domains.face.speech.voice import Report, Voice
from handlers.face.speech import Lips, captions_of, mimed, opening_of
from schemas.changes import JsonObject
from schemas.errors import Refusal
from schemas.face.speech import MOST_LINES_WAITING, LineSpoken, Mouth, Utterance

# A breath between lines, in which the last one's sound also leaves the device's buffers.
_GAP_SECONDS = 0.25
_IDLE_SECONDS = 600
_UNPRONOUNCEABLE = "The voice cannot pronounce any of it."


@dataclass(eq=False)
class _Line:
    """A long one is said in parts, each of which is all that has been synthesised by its turn."""

    display: str | None
    part: Utterance
    # The captions after this part.
    rest: list[str]
    lips: Lips | None = None
    began: float | None = None
    heard: Heard = field(default_factory=lambda: Heard(None))
    started: asyncio.Event = field(default_factory=asyncio.Event)
    cut: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def seconds_said(self) -> float:
        return min(steady() - self.began, self.part.seconds) if self.began else 0

    @property
    def seconds_left(self) -> float:
        return self.part.seconds + self.part.later - self.seconds_said


def _after(part: Utterance, captions: list[str]) -> list[str]:
    """A silent part mouths all of them."""
    return captions[len(part.phrases) :] if part.wav else []


class Lines:
    def __init__(self, host: Host, show: Callable[[], None]) -> None:
        self.voice, self.outputs = Voice(host), Outputs(host.config.face.loudspeaker)
        self._tasks, self._show = host.tasks, show
        # The first is being said.
        self._lines: deque[_Line] = deque()
        self._numbers = itertools.count(1)
        self._has_lines = asyncio.Event()
        self._interrupted_at = self._used_at = -math.inf
        self._problem: str | None = None

    def _live(self) -> list[_Line]:
        return [line for line in self._lines if not line.cut.is_set()]

    def _speaking(self) -> _Line | None:
        line = next(iter(self._live()), None)
        return line if line and line.began and line.seconds_left > 0 else None

    @property
    def display(self) -> str | None:
        """The one display whose mouth is moving, if it is not every one's."""
        return line.display if (line := self._speaking()) else None

    def mouth(self, display: str | None) -> Mouth | None:
        if (line := self._speaking()) and line.lips and line.display in (None, display):
            return line.lips.for_a_tick(line.seconds_said * 1000)
        return None

    def status(self) -> JsonObject:
        status = {"voice": self.voice.status(), "lines": len(self._live())}
        return status | ({"last_problem": self._problem} if self._problem else {})

    def require_room(self, earlier_in_a_batch: int) -> None:
        if len(self._live()) + earlier_in_a_batch > MOST_LINES_WAITING:
            message = f"{MOST_LINES_WAITING} lines are waiting. Wait for some, or interrupt them."
            raise Refusal("limit_exceeded", message, limit=MOST_LINES_WAITING)

    async def add(self, said: LineSpoken) -> JsonObject:
        """The reply's keys about it, once it has begun or is known to be waiting."""
        reply: JsonObject = {}
        if said.interrupt:
            self._interrupted_at = said.at
            reply["interrupted"] = sum(line.seconds_left > 0 for line in self._live())
            for line in self._live():
                line.cut.set()
        if not said.text:
            return reply
        captions = captions_of(said.text)
        utterance = (
            await self.voice.utterance(captions, opening_of(captions))
            if said.silent is None
            else mimed(said.text, said.silent)
        )
        if said.at < self._interrupted_at:
            return reply | {"silent": True, "note": "It was interrupted before it began."}
        wait = sum(line.seconds_left + _GAP_SECONDS for line in self._live())
        line = _Line(said.display, utterance, _after(utterance, captions))
        self._lines.append(line)
        self._has_lines.set()
        if not wait:
            await line.started.wait()
        heard = await self.outputs.expected(said.display) if wait and utterance.wav else line.heard
        problem = f"It is silent. {utterance.problem}" if utterance.problem else heard.problem
        reply |= {"sound": heard.where, "silent": not heard.where, "starts_in": round(wait, 2)}
        return reply | ({"note": problem} if problem else {})

    async def run(self) -> None:
        while await self._has_lines.wait():
            self._has_lines.clear()
            while self._lines:
                try:
                    await self._say(self._lines[0])
                finally:
                    self._lines.popleft().started.set()

    async def _say(self, line: _Line) -> None:
        self._tasks.start(self._synthesise_rest, line)
        while not line.cut.is_set():
            await self._say_part(line)
            if line.cut.is_set() or not line.rest:
                return
            part = await self.voice.utterance(line.rest, 1)
            line.part, line.rest, line.began = part, _after(part, line.rest), None

    async def _synthesise_rest(self, line: _Line) -> None:
        for caption in line.rest:
            if not line.cut.is_set():
                await self.voice.utterance([caption], 1)

    async def _say_part(self, line: _Line) -> None:
        part = line.part
        lips = line.lips = Lips(part.phrases)
        shown = {"lips": lips.shapes, "captions": lips.captions, "seconds": part.seconds}
        sent = shown | {"number": next(self._numbers)}
        line.heard = await self.outputs.play(sent, part.wav, line.display)
        line.began, self._problem = steady(), part.problem or line.heard.problem
        self._show()
        line.started.set()
        await self.outputs.loudspeaker.get_ready()
        with anyio.move_on_after(part.seconds - line.seconds_said + _GAP_SECONDS):
            await line.cut.wait()
        await self.outputs.stop()
        self._show()

    async def get_ready(self, text: str, report: Report, whole: bool) -> Utterance:
        self._used_at, captions = steady(), captions_of(text)
        await self.outputs.loudspeaker.get_ready()
        least = len(captions) if whole else opening_of(captions)
        said = await self.voice.utterance(captions, least, report)
        return said if said.seconds + said.later else mimed(text, _UNPRONOUNCEABLE)

    async def release_when_idle(self) -> None:
        while True:
            await asyncio.sleep(_IDLE_SECONDS / 10)
            if steady() > self._used_at + _IDLE_SECONDS and not (self.voice.is_busy or self._lines):
                await self.close()

    async def close(self) -> None:
        await self.outputs.loudspeaker.stop()
        await self.outputs.loudspeaker.release()
        await self.voice.release()
