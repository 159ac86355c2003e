"""A proposal is a set of changes that wait. It is always seen merged onto the present."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import msgspec

from handlers.describe import (
    Describer,
    Describers,
    lines_for,
    subject_words,
    words_of,
)
from handlers.merge import Clash, Rules, Step, merge_change
from handlers.state import EMPTY, Group, State, States
from schemas.changes import Change, LoggedEvent, Subject, same
from schemas.commands import Envelope
from schemas.errors import Refusal, invalid, not_found, shortened
from schemas.history.events import ProposalAccepted, ProposalDiscarded
from schemas.proposals import POINT_PREFIX, PROPOSALS, Proposed

_LONGEST_NAME = 200


class View(NamedTuple):
    """`base` with a proposal's `entries` applied. Where they clash, it has the proposal's side."""

    base: States
    entries: Group
    states: States
    clashes: Mapping[str, list[Clash]]


def checked_name(name: str) -> str:
    name = name.removeprefix(POINT_PREFIX)
    tidy = " ".join(name.split()).lstrip("/")
    if not name or name != tidy or len(name) > _LONGEST_NAME or not name.isprintable():
        message = f"A proposal's name is up to {_LONGEST_NAME} characters: words on one line."
        raise invalid(message, "proposal", name, suggestion=tidy[:_LONGEST_NAME] or None)
    return name


def entries_of(proposals: State, name: str, field: str) -> Group:
    if entries := proposals.group(name):
        return entries
    raise not_found("proposal", name, proposals.names(), field)


def step_of(entry: Proposed) -> Step:
    return entry["domain"], Change(Subject(*entry["subject"]), entry["before"], entry["after"])


def view(base: States, name: str, rules: Mapping[str, Rules], last: View | None = None) -> View:
    """Given the `last` view, only what has moved since is merged again."""
    entries = base.get(PROPOSALS, EMPTY).group(name)
    last = last or View(base, {}, base, {})
    states, moved = dict(last.states), set()
    for domain in base.keys() | last.base.keys():
        then, now = last.base.get(domain, EMPTY), base.get(domain, EMPTY)
        if then is not now:
            names = then.groups.keys() | now.groups.keys()
            groups = {n: now.group(n) for n in names if then.group(n) is not now.group(n)}
            states[domain] = states.get(domain, EMPTY).with_groups(groups)
            moved |= {(domain, group) for group in groups if domain != PROPOSALS}

    due = [key for key, entry in entries.items() if entry is not last.entries.get(key)]
    if moved:
        due += [key for key, e in entries.items() if (e["domain"], e["subject"][0]) in moved]
    clashes = dict(last.clashes)
    values: dict[str, dict[Subject, object]] = {}
    for key in (*(last.entries.keys() - entries.keys()), *due):
        domain, change = step_of(entries.get(key) or last.entries[key])
        value, found = base.get(domain, EMPTY).get(change.subject), list[Clash]()
        if key in entries:
            value, found = merge_change(domain, change, value, rules.get(domain, Rules()))
        values.setdefault(domain, {})[change.subject] = value
        if found:
            clashes[key] = found
        else:
            clashes.pop(key, None)
    for domain, own in values.items():
        states[domain] = states.get(domain, EMPTY).having(own.items())
    return View(base, entries, states, clashes)


def propose(seen: View, name: str, steps: Iterable[Step], sent: Envelope) -> tuple[Change, ...]:
    """The changes to a proposal that put these steps, decided on its view, into it."""
    values: dict[Subject, Proposed | None] = {}
    for domain, change in steps:
        key = msgspec.json.encode((domain, *change.subject)).decode()
        present = seen.base.get(domain, EMPTY).get(change.subject)
        # An edit elsewhere in the value must not hide that it clashes.
        before = seen.entries[key]["before"] if key in seen.clashes else present
        entry = Proposed(
            domain=domain,
            subject=list(change.subject),
            before=before,
            after=change.after,
            client=sent.client,
            time=sent.time,
        )
        values[Subject(name, key)] = None if same(present, change.after) else entry
    return seen.base.get(PROPOSALS, EMPTY).changes_to(values)


def refuse_dropping_others(changes: Iterable[Change], client: str) -> None:
    """A discard or an undo in a proposal takes effect at once, so it cannot itself be proposed."""
    for change in changes:
        if change.before and (author := change.before["client"]) != client:
            raise Refusal(
                "conflict",
                f"That would drop what {author} proposed in {change.subject.group!r}. "
                "In review mode, or with `proposal`, a client can take back only its own.",
                suggestion="Ask the user to discard it.",
            )


def chosen(entries: Group, only: Sequence[str]) -> Group:
    """The entries that have all the words of some part, or every entry if no part is named.

    A part can also be an entry's own key, which names no other.
    """
    found = {key: entries[key] for key in only or entries if key in entries}
    words = {key: subject_words((e["domain"], *e["subject"])) for key, e in entries.items()}
    for part in (part for part in only if part not in entries):
        wanted = words_of([part])
        if not wanted or not (keys := [key for key in entries if wanted <= words[key]]):
            parts = (" ".join(entry["subject"]) for entry in entries.values())
            raise not_found("part of that proposal called", part, parts, "only")
        found |= {key: entries[key] for key in keys}
    return found


def as_events(entries: Iterable[Proposed]) -> list[LoggedEvent]:
    """For describing them."""
    changes: dict[str, list[Change]] = {}
    for domain, change in map(step_of, entries):
        changes.setdefault(domain, []).append(change)
    return [LoggedEvent(domain, "", tuple(own)) for domain, own in changes.items()]


def describer(describers: Describers) -> Describer:
    """A change to a proposal, in the words of the domain that it is about."""

    def describe(removed: str, change: Change) -> str:
        old, new = change.before, change.after
        entry = new | {"before": old["after"]} if old and new else new or old
        verb = "proposed in" if new else removed
        line = lines_for(as_events([entry]), describers)[0]
        return f"{verb} {shortened(change.subject.group, 60)}: {line}"

    by_event = {
        ProposalAccepted.__name__: partial(describe, "accepted from"),
        ProposalDiscarded.__name__: partial(describe, "discarded from"),
    }
    return Describer(partial(describe, "taken out of"), by_event=by_event)
