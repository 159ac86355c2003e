"""Keeps one domain's files and the log in step, in both directions.

The ledger has the hash that each path held when we last read or wrote it. A file with any other
content is the user's newer work: it is recorded and never overwritten. Our own changes that had
not reached it are merged onto it, or reported as a conflict.
"""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeAlias

from daemon.files.disk import Disk
from daemon.files.git import Git
from daemon.files.ledger import Ledger, Seen, digest_of, look
from daemon.files.reading import Found, OutsideEdit
from daemon.files.recovery import recognise_own_writes
from daemon.files.swapping import Displaced, key_of, left_by_a_crash, recovered
from daemon.files.writing import Foreign, Writer
from daemon.log import synced_files
from daemon.log.journal import Journal
from handlers.merge import Check, Rules
from handlers.state import EMPTY, Group
from projections.files import FileFormat, Values, all_paths, contents, paths_of, read, sha256
from schemas.changes import JsonObject, LoggedEvent
from schemas.errors import Refusal
from schemas.records import Record
from schemas.sources import CONFLICTS, REWRITE, SOURCES, FilesTakenIn, Source

_RECORDS_BETWEEN_SAVES = 200
_ATTEMPTS_TO_WRITE = 20
_DISPLACED_KEPT_SECONDS = 2.0
_CONFLICTS_LISTED = 50
CONFLICT = "it was edited elsewhere at the same moment, in conflict with this; that edit stands"


class Examined(NamedTuple):
    found: list[Found]
    blobs: dict[str, bytes]
    seen: dict[str, Seen | None]


# Logs the outside edits to some of a domain's paths.
RecordEdits: TypeAlias = Callable[["FileSync", list[str]], Awaitable[list[Record]]]


