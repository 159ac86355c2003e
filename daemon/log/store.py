"""The log on disk: SQLite, synced at every commit, each record chained to the last by a checksum.

SQLite alone misses a flipped bit in a row, and silently drops a damaged tail of its write-ahead
log. The checksums catch the first; a copy of the head position, kept outside the file, the second.
"""

import hashlib
import os
import re
import secrets
import sqlite3
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw, Struct

from daemon.log.connections import Connections
from daemon.log.packing import ELSEWHERE, PLAIN, Packed, Packer, Unreadable
from daemon.log.tables import FORMAT_1, FORMAT_VERSION, SCHEMA
from schemas.errors import Refusal
from schemas.records import Record

_BATCH = 2000
_CANNOT_WRITE = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN)


# A record with only what folding needs. Values stay encoded, since most are soon overwritten.
class RawChange(Struct, gc=False):
    subject: tuple[str, str]
    before: Raw
    after: Raw


class RawEvent(Struct, gc=False):
    domain: str
    changes: tuple[RawChange, ...] = ()


class _RawRecord(Struct, gc=False):
    events: tuple[RawEvent, ...]


_decode = msgspec.json.Decoder(Record).decode
_decode_raw = msgspec.json.Decoder(_RawRecord).decode


class DamagedLog(Refusal):
    def __init__(self, path: Path, what: str, position: int | None = None) -> None:
        self.what = what
        self.position = position
        message = (
            f"The log {path} is damaged: {what}. Your files have not been touched. "
            "Run `backline restore`, which keeps all that is whole in it and in its backups."
        )
        super().__init__(
            "io_error", message, path=str(path), position=position, suggestion="backline restore"
        )


def pruned(base: int, what: str) -> Refusal:
    message = f"{what} is gone: the history up to position {base} was pruned."
    return Refusal("not_found", message, base=base)


class CommitInDoubt(Exception):
    """The disk failed at a point where the commit may have reached it."""


class Entry(NamedTuple):
    """A record ready to append, with the blobs that it refers to."""

    record: Record
    body: bytes
    blobs: Mapping[str, bytes]

    @classmethod
    def of(cls, body: bytes, blob: Callable[[str], bytes]) -> "Entry":
        record = _decode(body)
        return cls(record, body, _Blobs(record.blobs, blob) if record.blobs else {})

    @classmethod
    def holding(cls, record: Record, blob: Callable[[str], bytes]) -> "Entry":
        return cls.of(msgspec.json.encode(record), blob)


class _Blobs(Mapping[str, bytes]):
    """Read one at a time, since one record may bring a whole project's art."""

    def __init__(self, digests: Sequence[str], read: Callable[[str], bytes]) -> None:
        self._digests = digests
        self._read = read

    def __getitem__(self, digest: str) -> bytes:
        return self._read(digest)

    def __iter__(self) -> Iterator[str]:
        return iter(self._digests)

    def __len__(self) -> int:
        return len(self._digests)


def chained(previous: bytes, body: bytes) -> bytes:
    return hashlib.sha256(previous + body).digest()[:16]


def new_token() -> str:
    return secrets.token_hex(6)


def log_exists(path: Path) -> bool:
    """Whether there is a log here, or the trace of one that has gone missing."""
    return path.exists() or noted_head(path) > 0


