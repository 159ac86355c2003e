"""The most damaging routes: paths of steps that combo, with no move twice, within resources."""

import heapq
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from handlers.characters.character import Character
from handlers.characters.move import Move
from handlers.characters.resources import Purse, balance, can_afford, costs, needs, summed
from handlers.characters.sequences import Step, written
from schemas.changes import JsonObject
from schemas.characters.analyses import FindCombos
from schemas.characters.limits import SEARCH_STEPS
from schemas.characters.move_file import ComboCount

_KEPT = 10


class Route(NamedTuple):
    damage: int
    # Negative, so that of two equal routes the first found is the better.
    order: int
    steps: tuple[Step, ...]

    def row(self) -> JsonObject:
        moves = [self.steps[0].source, *(step.target for step in self.steps)]
        row = {"route": written(self.steps), "moves": [m.id for m in moves], "damage": self.damage}
        if spent := summed(item for move in moves for item in costs(move).items()):
            row["costs"] = spent
        if windows := [1 - step.gap for step in self.steps if step.kind == "link"]:
            row["tightest_link"] = min(windows)
        if flags := sorted({flag for move in moves for flag in move.frames.flags}):
            row["flags"] = flags
        return row


class Routes:
    """Branch and bound. The bound is the best that could follow if moves were free and reusable."""

    def __init__(
        self, view: Character, steps: Mapping[Move, Sequence[Step]], asked: FindCombos
    ) -> None:
        moves = [move for move in steps if move.spec.damage is not None]
        self._damage = {move: move.spec.damage or 0 for move in moves}
        self._steps = {m: [s for s in steps[m] if s.target in self._damage] for m in moves}
        self._needs = {move: needs(move) for move in moves}
        self._balances = {move: balance(move, "hit") for move in moves}
        self._caps = {pool.name: pool.max for pool in view.spec.resources}
        percents = asked.scaling or (100,)
        self._percents = [percents[min(n, len(percents) - 1)] for n in range(asked.max_length)]
        self._bounds = self._best_possible()
        self._ordered: dict[tuple[Move, int], list[Step]] = {}
        self._best: list[Route] = []
        self._budget = SEARCH_STEPS

    def _dealt(self, move: Move, place: int) -> int:
        return self._damage[move] * self._percents[place] // 100

    def _best_possible(self) -> list[dict[Move, int]]:
        """For each place in a route, the most that a move there and all after it could deal."""
        targets = {move: [step.target for step in steps] for move, steps in self._steps.items()}
        bounds = [dict.fromkeys(targets, 0)]
        for place in reversed(range(len(self._percents))):
            later = bounds[0].__getitem__
            best = {m: max(map(later, following), default=0) for m, following in targets.items()}
            bounds.insert(0, {move: self._dealt(move, place) + best[move] for move in targets})
        return bounds

    def search(self, openers: Sequence[Move], purse: Purse) -> list[Route]:
        usable = [m for m in openers if m in self._damage and self._is_usable(m, purse, 0)]
        for opener in sorted(usable, key=lambda move: -self._bounds[0][move]):
            self._extend((opener,), (), self._dealt(opener, 0), purse)
        return sorted(self._best, reverse=True)

    @property
    def is_partial(self) -> bool:
        return self._budget < 0

    def _extend(
        self, moves: tuple[Move, ...], steps: tuple[Step, ...], damage: int, purse: Purse
    ) -> None:
        last, place = moves[-1], len(moves)
        if steps:
            heapq.heappush(self._best, Route(damage, self._budget - SEARCH_STEPS, steps))
            if len(self._best) > _KEPT:
                heapq.heappop(self._best)
        if place == len(self._percents):
            return
        purse = self._after(last, purse)
        for step in self._most_promising(last, place):
            move = step.target
            to_beat = self._best[0].damage if len(self._best) == _KEPT else -1
            if damage + self._bounds[place][move] <= to_beat:
                return
            self._budget -= 1
            if self._budget < 0:
                return
            if move not in moves and self._is_usable(move, purse, place):
                dealt = damage + self._dealt(move, place)
                self._extend((*moves, move), (*steps, step), dealt, purse)

    def _most_promising(self, move: Move, place: int) -> list[Step]:
        if (move, place) not in self._ordered:
            bounds = self._bounds[place]
            self._ordered[move, place] = sorted(self._steps[move], key=lambda s: -bounds[s.target])
        return self._ordered[move, place]

    def _is_usable(self, move: Move, purse: Purse, hits_so_far: int) -> bool:
        counts = (c for c in move.spec.preconditions if isinstance(c, ComboCount))
        return can_afford(self._needs[move], purse) and all(
            (c.min or 0) <= hits_so_far and (c.max is None or hits_so_far <= c.max) for c in counts
        )

    def _after(self, move: Move, purse: Purse) -> Purse:
        changed = dict(purse)
        for name, amount in self._balances[move].items():
            total = max(changed.get(name, 0) + amount, 0)
            changed[name] = min(total, self._caps.get(name, total))
        return changed
