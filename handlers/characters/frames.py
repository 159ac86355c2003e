"""Frame arithmetic.

Frames count from 0, and `startup` is the number before the first active one, so the figure that
players call startup is one more. Contact is on a hit's first frame and stun counts those after it.
"""

import re
from typing import Literal, NamedTuple, TypeAlias, TypeGuard

from msgspec import Struct

from handlers.characters.shapes import object_at
from schemas.characters.move_file import Airborne, InState, MoveFile

Outcome: TypeAlias = Literal["hit", "block"]

# Keys of `properties` in an imported move: its cells as they were written, any advantage that no
# stun could be worked out from (with the timing it was published for), and what a hit leaves.
SHEET = "sheet"
PUBLISHED = "published"
HIT_EFFECT = "hit_effect"

CONVENTION = (
    "startup counts the frames before the first active one; players' startup is "
    "first_active_frame. Advantage is stun - (active - 1 + recovery), from the last hit of a "
    "multi-hit move. Framesmith itself shows stun - recovery, which is active - 1 higher."
)

_AIR_INPUT = re.compile(r"[ndf]?[jJ][.>]|j\d*[A-Z]|[789] ?>")
# 5MP > HP continues another move, and BT.1 and ws2 need a stance.
_DEPENDENT_INPUT = re.compile(r".+>|h?[A-Z]{1,4}\.|ws[0-9]|\(.*\)\.")


class Contact(NamedTuple):
    frame: int
    hitstun: int | None
    blockstun: int | None

    def stun(self, outcome: Outcome) -> int | None:
        return self.hitstun if outcome == "hit" else self.blockstun


class Frames(Struct, frozen=True):
    """What a move's numbers come to. None is unknown, or does not apply."""

    kind: str
    first_active: int | None
    total: int | None
    contacts: tuple[Contact, ...]
    on_hit: int | None
    on_block: int | None
    is_attack: bool
    is_throw: bool
    is_projectile: bool
    is_air: bool
    is_follow_up: bool
    # Set where the advantage on hit is no promise of a link: "knockdown", "launch" or "can_guard".
    hit_effect: str | None

    def advantage(self, outcome: Outcome) -> int | None:
        return self.on_hit if outcome == "hit" else self.on_block

    @property
    def flags(self) -> list[str]:
        return self.flags_on("hit")

    def flags_on(self, outcome: Outcome) -> list[str]:
        marks = {"throw": self.is_throw, "projectile": self.is_projectile, "air": self.is_air}
        named = [name for name, is_so in marks.items() if is_so]
        return [*named, self.hit_effect] if self.hit_effect and outcome == "hit" else named


def frames_of(move: MoveFile) -> Frames:
    total, contacts = total_of(move), _contacts(move)
    kind = move.type or _guessed_kind(move)
    spawned = move.on_use.spawn_entity
    is_imported = SHEET in move.properties
    is_air = (
        any(isinstance(condition, Airborne) for condition in move.preconditions)
        or "aerial" in move.tags
        or bool(_AIR_INPUT.match(move.input))
    )
    strikes = move.damage or move.hitstun or move.blockstun or move.hitboxes or move.hits
    may_strike = move.damage is None and kind not in ("movement", "system")
    return Frames(
        kind=kind,
        first_active=None if move.startup is None else move.startup + 1,
        total=total,
        contacts=contacts,
        on_hit=_advantage(move, "hit", total, contacts),
        on_block=_advantage(move, "block", total, contacts),
        is_attack=bool(strikes or may_strike or PUBLISHED in move.properties),
        is_throw=kind == "throw" or "throw" in move.tags,
        is_projectile=bool(spawned and spawned.type == "projectile") or "projectile" in move.tags,
        is_air=is_air,
        is_follow_up=bool(move.parent)
        or any(isinstance(condition, InState) for condition in move.preconditions)
        or (is_imported and not is_air and bool(_DEPENDENT_INPUT.match(move.input))),
        hit_effect=_hit_effect(move),
    )


def total_of(move: MoveFile) -> int | None:
    if move.total:
        return move.total
    if move.startup is None or move.active is None or move.recovery is None:
        return None
    return move.startup + move.active + move.recovery


def frames_after_contact(move: MoveFile) -> int | None:
    """How long the attacker is still busy after the last hit connects."""
    total, contacts = total_of(move), _contacts(move)
    return None if total is None or not contacts else total - 1 - contacts[-1].frame


def _contacts(move: MoveFile) -> tuple[Contact, ...]:
    if move.hits:
        hits = sorted(move.hits, key=lambda hit: hit.frames)
        return tuple(Contact(h.frames[0], h.hitstun or None, h.blockstun or None) for h in hits)
    if move.startup is None:
        return ()
    return (Contact(move.startup, move.hitstun or None, move.blockstun or None),)


def _advantage(
    move: MoveFile, outcome: Outcome, total: int | None, contacts: tuple[Contact, ...]
) -> int | None:
    if total is not None and contacts and (stun := contacts[-1].stun(outcome)):
        return stun - (total - 1 - contacts[-1].frame)
    published = object_at(move.properties, PUBLISHED)
    advantage = published.get(f"advantage_on_{outcome}")
    if not _is_frames(advantage):
        return None
    for phase, now in (("active", move.active), ("recovery", move.recovery)):
        if now is not None and _is_frames(then := published.get(phase)):
            advantage -= now - then
    return advantage


def _is_frames(value: object) -> TypeGuard[int]:
    return type(value) is int and abs(value) < 10**6


def _guessed_kind(move: MoveFile) -> str:
    """With no type: the tag that Framesmith's migration leaves, or its editor's guess."""
    for kind in ("super", "special", "throw", "movement", "system", "normal"):
        if kind in move.tags:
            return kind
    motion = max(map(len, re.findall(r"[0-9]+", move.input)), default=0)
    return "super" if motion >= 6 else "special" if motion >= 3 else "normal"


def _hit_effect(move: MoveFile) -> str | None:
    effect, on_hit = move.properties.get(HIT_EFFECT), move.on_hit
    if isinstance(effect, str) and effect:
        return effect
    launches = on_hit.knockback and on_hit.knockback.type == "launch"
    if launches or on_hit.wall_bounce or on_hit.ground_bounce:
        return "launch"
    return "knockdown" if "knockdown" in move.tags else None
