"""Renders in a headless browser, or else in an open console, and caches the samples on disk."""

import asyncio
import contextlib
import hashlib
import time
import uuid
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from daemon.api import Host, OverLimit, Worker, WorkerEnded, platform, trim
from daemon.domains.music.playback import Playback
from daemon.domains.music.samples.own import own_samples
from schemas.errors import Refusal
from schemas.limits import RENDER_CACHE_BYTES
from schemas.music import limits
from schemas.music.rendering import NO_BROWSER, Job, News, Order, Outcome

if TYPE_CHECKING:
    from projections.audio.sound import Sound

_OR_A_CONSOLE = "An open console can render too: `backline open`."
# With two, a long export holds up no short render.
_WORKERS = 2
_FRAME_BYTES = 8
# A render that lacked a sound is made again after this, since the network may be back.
_INCOMPLETE_SECONDS = 300


class Rendered(NamedTuple):
    sound: "Sound"
    outcome: Outcome
    is_cached: bool


class Renderer:
    def __init__(self, host: Host, playback: Playback) -> None:
        self._host, self._playback = host, playback
        self._folder = host.workspace.private / "renders"
        self._turns = asyncio.Semaphore(_WORKERS)
        self._idle: list[Worker] = []
        self.last_used = 0.0

    def samples_version(self) -> str:
        """It changes when any of the user's samples does. It blocks."""
        root, digest = self._host.workspace.root, hashlib.sha256()
        for path in (path for paths in own_samples(root).values() for path in paths):
            with contextlib.suppress(OSError):
                status = (root / path).stat()
                digest.update(ascii((path, status.st_size, status.st_mtime_ns)).encode())
        return digest.hexdigest()

    async def render(self, job: Job, progress: Callable[[float], None]) -> Rendered:
        version = await asyncio.to_thread(self.samples_version)
        kept = self._folder / hashlib.sha256(msgspec.json.encode([job, version])).hexdigest()
        if cached := await asyncio.to_thread(_read, kept, job):
            return cached
        partial = self._folder / f"{uuid.uuid4().hex}.partial"
        try:
            self._folder.mkdir(exist_ok=True)
            async with self._turns:
                tried = await self._in_browser(job, partial, progress)
            outcome = tried.outcome or await self._playback.render(job, partial, progress)
            if outcome is None:
                message = f"{tried.no_browser} {_OR_A_CONSOLE}"
                raise Refusal("unavailable", message, suggestion="backline setup --browser")
            if outcome.failure or partial.stat().st_size != job.frames * _FRAME_BYTES:
                why = outcome.failure or "the browser gave no sound"
                raise Refusal("validation_error", f"It could not be rendered: {why}")
            return await asyncio.to_thread(self._keep, partial, kept, job, outcome)
        except OSError as error:
            message = f"The render cannot be kept in {self._folder}: {error.strerror}."
            raise Refusal("io_error", message) from None
        finally:
            with contextlib.suppress(OSError):
                partial.unlink()

    def _keep(self, partial: Path, kept: Path, job: Job, outcome: Outcome) -> Rendered:
        sound = _sound(partial, job)
        kept.with_suffix(".json").write_bytes(msgspec.json.encode(outcome))
        platform.when_released(partial.replace, kept)
        trim(self._folder, RENDER_CACHE_BYTES)
        return Rendered(sound, outcome, is_cached=False)

    async def _in_browser(self, job: Job, path: Path, progress: Callable[[float], None]) -> News:
        settings = self._host.config.music
        if settings.browser == "none":
            return News(no_browser=NO_BROWSER)
        arguments = str(self._host.workspace.root), msgspec.json.encode(settings).decode()
        while True:
            is_new = not self._idle
            module = "daemon.domains.music.render.worker"
            worker = await Worker.start(module, *arguments) if is_new else self._idle.pop()
            if is_new:
                # SciPy takes as long to load as the browser does to start.
                self._host.tasks.start(
                    asyncio.to_thread, import_module, "projections.audio.measure"
                )
            worker.send(Order(job, str(path)))
            try:
                while not (news := await worker.receive(News, limits.RENDER_STALL_SECONDS)).outcome:
                    if news.no_browser:
                        await worker.end()
                        return news
                    progress(news.seconds)
            except OverLimit:
                message = f"The render made no progress in {limits.RENDER_STALL_SECONDS} seconds."
                raise Refusal("limit_exceeded", message) from None
            except WorkerEnded:
                # An idle one may have been killed, or have lost its browser, since its last use.
                if is_new:
                    message = "The browser ended during the render. See .backline/daemon.log."
                    raise Refusal("unavailable", message) from None
                continue
            self._idle.append(worker)
            self.last_used = time.monotonic()
            return news

    async def release(self) -> None:
        while self._idle:
            await self._idle.pop().end()


def _read(kept: Path, job: Job) -> Rendered | None:
    with contextlib.suppress(OSError, msgspec.DecodeError):
        outcome = msgspec.json.decode(kept.with_suffix(".json").read_bytes(), type=Outcome)
        status, is_complete = kept.stat(), not (outcome.missing or outcome.stand_ins)
        is_good = is_complete or time.time() - status.st_mtime < _INCOMPLETE_SECONDS
        if is_good and status.st_size == job.frames * _FRAME_BYTES:
            return Rendered(_sound(kept, job), outcome, is_cached=True)
    return None


def _sound(path: Path, job: Job) -> "Sound":
    import numpy as np

    from projections.audio.sound import Sound

    return Sound(np.fromfile(path, np.float32).reshape(-1, 2), job.rate)
