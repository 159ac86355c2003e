"""Cues, each sent on the bus as any other client's command is."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import attrgetter

import msgspec

from daemon.api import Host, steady
from daemon.domains.shows.outputs import Batch, Relay
from handlers.shows.cues import ENDING_TOOLS, command_of
from handlers.shows.timing import Due, Lane
from schemas.changes import JsonObject
from schemas.errors import Refusal
from schemas.shows.sending import Item
from schemas.shows.tools import PlayShow
from schemas.shows.values import Cue, Route

# Each item is a show's name and a cue's JSON. The next show is asked for early, to get ready.
_CUES, _SHOWS = Route(voice="cues"), Route(voice="shows", latency_ms=2500)
# Once the show has stopped, a cue that has waited this long for its turn is dropped.
_STALE_SECONDS = 2.0


@dataclass
class Tally:
    fired: int = 0
    # Of its last firing.
    problem: str | None = None


def _atoms(show: str, cue: Cue) -> tuple[str, str]:
    return show, msgspec.json.encode(cue).decode()


def items_of_cues(show: str, cues: Iterable[tuple[float, Cue]]) -> dict[Route, list[Item]]:
    items: dict[Route, list[Item]] = {_CUES: [], _SHOWS: []}
    for position, cue in cues:
        lane = _SHOWS if cue.tool == PlayShow.tool() else _CUES
        items[lane].append(Item(position, 0, _atoms(show, cue)))
    return items


class CueOutput(Relay):
    ahead, every = 0.06, 0.05

    def __init__(self, host: Host, after_ending: Callable[[float], None]) -> None:
        """`after_ending` is given the position of a cue that ends the show, after its reply."""
        super().__init__(host)
        self.lanes = {route: Lane(route) for route in (_CUES, _SHOWS)}
        self._after_ending = after_ending
        self._tallies: dict[tuple[str, str], Tally] = defaultdict(Tally)
        # Cues of one tool keep their order, and a slow one holds up no other tool's.
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._is_sending = False

    @property
    def has_more(self) -> bool:
        return self._is_sending or any(lane.items for lane in self.lanes.values())

    def tally_of(self, show: str, cue: Cue) -> Tally:
        return self._tallies.get(_atoms(show, cue), Tally())

    async def send(self, batch: Batch) -> None:
        self._is_sending = True
        for due in sorted((due for lane in batch for due in batch[lane]), key=attrgetter("at")):
            await asyncio.sleep(due.at - steady())
            if not self._stopping.is_set():
                self.host.tasks.start(self._fire, due)
        self._is_sending = False

    async def _fire(self, due: Due) -> None:
        show, text = map(str, due.item.atoms)
        cue, since = msgspec.json.decode(text, type=Cue), steady()
        async with self._turns[cue.tool]:
            if self._stopping.is_set() and steady() > since + _STALE_SECONDS:
                return
            tally = self._tallies[show, text]
            tally.fired += 1
            try:
                reply = await self.host.send(command_of(cue), client=f"show {show}")
                tally.problem = _problem_in(reply)
            except Refusal as refusal:
                tally.problem = refusal.message
        if cue.tool in ENDING_TOOLS:
            self._after_ending(due.item.position)


def _problem_in(reply: JsonObject) -> str | None:
    """A tool that could not do all that it was asked gives a reason or a note."""
    reason = None if reply.get("outcome") == "applied" else reply.get("reason")
    return reason or reply.get("note")