class FileSync:
    def __init__(
        self,
        domain: str,
        files: FileFormat,
        disk: Disk,
        merging: tuple[Rules, Check],
        journal: Journal,
        git: Git,
        record: RecordEdits,
    ) -> None:
        self.domain = domain
        self.files = files
        self.disk = disk
        self.lock = asyncio.Lock()
        self._merging = merging
        self._journal = journal
        self._git = git
        self._record = record
        self._saved = synced_files.load(journal.store, domain)
        self._position = max(self._saved.position, journal.store.base)
        self.ledger = Ledger(self._saved.files)
        self._saved.files.clear()
        # Committed and not yet on disk, with the reason once there is one.
        self.pending: dict[str, str] = dict.fromkeys(self._saved.pending, "")
        # The values that each file holds, where they may differ from those at the start.
        self._held: dict[str, Values | None] = dict.fromkeys(self.pending)
        self._at_start = journal.state(domain)
        self._is_started = False
        self._legacy: tuple[Group, list[str]] = {}, []
        self.displaced = deque[Displaced]()
        self.has_displaced = asyncio.Event()
        # When the user's last save of each path was made, by the disk's clock.
        self._saved_at: dict[str, int] = {}
        # Edited outside while the log could not be written.
        self._unrecorded: set[str] = set()
        # Where a user's save entered the log in place of our change to the same file.
        self._conflicts: dict[str, int] = {}

    async def scan(self) -> None:
        with suppress(Refusal):
            await self.record_outside_edits(self.everything())
            await self.look_at_displaced()
        self._is_started = True

    def recover(self) -> None:
        """Find out what the last run left unfinished. Blocks."""
        store, state = self._journal.store, self._at_start
        if left := left_by_a_crash(Path(self.disk.staging)):
            for path in {*all_paths(self.files, state), *self.ledger.paths()}:
                for place in left.get(key_of(path), ()):
                    with suppress(OSError):
                        file = recovered(path, self.disk.place(path), place)
                        if file and store.has_blob(sha256(place.read_bytes())):
                            file.discard()
                        elif file:
                            self.displaced.append(file)
        unsaved = range(self._position + 1, self._journal.head + 1)
        self._held |= recognise_own_writes(
            self.domain, self.files, self.disk, self.ledger, store, state, unsaved
        )

    def adopt(self, keep_deletions: bool) -> None:
        """In place of `recover`, for a restored log: what differs from it is the user's."""
        state, self._position = self._at_start, self._journal.head
        paths = all_paths(self.files, state)
        present = {path for path in paths if self.disk.stamp(path)}
        # With not one of its files there, they have not been deleted but never written.
        for path in paths if keep_deletions and present else present:
            self.ledger.expect(path, contents(self.files, state, path, self._journal.blob))

    @property
    def is_behind(self) -> bool:
        return bool(self.pending or self._unrecorded)

    def everything(self) -> list[str]:
        return [*self.disk.roots, *(f"{root}/" for root in self.disk.roots)]

    def missing_roots(self) -> list[str]:
        """A root that is one file is missing only along with every folder, and else is deleted."""
        roots = self.disk.roots
        holding = [root for root in roots if self.ledger.under(f"{root}/")]
        gone = (root for root in holding if not roots[root].is_dir())
        missing = [
            root for root in gone if not self._git.has_removed(roots[root], not self._is_started)
        ]
        if missing and missing == holding:
            missing += [
                root for root in roots if self.ledger.get(root) and not roots[root].exists()
            ]
        return missing

    def changed(self, given: Iterable[str]) -> list[str]:
        """Which of these files look changed. A path that ends in "/" stands for all below it."""
        paths: set[str] = set()
        linked: set[str] = set()
        for path in given:
            if path.endswith("/"):
                known = self.ledger.under(path)
                linked.update(self._newly_linked(known))
                paths.update(known, filter(self.files.owns, self.disk.walk(path[:-1], known)))
            elif self.files.owns(path):
                paths.add(path)
        changed = linked | {p for p in paths if self.disk.stamp(p) != self.ledger.stamp(p)}
        missing = self.missing_roots() if changed else ()
        return sorted(path for path in changed if path.partition("/")[0] not in missing)

    def _newly_linked(self, known: Iterable[str]) -> Iterator[str]:
        """A folder that is moved, with a link left in its place, changes no file's stamp."""
        state = self._journal.tip.get(self.domain, EMPTY)
        folders = {path.rpartition("/")[0] for path in known}
        for link in filter(None, {self.disk.link_at(f) for f in folders if "/" in f}):
            behind = self.ledger.under(f"{link.path}/")
            if not any((source := state.source(path)) and source.link for path in behind):
                yield from behind

    async def record_outside_edits(self, given: Iterable[str]) -> list[Record]:
        """Log whatever has changed in these files from outside."""
        suspects = self.changed(given)
        try:
            return await self._record(self, suspects) if suspects else []
        except Refusal:
            self._unrecorded.update(suspects)
            raise

    def held(self, path: str) -> Values | None:
        return (
            self._held[path] if path in self._held else self.files.values_in(self._at_start, path)
        )

    def examine(self, suspects: list[str], most_bytes: int) -> Examined:
        """Read some of the suspects, and take them off the list. Blocks, and needs the lock."""
        examined, size = Examined([], {}, {}), 0
        state = self._journal.tip.get(self.domain, EMPTY)
        while suspects and size < most_bytes:
            path = suspects.pop()
            data, examined.seen[path] = look(self.disk, path)
            mode, link = self.disk.attributes(path)
            known = state.source(path) or Source()
            is_same = digest_of(examined.seen[path]) == self.ledger.digest(path)
            # An earlier release may have decoded it by another rule.
            is_plain = not isinstance(data, bytes) or data.isascii() or self.ledger.stamp(path)
            if is_same and is_plain and (data is None or (mode, link) == (known.mode, known.link)):
                continue
            reading = read(self.files, state, path, data, mode, link)
            if is_same and (mode, link) == (known.mode, known.link) and not reading.is_odd:
                continue
            examined.found.append(Found(reading, self.held(path)))
            self._saved_at[path] = self.disk.modified(path)
            if isinstance(data, bytes):
                examined.blobs[sha256(data)] = data
                size += len(data)
        return examined

    def event_for(self, examined: Examined) -> LoggedEvent | None:
        state = self._journal.tip.get(self.domain, EMPTY)
        edit = OutsideEdit(self.domain, self.files, *self._merging, state)
        for found in examined.found:
            edit.add(found)
        return edit.event()

    def note(self, examined: Examined) -> None:
        """Once it is in the log."""
        for path, seen in examined.seen.items():
            self.ledger.note(path, seen)
        for reading, _, is_late, _ in examined.found:
            if not is_late:
                is_broken = reading.source and reading.source.problem
                tip = self._journal.tip.get(self.domain, EMPTY)
                logged = self.files.values_in(tip, reading.path)
                # Where they are the same, the state's own objects save keeping a second copy.
                is_same = is_broken or logged == reading.values
                self._held[reading.path] = logged if is_same else reading.values

    def late_save(self, file: Displaced) -> Examined | None:
        """What an editor has written to a displaced file. Blocks, and needs the lock."""
        if (late := file.late_save()) is None:
            return None
        (data, made), state = late, self._journal.tip.get(self.domain, EMPTY)
        reading = read(self.files, state, file.path, data, *self.disk.attributes(file.path))
        is_superseded = made <= self._saved_at.get(file.path, 0)
        self._saved_at[file.path] = max(made, self._saved_at.get(file.path, 0))
        found = Found(reading, file.values, True, is_superseded)
        file.digest, file.values = sha256(data), reading.values or None
        file.is_newer, file.since = True, time.monotonic()
        return Examined([found], {file.digest: data}, {})

    async def look_at_displaced(self, within: float = float("inf"), discard: bool = False) -> None:
        """Record saves that went to files displaced in the last seconds, and drop the old files."""
        now = time.monotonic()
        recent = [file for file in self.displaced if now - file.since < within]
        if late := {file.path for file in recent if file.late_save()}:
            await self._record(self, sorted(late))
            await self.write()
        for file in recent:
            if discard or now - file.since > _DISPLACED_KEPT_SECONDS:
                with suppress(ValueError):
                    self.displaced.remove(file)
                file.discard()

    async def write(self, paths: Collection[str] = (), position: int = 0) -> dict[str, str]:
        """Bring the files up to the log's head.

        Returns why any of `paths` did not get what the record at `position` gave them.
        """
        for _ in range(_ATTEMPTS_TO_WRITE):
            async with self.lock:
                await self._follow_log()
                foreign = await self._write_pending() if self.pending else []
                if not foreign:
                    return self._problems(paths, position)
            try:
                await self._record(self, foreign)
            except Refusal:
                break
        return self._problems(paths, position)

    def _problems(self, paths: Collection[str], position: int) -> dict[str, str]:
        waiting = {
            path: self.pending[path] or "it is not yet written"
            for path in paths
            if path in self.pending
        }
        return waiting | {
            path: CONFLICT for path in paths if self._conflicts.get(path, 0) > position
        }

    async def _follow_log(self) -> None:
        while self._position < self._journal.head:
            for record in await self._journal.since(self._position):
                for event in (event for event in record.events if event.domain == self.domain):
                    paths = paths_of(self.files, event.changes)
                    if event.name == FilesTakenIn.__name__:
                        for path in paths:
                            self.pending.pop(path, None)
                        paths = event.details.get(REWRITE, ())
                        conflicts = event.details.get(CONFLICTS, ())
                        self._conflicts |= dict.fromkeys(conflicts, record.position)
                    self.pending |= dict.fromkeys(paths, "")
                self._position = record.position

    async def _write_pending(self) -> list[str]:
        """Returns the paths that hold a user's save, which has to be recorded first."""
        missing, state = self.missing_roots(), self._journal.state(self.domain)
        roots = {path: path.partition("/")[0] for path in self.pending}
        self.pending |= {path: self.why_missing(r) for path, r in roots.items() if r in missing}
        writer = Writer(self.files, self.disk, self.ledger, self._journal.blob, self.held, state)
        due = [path for path, root in roots.items() if root not in missing]
        foreign = []
        for path, outcome in (await asyncio.to_thread(writer.write_all, due)).items():
            if isinstance(outcome, str):
                self.pending[path] = outcome
            elif isinstance(outcome, Foreign):
                foreign.append(path)
                self.pending[path] = (
                    "it keeps being edited elsewhere, and is written once that stops"
                )
            else:
                self.ledger.note(path, outcome)
                self._held[path] = self.files.values_in(state, path)
                del self.pending[path]
        if writer.displaced:
            self.displaced += writer.displaced
            self.has_displaced.set()
        return foreign

    async def rebuild(self) -> tuple[int, list[Record]]:
        """Record what is on disk, then write whatever else the log holds, lost roots included."""
        recorded = await self.record_outside_edits(self.everything())
        async with self.lock:
            # Otherwise an outside edit not yet followed would seem to replace these writes.
            await self._follow_log()
            for root in self.missing_roots():
                for path in [root, *self.ledger.under(f"{root}/")]:
                    self.ledger.note(path, None)
            paths = all_paths(self.files, self._journal.state(self.domain))
            if not self.disk.roots:
                # Exports are not watched. Those that are gone come back; the rest are the user's.
                paths = {path for path in paths if self.disk.stamp(path) is None}
                for path in paths:
                    self.ledger.note(path, None)
            self.pending.update(dict.fromkeys(paths, ""))
        await self.write()
        return len(paths), recorded

    async def save(self, is_last: bool = False) -> None:
        """Try again what failed, sync what was written, and only then store the ledger."""
        unrecorded, self._unrecorded = self._unrecorded, set()
        with suppress(Refusal):
            await self.record_outside_edits(unrecorded)
        await self.write()
        if is_last:
            with suppress(Refusal):
                await self.look_at_displaced(discard=True)
        ledger, position, pending = self.ledger, self._position, list(self.pending)
        is_due = position - self._saved.position >= (1 if is_last else _RECORDS_BETWEEN_SAVES)
        if ledger.unsaved or is_due or pending != self._saved.pending:
            seen = [(path, ledger.get(path)) for path in ledger.unsaved]
            ledger.unsaved = set()
            try:
                await asyncio.to_thread(self.disk.flush, [path for path, _ in seen])
                store = self._journal.store
                await self._journal.in_writer(
                    lambda: synced_files.save(store, self.domain, position, seen, pending)
                )
            except BaseException:
                ledger.unsaved.update(path for path, _ in seen)
                raise
            self._saved = self._saved._replace(position=position, pending=pending)

    def in_windows_1252(self, given: Iterable[str]) -> list[str]:
        sources = self._journal.state(self.domain).group(SOURCES)
        if sources is not self._legacy[0]:
            self._legacy = sources, [path for path in sources if "encoding" in sources[path]]
        starts = tuple(given) if self._legacy[1] else ()
        return [
            path for path in self._legacy[1] if path.startswith(starts) and self.ledger.get(path)
        ]

    def status(self) -> JsonObject:
        problems = self._journal.state(self.domain).problems()
        newest = sorted(self._conflicts.items(), key=lambda item: -item[1])[:_CONFLICTS_LISTED]
        return {
            "unparsed": [{"path": path, "problem": str(why)} for path, why in problems.items()],
            "unwritten": [
                {"path": path, "problem": why} for path, why in self.pending.items() if why
            ],
            "missing_folders": [str(self.disk.roots[root]) for root in self.missing_roots()],
            "ignored": [{"path": path, "problem": why} for path, why in self.disk.copies().items()],
            "conflicts": [{"path": path, "position": position} for path, position in newest],
        }

    def why_missing(self, root: str) -> str:
        return (
            f"The folder {self.disk.roots[root]} is missing. "
            "Put it back, or run `backline rebuild` to recreate it from the log. "
            "If it was meant to go, make an empty folder there."
        )
