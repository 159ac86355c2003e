"""The open console, which plays the voices that are not routed.

It has its own Strudel. It is given each version of the song, and then short slices of it with their
times, so it needs no clock of its own and is in step whenever it joins.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated

import anyio
import msgspec
from msgspec import Meta, Struct

from daemon.api import Host, Page, steady
from daemon.domains.shows.outputs import Batch, Relay
from daemon.domains.shows.versions import Version
from handlers.shows.timing import Lane
from schemas.changes import JsonObject
from schemas.shows.values import Route

# The lane that holds the slices.
SLICES = Route(voice="console")

_NO_CONSOLE = "No console is open. `backline open` opens one, and it joins in."
_SEND_SECONDS = 1.0


class _Report(Struct, frozen=True):
    """What a page says: that it has been used, or how loading or playing a version went."""

    touched: bool = False
    version: int | None = None
    problem: Annotated[str, Meta(max_length=1000)] | None = None


@dataclass(eq=False)
class _Player:
    page: Page
    touched: float = 0
    given: set[int] = field(default_factory=set)
    answered: int | None = None
    problem: str | None = None

    async def send(self, message: JsonObject) -> None:
        # If the page has gone, its own connection finds that out.
        with suppress(Exception), anyio.move_on_after(_SEND_SECONDS):
            await self.page.send(msgspec.json.encode(message).decode())


class Consoles:
    def __init__(self) -> None:
        self.players: list[_Player] = []

    async def attend(self, page: Page) -> None:
        self.players.append(player := _Player(page))
        try:
            async for text in page.messages:
                report = msgspec.json.decode(text, type=_Report)
                if report.touched:
                    player.touched = steady()
                else:
                    player.answered, player.problem = report.version, report.problem
        finally:
            self.players.remove(player)


class ConsoleOutput(Relay):
    ahead, every = 0.3, 0.1

    def __init__(self, host: Host, consoles: Consoles) -> None:
        super().__init__(host)
        self.lanes[SLICES] = Lane(SLICES)
        # A show that reaches its end keeps its reverb tails. One that is stopped falls silent.
        self.rings_out = False
        self._consoles = consoles
        self._player: _Player | None = None
        self._plans: dict[int, tuple[str, JsonObject]] = {}

    def _chosen(self) -> _Player | None:
        """One page plays: the one that began, unless another has been clicked and it has not.
        A tablet that shows the face comes after this machine's own pages."""
        old, players = self._player, self._consoles.players
        best = max(reversed(players), key=lambda p: (not p.page.is_remote, p.touched), default=None)
        if old not in players or (old and best and best.touched and not old.touched):
            if old:
                self.host.tasks.start(old.send, {"stop": True})
            if best:
                best.given.clear()
                best.answered = best.problem = None
            self._player = best
        return self._player

    @property
    def problem(self) -> str | None:
        if (player := self._chosen()) is None:
            return _NO_CONSOLE
        return player.problem if player.answered else "The console is still loading the song."

    async def load(self, version: Version, seconds: float) -> None:
        arrangement, number = version.arrangement, version.number
        solo = [voice.number for voice in arrangement.unrouted]
        self._plans[number] = version.name, arrangement.score.plan | {"solo": solo}
        with anyio.move_on_after(seconds):
            if player := await self._given(number):
                while player.answered != number and player in self._consoles.players:
                    await asyncio.sleep(0.01)

    def forget_before(self, version: int) -> None:
        self._plans = {number: plan for number, plan in self._plans.items() if number >= version}

    async def _given(self, version: int) -> _Player | None:
        if (player := self._chosen()) and version not in player.given and version in self._plans:
            player.given = player.given & self._plans.keys() | {version}
            name, plan = self._plans[version]
            load = {"version": version, "plan": plan, "kept": list(player.given)}
            await player.send({"load": load, "name": name})
        return player

    async def send(self, batch: Batch) -> None:
        for due in batch[self.lanes[SLICES]]:
            version, begin, end = due.item.atoms
            if player := await self._given(int(version)):
                piece = {"version": version, "begin": begin, "end": end, "seconds": due.seconds}
                await player.send({"slice": piece | {"at": due.at}, "sent": steady()})

    async def release(self) -> None:
        if self._player and self._player.given:
            await self._player.send({"stop": True, "rings_out": self.rings_out})
