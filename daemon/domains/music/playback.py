"""Open consoles, which play songs, render where there is no other browser, and say how it went."""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import anyio
import msgspec

from daemon.api import Host, Page
from daemon.domains.music.engine.bundle import bundle_path
from daemon.domains.music.samples.source import SampleSource
from handlers.music.planning import plan_for_playing
from handlers.music.records import checked_script
from handlers.music.score import Score
from schemas.changes import Json, JsonObject
from schemas.errors import Refusal
from schemas.music import limits
from schemas.music.playback import (
    EngineWanted,
    PlanWanted,
    Playhead,
    PlayRequested,
    Question,
    Rendering,
    Report,
    SampleWanted,
    SoundsWanted,
    StopRequested,
    Touched,
)
from schemas.music.rendering import Job, Outcome
from schemas.records import Record

_ANSWER_SECONDS = 30.0
_LOADS_AT_ONCE = 6
_SOUNDING = ("loading", "needs_click", "playing")

_decode = msgspec.json.Decoder(
    Report
    | Playhead
    | Touched
    | EngineWanted
    | SoundsWanted
    | SampleWanted
    | PlanWanted
    | Rendering
).decode


@dataclass(eq=False)
class _Player:
    page: Page
    report: Report = field(default_factory=Report)
    touched: float = 0
    waiting: "dict[int, asyncio.Future[Report | None]]" = field(default_factory=dict)
    renders: "dict[int, asyncio.Queue[Rendering | None]]" = field(default_factory=dict)
    # Of the script that it last asked to play.
    planning: PlanWanted | None = None
    score: Score | None = None
    bar: float = 0
    # Its problem, until a reply has told the agent of it.
    untold: str | None = None

    def rank(self) -> tuple[bool, bool, float]:
        return self.report.status == "playing", not self.report.is_display, self.touched

    def view(self) -> JsonObject:
        view: JsonObject = {"name": self.report.name, "bar": int(self.bar) + 1}
        if self.score:
            bar = self.bar % self.score.length
            parts = (part.name for part in self.score.parts if part.begin <= bar < part.end)
            view |= {"bar": int(bar) + 1, "section": next(parts, None)}
        view |= {"proposal": self.report.proposal, "error": self.report.problem}
        return {key: value for key, value in view.items() if value is not None}

    async def send(self, message: JsonObject) -> None:
        # If the page has gone, its own connection finds that out and tidies up.
        with suppress(Exception):
            await self.page.send(msgspec.json.encode(message).decode())


