"""What each domain's files held when they were last known to be on disk, stored beside the log."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import msgspec

from daemon.log.store import LogStore


class SyncedFiles(NamedTuple):
    """How far a domain's files had come: (path, hash, stamp) for each, and those still to write."""

    position: int
    files: list[tuple[str, str, str]]
    pending: list[str]


def load(store: LogStore, domain: str) -> SyncedFiles:
    return SyncedFiles(
        store.meta(f"files:{domain}") or 0,
        store.rows("SELECT path, sha256, stamp FROM synced_files WHERE domain = ?", domain),
        msgspec.json.decode(store.meta(f"pending:{domain}") or "[]"),
    )


def save(
    store: LogStore,
    domain: str,
    position: int,
    files: Iterable[tuple[str, tuple[str, str] | None]],
    pending: Collection[str] = (),
) -> None:
    with store.transaction() as db:
        db.execute("REPLACE INTO meta VALUES (?, ?)", (f"files:{domain}", position))
        unwritten = msgspec.json.encode(list(pending))
        db.execute("REPLACE INTO meta VALUES (?, ?)", (f"pending:{domain}", unwritten))
        for path, seen in files:
            if seen:
                db.execute("REPLACE INTO synced_files VALUES (?, ?, ?, ?)", (domain, path, *seen))
            else:
                db.execute("DELETE FROM synced_files WHERE domain = ? AND path = ?", (domain, path))


def forget_all(store: LogStore) -> None:
    with store.transaction() as db:
        db.execute("DELETE FROM synced_files")
        db.execute(
            "DELETE FROM meta WHERE key LIKE 'files:%' OR key LIKE 'pending:%' OR key = 'git'"
        )


def forget_stamps(store: LogStore) -> None:
    with store.transaction() as db:
        db.execute("UPDATE synced_files SET stamp = ''")


def forget_hashes(store: LogStore, files: Iterable[tuple[str, str]]) -> None:
    """Have each (domain, path) recorded afresh."""
    query = "UPDATE synced_files SET sha256 = '', stamp = '' WHERE domain = ? AND path = ?"
    with store.transaction() as db:
        db.executemany(query, files)
