"""Undo and redo, over the changes that records carry.

For each subject, the records that stand form a chain in log order, each starting from the value
that the last one left. Undo takes links off the end of a chain and redo puts them back on, so
neither ever skips over work that stands.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

from handlers.state import EMPTY, State, States
from schemas.changes import Change, Event, LoggedEvent, Subject, same
from schemas.records import Record

ByDomain: TypeAlias = Mapping[str, Sequence[Change]]


class Moved(Exception):
    """A subject does not have the value that the undo or redo starts from."""

    def __init__(self, domain: str, subject: Subject) -> None:
        self.domain = domain
        self.subject = subject


def undoing(states: States, records: Sequence[Record]) -> ByDomain:
    steps = reversed(list(steps_of(records)))
    return _net(states, ((domain, change.reversed()) for domain, change in steps))


def redoing(states: States, records: Sequence[Record]) -> ByDomain:
    return _net(states, steps_of(records))


def steps_of(records: Iterable[Record]) -> Iterator[tuple[str, Change]]:
    for record in records:
        for event in record.events:
            for change in event.changes:
                yield event.domain, change


def _net(states: States, steps: Iterable[tuple[str, Change]]) -> ByDomain:
    values: dict[str, dict[Subject, object]] = {}
    for domain, change in steps:
        reached = values.setdefault(domain, {})
        present = reached.get(change.subject, states.get(domain, EMPTY).get(change.subject))
        if not same(present, change.before):
            raise Moved(domain, change.subject)
        reached[change.subject] = change.after
    return {domain: states.get(domain, EMPTY).changes_to(values[domain]) for domain in values}


def between(before: State, after: State) -> list[Change]:
    """The changes that lead from one state to another, in order of subject."""
    changes = []
    for group in sorted(before.groups.keys() | after.groups.keys()):
        old, new = before.group(group), after.group(group)
        if old is not new:
            for name in sorted(old.keys() | new.keys()):
                if not same(old.get(name), new.get(name)):
                    changes.append(Change(Subject(group, name), old.get(name), new.get(name)))
    return changes


def as_events(kind: type[Event], changes: ByDomain) -> tuple[LoggedEvent, ...]:
    return tuple(
        kind(changes=tuple(some)).logged(domain) for domain, some in changes.items() if some
    )
