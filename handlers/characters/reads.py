"""The reads that look things up."""

from collections.abc import Iterator

from handlers.characters import layout
from handlers.characters.cancels import Cancels
from handlers.characters.character import Character, character, roster
from handlers.characters.faults import Fault, warning
from handlers.characters.frames import CONVENTION
from handlers.characters.move import Move
from handlers.characters.validation import all_faults, file_faults
from handlers.characters.where import compile_where
from handlers.paging import page
from handlers.state import State
from schemas.changes import JsonObject
from schemas.characters import commands

_LISTED = ("id", "input", "name", "type", "startup", "damage")
_UNPARSED_SHOWN = 20
_MANY = 5


def list_characters(state: State, read: commands.ListCharacters) -> JsonObject:
    rows = [
        {
            "id": view.id,
            "name": view.spec.name,
            "archetype": view.stats.archetype,
            "move_count": len(view.moves),
            "layout": "old" if view.moves_folder == layout.OLD_MOVES else "new",
        }
        for view in (character(state, name) for name in roster(state))
    ]
    return page("characters", rows, read.limit, read.cursor) | unparsed_note(state, None)


def get_character(state: State, read: commands.GetCharacter) -> JsonObject:
    view = character(state, read.character_id)
    moves = [move.data | {"id": move.id} for move in view.moves.values()]
    return {
        "character": view.profile,
        **page("moves", moves, read.limit, read.cursor),
        "cancel_table": view.cancel_table,
        "hurtboxes": view.files.get(layout.HURTBOXES),
        **_standing(state, view),
    }


def list_moves(state: State, read: commands.ListMoves) -> JsonObject:
    view = character(state, read.character_id)
    rows = [{key: move.row[key] for key in _LISTED} for move in view.moves.values()]
    return page("moves", rows, read.limit, read.cursor) | _standing(state, view)


def get_move(state: State, read: commands.GetMove) -> JsonObject:
    view = character(state, read.character_id)
    move = view.find(read.move_input, state)
    return move.data | annotations(view, move) | unparsed_note(state, view.id)


def annotations(view: Character, move: Move) -> JsonObject:
    """What get_move adds to a move's own fields."""
    return {
        "id": move.id,
        "first_active_frame": move.frames.first_active,
        "total_frames": move.frames.total,
        "advantage_on_hit": move.frames.on_hit,
        "advantage_on_block": move.frames.on_block,
        "file": layout.path_of(view.subject(move.file)),
        "revision": move.revision,
    }


def get_frame_data_table(state: State, read: commands.GetFrameDataTable) -> JsonObject:
    view = character(state, read.character_id)
    rows = page("moves", [move.row for move in view.moves.values()], read.limit, read.cursor)
    return rows | {"convention": CONVENTION} | _standing(state, view)


def get_cancel_table(state: State, read: commands.GetCancelTable) -> JsonObject:
    view = character(state, read.character_id)
    reply = view.cancel_table | _standing(state, view)
    if read.move_input is not None:
        source, moves = view.find(read.move_input, state), list(view.moves.values())
        reply["cancels_into"] = {
            f"on_{contact}": sorted(
                {
                    m.id
                    for ms in Cancels(view.cancels, moves, contact).of(source).values()
                    for m in ms
                }
            )
            for contact in ("hit", "block", "whiff")
        }
    return reply


def search_moves(state: State, read: commands.SearchMoves) -> JsonObject:
    test = compile_where(read.where)
    rows, undecided = [], 0
    for name in roster(state) if read.character_id is None else [read.character_id]:
        for move in character(state, name).moves.values():
            if found := test(name, move):
                rows.append({"character_id": name, **move.row})
            undecided += found is None
    reply = page("moves", rows, read.limit, read.cursor)
    if undecided:
        reply["left_out"] = f"{undecided} moves have no value for a field that was compared."
    return reply | unparsed_note(state, read.character_id)


def validate_character(state: State, read: commands.ValidateCharacter) -> JsonObject:
    view = character(state, read.character_id)
    faults = [*file_faults(state, view.id), *all_faults(view)]
    faults.sort(key=lambda fault: not fault.is_error)
    errors = sum(fault.is_error for fault in faults)
    reply = page("faults", list(_gathered(faults)), read.limit, read.cursor)
    shown = reply.pop("faults")
    return {
        "valid": not errors,
        "errors": [fault for fault in shown if fault["severity"] == "error"],
        "warnings": [fault for fault in shown if fault["severity"] == "warning"],
        "error_count": errors,
        "warning_count": len(faults) - errors,
        **reply,
    }


def _gathered(faults: list[Fault]) -> Iterator[JsonObject]:
    """A warning that many moves share is given once."""
    alike: dict[object, list[Fault]] = {}
    for place, fault in enumerate(faults):
        key = place if fault.is_error or not fault.move else (fault.message, fault.field)
        alike.setdefault(key, []).append(fault)
    for group in alike.values():
        if len(group) < _MANY:
            yield from (fault.details() | {"severity": fault.severity} for fault in group)
        else:
            shared = warning(group[0].message, group[0].field, suggestion=group[0].suggestion)
            yield shared.details() | {"moves": [f.move for f in group], "severity": "warning"}


def _standing(state: State, view: Character) -> JsonObject:
    return {"revision": view.revision} | unparsed_note(state, view.id)


def unparsed_note(state: State, character_id: str | None) -> JsonObject:
    """Files that do not parse. Replies show what these held when they last did."""
    faults = file_faults(state, character_id)[:_UNPARSED_SHOWN]
    return {"unparsed_files": [fault.details() for fault in faults]} if faults else {}
