"""What a client is told of the server and its tools."""

from collections.abc import Sequence
from functools import cache

import mcp_types as types

from schemas.commands import Command, Query, Toolset
from schemas.tool_schema import description_of, input_schema

# Clients may load only the first 2,048 characters of these, and find the tools by a search.
_OPENING = "Backline edits the user's creative projects. Each edit is checked, logged and undoable."
_METHOD = """\
How to work:
1. Read what is there.
2. Propose: give each write proposal: NAME, and no file changes. dry_run: true previews one write.
3. Check: read, run or render with the same proposal, and mend every error and warning.
4. Show the user the diff. accept_proposal when they agree. Small edits need no proposal.
A refusal changes nothing and says what to try. A write gives a command_id for undo. \
expected_revision, from a read, refuses a write if that has changed. Most reads take at (a \
point, as in diff) to see the past. Pass next_cursor back as cursor. Read files_written, delivered \
and what was skipped before saying that something happened."""
_REVIEW = (
    "This connection is in review mode: your writes go to a proposal, which your reads see. "
    "Nothing changes until the user accepts it."
)
_SPELLINGS = {"api": "API", "live": "Live", "max": "Max", "midi": "MIDI", "ui": "UI"}


def instructions_for(toolsets: Sequence[Toolset], review: bool) -> str:
    offered = [f"- {toolset.summary}" for toolset in toolsets]
    return "\n".join([_OPENING, *offered, _METHOD, *[_REVIEW] * review])


@cache
def tool_for(command: type[Command]) -> types.Tool:
    title = " ".join(_SPELLINGS.get(word, word) for word in command.tool().split("_"))
    is_read = issubclass(command, Query) and "output_path" not in command.__struct_fields__
    hints = types.ToolAnnotations(
        read_only_hint=is_read,
        destructive_hint=None if is_read else command.destructive,
        # Tools act on the workspace and the user's own gear. Unset, it means true.
        open_world_hint=False,
    )
    return types.Tool(
        name=command.tool(),
        title=title[0].upper() + title[1:],
        description=description_of(command),
        input_schema=input_schema(command),
        annotations=hints,
    )
