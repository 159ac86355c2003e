"""A move frame by frame: its meter, and the boxes that are out."""

from collections.abc import Iterator
from itertools import groupby
from typing import Literal, NamedTuple

from handlers.characters.frames import Outcome
from handlers.characters.move import Move
from schemas.characters.move_file import Aabb, Box, Capsule, Circle, Shape, Span

LEGEND = "s startup, a active, r recovery, ? unknown; h hitstun, b blockstun, . free"


class Drawn(NamedTuple):
    kind: Literal["push", "hurt", "invulnerable", "hit"]
    shape: Shape


class Still(NamedTuple):
    """A run of frames on which nothing changes."""

    first: int
    last: int
    phase: str
    boxes: tuple[Drawn, ...]


def attacker_meter(move: Move) -> str:
    """Empty where the startup is unknown."""
    spec, total = move.spec, move.frames.total
    if spec.startup is None:
        return ""
    meter = "s" * spec.startup + "a" * (spec.active or 1)
    if total is None:
        return meter + "???"
    meter = meter.ljust(total, "r" if spec.active else "?")[:total]
    if not spec.hits:
        return meter
    struck = {frame for hit in spec.hits for frame in range(hit.frames[0], hit.frames[1] + 1)}
    return "".join("a" if frame in struck else letter for frame, letter in enumerate(meter))


def defender_meter(move: Move, outcome: Outcome) -> str:
    stunned: set[int] = set()
    for contact in move.frames.contacts:
        if stun := contact.stun(outcome):
            stunned = {frame for frame in stunned if frame <= contact.frame}
            stunned.update(range(contact.frame + 1, contact.frame + 1 + stun))
    return "".join(outcome[0] if n in stunned else "." for n in range(max(stunned, default=-1) + 1))


def stills(move: Move) -> list[Still]:
    timed, meter = list(_timed_boxes(move)), attacker_meter(move)
    length = move.frames.total or max([len(meter), *(span[1] + 1 for span, _ in timed)])

    def look(frame: int) -> tuple[str, tuple[Drawn, ...]]:
        boxes = tuple(drawn for (first, last), drawn in timed if first <= frame <= last)
        return meter[frame : frame + 1] or "?", boxes

    runs = ((looks, list(frames)) for looks, frames in groupby(range(length), look))
    return [Still(frames[0], frames[-1], *looks) for looks, frames in runs]


def _timed_boxes(move: Move) -> Iterator[tuple[Span, Drawn]]:
    spec = move.spec
    for pushbox in spec.pushboxes:
        yield pushbox.frames, Drawn("push", _shape(pushbox.box))
    for hurtbox in spec.hurtboxes:
        yield hurtbox.frames, Drawn("hurt", _shape(hurtbox.box))
    for shaped in spec.advanced_hurtboxes:
        for shape in shaped.boxes:
            yield shaped.frames, Drawn("invulnerable" if shaped.flags else "hurt", shape)
    for hitbox in spec.hitboxes:
        yield hitbox.frames, Drawn("hit", _shape(hitbox.box))
    for hit in spec.hits:
        yield from ((hit.frames, Drawn("hit", shape)) for shape in hit.hitboxes)


def _shape(box: Box) -> Aabb:
    return Aabb(box.x, box.y, box.w, box.h)


def reach(move: Move) -> int | None:
    """How far forward its hitboxes go, leaving any rotation aside."""
    hitboxes = (drawn.shape for _, drawn in _timed_boxes(move) if drawn.kind == "hit")
    return max(map(_front, hitboxes), default=None)


def _front(shape: Shape) -> int:
    if isinstance(shape, Circle):
        return shape.x + shape.r
    return max(shape.x1, shape.x2) + shape.r if isinstance(shape, Capsule) else shape.x + shape.w
