"""Gives each run an engine that was made ahead, and ends any that runs away."""

import asyncio
from contextlib import suppress

from daemon.api import Host, OverLimit, Worker, WorkerEnded
from schemas.errors import Refusal
from schemas.patches import limits
from schemas.patches.engine import Job, Outcome

# With two, a long run holds up no short one.
_WORKERS = 2
_START_SECONDS = 60
# For measuring and drawing, after the run itself.
_FINISH_SECONDS = 10
IDLE_SECONDS = 300


class Runner:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._turns = asyncio.Semaphore(_WORKERS)
        self._idle: list[Worker] = []
        self._runs = 0

    async def run(self, job: Job) -> Outcome:
        async with self._turns:
            worker = await self._ready_worker()
            worker.send(job)
            try:
                seconds = limits.RUN_WALL_SECONDS + _FINISH_SECONDS
                outcome = await worker.receive(
                    Outcome, seconds, limits.RUN_MEMORY_BYTES, cancellable=True
                )
            except OverLimit as over:
                raise Refusal("limit_exceeded", f"The run {over}.") from None
            except WorkerEnded:
                message = "The engine ended during the run, most likely for lack of memory."
                raise Refusal("limit_exceeded", message) from None
            self._idle.append(worker)
        self._runs += 1
        self._host.tasks.start(self._close_if_idle, self._runs)
        if outcome.refusal:
            raise Refusal.from_reply(outcome.refusal)
        return outcome

    async def _ready_worker(self) -> Worker:
        while True:
            is_new = not self._idle
            module, cache = (
                "daemon.domains.patches.engine.worker",
                self._host.workspace.private / "renders",
            )
            worker = await Worker.start(module, str(cache)) if is_new else self._idle.pop()
            # An idle one may have been killed since its last use.
            with suppress(WorkerEnded):
                await worker.receive(str, _START_SECONDS)
                if worker.is_running:
                    return worker
            if is_new:
                message = "V8, which runs patches, did not start. See `backline doctor`"
                raise Refusal("unavailable", f"{message} and .backline/daemon.log.")

    async def _close_if_idle(self, runs: int) -> None:
        await asyncio.sleep(IDLE_SECONDS)
        if runs == self._runs:
            await self.close()

    async def close(self) -> None:
        while self._idle:
            await self._idle.pop().end()
