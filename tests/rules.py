"""Given events, when a command, then events: the rules, with no daemon."""

import msgspec

from handlers.state import evolve
from schemas.arguments import read_arguments
from schemas.changes import LoggedEvent


def command(kind, **arguments):
    return read_arguments(arguments, kind)


def after(state, decision):
    """The state once a decision's events have been through the log."""
    for event in decision.events:
        stored = msgspec.json.encode(event.logged("test"))
        state = evolve(state, msgspec.json.decode(stored, type=LoggedEvent))
    return state
