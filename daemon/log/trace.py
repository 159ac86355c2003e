"""Reads, refusals, durations and hardware traffic: written in batches, and no state needs it."""

import asyncio
import logging
import sqlite3
import threading
from pathlib import Path
from typing import NamedTuple

import msgspec

from schemas.records import TracedCall, Traffic

log = logging.getLogger(__name__)

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS trace (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    head INTEGER NOT NULL,
    time REAL NOT NULL,
    session TEXT,
    body BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS trace_by_session ON trace (session, number);
CREATE INDEX IF NOT EXISTS traffic_by_time ON trace (time) WHERE session IS NULL;
"""
_BATCH_SECONDS = 0.5

_decode = msgspec.json.Decoder(TracedCall | Traffic).decode


class Traced(NamedTuple):
    """`head` is the log's position at the time, which orders the two whatever the clock does."""

    number: int
    head: int
    entry: TracedCall | Traffic


class Trace:
    def __init__(self, path: Path) -> None:
        self._waiting: list[tuple[int, TracedCall | Traffic]] = []
        self._has_entries = asyncio.Event()
        self._flushing = asyncio.Lock()
        self._lock = threading.Lock()
        try:
            self._db = _connect(path)
        except sqlite3.DatabaseError as error:
            log.warning("Starting a new trace, as the old one cannot be read: %s", error)
            for suffix in ("", "-wal", "-shm"):
                path.with_name(path.name + suffix).unlink(missing_ok=True)
            self._db = _connect(path)

    def add(self, head: int, entry: TracedCall | Traffic) -> None:
        self._waiting.append((head, entry))
        self._has_entries.set()

    async def run(self) -> None:
        while True:
            await self._has_entries.wait()
            await asyncio.sleep(_BATCH_SECONDS)
            await self.flush()

    async def flush(self) -> None:
        async with self._flushing:
            self._has_entries.clear()
            batch, self._waiting = self._waiting, []
            if batch:
                await asyncio.to_thread(self._write, batch)

    def _write(self, batch: list[tuple[int, TracedCall | Traffic]]) -> None:
        rows = [
            (head, entry.time, None, msgspec.json.encode(entry))
            if isinstance(entry, Traffic)
            else (head, entry.command.time, entry.command.session, msgspec.json.encode(entry))
            for head, entry in batch
        ]
        try:
            with self._lock, self._db:
                self._db.executemany("INSERT INTO trace VALUES (NULL, ?, ?, ?, ?)", rows)
        except sqlite3.Error as error:
            log.warning("%d trace entries were dropped: %s", len(rows), error)

    def select(self, where: str, *parameters: object, limit: int = -1) -> list[Traced]:
        query = f"SELECT number, head, body FROM trace WHERE {where} ORDER BY number LIMIT ?"
        with self._lock:
            rows = self._db.execute(query, (*parameters, limit)).fetchall()
        return [Traced(number, head, _decode(body)) for number, head, body in rows]

    async def close(self) -> None:
        await self.flush()
        with self._lock:
            self._db.close()


def _connect(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path, check_same_thread=False)
    db.executescript(_SCHEMA)
    return db
