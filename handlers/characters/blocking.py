"""What happens on block: gaps in the attacker's pressure, and the defender's punishes."""

import math
from collections.abc import Iterable, Iterator, Sequence

from handlers.characters.answers import answers_of, fastest_answer, speed
from handlers.characters.character import character
from handlers.characters.combos import chosen_sources
from handlers.characters.listing import Rows, caveats, paged
from handlers.characters.loops import Loops
from handlers.characters.move import Move
from handlers.characters.reads import unparsed_note
from handlers.characters.resources import starting_purse
from handlers.characters.sequences import LeftOut, Sequences, Step
from handlers.state import State
from schemas.changes import JsonObject
from schemas.characters.analyses import AnalyzeBlockstrings, GetPunishes

_LEGEND = (
    "gap is the first active frame of the slowest move that the defender could trade with; they "
    "are fully idle for gap - 1 frames. At 0 or less it is a true blockstring. A frame trap "
    "counter-hits their fastest move. Interruptible links are listed only with move_input."
)
_PUNISHES_SHOWN = 5


def analyze_blockstrings(state: State, read: AnalyzeBlockstrings) -> JsonObject:
    view = character(state, read.character_id)
    defender = character(state, read.defender or view.id, "defender")
    fastest = fastest_answer(defender)
    is_narrowed = read.move_input is not None
    sequences = Sequences(view, "block", math.inf if is_narrowed else fastest or math.inf)
    answers = answers_of(defender, starting_purse(defender, {}), sequences.left_out)
    sources = chosen_sources(state, view, sequences, read.move_input)

    sorts: dict[str, list[Step]] = {
        name: [] for name in ("true_blockstrings", "frame_traps", "trades", "interruptible")
    }
    unjudged = []
    for step in (step for source in sources for step in sequences.steps[source]):
        if step.gap <= 0:
            sorts["true_blockstrings"].append(step)
        elif fastest is None:
            unjudged.append(step)
        elif step.gap <= fastest:
            sorts["trades" if step.gap == fastest else "frame_traps"].append(step)
        else:
            sorts["interruptible"].append(step)
    loops = Loops(sequences)
    lists = {name: Rows(steps, _gap) for name, steps in sorts.items()}
    lists["endless_blockstrings"] = Rows(loops.through(sources), loops.row)
    if unjudged:
        lists["gaps"] = Rows(unjudged, _gap)
    return {
        "defender": defender.id,
        "fastest_answer": {"move": answers[0].id, "first_active_frame": fastest}
        if answers
        else None,
        **paged(lists, read.limit, read.cursor),
        "legend": _LEGEND,
        **caveats(sequences.left_out, {"attacks": sequences.is_partial, "loops": loops.is_partial}),
        **unparsed_note(state, view.id),
    }


def _gap(step: Step) -> JsonObject:
    return step.row("block") | {"by": step.kind, "gap": step.gap}


def get_punishes(state: State, read: GetPunishes) -> JsonObject:
    attacker = character(state, read.attacker, "attacker")
    defender = character(state, read.defender, "defender")
    left_out = LeftOut()
    answers = answers_of(defender, starting_purse(defender, read.resources), left_out)
    for answer in answers:
        left_out.add_cost_of(answer)
    is_narrowed = read.move_input is not None
    moves = (
        [attacker.find(read.move_input or "", state)] if is_narrowed else attacker.moves.values()
    )
    shown = None if is_narrowed else _PUNISHES_SHOWN
    safe: list[Move] = []
    unsafe: list[Move] = []
    for move in _blockable(moves, left_out):
        if not answers:
            left_out.add("not judged: the defender has no usable attack", move)
        else:
            (unsafe if _window(move, answers[0]) >= 1 else safe).append(move)
    unsafe.sort(key=lambda move: move.frames.on_block or 0)
    lists = {
        "punishable": Rows(unsafe, lambda move: _blocked(move) | _punishes(move, answers, shown)),
        "safe": Rows(safe, _blocked),
    }
    return {
        "attacker": attacker.id,
        "defender": defender.id,
        **paged(lists, read.limit, read.cursor),
        **caveats(left_out, {}),
        **(unparsed_note(state, attacker.id) or unparsed_note(state, defender.id)),
    }


def _blockable(moves: Iterable[Move], left_out: LeftOut) -> Iterator[Move]:
    for move in moves:
        if not move.frames.is_attack:
            left_out.add("not an attack", move)
        elif move.frames.is_throw or move.spec.guard == "unblockable":
            left_out.add("cannot be blocked", move)
        elif move.frames.on_block is None:
            left_out.add("advantage on block is unknown", move)
        else:
            yield move


def _window(blocked: Move, answer: Move) -> int:
    return -(blocked.frames.on_block or 0) - speed(answer) + 1


def _blocked(move: Move) -> JsonObject:
    row: JsonObject = {"move": move.id, "advantage_on_block": move.frames.on_block}
    return row | {"flags": flags} if (flags := move.frames.flags_on("block")) else row


def _punishes(blocked: Move, answers: Sequence[Move], shown: int | None) -> JsonObject:
    """The most lenient, and the one that deals most."""
    in_time = [move for move in answers if _window(blocked, move) >= 1]
    in_time.sort(key=lambda move: (speed(move), -(move.spec.damage or 0)))

    def row(move: Move) -> JsonObject:
        found = {"move": move.id, "window": _window(blocked, move), "damage": move.spec.damage}
        return found | {"flags": move.frames.flags} if move.frames.flags else found

    return {
        "punishes": [row(move) for move in in_time[:shown]],
        "punish_count": len(in_time),
        "hardest": row(max(in_time, key=lambda move: move.spec.damage or 0)),
    }
