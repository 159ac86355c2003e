"""The daemon's end of the voice. It starts on first use, and remembers recent captions."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from itertools import takewhile
from typing import TypeAlias, TypeVar

import anyio
from anyio import TaskHandle
from cachetools import LRUCache

from daemon.api import Host, Worker, WorkerEnded, is_pending, steady
from daemon.domains.face.speech.files import require_piper
from handlers.face.speech import joined, mimed
from schemas.errors import Refusal
from schemas.face.speech import LINE_SECONDS, Loaded, Utterance
from schemas.limits import MEBIBYTE
from schemas.records import Progress

T = TypeVar("T")
Report: TypeAlias = Callable[[Progress], None]

# A call waits this long for the voice to be fetched and loaded, which then goes on without it.
_PATIENCE_SECONDS = 25
_ANSWER_SECONDS = 45
_MEMORY_BYTES = 2048 * MEBIBYTE
_RETRY_SECONDS = 60
# About twelve minutes of speech.
_CACHED_BYTES = 32 * MEBIBYTE
_CAPTIONS_COUNTED = 4096
# A caption also has the silence at its ends, and a pause before the next.
_PHONEME_SECONDS, _CAPTION_SECONDS = 0.056, 0.35


async def _answer(worker: Worker, request: object, shape: type[T]) -> T:
    worker.send(request)
    try:
        return await worker.receive(shape, _ANSWER_SECONDS, _MEMORY_BYTES)
    except WorkerEnded as error:
        raise Refusal("unavailable", f"The voice {str(error) or 'crashed'}.") from None


class Voice:
    def __init__(self, host: Host) -> None:
        self._host, self._name = host, host.config.face.voice
        self.language = ""
        self._worker: Worker | None = None
        self._loading: TaskHandle[None] | None = None
        self._problem: str | None = None
        self._failed_at = -math.inf
        self._turn = asyncio.Lock()
        self._cache = LRUCache[str, Utterance](_CACHED_BYTES, lambda said: len(said.wav or b""))
        self._phonemes = LRUCache[str, int](_CAPTIONS_COUNTED)

    def status(self) -> str:
        if is_pending(self._loading):
            return "loading"
        return "ready" if self._worker else self._problem or "starts on first use"

    async def utterance(
        self,
        captions: Sequence[str],
        least: int,
        report: Report = lambda _: None,
    ) -> Utterance:
        """The first `least` captions, and as many more as are ready. If there is no voice, all of
        them in silence. The worker is asked for one at a time, so a long line holds up no other."""
        try:
            seconds = await self._estimated(captions, report)
            said = [await self._said(caption, report) for caption in captions[:least]]
        except Refusal as refusal:
            if refusal.code == "limit_exceeded":
                raise
            return mimed(" ".join(captions), refusal.message)
        said += map(self._cache.__getitem__, takewhile(self._cache.__contains__, captions[least:]))
        return joined(said, later=sum(seconds[len(said) :]))

    async def _estimated(self, captions: Sequence[str], report: Report) -> list[float]:
        if not all(caption in self._phonemes for caption in captions):
            async with self._my_turn(report) as worker:
                counts = await _answer(worker, captions, list[int])
            self._phonemes.update(zip(captions, counts, strict=True))
        seconds = [self._phonemes[each] * _PHONEME_SECONDS + _CAPTION_SECONDS for each in captions]
        if sum(seconds) > LINE_SECONDS:
            message = "That takes over two minutes to say. Send it in parts: they queue."
            raise Refusal("limit_exceeded", message, field="text")
        return seconds

    async def _said(self, caption: str, report: Report) -> Utterance:
        if caption not in self._cache:
            async with self._my_turn(report) as worker:
                if caption not in self._cache:
                    self._cache[caption] = await _answer(worker, caption, Utterance)
        return self._cache[caption]

    @asynccontextmanager
    async def _my_turn(self, report: Report) -> AsyncIterator[Worker]:
        deadline = steady() + _PATIENCE_SECONDS
        async with self._turn:
            yield await self._ready(report, deadline)

    async def _ready(self, report: Report, deadline: float) -> Worker:
        require_piper(self._name)
        if self._worker and not self._worker.is_running:
            self._worker = None
        is_resting = steady() < self._failed_at + _RETRY_SECONDS
        if not (self._worker or is_resting or is_pending(self._loading)):
            self._loading = self._host.tasks.start(self._load)
        steps = 0
        while self._loading and is_pending(self._loading):
            if steady() > deadline:
                raise Refusal(
                    "unavailable", "The voice is still being fetched or loaded. Try again soon."
                )
            report(Progress(steps := steps + 1, None, f"Loading the voice {self._name}"))
            with anyio.move_on_after(1):
                await self._loading.wait()
        if self._worker is None:
            raise Refusal("unavailable", self._problem or "The voice has stopped.")
        return self._worker

    async def _load(self) -> None:
        arguments = self._name, str(self._host.workspace.root)
        worker = await Worker.start("daemon.domains.face.speech.synthesis", *arguments)
        try:
            loaded = await worker.receive(Loaded)
        except WorkerEnded:
            loaded = Loaded(problem="The voice did not start. See `backline doctor`.")
        self._problem = loaded.problem
        if loaded.problem:
            self._failed_at = steady()
            await worker.end()
        else:
            self._worker, self.language = worker, loaded.language

    @property
    def is_busy(self) -> bool:
        return self._turn.locked() or is_pending(self._loading)

    async def release(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            await worker.end()
