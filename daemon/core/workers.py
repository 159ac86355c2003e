"""Both ends of a worker process, which speaks one JSON value a line on its stdin and stdout."""

import asyncio
import contextlib
import os
import queue
import sys
import threading
import time
from collections.abc import Callable, Iterator
from math import inf
from typing import Self, TypeVar

import anyio
import msgspec
import psutil

from daemon.system import platform
from handlers.cancelling import stop_if_cancelled
from schemas.limits import MEBIBYTE

T = TypeVar("T")

_LONGEST_LINE = 64 * MEBIBYTE
_WATCH_SECONDS = 0.05


class WorkerEnded(Exception):
    """It was killed, it crashed, or it said something that makes no sense."""


class OverLimit(WorkerEnded):
    """It was ended for its time or memory. The text completes a sentence: "The script …"."""


class Worker:
    """A child process for slow or unsafe work. Whatever goes wrong in a `receive` ends it, since
    its next answer could be to the request that failed."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process
        self.pid = process.pid

    @classmethod
    async def start(cls, module: str, *arguments: str) -> Self:
        pipe = asyncio.subprocess.PIPE
        command = platform.python_module(module, *arguments)
        return cls(
            await asyncio.create_subprocess_exec(
                *command, stdin=pipe, stdout=pipe, limit=_LONGEST_LINE
            )
        )

    @property
    def is_running(self) -> bool:
        return self._process.returncode is None

    def send(self, message: object) -> None:
        """If it has ended, the next `receive` says so."""
        assert self._process.stdin
        with contextlib.suppress(OSError, RuntimeError):
            self._process.stdin.write(msgspec.json.encode(message) + b"\n")

    async def receive(
        self, shape: type[T], seconds: float = inf, memory: float = inf, cancellable: bool = False
    ) -> T:
        try:
            return msgspec.json.decode(await self._line(seconds, memory, cancellable), type=shape)
        except BaseException as error:
            await self.end()
            if isinstance(error, OSError | ValueError | msgspec.DecodeError):
                raise WorkerEnded from None
            raise

    async def _line(self, seconds: float, memory: float, cancellable: bool) -> bytes:
        assert self._process.stdout
        deadline = time.monotonic() + seconds
        while True:
            with anyio.move_on_after(inf if seconds == memory == inf else _WATCH_SECONDS):
                return await self._process.stdout.readline()
            if cancellable:
                stop_if_cancelled()
            if time.monotonic() > deadline:
                raise OverLimit(f"is still running after {seconds:g} seconds")
            if self._memory() > memory:
                raise OverLimit(f"takes more than {memory // MEBIBYTE:.0f} MiB")

    def _memory(self) -> int:
        try:
            process = psutil.Process(self.pid)
            # On Windows a virtual environment's python.exe only starts the real one.
            family = (process, *process.children()) if platform.WINDOWS else (process,)
            return max(int(member.memory_info().rss) for member in family)
        except psutil.Error:
            return 0

    async def end(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            self._process.kill()
        # On Windows a launcher that is killed as it starts leaves its Python holding our pipes.
        assert self._process.stdin
        self._process.stdin.close()
        with anyio.CancelScope(shield=True):
            await self._process.wait()


def requests(goodbye: Callable[[], None] = lambda: None) -> Iterator[bytes]:
    """In the worker: each line from the daemon. If that dies, so does this, even in mid-task."""
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    descriptor = platform.take_stdin()

    def read() -> None:
        with os.fdopen(descriptor, "rb") as stdin:
            for line in stdin:
                lines.put(line)
        try:
            goodbye()
        finally:
            os._exit(0)

    threading.Thread(target=read, daemon=True).start()
    return iter(lines.get, None)


def answer(message: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(message) + b"\n")
    sys.stdout.buffer.flush()
