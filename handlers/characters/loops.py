"""Cycles of gapless steps that pay for themselves: possible infinites, on hit or on block."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

from handlers.characters.move import Move
from handlers.characters.resources import balance, summed
from handlers.characters.sequences import Sequences, Step, written
from schemas.changes import JsonObject
from schemas.characters.limits import LONGEST_LOOP, LOOPS, SEARCH_STEPS

Loop: TypeAlias = tuple[Step, ...]


class Loops:
    """The shortest first. Each is found once, starting from the first of its moves."""

    def __init__(self, sequences: Sequences) -> None:
        self._outcome = sequences.outcome
        self._steps = _on_cycles(sequences.tight())
        self._closing = {(s.source, s.target): s for ss in self._steps.values() for s in ss}
        self._balances = {move: balance(move, sequences.outcome) for move in self._steps}
        self._budget = SEARCH_STEPS
        self.found: list[Loop] = []
        for loop in self._cycles():
            if self._pays_for_itself(loop):
                self.found.append(loop)
            if len(self.found) > LOOPS:
                break
        self.is_partial = self._budget < 0 or len(self.found) > LOOPS
        del self.found[LOOPS:]

    def through(self, moves: Iterable[Move]) -> list[Loop]:
        chosen = set(moves)
        return [loop for loop in self.found if any(step.source in chosen for step in loop)]

    def _cycles(self) -> Iterator[Loop]:
        for length in range(1, LONGEST_LOOP + 1):
            for start in self._steps:
                yield from self._extend(start, start, (), length)

    def _extend(self, start: Move, last: Move, path: Loop, length: int) -> Iterator[Loop]:
        if len(path) == length - 1:
            if closing := self._closing.get((last, start)):
                yield (*path, closing)
            return
        for step in self._steps[last]:
            self._budget -= 1
            if self._budget < 0:
                return
            if step.target.id > start.id and all(step.target is not s.target for s in path):
                yield from self._extend(start, step.target, (*path, step), length)

    def _pays_for_itself(self, loop: Loop) -> bool:
        net = summed(item for step in loop for item in self._balances[step.source].items())
        return all(amount >= 0 for amount in net.values())

    def row(self, loop: Loop, spare_reach: int | None = None) -> JsonObject:
        moves = [step.source for step in loop]
        pushback = sum(getattr(move.spec.pushback, self._outcome) for move in moves)
        row = {"loop": written(loop), "moves": [move.id for move in moves], "pushback": pushback}
        if spare_reach is not None:
            row["repeats"] = spare_reach // pushback + 1 if pushback > 0 else "endless"
        return row


def _on_cycles(steps: dict[Move, list[Step]]) -> dict[Move, list[Step]]:
    """Without the dead ends, which are most of a real character's moves."""
    alive = set(steps)
    while dead := {m for m in alive if not any(step.target in alive for step in steps[m])}:
        alive -= dead
    return {m: [s for s in steps[m] if s.target in alive] for m in steps if m in alive}
