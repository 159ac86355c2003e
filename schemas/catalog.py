"""The one place that lists the domains.

Each has a `TOOLSET` in `schemas/<name>/tools.py`, which is all that an adapter loads, and a
`DOMAIN` in `daemon/domains/<name>/domain.py`.
"""

from functools import cache
from importlib import import_module
from typing import NamedTuple

from schemas.commands import Command, Toolset
from schemas.errors import not_found

NAMES = ("characters", "patches", "music", "face", "history", "shows")


class Route(NamedTuple):
    domain: str
    tool: str
    command: type[Command]


@cache
def toolsets() -> dict[str, Toolset]:
    return {name: import_module(f"schemas.{name}.tools").TOOLSET for name in NAMES}


@cache
def routes() -> dict[str, Route]:
    """Every name that reaches a tool, aliases included."""
    return {
        name: Route(toolset.name, command.tool(), command)
        for toolset in toolsets().values()
        for command in (*toolset.commands, *toolset.internal)
        for name in (command.tool(), *command.aliases)
    }


def chosen_toolsets(names: str | None) -> list[Toolset]:
    """The toolsets in a comma-separated list, or all of them. History is always on."""
    chosen = {name.strip() for name in (names or "").split(",")} - {""}
    for unknown in chosen.difference(NAMES):
        raise not_found(f"toolset (of {', '.join(NAMES)}) called", unknown, NAMES)
    return [t for name, t in toolsets().items() if not chosen or name in (*chosen, "history")]
