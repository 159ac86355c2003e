"""The running part of the domain: the engine, and the search index with its model."""

import asyncio
import math
import time
from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakValueDictionary

from cachetools import LRUCache

from daemon.api import Host, Page, Service
from daemon.domains.music.engine.pool import EnginePool
from daemon.domains.music.library import starter_knowledge, starter_notes
from daemon.domains.music.playback import Playback
from daemon.domains.music.render.jobs import Jobs
from daemon.domains.music.render.renderer import Renderer
from daemon.domains.music.samples.own import own_samples
from daemon.domains.music.search.index import ClipIndex
from daemon.domains.music.seen import Seen
from handlers.music import records
from handlers.music.arrangement import Part
from handlers.music.comparing import changes as changes_between
from handlers.music.knowledge import Knowledge
from handlers.music.outline import Outline
from handlers.music.score import Score, probe_of
from handlers.music.verdict import judge, new_errors
from handlers.state import Group, State
from schemas.changes import Change, JsonObject
from schemas.commands import Write
from schemas.errors import Refusal
from schemas.music.engine import Probe, Run, Verdict
from schemas.records import Record
from schemas.sources import SOURCES

IDLE_SECONDS = 300
_VERDICTS_KEPT = 64
# Counted in events. Each score also counts as this many more, for its script and syntax tree.
_EVENTS_KEPT, _EVENTS_FOR_A_SCRIPT = 300_000, 3000


class Checked(NamedTuple):
    score: Score
    verdict: Verdict


class Music(Service):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.engine = EnginePool()
        self.playback = Playback(host, self.score)
        self.renderer = Renderer(host, self.playback)
        self.jobs = Jobs(host.tasks)
        self.seen = Seen()
        self.index = ClipIndex(host)
        self.follower = host.follow(self.index)
        self._reference: Run | None = None
        self._notes: Group | None = None
        self._knowledge: Knowledge | None = None
        self._scores = LRUCache[tuple[str, int | None, int | None], Score](
            _EVENTS_KEPT, lambda score: len(score.run.events) + _EVENTS_FOR_A_SCRIPT
        )
        self._scoring = WeakValueDictionary[object, asyncio.Lock]()
        self._changes = LRUCache[tuple[str, str], str](_VERDICTS_KEPT)
        self._verdicts = LRUCache[tuple[object, ...], Verdict](_VERDICTS_KEPT)

    def knowledge(self, state: State) -> Knowledge:
        """The starter notes and then the user's. Read it in a thread: it parses them on demand."""
        notes = state.group(records.NOTES)
        if self._knowledge is None or notes is not self._notes:
            own = {f"music/notes/{name}.md": notes[name]["text"] for name in sorted(notes)}
            self._knowledge = Knowledge(starter_notes() | own) if own else starter_knowledge()
            self._notes = notes
        return self._knowledge

    async def reference(self) -> Run:
        """The engine's names, sounds and documentation, asked for once."""
        if self._reference is None or self._reference.no_engine:
            self._reference = await self.engine.run(Probe("", names=True))
        return self._reference

    async def score(self, script: str, begin: int | None = None, end: int | None = None) -> Score:
        """The whole song, or some bars of it, which may lie past its end. It is run only once."""
        key = script, begin, end
        async with self._scoring.setdefault(key, asyncio.Lock()):
            if score := self._scores.get(key):
                return score
            outline = await asyncio.to_thread(Outline, script)
            run = await self.engine.run(await asyncio.to_thread(probe_of, outline, begin, end))
            score = Score(outline, run)
            if not run.no_engine:
                self._scores[key] = score
            return score

    async def covering(self, whole: Score, part: Part) -> Score:
        """A score with the events of these bars, as far as one run's limits allow."""
        if whole.covers(part):
            return whole
        script = whole.outline.script.text
        later = await self.score(script, math.floor(part.begin), math.ceil(part.end))
        return later.after(whole)

    async def check(self, state: State, script: str, key: str | None = None) -> Checked:
        score, knowledge = await self.score(script), self.knowledge(state)
        root = self.host.workspace.root
        is_sampled = score.run.samples and (root / "music/samples").is_dir()
        own = await asyncio.to_thread(own_samples, root) if is_sampled else {}
        basis = script, score.run.no_engine, knowledge, key, *own.items()
        if (verdict := self._verdicts.get(basis)) is None:
            verdict = await asyncio.to_thread(lambda: judge(score, knowledge.packs, own, key))
            self._verdicts[basis] = verdict
        return Checked(score, verdict)

    async def changes_in_music(self, old: str, new: str) -> JsonObject:
        if (said := self._changes.get((old, new))) is None:
            try:
                before, after = await self.score(old), await self.score(new)
            except Refusal as refusal:
                return {"music": f"not compared. {refusal.message}"}
            if after.run.no_engine:
                return {}
            said = self._changes[old, new] = await asyncio.to_thread(changes_between, before, after)
        return {"music": said}

    async def compare(self, change: Change) -> JsonObject:
        old, new = ((side or {}).get("code") for side in (change.before, change.after))
        if change.subject.group == SOURCES or old is None or new is None or old == new:
            return {}
        return await self.changes_in_music(old, new)

    async def verify(self, before: State, after: State, changes: Sequence[Change]) -> None:
        """Two edits that each ran can merge, line by line, into a script that does not."""
        for change in changes:
            sides = (change.before or {}, change.after or {})
            if change.subject.group == SOURCES or not all("code" in side for side in sides):
                continue
            verdict = (await self.check(after, change.after["code"])).verdict
            if verdict.errors and (
                errors := new_errors(
                    verdict, (await self.check(before, change.before["code"])).verdict
                )
            ):
                path, first = records.path_of(change.subject), errors[0]
                message = f"Merged with later edits, {path} would not run: {first.message}"
                raise Refusal("conflict", message, path=path, errors=verdict.errors)

    async def deliver(self, record: Record, *, first_time: bool) -> JsonObject:
        for change in record.changes_in(self.host.domain) if first_time else ():
            if records.kind_of(change.subject) == "songs" and change.after:
                path = records.path_of(change.subject)
                self.seen.note(record.command.session, None, path, change.after["code"])
        return await self.playback.deliver(record, first_time)

    async def finish(self, command: Write, session: str, reply: JsonObject) -> JsonObject:
        if "proposal" in reply and "path" in reply:
            self.seen.note(session, reply["proposal"], reply["path"], None)
        return self.playback.news()

    async def attend(self, page: Page) -> None:
        await self.playback.attend(page)

    async def run(self) -> None:
        while True:
            await asyncio.sleep(IDLE_SECONDS / 10)
            await self.release_idle(time.monotonic() - IDLE_SECONDS)

    async def release_idle(self, since: float) -> None:
        embedder = self.index.embedder
        if self.engine.last_used < since:
            await self.engine.release()
        if self.renderer.last_used < since:
            await self.renderer.release()
        if embedder.last_used < since and not embedder.is_busy:
            await embedder.release()

    async def close(self) -> None:
        await self.engine.close()
        await self.renderer.release()

    def status(self) -> JsonObject:
        workers = {"engine": self.engine.status(), "model": self.index.embedder.status()}
        return workers | self.playback.status()
