"""Cords that Max accepts, but that will not do what was meant."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from handlers.patches import reference
from handlers.patches.model import BOX, SUBPATCHERS, Cord, class_of, cords_among, cords_in
from handlers.state import Group
from schemas.errors import shortened

# These delay by a whole signal vector, or may hide something that does. delay~ does not: it can
# delay by less, so its output cannot be fed back to its input.
_BREAK_LOOPS = frozenset({"tapin~", "tapout~", "mc.tapin~", "mc.tapout~", "bpatcher", *SUBPATCHERS})
_FOLLOWED_ONE_BY_ONE = 6


def carries_signal(group: Group, cord: Cord) -> bool:
    box = group[BOX + cord.source]["box"]
    kinds = box.get("outlettype")
    if isinstance(kinds, list) and cord.outlet < len(kinds):
        return kinds[cord.outlet] in ("signal", "multichannelsignal")
    # Of a varying number of outlets, only the first is sure to be what the reference says.
    return cord.outlet == 0 and reference.gives_signal(class_of(box), 0)


def signal_warnings(group: Group, added: Iterable[Cord]) -> list[str]:
    signals = [cord for cord in added if carries_signal(group, cord)]
    warnings = [
        f"{cord} sends a signal into an inlet of {name} that takes only messages, so it will do "
        "nothing. snapshot~ turns a signal into numbers."
        for cord in signals
        if reference.is_control_only(name := _class_at(group, cord.dest), cord.inlet)
    ]
    if loop := _loop_through(group, signals):
        has_delay = any(_class_at(group, id).removeprefix("mc.") == "delay~" for id in loop)
        warnings.append(
            f"{shortened(' -> '.join(loop), 300)} is a signal loop, which stops Max's audio. "
            + "delay~ cannot be fed back. " * has_delay
            + "Put tapin~ and tapout~, or send~ and receive~, in it."
        )
    return warnings


def _class_at(group: Group, id: str) -> str:
    return class_of(group[BOX + id]["box"])


def _loop_through(group: Group, added: Sequence[Cord]) -> list[str]:
    onward = _downstream(group, {cord.dest for cord in added})
    back: dict[str, list[str]] = defaultdict(list)
    for source, dests in sorted(onward.items()):
        for dest in dests:
            back[dest].append(source)
    between = _reach(back, (cord.source for cord in added))
    try:
        TopologicalSorter({id: back[id] for id in sorted(between)}).prepare()
    except CycleError as error:
        return list(error.args[1])
    return []


def _downstream(group: Group, ids: set[str]) -> dict[str, list[str]]:
    """Where each object sends its signal undelayed, for all that these objects feed."""
    onward: dict[str, list[str]] = {}
    leaving: dict[str, list[Cord]] = defaultdict(list)
    is_indexed = False
    while ids:
        # Most cords lead only a step or two further, which is quicker to follow than to index.
        if not is_indexed:
            is_indexed = len(onward) + len(ids) > _FOLLOWED_ONE_BY_ONE
            for cord in cords_in(group) if is_indexed else cords_among(group, ids):
                if is_indexed or cord.source in ids:
                    leaving[cord.source].append(cord)
        for id in ids:
            onward[id] = sorted(
                cord.dest
                for cord in leaving[id]
                if carries_signal(group, cord) and _class_at(group, cord.dest) not in _BREAK_LOOPS
            )
        ids = {dest for id in ids for dest in onward[id] if dest not in onward}
    return onward


def _reach(edges: Mapping[str, list[str]], starts: Iterable[str]) -> set[str]:
    waiting = list(starts)
    reached = set(waiting)
    while waiting:
        fresh = set(edges.get(waiting.pop(), ())) - reached
        reached |= fresh
        waiting += fresh
    return reached