class Playback:
    def __init__(self, host: Host, score: Callable[[str], Awaitable[Score]]) -> None:
        self._host, self._score = host, score
        self._source = SampleSource(host.workspace.root, host.config.music)
        self._loading = asyncio.Semaphore(_LOADS_AT_ONCE)
        self._players: list[_Player] = []
        self._requests = itertools.count(1)

    def status(self) -> JsonObject:
        if not (heard := [p for p in self._players if p.report.status == "playing"]):
            failed = [p.report.problem for p in self._players if p.report.status == "failed"]
            return {"playback_error": failed[0]} if failed else {}
        return {"playing": [p.report.name for p in heard], "playhead": heard[0].view()}

    def news(self) -> JsonObject:
        """An error that came up while playing, which is told once."""
        for player in self._players:
            if problem := player.untold:
                player.untold = None
                return {"playback_error": problem}
        return {}

    async def attend(self, page: Page) -> None:
        player = _Player(page)
        self._players.append(player)
        try:
            async for text in page.messages:
                self._hear(player, _decode(text))
        finally:
            self._players.remove(player)
            for answer in player.waiting.values():
                answer.set_result(None)
            for queue in player.renders.values():
                queue.put_nowait(None)

    def _hear(self, player: _Player, message: object) -> None:
        match message:
            case Report(problem=problem):
                if answer := player.waiting.pop(message.answers or 0, None):
                    answer.set_result(message)
                    player.untold = None if problem else player.untold
                elif problem and problem != player.report.problem:
                    player.untold = problem
                if message.status == "loading" and message.name != player.report.name:
                    player.score = None
                player.report = message
            case Playhead():
                player.bar = message.bar
            case Touched():
                player.touched = time.monotonic()
            case Rendering() if message.answers in player.renders:
                player.renders[message.answers].put_nowait(message)
            case EngineWanted() | Question():
                self._host.tasks.start(lambda: self._answer(player, message))

    async def _answer(self, player: _Player, question: EngineWanted | Question) -> None:
        if isinstance(question, EngineWanted):
            await player.send(await asyncio.to_thread(_engine))
            return
        try:
            reply = {"answer": await self._answer_to(player, question)}
        except Refusal as refusal:
            reply = {"problem": refusal.message}
        await player.send(reply | {"ticket": question.ticket})

    async def _answer_to(self, player: _Player, question: Question) -> Json:
        if isinstance(question, SampleWanted):
            async with self._loading:
                return await asyncio.to_thread(self._source.load, question.url)
        if not isinstance(question, PlanWanted):
            return await asyncio.to_thread(self._source.sounds)
        player.planning = question
        score = await self._score(checked_script(question.script, "script"))
        plan = await asyncio.to_thread(plan_for_playing, score, question.selection)
        if player.planning is question:
            player.score = score
        return plan

    async def render(
        self, job: Job, path: Path, progress: Callable[[float], None]
    ) -> Outcome | None:
        """None if no console is open. The samples go to `path`."""
        if not self._players:
            return None
        player, number = max(self._players, key=lambda p: p.touched), next(self._requests)
        queue = player.renders[number] = asyncio.Queue()
        try:
            await player.send({"request": number, "render": job})
            with path.open("wb") as file:
                while True:
                    news = None
                    with anyio.move_on_after(limits.RENDER_STALL_SECONDS):
                        news = await queue.get()
                    if news is None:
                        raise Refusal("unavailable", "The console closed or stopped rendering.")
                    if news.outcome:
                        return news.outcome
                    if news.seconds:
                        progress(news.seconds)
                    if file.tell() < job.frames * 8:
                        await asyncio.to_thread(file.write, news.samples)
        finally:
            del player.renders[number]

    async def deliver(self, record: Record, first_time: bool) -> JsonObject:
        """Of a batch's requests to play and to stop, only the last would be heard."""
        names = (PlayRequested.__name__, StopRequested.__name__)
        asked = [event.name for event in record.events if event.name in names]
        if not asked:
            return {}
        is_stop = asked[-1] == StopRequested.__name__
        if not first_time:
            reason = "A repeated command is not sent to the console again."
            keys = {"stopped": False, "was_playing": []} if is_stop else {"playing": False}
            return keys | {"reason": reason, "console": self._host.console_url}
        if is_stop:
            return await self.stop(record.command.id)
        facts = record.facts if isinstance(record.facts, list) else [record.facts]
        return await self.play([f for f in facts if "kind" in (f or ())][-1], record.command.id)

    async def play(self, piece: JsonObject, command_id: str) -> JsonObject:
        """In one page only: the one that is playing, or else the one that was last used."""
        if not self._players:
            reason = "No console is open. Ask the user to run `backline open`, then try again."
            return {"playing": False, "reason": reason, "console": self._host.console_url}
        player = max(reversed(self._players), key=_Player.rank)
        machine = "another machine" if player.page.is_remote else "this machine"
        where = {"where": f"{player.page.name}, on {machine}"}
        return await self._play_in(player, piece, command_id) | where

    async def _play_in(self, player: _Player, piece: JsonObject, command_id: str) -> JsonObject:
        report = await self._ask(player, {"play": piece}, command_id)
        if report is None:
            return {"playing": False, "reason": "The console closed or did not answer."}
        if report.status == "needs_click":
            reason = "The browser wants a click first. It starts when the user clicks the console."
            return {"playing": False, "needs_click": True, "reason": reason}
        if report.status != "playing" or report.name != piece["name"]:
            return {"playing": False, "reason": report.problem or "It was stopped or replaced."}
        reply: JsonObject = {"playing": True}
        if report.missing_sounds:
            reply["missing_sounds"] = report.missing_sounds
        return reply | ({"warning": report.problem} if report.problem else {})

    async def stop(self, command_id: str) -> JsonObject:
        sounding = [player for player in self._players if player.report.status in _SOUNDING]
        if not sounding:
            why = "Nothing was playing." if self._players else "No console is open."
            return {"stopped": False, "reason": why}
        names = [player.report.name for player in sounding]
        asked = (self._ask(player, {"stop": True}, command_id) for player in sounding)
        if None in await asyncio.gather(*asked):
            return {"stopped": False, "reason": "A console closed or did not answer."}
        return {"stopped": True, "was_playing": names}

    async def _ask(self, player: _Player, request: JsonObject, command_id: str) -> Report | None:
        number = next(self._requests)
        answer = player.waiting[number] = asyncio.get_running_loop().create_future()
        self._host.trace("console", "out", msgspec.json.encode(request).decode(), command_id)
        try:
            await player.send(request | {"request": number})
            if not (await asyncio.wait([answer], timeout=_ANSWER_SECONDS))[0]:
                return None
        finally:
            player.waiting.pop(number, None)
        report: Report | None = answer.result()
        self._host.trace("console", "in", msgspec.json.encode(report).decode(), command_id)
        return report


def _engine() -> JsonObject:
    try:
        return {"engine": bundle_path().read_text("utf-8")}
    except Refusal as refusal:
        return {"engine": None, "problem": refusal.message}
