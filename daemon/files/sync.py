"""Keeps one domain's files and the log in step, in both directions.

Each path has the hash that it held when we last read or wrote it. A file with any other content is
the user's newer work: it is taken into the log and never overwritten. Those hashes are stored only
once the files are safely on disk, so after a crash a file may hold any version that was written
since; start-up recognises those as ours, and finishes the writing before it looks for edits.
"""

import asyncio
import logging
from collections.abc import Collection, Iterable
from typing import NamedTuple, TypeAlias

from daemon.bus.wire import new_envelope
from daemon.files.disk import Disk
from daemon.log.journal import Journal
from handlers.state import EMPTY, State
from projections.files import FileFormat, Reading, all_paths, contents, paths_of, read, sha256
from schemas.changes import Change, JsonObject
from schemas.errors import Refusal
from schemas.records import Record
from schemas.sources import SOURCES, FilesTakenIn, Problem

log = logging.getLogger(__name__)

_UNREADABLE = "unreadable"
_BYTES_IN_A_RECORD = 64 * 1024 * 1024
_RECORDS_BETWEEN_SAVES = 200


class Seen(NamedTuple):
    sha256: str
    stamp: str


class _Foreign:
    """A file that holds neither what we wanted nor what we last saw."""


# What a file now holds, or why it could not be written.
_Outcome: TypeAlias = Seen | _Foreign | str | None