class LogStore:
    """Any thread may read. One thread at a time may write."""

    def __init__(self, path: Path, read_only: bool = False, salvage: bool = False) -> None:
        """`read_only` makes no new log. `salvage` reads one that may have lost its end."""
        self.path = path
        self._connections = Connections(path)
        self._head_file = path.with_suffix(".head")
        self._in_doubt = False
        self._records = Packer("records", "position", "body")
        self._blobs = Packer("blobs", "sha256", "data")
        try:
            # Read first, since a running daemon may commit at any moment.
            noted = 0 if salvage else noted_head(path)
            self._check_format(may_create=not (noted or read_only))
            self._inode = path.stat().st_ino
            self.workspace_id: str = self.meta("workspace_id")
            self.head: int = self.value("SELECT max(position) FROM records") or 0
            self._last_checksum = self.checksum(self.head)
            # The position of the record that stands for those that were pruned, or 0.
            self.base: int = self.meta("base") or 0
            if noted > self.head:
                what = f"it ends at record {self.head} but once reached {noted}"
                raise DamagedLog(path, what, self.head + 1)
        except (OSError, sqlite3.Error, UnicodeError) as error:
            self.close()
            # SQLite's generic code means here that a table or a column has lost its name.
            if isinstance(error, OSError) or _code(error) > sqlite3.SQLITE_ERROR:
                raise Refusal("io_error", f"The log {path} cannot be opened: {error}.") from None
            raise DamagedLog(path, str(error)[:200]) from None
        except Refusal:
            self.close()
            raise

    def _check_format(self, may_create: bool) -> None:
        version = self.value("PRAGMA user_version") if self.path.exists() else 0
        self.format: int = version if version > 0 else FORMAT_VERSION
        if version == 1:
            self._connections.prepare_readers(FORMAT_1)
        if version > FORMAT_VERSION:
            message = (
                f"The log {self.path} has format {version}, and this Backline knows only up to "
                f"{FORMAT_VERSION}. Upgrade Backline."
            )
            raise Refusal("unavailable", message)
        if version <= 0 and not may_create:
            raise DamagedLog(self.path, "it is missing or empty", 1)
        if version <= 0:
            self._connections.writer(create=True).executescript(
                f"PRAGMA journal_mode = WAL; BEGIN; {SCHEMA}"
                f"INSERT INTO meta VALUES ('workspace_id', '{new_token()}');"
                f"PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
            )

    @property
    def has_sound_id(self) -> bool:
        return re.fullmatch("[0-9a-f]{12}", str(self.workspace_id)) is not None

    def is_displaced(self) -> bool:
        """Whether the file was deleted, moved or replaced since it was opened."""
        try:
            return self.path.stat().st_ino != self._inode
        except (FileNotFoundError, NotADirectoryError):
            return True
        except OSError:
            return False

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        try:
            with self._connections.reader() as db:
                return db.execute(sql, parameters).fetchall()
        except sqlite3.DatabaseError as error:
            if _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise DamagedLog(self.path, str(error)) from None
            raise

    def value(self, sql: str, *parameters: object) -> Any:
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def column(self, sql: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *parameters)]

    def meta(self, key: str) -> Any:
        return self.value("SELECT value FROM meta WHERE key = ?", key)

    def set_meta(self, **values: str | int) -> None:
        with self.transaction() as db:
            db.executemany("REPLACE INTO meta VALUES (?, ?)", values.items())
        self.workspace_id = str(values.get("workspace_id", self.workspace_id))

    def checksum(self, position: int) -> bytes:
        query = "SELECT CAST(checksum AS BLOB) FROM records WHERE position = ?"
        return self.value(query, position) or b""

    def bodies(self, after: int, until: int, earlier: "LogStore | None" = None) -> Iterator[bytes]:
        """The encoded records in order, each checked against its checksum.

        To salvage records, give a whole log of those up to `after` as `earlier`.
        """
        after = max(after, self.base - 1)
        previous = (earlier or self).checksum(after)
        query = (
            f"SELECT position, CAST(checksum AS BLOB), {self._records.columns} FROM records "
            "WHERE position BETWEEN ? AND ? ORDER BY position"
        )

        def base_row(sql: str, position: int) -> list[Any]:
            if earlier and position <= start:
                return [Packed(next(earlier.bodies(position - 1, position)))]
            return self.rows(sql, position)

        start, batch = after, _BATCH
        while after < until:
            try:
                rows = self.rows(query, after + 1, min(until, after + batch))
            except DamagedLog as damage:
                if batch == 1:
                    what = f"record {after + 1} cannot be read ({damage.what})"
                    raise DamagedLog(self.path, what, after + 1) from None
                batch = 1
                continue
            for position, checksum, body, packing, base, spent in rows or [(None,) * 6]:
                after += 1
                if position != after or body is None:
                    raise DamagedLog(self.path, f"record {after} is missing", after)
                if packing or base is not None:
                    try:
                        body = self._records.unpack(base_row, Packed(body, packing, base, spent))
                    except Unreadable:
                        body = b""
                if chained(previous, body) != checksum:
                    raise DamagedLog(self.path, f"record {after} fails its checksum", after)
                previous = checksum
                yield body

    def records(self, after: int, until: int) -> Iterator[Record]:
        return map(_decode, self.bodies(after, until))

    def events(self, after: int, until: int) -> Iterator[tuple[RawEvent, ...]]:
        return (_decode_raw(body).events for body in self.bodies(after, until))

    def entries(self, after: int, until: int, earlier: "LogStore | None" = None) -> Iterator[Entry]:
        """The records with their blobs, to be copied to another log."""
        blob = partial(self.blob, earlier=earlier)
        return (Entry.of(body, blob) for body in self.bodies(after, until, earlier))

    def records_of(self, session: str, until: int) -> list[Record]:
        query = "SELECT position FROM records WHERE session = ? AND position <= ?"
        return [self.record(position) for position in self.column(query, session, until)]

    def first_of(self, session: str) -> int | None:
        found = self.value("SELECT min(position) FROM records WHERE session = ?", session)
        return None if found is None else int(found)

    def position_at(self, time: float, until: int) -> int:
        query = "SELECT max(position) FROM records WHERE position <= ? AND time <= ?"
        return int(self.value(query, until, time) or 0)

    def record(self, position: int) -> Record:
        if position < self.base:
            raise pruned(self.base, f"Record {position}")
        return next(self.records(position - 1, position))

    def find(self, command_id: str) -> Record | None:
        position = self.value("SELECT position FROM records WHERE command_id = ?", command_id)
        return self.record(position) if position else None

    def blob(self, sha256: str, earlier: "LogStore | None" = None) -> bytes:
        if earlier and earlier.has_blob(sha256):
            return earlier.blob(sha256)

        def base_row(sql: str, digest: str) -> list[Any]:
            row = self._blobs.row(self.rows, digest)
            is_away = row.packing == ELSEWHERE or (earlier and earlier.has_blob(digest))
            return [Packed(self.blob(digest, earlier)) if is_away else row]

        with suppress(Unreadable):
            row = self._blobs.row(self.rows, sha256)
            if row.packing == ELSEWHERE:
                return self._blob_of_another_backup(sha256)
            data = self._blobs.unpack(base_row, row)
            if hashlib.sha256(data).hexdigest() == sha256:
                return data
        raise DamagedLog(self.path, f"the stored file {sha256[:12]} is missing or altered")

    def _blob_of_another_backup(self, sha256: str) -> bytes:
        for path in sorted(self.path.parent.glob("*.sqlite"), reverse=True):
            with suppress(Refusal), closing(LogStore(path, read_only=True)) as other:
                if other.has_blob(sha256):
                    return other.blob(sha256)
        what = f"the stored file {sha256[:12]} is kept in a newer backup, which is not beside it"
        raise DamagedLog(self.path, what)

    def blob_hashes(self) -> list[str]:
        return self.column("SELECT sha256 FROM blobs")

    def share_blobs(self, theirs: Container[str]) -> None:
        """For an older backup: keep no blob that the newest has, and every one that it lacks."""
        rows = self.rows("SELECT sha256, packing = ? FROM blobs", ELSEWHERE)
        leaving = [(ELSEWHERE, digest) for digest, away in rows if digest in theirs and not away]
        returning = [digest for digest, away in rows if away and digest not in theirs]
        update = "UPDATE blobs SET packing = ?, base = NULL, spent = 0, data = {} WHERE sha256 = ?"
        for digest in returning:
            data = self.blob(digest)
            with self.transaction() as db:
                db.execute(update.format("?"), (PLAIN, data, digest))
        if leaving:
            with self.transaction() as db:
                db.executemany(update.format("x''"), leaving)
            self._connections.writer().execute("VACUUM")

    def has_blob(self, sha256: str) -> bool:
        return bool(
            self.value("SELECT 1 FROM blobs WHERE sha256 = ? AND packing <> ?", sha256, ELSEWHERE)
        )

    def copy_to(self, target: Path, write_ahead: bool = False) -> None:
        """A consistent copy in one file, which holds up no commit."""
        target.touch(mode=0o600)
        copy = sqlite3.connect(target)
        try:
            with self._connections.reader() as db:
                db.backup(copy)
            copy.execute(f"PRAGMA journal_mode = {'WAL' if write_ahead else 'DELETE'}")
        finally:
            copy.close()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        if self.is_displaced():
            raise FileNotFoundError("it was moved or deleted")
        try:
            db = self._connections.writer()
            db.execute("BEGIN IMMEDIATE")
            try:
                yield db
                db.execute("COMMIT")
                self._in_doubt = False
            finally:
                if db.in_transaction:
                    db.execute("ROLLBACK")
        except sqlite3.OperationalError as error:
            # A connection made on a read-only disk stays read-only, so start afresh next time;
            # but reopening replays the write-ahead log, and with it any commit that is in doubt.
            if _code(error) in _CANNOT_WRITE and not self._in_doubt:
                self._connections.close()
            raise

    def append(self, entries: Sequence[Entry]) -> None:
        """Commit these records together, with one sync."""
        checksum, is_committing = self._last_checksum, False
        try:
            with self.transaction() as db:
                for entry in entries:
                    checksum = chained(checksum, entry.body)
                    self._insert(db, entry, checksum)
                is_committing = True
        except BaseException as error:
            self._records.forget()
            if is_committing and _may_have_reached_disk(error):
                self._overwrite_failed_commit(error)
            raise
        self._last_checksum = checksum
        self.head = entries[-1].record.position
        if entries[0].record.is_base:
            self.base = entries[0].record.position
        self.note_head()

    def _insert(self, db: sqlite3.Connection, entry: Entry, checksum: bytes) -> None:
        record, body, blobs = entry
        at = record.position
        previous = _last_version(db, record) if self._records.is_worth_packing(body) else None
        data, *packing = self._records.pack(db, body, previous)
        db.execute(
            "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*filed_under(record), checksum, *packing, data),
        )
        replaced = _replaced_blobs(record) if blobs else {}
        for digest in blobs:
            if not db.execute("SELECT 1 FROM blobs WHERE sha256 = ?", (digest,)).fetchone():
                data, *packing = self._blobs.pack(db, blobs[digest], replaced.get(digest))
                db.execute("INSERT INTO blobs VALUES (?, ?, ?, ?, ?)", (digest, *packing, data))
        db.executemany("INSERT OR IGNORE INTO touches VALUES (?, ?, ?, ?)", touches_of(record))
        for position in record.undoes:
            db.execute("REPLACE INTO undone VALUES (?, ?)", (position, at))
        for position in record.redoes:
            db.execute("DELETE FROM undone WHERE position = ?", (position,))
        if record.is_base:
            db.execute("REPLACE INTO meta VALUES ('base', ?)", (at,))

    def _overwrite_failed_commit(self, error: BaseException) -> None:
        """A commit whose sync failed is still in the write-ahead log, where a restart would find
        it. The next commit takes its place there, so make one before saying that it failed."""
        self._in_doubt = True
        try:
            self.set_meta(failed_commit=new_token())
        except (OSError, sqlite3.Error):
            raise CommitInDoubt(str(error)) from None

    def note_head(self) -> None:
        """In place and unsynced: it costs microseconds, and can fall behind but never run ahead."""
        with suppress(OSError):
            file = os.open(self._head_file, os.O_WRONLY | os.O_CREAT, 0o600)
            try:
                os.write(file, b"%-20d" % self.head)
            finally:
                os.close(file)

    def copy_notes_from(self, source: "LogStore") -> None:
        """All that does not follow from the records: its id, and its ledger of files."""
        notes = source.rows("SELECT * FROM meta WHERE key <> 'base'")
        with self.transaction() as db:
            db.executemany("REPLACE INTO meta VALUES (?, ?)", notes)
            files = source.rows("SELECT * FROM synced_files")
            db.executemany("REPLACE INTO synced_files VALUES (?, ?, ?, ?)", files)
        self.workspace_id = source.workspace_id

    def close(self) -> None:
        self._connections.close()


