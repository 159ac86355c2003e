"""The history tools, and the commands behind `backline log` and `backline replay`."""

from typing import Annotated, ClassVar, Literal, TypeAlias

from msgspec import Meta, field

from schemas.changes import JsonObject
from schemas.commands import Command, Cursor, Fields, Limit, Query, Read, Write, doc

Name: TypeAlias = Annotated[str, Meta(min_length=1, max_length=200)]
Point: TypeAlias = Name | int
Outcome: TypeAlias = Literal[
    "ok",
    "refused",
    "not_found",
    "validation_error",
    "conflict",
    "io_error",
    "unavailable",
    "limit_exceeded",
    "internal_error",
]
_POINTS = 'A checkpoint, position, command_id, ISO time, "10m ago", "now" or "proposal:NAME"'


class HistoryFilter(Query, frozen=True, kw_only=True):
    session: Annotated[str | None, doc('An id, "current" or "last"')] = None
    client: str | None = None
    domain: str | None = None
    subject: Annotated[Name | None, doc('Whole words, like "test_char 5L"')] = None
    tool_name: str | None = field(default=None, name="tool")
    outcome: Annotated[str | None, doc("ok, refused or an error code")] = None
    since: Annotated[Point | None, doc("As diff's from")] = None
    until: Point | None = None
    reads: Annotated[bool, doc("List reads too")] = False


class GetHistory(HistoryFilter, frozen=True, kw_only=True):
    """What has happened, newest first, one line each: changes, refusals and outside edits."""

    limit: Limit = 30
    cursor: Cursor = None


class Undo(Write, frozen=True):
    """Take back your last change, or one command, or a whole session ("current" is yours).
    Later edits to other fields and lines stay."""

    command_id: str | None = None
    session: str | None = None


class Redo(Write, frozen=True):
    """Put back what you last undid, or one command, or a whole session."""

    command_id: str | None = None
    session: str | None = None


class CreateCheckpoint(Write, frozen=True):
    """Name the present state of the whole workspace, for diff and restore_checkpoint."""

    name: Name
    overwrite: bool = False
    at: Annotated[Point | None, doc("A past point to name instead")] = None


class RestoreCheckpoint(Write, frozen=True):
    """Put the workspace, or one domain, back as it was at a checkpoint. Can be undone."""

    destructive: ClassVar[bool] = True

    name: Name
    domain: str | None = None


class ListCheckpoints(Query, frozen=True):
    """The checkpoints, newest first."""

    limit: Limit = 100
    cursor: Cursor = None


class Diff(Read, frozen=True):
    """What differs between two moments, field by field or line by line."""

    start: Annotated[Point, doc(_POINTS)] = field(name="from")
    to: Point = "now"
    domain: str | None = None
    limit: Limit = 100
    cursor: Cursor = None


class Step(Fields, frozen=True):
    tool: str
    arguments: JsonObject = {}


class Batch(Write, frozen=True):
    """Several writes, of any domains, as one change with one undo. Each step sees those before
    it. If one is refused, none lands."""

    steps: Annotated[tuple[Step, ...], Meta(min_length=1)]


class ListProposals(Query, frozen=True):
    """The proposals that wait: author, what each changes, and whether it still merges."""

    limit: Limit = 50
    cursor: Cursor = None


class ProposalWrite(Write, frozen=True):
    name: Name
    only: Annotated[tuple[str, ...], doc('Just these parts, like "test_char 5L"')] = ()


class AcceptProposal(ProposalWrite, frozen=True):
    """Merge a proposal into the present work, as one step that can be undone."""


class DiscardProposal(ProposalWrite, frozen=True):
    """Drop a proposal. Can be undone."""

    destructive: ClassVar[bool] = True


class FollowHistory(HistoryFilter, frozen=True, kw_only=True):
    """Wait for entries newer than `after`, and give them oldest first."""

    traced: ClassVar[bool] = False

    after: str


class AsOf(Query, frozen=True):
    """What a pure read would have answered at a position of the log, or answers now."""

    traced: ClassVar[bool] = False

    read: str
    arguments: JsonObject = {}
    position: Annotated[int, Meta(ge=0)] | None = None
    proposal: str | None = None


class GetProposal(Query, frozen=True):
    """A proposal in parts that can be accepted alone, each with the `only` that names it."""

    traced: ClassVar[bool] = False

    name: Name
    limit: Limit = 200
    cursor: Cursor = None


class GetSession(Query, frozen=True):
    """A session call by call: arguments, outcome, duration, events and hardware traffic."""

    traced: ClassVar[bool] = False

    session: str
    command_id: str | None = None


class ExportSession(Query, frozen=True):
    """A session and the state that it started from, as JSON Lines."""

    session: str


class CheckSession(Query, frozen=True):
    """Decide a session's commands again, and report the first outcome that differs."""

    session: str


class StartReplay(Command, frozen=True):
    """Set the hardware to where a session, or an exported file, began."""

    session: str | None = None
    file: str | None = None


class AdvanceReplay(Command, frozen=True):
    """Play the steps up to this one. It must come every few seconds, or the replay ends."""

    traced: ClassVar[bool] = False

    played: Annotated[int, Meta(ge=0)]
    speed: Annotated[float, Meta(gt=0)] = 1.0


class EndReplay(Command, frozen=True):
    """Return the hardware to the present."""
