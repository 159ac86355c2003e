"""Fighting-game characters, kept in Framesmith's own files."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TypeVar

from daemon.characters.involved import involved
from daemon.domain import Call, Domain, Files, Service
from daemon.tools import Tool, query, write
from handlers.characters import character_edits, layout, move_edits, reads
from handlers.characters.cancel_edits import update_cancel_table
from handlers.characters.validation import check_restored
from handlers.characters.wording import wording
from handlers.state import Decision, State
from projections.characters.files import FramesmithFiles
from schemas.changes import Json
from schemas.characters import commands
from schemas.commands import Write
from schemas.config import Config

W = TypeVar("W", bound=Write)


def _edit(command: type[W], decide: Callable[[State, W], Decision]) -> Tool[Service]:
    """A quick write, whose dry run is slow because it works out the consequences."""
    quick, slow = write(command, decide), write(command, decide, slow=True)

    def run(call: Call[Service], written: W) -> Awaitable[Json]:
        return (slow if written.dry_run else quick).run(call, written)

    return replace(quick, run=run)


def _roots(config: Config) -> dict[str, str]:
    return {
        layout.ROOT: config.characters.path,
        "globals": "globals",
        layout.PROJECT_RULES: layout.PROJECT_RULES,
    }


DOMAIN = Domain(
    name="characters",
    service=Service,
    tools=(
        query(commands.ListCharacters, reads.list_characters, slow=True),
        query(commands.GetCharacter, reads.get_character),
        query(commands.ListMoves, reads.list_moves),
        query(commands.GetMove, reads.get_move),
        query(commands.GetCancelTable, reads.get_cancel_table),
        query(commands.GetFrameDataTable, reads.get_frame_data_table),
        query(commands.SearchMoves, reads.search_moves, slow=True),
        query(commands.ValidateCharacter, reads.validate_character, slow=True),
        write(commands.CreateCharacter, character_edits.create_character, slow=True),
        write(commands.DuplicateCharacter, character_edits.duplicate_character, slow=True),
        _edit(commands.UpdateCharacter, character_edits.update_character),
        _edit(commands.DeleteCharacter, character_edits.delete_character),
        _edit(commands.CreateMove, move_edits.create_move),
        _edit(commands.UpdateMove, move_edits.update_move),
        _edit(commands.DeleteMove, move_edits.delete_move),
        _edit(commands.DuplicateMove, move_edits.duplicate_move),
        _edit(commands.UpdateCancelTable, update_cancel_table),
        write(commands.BatchUpdateMoves, move_edits.batch_update_moves, slow=True),
    ),
    files=Files(FramesmithFiles(), _roots, involved),
    wording=wording,
    check=check_restored,
)
