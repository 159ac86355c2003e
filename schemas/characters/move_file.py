"""A move's file, as Framesmith loads it. Files are stored as they are; these only read them."""

from typing import Annotated, Any, Literal, TypeAlias

from msgspec import Meta, Struct, field

from schemas.characters.limits import BOX_EXTENT, LONGEST_PHASE

Frame: TypeAlias = Annotated[int, Meta(ge=0, le=LONGEST_PHASE)]
Amount: TypeAlias = Annotated[int, Meta(ge=0, le=65535)]
Positive: TypeAlias = Annotated[int, Meta(ge=1, le=65535)]
Signed: TypeAlias = Annotated[int, Meta(ge=-(2**31), lt=2**31)]
Percent: TypeAlias = Annotated[int, Meta(ge=0, le=100)]
Fraction: TypeAlias = Annotated[float, Meta(ge=0, le=1)]
Offset: TypeAlias = Annotated[int, Meta(ge=-BOX_EXTENT, le=BOX_EXTENT)]
Size: TypeAlias = Annotated[int, Meta(ge=1, le=BOX_EXTENT)]
Span: TypeAlias = tuple[Frame, Frame]
Tag: TypeAlias = Annotated[str, Meta(pattern=r"^[a-z0-9_]+\Z")]
Guard: TypeAlias = Literal["high", "mid", "low", "unblockable"]
Flag: TypeAlias = Literal[
    "strike_invuln", "throw_invuln", "projectile_invuln", "full_invuln", "armor"
]


class Part(Struct, frozen=True):
    pass


class Typed(Struct, frozen=True, tag_field="type", tag=str.lower):
    """Told apart by its `type`, which is the class's name in lower case."""


class Box(Part, frozen=True):
    x: Offset
    y: Offset
    w: Size
    h: Size


class TimedBox(Part, frozen=True):
    frames: Span
    box: Box


class Aabb(Typed, frozen=True):
    x: Offset
    y: Offset
    w: Size
    h: Size


class Rect(Typed, frozen=True):
    x: Offset
    y: Offset
    w: Size
    h: Size
    angle: float


class Circle(Typed, frozen=True):
    x: Offset
    y: Offset
    r: Size


class Capsule(Typed, frozen=True):
    x1: Offset
    y1: Offset
    x2: Offset
    y2: Offset
    r: Size


Shape: TypeAlias = Aabb | Rect | Circle | Capsule


class Hit(Part, frozen=True):
    frames: Span
    damage: Amount
    hitstun: Frame
    blockstun: Frame
    hitstop: Frame
    guard: Guard
    hitboxes: tuple[Shape, ...]
    cancels: tuple[str, ...]
    chip_damage: Amount | None = None


class ShapedHurtbox(Part, frozen=True):
    frames: Span
    boxes: tuple[Shape, ...]
    flags: tuple[Flag, ...] | None = None


class Bounded(Typed, frozen=True, kw_only=True):
    min: Amount | None = None
    max: Amount | None = None


class Meter(Bounded, frozen=True):
    pass


class ComboCount(Bounded, frozen=True):
    pass


class Distance(Bounded, frozen=True):
    pass


class Resource(Bounded, frozen=True):
    name: str


class EntityCount(Bounded, frozen=True):
    tag: str


class Charge(Typed, frozen=True):
    direction: str
    min_frames: Positive


class InState(Typed, frozen=True, tag="state"):
    name: str = field(name="in")


class OpponentState(Typed, frozen=True):
    names: tuple[str, ...] = field(name="in")


class Health(Typed, frozen=True):
    min_percent: Percent | None = None
    max_percent: Percent | None = None


class Grounded(Typed, frozen=True):
    pass


class Airborne(Typed, frozen=True):
    pass


Precondition: TypeAlias = (
    Meter
    | ComboCount
    | Distance
    | Resource
    | EntityCount
    | Charge
    | InState
    | OpponentState
    | Health
    | Grounded
    | Airborne
)


