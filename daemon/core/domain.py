"""What a domain declares."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from daemon.core.audit import Audit
from daemon.core.demo import Demo
from daemon.core.host import Host, Service
from daemon.core.tool import Tool
from daemon.system.workspace import Workspace
from handlers import proposals
from handlers.describe import (
    DescribeAction,
    DescribeChange,
    Describer,
    Describers,
    plain_action,
    plain_change,
)
from handlers.merge import Check, Rules
from handlers.state import State
from projections.files import FileFormat
from schemas.changes import Change
from schemas.config import Config
from schemas.proposals import PROPOSALS


class Files(NamedTuple):
    format: FileFormat
    # Each root folder or file, by its name in the log, as a path from the workspace.
    roots: Callable[[Config], Mapping[str, str]]


class Finding(NamedTuple):
    """A line of `backline doctor` or `backline setup`."""

    verdict: Literal["ok", "warning", "problem"]
    topic: str
    text: str


def accept_all(before: State, after: State, changes: Sequence[Change]) -> None:
    pass


@dataclass(frozen=True, kw_only=True)
class Domain:
    name: str
    service: Callable[[Host], Service] = Service
    tools: Sequence[Tool] = ()
    files: Files | None = None
    describe_change: DescribeChange = plain_change
    describe_action: DescribeAction = plain_action
    # Groups whose changes wear off, with the seconds that takes. They hold up no undo of real work.
    transient: Mapping[str, float] = field(default_factory=dict)
    # Dotted fields of its values that only follow from an edit, and so never clash in a merge.
    derived: Collection[str] = ()
    # What `expected_revision` is compared with, for a group.
    revision: Callable[[State, str], str] = State.revision
    # Refuses the result of a merge if it brings in a fault.
    check: Check = accept_all
    # Fetches what the domain needs from the network. Runs with no daemon.
    setup: Callable[[], Iterable[Finding]] | None = None
    # What `backline setup` fetches only when asked, by the name of its option.
    extras: Mapping[str, Callable[[], Iterable[Finding]]] = field(default_factory=dict)
    diagnose: Callable[[Workspace, Config], Iterable[Finding]] | None = None
    audit: Audit | None = None
    demo: Callable[[Demo], None] | None = None


def describers_of(domains: Mapping[str, Domain]) -> Describers:
    own = {name: Describer(d.describe_change, d.describe_action) for name, d in domains.items()}
    return own | {PROPOSALS: proposals.describer(own)}


def rules_of(domains: Mapping[str, Domain]) -> dict[str, Rules]:
    own = {name: Rules(domain.derived, domain.transient) for name, domain in domains.items()}
    in_entries = (f"after.{field}" for domain in domains.values() for field in domain.derived)
    return own | {PROPOSALS: Rules({"client", "time", *in_entries})}
