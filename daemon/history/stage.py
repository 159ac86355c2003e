"""`replay --emit`: plays a recording to the hardware, and returns it to the present.

The caller keeps the pace, so timed and step-by-step replays are one mechanism. A caller that goes
quiet, because it was killed, say, loses the stage.
"""

import asyncio
import contextlib
import time
from typing import TYPE_CHECKING

from daemon.domain import Call, Host, Service
from daemon.history.sessions import record_session
from handlers.history.recording import Recording, read_recording
from handlers.state import EMPTY
from projections.history.table import record_line
from projections.text import read_text
from schemas.changes import JsonObject
from schemas.errors import Refusal
from schemas.history.commands import AdvanceReplay, EndReplay, StartReplay
from schemas.limits import MEBIBYTE
from schemas.sources import Unparsable

if TYPE_CHECKING:
    from daemon.history.domain import History

RECORDING_BYTES = 1024 * MEBIBYTE
RECORDING_SUFFIXES = (".jsonl", ".ndjson", ".json", ".txt", ".log")
_QUIET_SECONDS = 6.0


def decode_recording(data: bytes) -> Recording:
    try:
        return read_recording(read_text(data)[0])
    except Unparsable as error:
        raise Refusal("validation_error", f"The recording cannot be read. {error}") from None


class Stage:
    def __init__(self, host: Host, recording: Recording, director: str) -> None:
        self.director = director
        self.last_heard = time.monotonic()
        self.lock = asyncio.Lock()
        self._core = host.core
        self._recording = recording
        self._steps = [record for record in recording.records if recording.is_own(record)]
        self._remaining = recording.played()
        self._played = 0
        self._listening: dict[str, Service] = {}

    async def begin(self) -> JsonObject:
        if not self._steps:
            raise Refusal("not_found", "That session changed nothing, so there is nothing to play.")
        began, listeners = self._steps[0].command.time, {}
        used = {event.domain for record in self._steps for event in record.events}
        for name, service in self._core.services.items():
            if name in used:
                found = await service.begin_replay(self._recording.start.get(name, EMPTY), began)
                if found is not None:
                    listeners[name], self._listening[name] = found, service
        if not listeners:
            message = "That session has nothing for Max or the displays. Try --into or --check."
            raise Refusal("validation_error", message)
        steps = [
            {
                "seconds": record.command.time - began,
                "line": record_line(record, self._core.wordings),
            }
            for record in self._steps
        ]
        return {"session": self._recording.session, "listeners": listeners, "steps": steps}

    async def advance(self, played: int, speed: float) -> JsonObject:
        while self._played < min(played, len(self._steps)):
            record, _, states = next(self._remaining)
            for name in dict.fromkeys(event.domain for event in record.events):
                if service := self._listening.get(name):
                    await service.replay(record, states.get(name, EMPTY), speed)
            self._played += self._recording.is_own(record)
        return {"played": self._played}

    async def end(self) -> None:
        async with contextlib.AsyncExitStack() as stack:
            while self._listening:
                stack.push_async_callback(self._listening.popitem()[1].end_replay)

    async def until_abandoned(self) -> None:
        while self.lock.locked() or time.monotonic() - self.last_heard < _QUIET_SECONDS:
            await asyncio.sleep(0.5)


class Theatre:
    """Holds the one replay that can be on at a time."""

    def __init__(self) -> None:
        self.stage: Stage | None = None
        self._watch: asyncio.Task[None] | None = None

    async def open(self, stage: Stage) -> JsonObject:
        if self.stage:
            raise Refusal("conflict", "Another replay is playing. Wait for it to end.")
        self.stage = stage
        try:
            programme = await stage.begin()
        except BaseException:
            await self.close()
            raise
        stage.last_heard = time.monotonic()
        self._watch = asyncio.create_task(self._close_when_abandoned(stage))
        return programme

    def stage_of(self, session: str) -> Stage:
        if self.stage is None or self.stage.director != session:
            raise Refusal("not_found", "The replay has ended, and the hardware is in the present.")
        return self.stage

    async def _close_when_abandoned(self, stage: Stage) -> None:
        await stage.until_abandoned()
        self._watch = None
        await self.close()

    async def close(self) -> None:
        if self._watch:
            self._watch.cancel()
        try:
            if self.stage:
                await self.stage.end()
        finally:
            self.stage = self._watch = None


async def start_replay(call: Call["History"], command: StartReplay) -> JsonObject:
    if command.file is not None:
        data = await call.read(command.file, RECORDING_SUFFIXES, RECORDING_BYTES)
        recording = await asyncio.to_thread(decode_recording, data)
    else:
        recording = await record_session(call.host, command.session or "last")
    return await call.service.theatre.open(Stage(call.host, recording, call.envelope.session))


async def advance_replay(call: Call["History"], command: AdvanceReplay) -> JsonObject:
    stage = call.service.theatre.stage_of(call.envelope.session)
    async with stage.lock:
        try:
            return await stage.advance(command.played, command.speed)
        finally:
            stage.last_heard = time.monotonic()


async def end_replay(call: Call["History"], _: EndReplay) -> JsonObject:
    async with call.service.theatre.stage_of(call.envelope.session).lock:
        await call.service.theatre.close()
    return {"ended": True}