class Cost(Part, frozen=True):
    type: Literal["meter", "health", "resource"]
    amount: Positive
    name: str | None = None


class Vector(Part, frozen=True):
    x: float
    y: float


class Movement(Part, frozen=True):
    distance: Positive | None = None
    direction: str | None = None
    curve: str | None = None
    airborne: bool | None = None
    velocity: Vector | None = None
    acceleration: Vector | None = None
    frames: Span | None = None


class SuperFreeze(Part, frozen=True):
    frames: Positive
    zoom: Annotated[float, Meta(gt=0)] | None = None
    darken: Fraction | None = None
    flash: bool | None = None


class Emitted(Part, frozen=True):
    id: str
    args: dict[str, Any] | None = None


class Notify(Part, frozen=True):
    frame: Amount
    events: tuple[Emitted, ...] | None = None


class ResourceDelta(Part, frozen=True):
    name: str
    delta: Signed


class Effects(Part, frozen=True):
    gain_meter: Amount | None = None
    events: tuple[Emitted, ...] | None = None
    resource_deltas: tuple[ResourceDelta, ...] | None = None


class EnteredState(Part, frozen=True):
    name: str
    duration: Amount | None = None
    persistent: bool | None = None
    exit_input: str | None = None


class Spawned(Part, frozen=True):
    type: str
    tag: str
    data: str
    position: Vector | None = None


class OnUse(Effects, frozen=True):
    enters_state: EnteredState | None = None
    spawn_entity: Spawned | None = None


class Status(Part, frozen=True):
    type: Literal["poison", "burn", "stun", "slow", "weaken", "seal"]
    duration: Positive
    damage_per_frame: Positive | None = None
    multiplier: Fraction | None = None
    damage_multiplier: float | None = None
    move_types: tuple[str, ...] | None = None


class Knockback(Part, frozen=True):
    type: str
    x: float | None = None
    y: float | None = None


class OnHit(Effects, frozen=True):
    heal: Amount | None = None
    status: tuple[Status, ...] | None = None
    knockback: Knockback | None = None
    wall_bounce: bool | None = None
    ground_bounce: bool | None = None


class OnBlock(Effects, frozen=True):
    pushback: Signed | None = None


class Pushback(Part, frozen=True):
    hit: Signed = 0
    block: Signed = 0


class MeterGain(Part, frozen=True):
    hit: Amount = 0
    whiff: Amount = 0


class MoveFile(Part, frozen=True):
    """A number that is None is unknown, which is not the same as zero."""

    input: str = ""
    name: str = ""
    type: str | None = None
    tags: tuple[Tag, ...] = ()
    base: str | None = None
    parent: str | None = None
    trigger: Literal["press", "release", "hold"] | None = None
    startup: Frame | None = None
    active: Frame | None = None
    recovery: Frame | None = None
    total: Frame | None = None
    damage: Amount | None = None
    hitstun: Frame | None = None
    blockstun: Frame | None = None
    hitstop: Frame | None = None
    guard: Guard | None = None
    hitboxes: tuple[TimedBox, ...] = ()
    hurtboxes: tuple[TimedBox, ...] = ()
    pushboxes: tuple[TimedBox, ...] = ()
    pushback: Pushback = Pushback()
    meter_gain: MeterGain = MeterGain()
    animation: str = ""
    hits: tuple[Hit, ...] = ()
    advanced_hurtboxes: tuple[ShapedHurtbox, ...] = ()
    preconditions: tuple[Precondition, ...] = ()
    costs: tuple[Cost, ...] = ()
    movement: Movement | None = None
    super_freeze: SuperFreeze | None = None
    notifies: tuple[Notify, ...] = ()
    on_use: OnUse = OnUse()
    on_hit: OnHit = OnHit()
    on_block: OnBlock = OnBlock()
    properties: dict[str, Any] = {}
