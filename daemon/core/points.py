"""The workspace at a point: a position, a time, a command, a checkpoint or a proposal."""

import asyncio
from collections.abc import Mapping
from threading import Condition
from typing import NamedTuple

from cachetools import LRUCache, cached

from daemon.log.journal import Journal
from daemon.log.states import Snapshot, nearest_fold
from daemon.log.store import LogStore, pruned
from daemon.system.clock import now
from handlers import proposals
from handlers.checkpoints import checkpoint_position, checkpoint_proposal
from handlers.merge import Rules
from handlers.moments import read_time
from handlers.proposals import View
from handlers.state import EMPTY, State, States
from schemas.errors import Refusal, invalid, shortened
from schemas.proposals import POINT_PREFIX, PROPOSALS

_POINTS = (
    "A position, a command_id, a time (2026-03-01T14:05, 14:05, 10m ago) or proposal:NAME also "
    "serves."
)
_VIEWS_KEPT = 16


class Moment(NamedTuple):
    position: int
    states: States
    # If there is one, it is applied to the states.
    proposal: str | None = None

    @property
    def point(self) -> str | int:
        return self.position if self.proposal is None else POINT_PREFIX + self.proposal


def position_of(store: LogStore, present: Snapshot, point: str | int, field: str) -> int:
    position = _position_of(store, present, point, field)
    if position < store.base:
        raise pruned(store.base, f"The state at {shortened(str(point))!r}")
    return position


def _position_of(store: LogStore, present: Snapshot, point: str | int, field: str) -> int:
    text, head = str(point), present.position
    if text == "now":
        return head
    if text.isascii() and text.removeprefix("-").isdigit() and len(text) < 19:
        if not 0 <= int(text) <= head:
            message = f"There is no position {text}: the log runs from 0 to {head}."
            raise Refusal("not_found", message, field=field, value=point)
        return int(text)
    if (moment := read_time(text, now())) is not None:
        return store.position_at(moment, head)
    if (record := store.find(text)) and record.position <= head:
        return record.position
    try:
        return checkpoint_position(present.states.get("history", EMPTY), text, field)
    except Refusal as unknown:
        if text.startswith(POINT_PREFIX):
            message = "A proposal has no position in the log. Give a checkpoint, position or time."
            raise invalid(message, field, text) from None
        raise Refusal(unknown.code, f"{unknown.message} {_POINTS}", **unknown.details) from None


class Timeline:
    """It keeps the last past state and each proposal's last view, since the next is near them."""

    def __init__(self, journal: Journal, rules: Mapping[str, Rules]) -> None:
        self._journal = journal
        self._rules = rules
        self._last = Snapshot()
        self._views = LRUCache[str, View](_VIEWS_KEPT)
        # A screen sends several reads of one position at once, and they wait for one fold.
        self.states_at = cached(LRUCache[object, States](1), condition=Condition())(self._fold_to)

    def position_of(self, point: str | int, field: str) -> int:
        return position_of(self._journal.store, self._journal.present, point, field)

    def at_checkpoint(self, history: State, name: str, field: str) -> Moment:
        """Blocks."""
        position = checkpoint_position(history, name, field)
        states = self.states_at(position)
        if made_in := checkpoint_proposal(history, name):
            states = proposals.view(states, made_in, self._rules).states
        return Moment(position, states)

    def _fold_to(self, position: int) -> States:
        """Blocks."""
        known = (self._journal.present, self._last)
        states = nearest_fold(self._journal.store, known, position)
        self._last = Snapshot(position, states=states)
        return states

    def view(self, base: States, name: str) -> View:
        view = self._views[name] = proposals.view(base, name, self._rules, self._views.get(name))
        return view

    async def moment(self, point: str | int, field: str, proposal: str | None = None) -> Moment:
        """With a `proposal`, "now" has it applied."""
        head, states = self._journal.head, self._journal.states
        if isinstance(point, str) and point.startswith(POINT_PREFIX):
            name = point.removeprefix(POINT_PREFIX)
            # A checkpoint of an earlier release may have such a name.
            if point not in states.get("history", EMPTY).group("checkpoints"):
                if name != proposal:
                    proposals.entries_of(states.get(PROPOSALS, EMPTY), name, field)
                point, proposal = "now", name
        seen = self.view(states, proposal).states if proposal else states
        if point == "now":
            return Moment(head, seen, proposal)
        if checkpoint_proposal(history := seen.get("history", EMPTY), str(point)):
            return await asyncio.to_thread(self.at_checkpoint, history, str(point), field)
        position = await asyncio.to_thread(self.position_of, point, field)
        if position != head:
            states = await asyncio.to_thread(self.states_at, position)
        return Moment(position, states)
