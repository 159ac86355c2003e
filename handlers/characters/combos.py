"""What combos on hit."""

from collections.abc import Iterator

from handlers.characters.character import Character, character
from handlers.characters.listing import Rows, caveats, paged
from handlers.characters.loops import Loops
from handlers.characters.move import Move
from handlers.characters.reads import unparsed_note
from handlers.characters.resources import can_afford, needs, starting_purse
from handlers.characters.routes import Route, Routes
from handlers.characters.sequences import Sequences, Step
from handlers.state import State
from schemas.changes import JsonObject
from schemas.characters.analyses import FindCombos
from schemas.characters.limits import LONGEST_LOOP

_LEGEND = (
    "> is a cancel and a comma is a link. window is how many frames the link may start on. Routes "
    f"use no move twice. Loops have up to {LONGEST_LOOP} moves and no net cost; they may be "
    "infinites unless pushback ends them."
)
_MEATY_LINKS = 12


def find_combos(state: State, read: FindCombos) -> JsonObject:
    view = character(state, read.character_id)
    sequences = Sequences(view, "hit", widest_link=max(read.wakeup_in or 0, 0))
    purse = starting_purse(view, read.resources)
    sources = chosen_sources(state, view, sequences, read.move_input)
    steps = [step for source in sources for step in sequences.steps[source]]
    for move in sequences.attacks:
        sequences.left_out.add_cost_of(move)
        if move.spec.damage is None:
            sequences.left_out.add("in no route: damage is unknown", move)
        elif not can_afford(needs(move), purse):
            sequences.left_out.add("opens no route: it needs more resources", move)

    routes, loops = Routes(view, sequences.tight(), read), Loops(sequences)
    openers = [m for m in sources if read.move_input is not None or not m.frames.is_follow_up]
    lists = {
        "routes": Rows(routes.search(openers, purse), Route.row),
        "loops": Rows(
            loops.through(sources),
            lambda loop: loops.row(loop, read.spare_reach),
        ),
        "links": Rows([s for s in steps if s.kind == "link" and s.gap <= 0], _link),
        "cancels": Rows([s for s in steps if s.kind == "cancel" and s.gap <= 0], _cancel),
        "cancels_that_drop": Rows([s for s in steps if s.kind == "cancel" and s.gap > 0], _drop),
    }
    if read.wakeup_in is not None:
        lists["meaties"] = Rows(list(_meaties(sequences, sources, read.wakeup_in)))
    cut_short = {
        "attacks": sequences.is_partial,
        "routes": routes.is_partial,
        "loops": loops.is_partial,
    }
    return {
        **paged(lists, read.limit, read.cursor),
        "resources": purse,
        "legend": _LEGEND,
        **caveats(sequences.left_out, cut_short),
        **unparsed_note(state, view.id),
    }


def chosen_sources(
    state: State, view: Character, sequences: Sequences, move_input: str | None
) -> list[Move]:
    if move_input is None:
        return sequences.attacks
    move = view.find(move_input, state)
    return [move] if move in sequences.steps else []


def _link(step: Step) -> JsonObject:
    return step.row() | {"window": 1 - step.gap}


def _cancel(step: Step) -> JsonObject:
    return step.row() | {"frames_to_spare": -step.gap}


def _drop(step: Step) -> JsonObject:
    return step.row() | {"frames_short": step.gap}


def _meaties(sequences: Sequences, sources: list[Move], wakeup_in: int) -> Iterator[JsonObject]:
    """Started now, these are active as the opponent rises, and gain a frame for each one late."""
    for move in sources:
        late = wakeup_in - (move.spec.startup or 0)
        if 0 <= late < (move.spec.active or 1) and not (move.spec.hits or move.frames.is_air):
            on_hit, on_block = move.frames.on_hit, move.frames.on_block
            links = [s for s in sequences.steps[move] if s.kind == "link" and s.gap <= late]
            links.sort(key=lambda step: -step.gap)
            yield {
                "move": move.id,
                "frames_late": late,
                "advantage_on_hit": None if on_hit is None else on_hit + late,
                "advantage_on_block": None if on_block is None else on_block + late,
                "link_windows": {s.target.id: 1 - s.gap + late for s in links[:_MEATY_LINKS]},
            }
