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
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec

from daemon.log.fold import fold, load_snapshot, save_snapshot
from daemon.log.store import Entry, LogStore, decode_record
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
    def __init__(self, store: LogStore, snapshot_file: Path) -> None:
        self.store = store
        self.head = store.head
        self._snapshot_file = snapshot_file
        snapshot = load_snapshot(snapshot_file, store)
        self._snapshot_at = snapshot.position
        self.states: States = fold(store, snapshot, self.head)
        self.tip = self.states
        self._queue: list[_Queued] = []
        self._recent: deque[Record] = deque(maxlen=_RECENT_RECORDS)
        self._writer = ThreadPoolExecutor(1, "log")
        self._committing: asyncio.Task[None] | None = None
        self._advanced = asyncio.Event()

    def state(self, domain: str) -> State:
        return self.states.get(domain, EMPTY)

    def submit(self, draft: Record, blobs: Mapping[str, bytes]) -> "asyncio.Future[Record]":
        """Queue a record that was decided on the present tip, giving it its position."""
        position = self.head + len(self._queue) + 1
        body = msgspec.json.encode(
            msgspec.structs.replace(draft, position=position, blobs=tuple(blobs))
        )
        # Evolving from what was encoded makes the live state exactly what a rebuild would read.
        record = decode_record(body)
        self.tip = evolve_all(self.tip, record.events)
        committed: asyncio.Future[Record] = asyncio.get_running_loop().create_future()
        self._queue.append(_Queued(Entry(record, body, blobs), self.tip, committed))
        if self._committing is None:
            self._committing = asyncio.create_task(self._commit_queue())
        return committed

    async def _commit_queue(self) -> None:
        while batch := self._queue[:]:
            try:
                await self.in_writer(lambda: self.store.append([queued.entry for queued in batch]))
            except Exception as error:
                self._fail_queue(error)
            else:
                self._accept(batch)
            self._advanced.set()
            self._advanced = asyncio.Event()
        self._committing = None

    def _accept(self, batch: list[_Queued]) -> None:
        del self._queue[: len(batch)]
        self.head += len(batch)
        self.states = batch[-1].states
        for entry, _, committed in batch:
            self._recent.append(entry.record)
            if not committed.done():
                committed.set_result(entry.record)

    def _fail_queue(self, error: Exception) -> None:
        log.error("A commit failed: %s", error, exc_info=not isinstance(error, sqlite3.Error))
        message = f"The log could not be written ({error}), so nothing was changed."
        for queued in self._queue:
            if not queued.committed.done():
                queued.committed.set_exception(Refusal("io_error", message))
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
        until = min(self.head, position + limit)
        return await asyncio.to_thread(lambda: list(self.store.records(position, until)))

    async def checkpoint(self, snapshot: bool = False) -> None:
        """Note the head outside the log, and take a snapshot if one is due."""
        position, states = self.head, self.states
        await self.in_writer(self.store.note_head)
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
        try:
            await self.checkpoint(snapshot=self.head > self._snapshot_at)
        except OSError as error:
            log.warning("No snapshot was saved: %s", error)
        await self.in_writer(self.store.close)
        self._writer.shutdown()
        self.store.close()
