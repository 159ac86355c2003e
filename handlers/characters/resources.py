"""What moves need, cost and earn."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from handlers.characters.character import Character
from handlers.characters.frames import Outcome
from handlers.characters.move import Move
from schemas.characters.move_file import Meter, Resource
from schemas.errors import not_found

Purse: TypeAlias = Mapping[str, int]


def starting_purse(view: Character, given: Mapping[str, int]) -> Purse:
    """What the character starts a round with, and no meter, except as given."""
    used = {name: 0 for move in view.moves.values() for name, _, _ in needs(move)}
    purse = {"meter": 0} | used | {pool.name: pool.start for pool in view.spec.resources}
    for name in given.keys() - purse.keys():
        raise not_found("resource", name, purse, "resources")
    return purse | dict(given)


def needs(move: Move) -> list[tuple[str, int, int | None]]:
    """Each resource that it depends on, with the least and the most that there may be."""
    bounds = [
        (c.name if isinstance(c, Resource) else "meter", c.min or 0, c.max)
        for c in move.spec.preconditions
        if isinstance(c, Meter | Resource)
    ]
    return bounds + [(name, amount, None) for name, amount in costs(move).items()]


def can_afford(bounds: Iterable[tuple[str, int, int | None]], purse: Purse) -> bool:
    return all(
        least <= purse.get(name, 0) and (most is None or purse.get(name, 0) <= most)
        for name, least, most in bounds
    )


def costs(move: Move) -> dict[str, int]:
    spent = (cost for cost in move.spec.costs if cost.type != "health")
    return summed((cost.name or cost.type, cost.amount) for cost in spent)


def balance(move: Move, outcome: Outcome) -> dict[str, int]:
    """What it earns less what it costs, when it connects this way."""
    spec = move.spec
    amounts = [(cost.name or cost.type, -cost.amount) for cost in spec.costs]
    amounts.append(("meter", spec.meter_gain.hit if outcome == "hit" else 0))
    for effects in (spec.on_use, spec.on_hit if outcome == "hit" else spec.on_block):
        amounts.append(("meter", effects.gain_meter or 0))
        amounts += [(change.name, change.delta) for change in effects.resource_deltas or ()]
    return summed(amounts)


def summed(amounts: Iterable[tuple[str, int]]) -> dict[str, int]:
    sums: dict[str, int] = {}
    for name, amount in amounts:
        sums[name] = sums.get(name, 0) + amount
    return sums
