"""The log on disk: SQLite, synced at every commit, each record chained to the last by a checksum.

SQLite alone misses a flipped bit in a row, and silently drops a damaged tail of its write-ahead
log. The checksums catch the first; a copy of the head position, kept outside the file, the second.
"""

import hashlib
import secrets
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from daemon import system
from schemas.errors import Refusal
from schemas.records import Record

FORMAT_VERSION = 1

_SCHEMA = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
CREATE TABLE records (
    position INTEGER PRIMARY KEY,
    command_id TEXT NOT NULL UNIQUE,
    session TEXT NOT NULL,
    time REAL NOT NULL,
    is_work INTEGER NOT NULL,
    checksum BLOB NOT NULL,
    body BLOB NOT NULL
);
CREATE INDEX records_by_session ON records (session, position);
CREATE TABLE blobs (sha256 TEXT PRIMARY KEY, data BLOB NOT NULL);

-- Indexes for undo, which follow from the records.
CREATE TABLE touches (
    domain TEXT, subject_group TEXT, subject_name TEXT, position INTEGER,
    PRIMARY KEY (domain, subject_group, subject_name, position)
) WITHOUT ROWID;
CREATE TABLE undone (position INTEGER PRIMARY KEY, undone_by INTEGER NOT NULL);
CREATE INDEX undone_by_undo ON undone (undone_by);

