"""What can follow what, and how tightly. Combos, blockstrings and patch notes all stand on this.

The gap of a step is how many frames after the defender's stun the next move connects. At 0 or less
they cannot act in between: on hit it combos, and on block it is a true blockstring.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from handlers.characters.cancels import Cancels, Window
from handlers.characters.character import Character
from handlers.characters.frames import SHEET, Outcome
from handlers.characters.move import Move
from handlers.characters.shapes import object_at
from schemas.changes import JsonObject
from schemas.characters.limits import ANALYSED_ATTACKS
from schemas.characters.move_file import InState

TIMING_ONLY = (
    "Timing only, with contact on a hit's first active frame. Range, pushback, juggles, stun "
    "decay, landing and projectile travel are not modelled, so try the results in the game."
)
_NAMES_SHOWN = 40


class Step(NamedTuple):
    source: Move
    target: Move
    kind: Literal["link", "cancel"]
    gap: int

    def row(self, outcome: Outcome = "hit") -> JsonObject:
        row: JsonObject = {"from": self.source.id, "to": self.target.id}
        both = self.source.frames, self.target.frames
        flags = dict.fromkeys(flag for frames in both for flag in frames.flags_on(outcome))
        return row | {"flags": list(flags)} if flags else row


def written(steps: Sequence[Step]) -> str:
    """In players' notation: > is a cancel and a comma is a link."""
    rest = (f"{' >' if step.kind == 'cancel' else ','} {step.target.id}" for step in steps)
    return steps[0].source.id + "".join(rest)


class LeftOut:
    """The moves that an analysis skipped, by reason."""

    def __init__(self) -> None:
        self._moves: dict[str, list[str]] = {}

    def add(self, reason: str, move: Move) -> None:
        self._moves.setdefault(reason, []).append(move.id)

    def add_cost_of(self, move: Move) -> None:
        if move.is_imported and move.frames.kind == "super" and not move.spec.costs:
            self.add("its cost: the sheet gives none, so it counts as free", move)

    def rows(self) -> list[JsonObject]:
        return [
            {"reason": reason, "count": len(moves), "moves": moves[:_NAMES_SHOWN]}
            for reason, moves in self._moves.items()
        ]


class Sequences:
    """Every step between a character's attacks, on hit or on block.

    Any move may follow any other, so only links with a gap of up to `widest_link` are kept.
    """

    def __init__(self, view: Character, outcome: Outcome, widest_link: float = 0) -> None:
        self._widest_link = widest_link
        self.outcome: Outcome = outcome
        self.left_out = LeftOut()
        attacks = list(self._usable(view.moves.values()))
        self.attacks = attacks[:ANALYSED_ATTACKS]
        self.is_partial = len(attacks) > ANALYSED_ATTACKS
        for move in attacks[ANALYSED_ATTACKS:]:
            self.left_out.add(f"past the limit of {ANALYSED_ATTACKS} attacks", move)
        self._cancels = Cancels(view.cancels, self.attacks, outcome)
        self._speed = {move: move.frames.first_active or 0 for move in self.attacks}
        self.steps = {move: self._steps_from(move) for move in self.attacks}

    def _usable(self, moves: Iterable[Move]) -> Iterator[Move]:
        for move in moves:
            if not move.frames.is_attack:
                self.left_out.add("not an attack", move)
            elif move.frames.is_throw:
                self.left_out.add("a throw, which cannot catch an opponent in stun", move)
            elif move.frames.first_active is None:
                self.left_out.add("startup is unknown", move)
            elif self.outcome == "block" and move.spec.guard == "unblockable":
                self.left_out.add("unblockable", move)
            else:
                yield move

    def _steps_from(self, source: Move) -> list[Step]:
        leads: dict[Move, int] = {}
        for window, targets in self._cancels.of(source).items():
            if targets and (lead := self._lead(source, window)) is not None:
                leads |= {move: max(lead, leads.get(move, lead)) for move in targets}
        speeds = self._speed.items()
        if not leads and object_at(source.spec.properties, SHEET).get("cancel"):
            self.left_out.add("its cancels: add the sheet's with update_cancel_table", source)
        steps = [Step(source, m, "cancel", speed - leads[m]) for m, speed in speeds if m in leads]
        if (advantage := self._advantage_to_link(source)) is not None:
            slowest = advantage + self._widest_link
            steps += [Step(source, m, "link", s - advantage) for m, s in speeds if s <= slowest]
        return [step for step in steps if _can_happen(step)]

    def _lead(self, source: Move, window: Window) -> int | None:
        """The stun left when the cancel begins, from the last hit that the window allows."""
        contacts = [c for c in source.frames.contacts if c.frame <= window.closes]
        total = source.frames.total
        if not contacts or window.opens > window.closes or (total and window.opens >= total):
            return None
        stun = contacts[-1].stun(self.outcome)
        if stun is None:
            self.left_out.add(f"no cancels from it: {self.outcome}stun is unknown", source)
            return None
        return stun - max(0, window.opens - contacts[-1].frame)

    def _advantage_to_link(self, source: Move) -> int | None:
        frames = source.frames
        if frames.is_air:
            reason = "it is done in the air"
        elif self.outcome == "hit" and frames.hit_effect:
            reason = f"its hit is marked {frames.hit_effect}"
        elif frames.advantage(self.outcome) is None:
            reason = f"advantage on {self.outcome} is unknown"
        else:
            return frames.advantage(self.outcome)
        self.left_out.add(f"no links from it: {reason}", source)
        return None

    def tight(self) -> dict[Move, list[Step]]:
        """The steps with no gap, one to each target. Where both work, the cancel is the easier."""
        return {
            source: list({s.target: s for s in reversed(steps) if s.gap <= 0}.values())[::-1]
            for source, steps in self.steps.items()
        }


def _can_happen(step: Step) -> bool:
    source, target = step.source, step.target
    frames = target.frames
    if frames.is_air != source.frames.is_air:
        return False
    if not frames.is_follow_up:
        return True
    entered = source.spec.on_use.enters_state
    needed = [c.name for c in target.spec.preconditions if isinstance(c, InState)]
    is_in_state = entered is not None and entered.name in needed
    if parent := target.spec.parent:
        # Once its parent has ended, only a state that outlasts it can lead to a follow-up.
        return parent in source.names and (step.kind == "cancel" or is_in_state)
    return is_in_state
