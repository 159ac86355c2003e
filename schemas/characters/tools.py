from schemas.characters import commands
from schemas.commands import Toolset

TOOLSET = Toolset(
    "characters",
    commands=(
        commands.ListCharacters,
        commands.GetCharacter,
        commands.CreateCharacter,
        commands.UpdateCharacter,
        commands.DeleteCharacter,
        commands.DuplicateCharacter,
        commands.ListMoves,
        commands.GetMove,
        commands.CreateMove,
        commands.UpdateMove,
        commands.DeleteMove,
        commands.DuplicateMove,
        commands.BatchUpdateMoves,
        commands.GetCancelTable,
        commands.UpdateCancelTable,
        commands.GetFrameDataTable,
        commands.SearchMoves,
        commands.ValidateCharacter,
    ),
)