def touches_of(record: Record) -> list[tuple[str, str, str, int]]:
    events = record.events if record.is_work else ()
    return [(e.domain, *change.subject, record.position) for e in events for change in e.changes]


def filed_under(record: Record) -> tuple[int, str, str, float, bool, bool]:
    sent = record.command
    return record.position, sent.id, sent.session, sent.time, record.is_work, bool(record.redoes)


def _last_version(db: sqlite3.Connection, record: Record) -> int | None:
    """The last record to change the same subject, which is likely to be much the same."""
    subjects = ((e.domain, *c.subject) for e in record.events for c in e.changes)
    query = (
        "SELECT max(position) FROM touches "
        "WHERE domain = ? AND subject_group = ? AND subject_name = ?"
    )
    first = next(subjects, None)
    return db.execute(query, first).fetchone()[0] if first else None


def _replaced_blobs(record: Record) -> dict[str, str]:
    """For each blob, the one that held the same file before."""
    pairs = [(c.before, c.after) for event in record.events for c in event.changes]
    return {
        after[key]: before[key]
        for before, after in pairs
        if isinstance(before, dict) and isinstance(after, dict)
        for key in ("blob", "sha256")
        if isinstance(before.get(key), str) and isinstance(after.get(key), str)
    }


def noted_head(path: Path) -> int:
    try:
        return int(path.with_suffix(".head").read_bytes())
    except (OSError, ValueError):
        return 0


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _may_have_reached_disk(error: BaseException) -> bool:
    # The mark that ends a commit is written last, so a failed write leaves none.
    is_io = isinstance(error, sqlite3.OperationalError) and _code(error) == sqlite3.SQLITE_IOERR
    return is_io and getattr(error, "sqlite_errorcode", 0) != sqlite3.SQLITE_IOERR_WRITE
