"""Changes in words. A domain supplies its own, usually with the help of `describe_fields`."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import takewhile
from typing import NamedTuple, TypeAlias

import msgspec

from handlers.paging import some
from schemas.changes import Change, Json, LoggedEvent, same
from schemas.commands import snake_case
from schemas.errors import shortened
from schemas.proposals import PROPOSALS
from schemas.records import Record
from schemas.sources import CONFLICTS, SOURCES, FilesTakenIn, Source

DescribeChange: TypeAlias = Callable[[Change], str]
DescribeAction: TypeAlias = Callable[[LoggedEvent], str]

_FIELDS_IN_A_LINE = 4
_CHANGES_IN_A_LINE = 3
_LONGEST_LINE = 400
_LONGEST_VALUE = 40
_LEAD_IN = 10
_MERGES = {"restore_checkpoint": "restored checkpoint", "accept_proposal": "accepted proposal"}
_WORD = re.compile(r"[^\s/]+")


def differing_fields(before: Json, after: Json, path: str = "") -> Iterator[tuple[str, Json, Json]]:
    """Each field that differs, as (dotted path, before, after)."""
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            inner = f"{path}.{key}" if path else key
            yield from differing_fields(before.get(key), after.get(key), inner)
    elif _are_parallel_lists_of_objects(before, after):
        for index, (old, new) in enumerate(zip(before, after, strict=True)):
            yield from differing_fields(old, new, f"{path}[{index}]")
    elif not same(before, after):
        yield path, before, after


def _are_parallel_lists_of_objects(before: Json, after: Json) -> bool:
    return (
        isinstance(before, list)
        and isinstance(after, list)
        and len(before) == len(after)
        and all(isinstance(item, dict) for item in before + after)
    )


def describe_fields(label: str, change: Change) -> str:
    """One line, such as "test_char 5L: startup 7 -> 6"."""
    if change.before is None:
        return f"{label}: created"
    if change.after is None:
        return f"{label}: deleted"
    fields = [
        f"{path} {_from_and_to(before, after)}".lstrip()
        for path, before, after in differing_fields(change.before, change.after)
    ]
    return f"{label}: {some(fields, _FIELDS_IN_A_LINE) or 'reformatted'}"


def plain_change(change: Change) -> str:
    return describe_fields(" ".join(change.subject), change)


def plain_action(event: LoggedEvent) -> str:
    """Such as "message sent: device synth, id gain, message set 0.5"."""
    details = [
        f"{key} {shortened(_unquoted(value), _LONGEST_VALUE)}"
        for key, value in event.details.items()
        if value is not None
    ]
    name = snake_case(event.name).replace("_", " ")
    return f"{name}: {some(details, _FIELDS_IN_A_LINE)}" if details else name


class Describer(NamedTuple):
    """How one domain describes its changes and its actions."""

    change: DescribeChange = plain_change
    action: DescribeAction = plain_action
    # In place of `change`, for the events whose name says more than their changes do.
    by_event: Mapping[str, DescribeChange] = {}


Describers: TypeAlias = Mapping[str, Describer]


def describer_of(describers: Describers, domain: str) -> Describer:
    """The log may hold the work of a domain that this release lacks."""
    return describers.get(domain, Describer())


def lines_for(events: Iterable[LoggedEvent], describers: Describers) -> list[str]:
    """A line for each change and each action. Whatever users' text it quotes, it stays short."""
    lines = []
    for event in events:
        words = describer_of(describers, event.domain)
        describe = words.by_event.get(event.name, words.change)
        said = [describe(change) for change in event.changes if change.subject.group != SOURCES]
        for change in event.changes:
            if change.subject.group == SOURCES and (not said or "problem" in (change.after or ())):
                lines.append(_describe_file(change))
        lines += said if event.changes else [words.action(event)]
    return [as_a_line(line) for line in lines]


def as_a_line(text: str) -> str:
    return " ".join(shortened(text, _LONGEST_LINE).splitlines())


def one_line(lines: list[str]) -> str:
    return some(lines, _CHANGES_IN_A_LINE, "; ")


def _describe_file(change: Change) -> str:
    path = change.subject.name
    if change.after is None:
        return f"{path}: removed"
    if problem := msgspec.convert(change.after, Source).problem:
        return f"{path} does not parse: {problem}"
    if change.before and change.before.get("blob") == change.after.get("blob"):
        return f"{path}: its mode, link or encoding is noted"
    return f"{path}: {'parses again' if 'problem' in (change.before or ()) else 'reformatted'}"


def _unquoted(value: Json) -> str:
    if isinstance(value, list | tuple):
        return " ".join(map(_unquoted, value))
    return value if isinstance(value, str) else _shown(value)


def _from_and_to(before: Json, after: Json) -> str:
    """Long values that begin alike are shown from where they part."""
    old, new = _shown(before), _shown(after)
    alike = sum(1 for _ in takewhile(bool, map(str.__eq__, old, new)))
    if alike > _LONGEST_VALUE - _LEAD_IN and max(len(old), len(new)) > _LONGEST_VALUE:
        old, new = (f"…{text[alike - _LEAD_IN :]}" for text in (old, new))
    return f"{shortened(old, _LONGEST_VALUE)} -> {shortened(new, _LONGEST_VALUE)}"


def _shown(value: Json) -> str:
    return "unset" if value is None else msgspec.json.encode(value).decode()


def record_line(record: Record, describers: Describers) -> str:
    if record.is_base:
        return "the history up to here was pruned"
    if record.undoes or record.redoes:
        # Where the work cancelled itself out, an event with no changes only marks the place.
        events = [event for event in record.events if event.changes]
        line = one_line(lines_for(events, describers)) or "nothing differs"
        return f"{'undid' if record.undoes else 'redid'}: {line}"
    if merged := _MERGES.get(record.command.tool):
        # What leaves a proposal would only repeat what enters the work.
        work = [event for event in record.events if event.domain != PROPOSALS]
        line = one_line(lines_for(work, describers) or lines_for(record.events, describers))
        return as_a_line(f"{merged} {record.command.arguments.get('name')}: {line}")
    line = one_line(lines_for(record.events, describers))
    if record.command.origin == "outside":
        if git := record.command.arguments.get("git"):
            return as_a_line("git {operation}, now {branch} at {commit}: ".format_map(git) + line)
        if paths := [path for event in record.events for path in event.details.get(CONFLICTS, ())]:
            return as_a_line(f"conflict: a save of {some(paths, 3)} replaced a tool's edit: {line}")
    if found := _files_first_seen(record):
        # Else it reads as if Backline had made them, and as if undoing it were harmless.
        return f"found {found} {'file' if found == 1 else 'files'} on disk: {line}"
    return line


def _files_first_seen(record: Record) -> int:
    """How many files a record found on disk, if it did nothing else and all were new."""
    found = [event for event in record.events if event.name == FilesTakenIn.__name__]
    changes = [change for event in found for change in event.changes]
    if any(change.before is not None for change in changes):
        return 0
    return sum(change.subject.group == SOURCES for change in changes)


def words_of(names: Iterable[str]) -> set[str]:
    return {word for name in names for word in _WORD.findall(name.lower())}


def subject_words(names: Iterable[str]) -> set[str]:
    """What a subject answers to: "states/5L.json" and "move:5L" are both found by "5L"."""
    words = words_of(names)
    return (
        words | {word.rpartition(".")[0] for word in words} | {w.partition(":")[2] for w in words}
    )