class FileSync:
    def __init__(self, domain: str, files: FileFormat, disk: Disk, journal: Journal) -> None:
        self.domain = domain
        self.files = files
        self.disk = disk
        self._journal = journal
        self._saved_position, rows = journal.store.synced_files(domain)
        self._position = self._saved_position
        self._seen: dict[str, Seen] = {}
        # The same paths by each folder above them, to notice deletions without a search.
        self._under: dict[str, set[str]] = {}
        self._unsaved: set[str] = set()
        for path, digest, stamp in rows:
            self._note(path, Seen(digest, stamp))
        self._unsaved.clear()
        # Committed and not yet on disk, with the reason once there is one.
        self.pending: dict[str, str] = {}
        self._conflicts: set[str] = set()
        self._lock = asyncio.Lock()

    async def start(self) -> None:
        await asyncio.to_thread(self._recognise_own_writes)
        await self.write()
        await self.take_in(self.everything())

    def everything(self) -> list[str]:
        return [*self.disk.roots, *(f"{root}/" for root in self.disk.roots)]

    def missing_roots(self) -> list[str]:
        holding = (root for root in self.disk.roots if self._under.get(f"{root}/"))
        return [root for root in holding if not self.disk.roots[root].is_dir()]

    def changed(self, involved: Iterable[str]) -> list[str]:
        """Which of these files look changed. A path that ends in "/" stands for all below it."""
        paths: set[str] = set()
        for path in involved:
            if path.endswith("/"):
                paths.update(self.disk.walk(path[:-1], self.files.owns), self._under.get(path, ()))
            elif self.files.owns(path):
                paths.add(path)
        changed = [path for path in paths if self.disk.stamp(path) != self._stamp_seen(path)]
        missing = tuple(f"{root}/" for root in self.missing_roots()) if changed else ()
        return sorted(path for path in changed if not path.startswith(missing))

    def guard(self, state: State, changes: Collection[Change]) -> None:
        """Refuse changes whose files could not be written without harm."""
        restored = {change.subject.name for change in changes if change.subject.group == SOURCES}
        missing = self.missing_roots()
        for path in paths_of(self.files, changes):
            if (root := path.partition("/")[0]) in missing:
                raise Refusal("unavailable", self._root_is_missing(root), path=root)
            if self.disk.resolved(path) is None:
                raise Refusal("validation_error", f"{path} leads outside the workspace.", path=path)
            if (source := state.source(path)) and (problem := source.problem):
                if path in restored and source.blob:
                    continue
                raise Refusal(
                    "conflict",
                    f"{path} does not parse ({problem}), so it is left alone.",
                    path=path,
                    line=problem.line,
                    column=problem.column,
                    suggestion="Mend the file, or undo the outside edit that broke it.",
                )

    async def take_in(self, involved: Iterable[str]) -> list[Record]:
        """Log whatever has changed in these files from outside."""
        suspects = self.changed(involved)
        if not suspects:
            return []
        async with self._lock:
            return await self._take_in(suspects)

    async def _take_in(self, suspects: list[str]) -> list[Record]:
        records = []
        suspects = suspects[::-1]
        while suspects:
            state = self._journal.tip.get(self.domain, EMPTY)
            readings, blobs, seen = await asyncio.to_thread(self._read_some, suspects, state)
            state = self._journal.tip.get(self.domain, EMPTY)
            if changes := [change for r in readings for change in r.changes(self.files, state)]:
                arguments = {"domain": self.domain, "paths": [r.path for r in readings]}
                command = new_envelope("take_in_files", arguments, "outside", "outside", "outside")
                event = FilesTakenIn(changes=tuple(changes)).logged(self.domain)
                records.append(await self._journal.submit(Record(0, command, (event,)), blobs))
            for path, now in seen.items():
                self._note(path, now)
        return records

    def _read_some(
        self, suspects: list[str], state: State
    ) -> tuple[list[Reading], dict[str, bytes], dict[str, Seen | None]]:
        readings, blobs, seen, size = [], {}, {}, 0
        while suspects and size < _BYTES_IN_A_RECORD:
            path = suspects.pop()
            found, seen[path] = self._look(path)
            if _digest(seen[path]) != _digest(self._seen.get(path)):
                readings.append(read(self.files, state, path, found))
                if isinstance(found, bytes):
                    blobs[sha256(found)] = found
                    size += len(found)
        return readings, blobs, seen

    async def write(self, paths: Collection[str] = ()) -> dict[str, str]:
        """Bring the files up to the log's head. Returns why any of `paths` could not be."""
        async with self._lock:
            while self._position < self._journal.head:
                for record in await self._journal.since(self._position):
                    if not _was_taken_in(record):
                        changes = record.changes_in(self.domain)
                        self.pending.update(dict.fromkeys(paths_of(self.files, changes), ""))
                    self._position = record.position
            if self.pending:
                state, missing = self._journal.state(self.domain), self.missing_roots()
                outcomes = await asyncio.to_thread(self._write_all, [*self.pending], state, missing)
                await self._settle(outcomes)
            problems = {path: self.pending[path] for path in paths if path in self.pending}
            return problems | self._overtaken(paths)

    async def _settle(self, outcomes: dict[str, _Outcome]) -> None:
        foreign = []
        for path, outcome in outcomes.items():
            if isinstance(outcome, str):
                self.pending[path] = outcome
            elif isinstance(outcome, _Foreign):
                foreign.append(path)
                self.pending[path] = "it was edited elsewhere"
            else:
                self._note(path, outcome)
                self._conflicts.discard(path)
                del self.pending[path]
        try:
            await self._take_in(foreign)
        except Refusal:
            return
        for path in foreign:
            self._conflicts.add(path)
            del self.pending[path]

    def _overtaken(self, paths: Collection[str]) -> dict[str, str]:
        reason = "it was edited elsewhere at the same moment; that edit stands, and is in the log"
        return dict.fromkeys(self._conflicts.intersection(paths), reason)

    def _write_all(self, paths: list[str], state: State, missing: list[str]) -> dict[str, _Outcome]:
        outcomes: dict[str, _Outcome] = {}
        # Removals go first: where case is ignored, a renamed file is its own old name.
        for path in sorted(paths, key=lambda path: bool(self.files.values_in(state, path))):
            try:
                root = path.partition("/")[0]
                lost = root in missing
                outcomes[path] = (
                    self._root_is_missing(root) if lost else self._write_one(path, state)
                )
            except OSError as error:
                outcomes[path] = error.strerror or str(error)
            except Exception as error:
                log.exception("%s could not be rendered", path)
                outcomes[path] = f"it could not be rendered ({error})"
        return outcomes

    def _write_one(self, path: str, state: State) -> _Outcome:
        target = contents(self.files, state, path, self._journal.store.blob)
        wanted = None if target is None else sha256(target)
        last = self._seen.get(path)
        now = last if self.disk.stamp(path) == self._stamp_seen(path) else self._look(path)[1]
        if _digest(now) == wanted:
            return now
        if _digest(now) != _digest(last):
            return _Foreign()
        if _digest(now) == _UNREADABLE:
            return now
        if target is None:
            self.disk.remove(path)
            return None
        self.disk.write(path, target)
        return Seen(sha256(target), self.disk.stamp(path) or "")

    async def rebuild(self) -> tuple[int, list[Record]]:
        """Take in what is on disk, then write whatever else the log holds, lost roots included."""
        taken_in = await self.take_in(self.everything())
        async with self._lock:
            for root in self.missing_roots():
                for path in list(self._under[f"{root}/"]):
                    self._note(path, None)
            paths = all_paths(self.files, self._journal.state(self.domain))
            if not self.disk.roots:
                # Exports are not watched. Those that are gone come back; the rest are the user's.
                paths = {path for path in paths if self.disk.stamp(path) is None}
                for path in paths:
                    self._note(path, None)
            self.pending.update(dict.fromkeys(paths, ""))
        await self.write()
        return len(paths), taken_in

    async def save(self) -> None:
        """Sync what was written, and only then store its hashes and position."""
        await self.write()
        position = self._saved_position if self.pending else self._position
        if self._unsaved or position - self._saved_position >= _RECORDS_BETWEEN_SAVES:
            seen = [(path, self._seen.get(path)) for path in self._unsaved]
            self._unsaved = set()
            try:
                await asyncio.to_thread(self.disk.flush, [path for path, _ in seen])
                store = self._journal.store
                await self._journal.in_writer(
                    lambda: store.save_synced_files(self.domain, position, seen)
                )
            except BaseException:
                self._unsaved.update(path for path, _ in seen)
                raise
            self._saved_position = position

    def status(self) -> JsonObject:
        problems = self._journal.state(self.domain).problems()
        return {
            "unparsed": [{"path": path, "problem": str(why)} for path, why in problems.items()],
            "unwritten": [
                {"path": path, "problem": why} for path, why in self.pending.items() if why
            ],
            "missing_folders": [str(self.disk.roots[root]) for root in self.missing_roots()],
        }

    def _recognise_own_writes(self) -> None:
        """Walk back from the head to the stored position, looking for each file's version."""
        store, state = self._journal.store, self._journal.state(self.domain)
        found: dict[str, Seen | None] = {}
        settled: set[str] = set()
        for position in range(self._journal.head, self._saved_position, -1):
            record = store.record(position)
            changes = record.changes_in(self.domain)
            for path in paths_of(self.files, changes) - settled:
                if path not in found:
                    found[path] = self._look(path)[1]
                version = contents(self.files, state, path, store.blob)
                digest = None if version is None else sha256(version)
                taken_in = _was_taken_in(record)
                # A power cut can leave a renamed file empty.
                if _digest(found[path]) == digest or (
                    _digest(found[path]) == sha256(b"") and not taken_in
                ):
                    self._note(path, found[path])
                elif taken_in:
                    self._note(path, Seen(digest, "") if digest else None)
                elif digest != _digest(self._seen.get(path)) or digest is None:
                    continue
                settled.add(path)
            if changes:
                state = state.after(change.reversed() for change in reversed(changes))

    def _look(self, path: str) -> tuple[bytes | Problem | None, Seen | None]:
        # The stamp comes first, so that a save during the read still looks like a change.
        stamp = self.disk.stamp(path)
        found = self.disk.read(path)
        if found is None or stamp is None:
            return None, None
        return found, Seen(_UNREADABLE if isinstance(found, Problem) else sha256(found), stamp)

    def _stamp_seen(self, path: str) -> str | None:
        return seen.stamp if (seen := self._seen.get(path)) else None

    def _note(self, path: str, seen: Seen | None) -> None:
        self._unsaved.add(path)
        folders = (path[: index + 1] for index, letter in enumerate(path) if letter == "/")
        if seen is None:
            self._seen.pop(path, None)
            for folder in folders:
                self._under.get(folder, set()).discard(path)
            return
        if path not in self._seen:
            for folder in folders:
                self._under.setdefault(folder, set()).add(path)
        self._seen[path] = seen

    def _root_is_missing(self, root: str) -> str:
        return (
            f"The folder {self.disk.roots[root]} is missing. "
            "Put it back, or run `backline rebuild` to recreate it from the log."
        )


def _digest(seen: Seen | None) -> str | None:
    return seen.sha256 if seen else None


def _was_taken_in(record: Record) -> bool:
    return record.events[0].name == FilesTakenIn.__name__
