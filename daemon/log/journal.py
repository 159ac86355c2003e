"""The live end of the log: the states it has come to, and the queue of records being committed.

A write is decided on `tip`, which includes the records still in the queue, so the writes that
arrive during one sync share the next. Reads see `states`, which holds only what is on disk. If a
commit fails, all that is queued fails with it, since it may have built on what was lost.
"""

import asyncio
import logging
import sqlite3
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec
from anyio import TaskHandle

from daemon.log.states import Snapshot, fold, load_snapshot, save_snapshot
from daemon.log.store import CommitInDoubt, DamagedLog, Entry, LogStore
from daemon.log.undo_index import UndoIndex
from daemon.log.verify import check_in_steps
from daemon.system.tasks import Tasks
from handlers.state import EMPTY, State, States, evolve_all
from schemas.errors import Refusal
from schemas.records import Record

T = TypeVar("T")
log = logging.getLogger(__name__)

_RECENT_RECORDS = 128
_RECORDS_BETWEEN_SNAPSHOTS = 5000


class _Queued(NamedTuple):
    entry: Entry
    states: States
    committed: "asyncio.Future[Record]"


class Journal:
    def __init__(self, store: LogStore, snapshot_file: Path, tasks: Tasks) -> None:
        self.store = store
        self._tasks = tasks
        self._snapshot_file = snapshot_file
        snapshot = load_snapshot(snapshot_file, store)
        self._snapshot_at = snapshot.position
        # One value, so that a thread never sees the head of one moment and the states of another.
        self.present = Snapshot(store.head, states=fold(store, snapshot, store.head))
        self.tip = self.states
        self._queue: list[_Queued] = []
        self._recent: deque[Record] = deque(maxlen=_RECENT_RECORDS)
        self._writer = ThreadPoolExecutor(1, "log")
        self._has_queue = asyncio.Event()
        self._advanced = asyncio.Event()
        self._checking: TaskHandle[None] | None = None
        # Why nothing more may be appended in this run.
        self.read_only: Refusal | None = None
        self._committing = tasks.start(self._commit_queue)

    @property
    def head(self) -> int:
        return self.present.position

    @property
    def states(self) -> States:
        return self.present.states

    def blob(self, sha256: str) -> bytes:
        return self.store.blob(sha256)

    def record(self, position: int) -> Record:
        return self.store.record(position)

    def work_on(self, domain: str, group: str) -> Iterator[Record]:
        return self.index().ever_touching(domain, group)

    def index(self) -> UndoIndex:
        return UndoIndex(self.store, self.head)

    def check(self) -> TaskHandle[None]:
        """Start checking the whole log. Reads go on meanwhile, and commits wait for the verdict."""
        self._checking = self._tasks.start(self._check)
        return self._checking

    async def _check(self) -> None:
        steps = check_in_steps(self.store, self.head)
        try:
            while await asyncio.to_thread(next, steps, None) is not None:
                pass
        except DamagedLog as damage:
            self.turn_read_only(damage)
        self._checking = None

    def turn_read_only(self, why: Refusal) -> None:
        if self.read_only is None:
            log.error("%s", why.message)
            self.read_only = why

    def state(self, domain: str) -> State:
        return self.states.get(domain, EMPTY)

    def submit(self, draft: Record, blobs: Mapping[str, bytes]) -> "asyncio.Future[Record]":
        """Queue a record that was decided on the present tip, giving it its position."""
        if self.read_only:
            raise _anew(self.read_only)
        position = self.head + len(self._queue) + 1
        record = msgspec.structs.replace(draft, position=position, blobs=tuple(blobs))
        entry = Entry.holding(record, blobs.__getitem__)
        # The live state must be what a rebuild would read. Where the handler's own values are
        # that, they stay, since what it worked out from them is cached by identity.
        is_exact = record.events == entry.record.events
        self.tip = evolve_all(self.tip, (record if is_exact else entry.record).events)
        committed: asyncio.Future[Record] = asyncio.get_running_loop().create_future()
        self._queue.append(_Queued(entry, self.tip, committed))
        self._has_queue.set()
        return committed

    async def _commit_queue(self) -> None:
        while await self._has_queue.wait():
            self._has_queue.clear()
            if not (batch := self._queue[:]):
                continue
            try:
                if self._checking:
                    await self._checking.wait()
                if self.read_only:
                    raise _anew(self.read_only)
                await self.in_writer(partial(self._append, batch))
            except Exception as error:
                self._fail_queue(error)
            else:
                self._accept(batch)
            self._advanced.set()
            self._advanced = asyncio.Event()

    def _append(self, batch: list[_Queued]) -> None:
        self.store.append([queued.entry for queued in batch])

    def _accept(self, batch: list[_Queued]) -> None:
        del self._queue[: len(batch)]
        self.present = Snapshot(self.head + len(batch), states=batch[-1].states)
        for entry, _, committed in batch:
            self._recent.append(entry.record)
            if not committed.done():
                committed.set_result(entry.record)

    def _fail_queue(self, error: Exception) -> None:
        is_expected = isinstance(error, sqlite3.Error | OSError | Refusal | CommitInDoubt)
        log.error("A commit failed: %s", error, exc_info=not is_expected)
        for entry, _, committed in self._queue:
            if not committed.done():
                committed.set_exception(_explained(error, entry.record.command.id))
        self._queue.clear()
        self.tip = self.states

    def in_writer(self, work: Callable[[], T]) -> "asyncio.Future[T]":
        """Run something on the one thread that may write to the store."""
        return asyncio.get_running_loop().run_in_executor(self._writer, work)

    async def drained(self) -> bool:
        """Wait for the records that are queued now, and say whether they were committed."""
        expected = self.head + len(self._queue)
        while self._queue and self.head < expected:
            await self._advanced.wait()
        return self.head >= expected

    async def passes(self, position: int) -> None:
        while self.head <= position:
            await self._advanced.wait()

    async def since(self, position: int, limit: int = 2000) -> list[Record]:
        behind = self.head - position
        if behind <= len(self._recent):
            start = len(self._recent) - behind
            return list(islice(self._recent, start, start + limit))
        until = min(self.head, max(position, self.store.base) + limit)
        return await asyncio.to_thread(lambda: list(self.store.records(position, until)))

    async def checkpoint(self, snapshot: bool = False) -> None:
        """Take a snapshot if one is due."""
        position, states = self.head, self.states
        if snapshot or position - self._snapshot_at >= _RECORDS_BETWEEN_SNAPSHOTS:
            self._snapshot_at = position
            await asyncio.to_thread(
                save_snapshot, self._snapshot_file, self.store, position, states
            )

    def forget_snapshot(self) -> None:
        """Make the next start read the whole log, by saving no more snapshots in this run."""
        self._snapshot_at = sys.maxsize
        self._snapshot_file.unlink(missing_ok=True)

    async def close(self) -> None:
        await self.drained()
        self._committing.cancel()
        self.read_only, was_read_only = (
            Refusal("unavailable", "The daemon is stopping."),
            self.read_only,
        )
        if self._checking:
            self._checking.cancel()
        try:
            if not (was_read_only or self.store.is_displaced()):
                await self.checkpoint(snapshot=self.head > self._snapshot_at)
        except OSError as error:
            log.warning("No snapshot was saved: %s", error)
        await self.in_writer(self.store.close)
        self._writer.shutdown()


def _explained(error: Exception, command_id: str) -> Refusal:
    if isinstance(error, Refusal):
        return _anew(error)
    if isinstance(error, CommitInDoubt):
        message = (
            f"The disk failed while the log was being synced ({error}). The change is not in "
            "effect, but a restart may yet find it there. Sending the same command id is safe."
        )
        return Refusal("unavailable", message, command_id=command_id)
    return Refusal("io_error", f"The log could not be written ({error}), so nothing was changed.")


def _anew(refusal: Refusal) -> Refusal:
    """An exception that is raised again and again keeps every traceback alive."""
    return Refusal(refusal.code, refusal.message, **refusal.details)