-- What the user's files held when they were last known to be safely on disk.
CREATE TABLE synced_files (
    domain TEXT, path TEXT, sha256 TEXT NOT NULL, stamp TEXT NOT NULL, PRIMARY KEY (domain, path)
) WITHOUT ROWID;
"""
_BATCH = 2000

decode_record = msgspec.json.Decoder(Record).decode


class DamagedLog(Refusal):
    def __init__(self, path: Path, what: str, position: int | None = None) -> None:
        message = f"The log {path} is damaged: {what}. Your files have not been touched."
        super().__init__("io_error", message, path=str(path), position=position)


class Entry(NamedTuple):
    """A record ready to append, with the blobs that it refers to."""

    record: Record
    body: bytes
    blobs: Mapping[str, bytes]


def chained(previous: bytes, body: bytes) -> bytes:
    return hashlib.sha256(previous + body).digest()[:16]


class LogStore:
    """Any thread may read, on a connection of its own. One thread at a time may write."""

    def __init__(self, path: Path, read_only: bool = False) -> None:
        self.path = path
        self._read_only = read_only
        self._head_file = path.with_suffix(".head")
        self._local = threading.local()
        try:
            self._open()
        except sqlite3.OperationalError as error:
            raise Refusal("io_error", f"The log {path} cannot be opened: {error}.") from None
        except sqlite3.DatabaseError as error:
            raise DamagedLog(path, str(error)) from None

    def _open(self) -> None:
        version = self.value("PRAGMA user_version")
        if version > FORMAT_VERSION:
            message = (
                f"The log {self.path} has format {version}, and this Backline knows only up to "
                f"{FORMAT_VERSION}. Upgrade Backline."
            )
            raise Refusal("unavailable", message)
        noted = self._noted_head()
        if version == 0 and not noted and not self._read_only:
            self._db.executescript(
                f"PRAGMA journal_mode = WAL; BEGIN; {_SCHEMA}"
                f"INSERT INTO meta VALUES ('workspace_id', '{secrets.token_hex(6)}');"
                f"PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
            )
        elif version == 0:
            raise DamagedLog(self.path, "it is missing or empty")
        self.workspace_id: str = self.meta("workspace_id")
        self.head: int = self.value("SELECT max(position) FROM records") or 0
        self._last_checksum = self.checksum(self.head)
        if noted > self.head:
            what = f"it ends at record {self.head} but once reached {noted}"
            raise DamagedLog(self.path, what, self.head + 1)

    @property
    def _db(self) -> sqlite3.Connection:
        db: sqlite3.Connection | None = getattr(self._local, "db", None)
        if db is None:
            address = self.path.as_uri() + ("?mode=ro" if self._read_only else "")
            db = self._local.db = sqlite3.connect(address, uri=True, isolation_level=None)
            db.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;")
        return db

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        return self._db.execute(sql, parameters).fetchall()

    def value(self, sql: str, *parameters: object) -> Any:
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def meta(self, key: str) -> Any:
        return self.value("SELECT value FROM meta WHERE key = ?", key)

    def checksum(self, position: int) -> bytes:
        return self.value("SELECT checksum FROM records WHERE position = ?", position) or b""

    def bodies(self, after: int, until: int) -> Iterator[bytes]:
        """The encoded records in order, each checked against its checksum."""
        previous = self.checksum(after)
        query = (
            "SELECT checksum, body FROM records WHERE position BETWEEN ? AND ? ORDER BY position"
        )
        while after < until:
            try:
                rows = self.rows(query, after + 1, min(until, after + _BATCH))
            except sqlite3.DatabaseError as error:
                raise DamagedLog(self.path, f"{error}, after record {after}", after + 1) from None
            if not rows:
                raise DamagedLog(self.path, f"record {after + 1} is missing", after + 1)
            for checksum, body in rows:
                after += 1
                if chained(previous, body) != checksum:
                    raise DamagedLog(self.path, f"record {after} fails its checksum", after)
                previous = checksum
                yield body

    def records(self, after: int, until: int) -> Iterator[Record]:
        return map(decode_record, self.bodies(after, until))

    def record(self, position: int) -> Record:
        return next(self.records(position - 1, position))

    def find(self, command_id: str) -> Record | None:
        position = self.value("SELECT position FROM records WHERE command_id = ?", command_id)
        return self.record(position) if position else None

    def blob(self, sha256: str) -> bytes:
        data: bytes | None = self.value("SELECT data FROM blobs WHERE sha256 = ?", sha256)
        if data is None or hashlib.sha256(data).hexdigest() != sha256:
            raise DamagedLog(self.path, f"the stored file {sha256[:12]} is missing or altered")
        return data

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        db = self._db
        db.execute("BEGIN IMMEDIATE")
        try:
            yield db
            db.execute("COMMIT")
        finally:
            if db.in_transaction:
                db.execute("ROLLBACK")

    def append(self, entries: Sequence[Entry]) -> None:
        """Commit these records together, with one sync."""
        checksum = self._last_checksum
        with self.transaction() as db:
            for record, body, blobs in entries:
                checksum = chained(checksum, body)
                sent = record.command
                db.execute(
                    "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?)",
                    (
                        record.position,
                        sent.id,
                        sent.session,
                        sent.time,
                        record.is_work,
                        checksum,
                        body,
                    ),
                )
                if blobs:
                    db.executemany("INSERT OR IGNORE INTO blobs VALUES (?, ?)", blobs.items())
                _index_for_undo(db, record)
        self._last_checksum = checksum
        self.head = entries[-1].record.position

    def note_head(self) -> None:
        system.write_private(self._head_file, str(self.head).encode())

    def _noted_head(self) -> int:
        try:
            return int(self._head_file.read_bytes())
        except (OSError, ValueError):
            return 0

    def synced_files(self, domain: str) -> tuple[int, list[tuple[str, str, str]]]:
        """The position that a domain's files have reached, and each one's hash and stamp."""
        query = "SELECT path, sha256, stamp FROM synced_files WHERE domain = ?"
        return self.meta(f"files:{domain}") or 0, self.rows(query, domain)

    def save_synced_files(
        self, domain: str, position: int, files: Iterable[tuple[str, tuple[str, str] | None]]
    ) -> None:
        with self.transaction() as db:
            db.execute("REPLACE INTO meta VALUES (?, ?)", (f"files:{domain}", position))
            for path, seen in files:
                if seen:
                    db.execute(
                        "REPLACE INTO synced_files VALUES (?, ?, ?, ?)", (domain, path, *seen)
                    )
                else:
                    db.execute(
                        "DELETE FROM synced_files WHERE domain = ? AND path = ?", (domain, path)
                    )

    def close(self) -> None:
        """Close the calling thread's connection. The others close with their threads."""
        self._db.close()
        self._local.db = None


def _index_for_undo(db: sqlite3.Connection, record: Record) -> None:
    at = record.position
    if record.is_work:
        touches = [(e.domain, *change.subject, at) for e in record.events for change in e.changes]
        db.executemany("INSERT OR IGNORE INTO touches VALUES (?, ?, ?, ?)", touches)
    for position in record.undoes:
        db.execute("REPLACE INTO undone VALUES (?, ?)", (position, at))
    for position in record.redoes:
        db.execute("DELETE FROM undone WHERE position = ?", (position,))
