"""The messages that displays are sent, and the answers that they give."""

from functools import cached_property
from typing import NamedTuple

import msgspec

from projections.face.scenes import Look
from schemas.changes import JsonObject
from schemas.errors import shortened
from schemas.face import dsl

# ESP32s are reported to drop longer frames.
_FRAME_BYTES = 1500
_PATCHABLE = ("transform", "style", "props")


class Frame:
    """One look, in each form that a display may need. Each is encoded once for all displays."""

    def __init__(self, look: Look, now: int, previous: "Frame | None", whole: bool = False) -> None:
        self.look = look
        self.number: int = previous.number + 1 if previous else 0
        self._now = now
        self._shapes = msgspec.Raw(dsl.validated(look.scene))
        self._before = previous.look if previous and not whole else None

    def text(self, shown: int | None, flat: bool) -> str:
        """What takes a display to this frame from the one that it was last sent."""
        if shown == self.number - 1 and self._mutations:
            return self._mutations
        return self._flat_scene if flat else self._nested_scene

    @cached_property
    def _nested_scene(self) -> str:
        return self._set_scene({"schema": dsl.SCHEMA, "scene": self._shapes})

    @cached_property
    def _flat_scene(self) -> str:
        """The only form that early ESP32 firmware takes, and one that the apps refuse."""
        return self._set_scene(self._shapes)

    def _set_scene(self, scene: object) -> str:
        # From the mood, an ESP32 carries on by itself when frames stop.
        mood, intensity = self.look.mood, round(self.look.intensity, 2)
        payload = {"scene": scene, "mood": mood, "intensity": intensity}
        return _message("set_scene", self._now, payload)

    @cached_property
    def _mutations(self) -> str | None:
        """None where a whole scene is needed, or where so much moved that one is shorter."""
        before, look = self._before, self.look
        if before is None or before.mood != look.mood or _cast(before) != _cast(look):
            return None
        pairs = list(zip(before.scene, look.scene, strict=True))
        # Something is sent even at the top of a breath, or an ESP32 would take over.
        changed = [(old, new) for old, new in pairs if old != new] or pairs[-1:]
        updates = [_update(old, new) for old, new in changed]
        text = _message("apply_mutations", self._now, {"mutations": updates})
        return text if len(text) < _FRAME_BYTES else None


def hello(now: int) -> str:
    return _message("hello", now, {"client": "mcp-server", "protocol": "display-transport.v1"})


def is_mutation(text: str) -> bool:
    return text.startswith(f'{{"schema":"{dsl.SCHEMA}","type":"apply_mutations"')


def _message(kind: str, now: int, payload: JsonObject) -> str:
    message = {"schema": dsl.SCHEMA, "type": kind, "ts": now, "payload": payload}
    return msgspec.json.encode(message).decode()


def _cast(look: Look) -> list[tuple[str, type]]:
    return [(shape.id, type(shape)) for shape in look.scene]


def _update(old: dsl.Shape, new: dsl.Shape) -> JsonObject:
    """The apps replace the shape with `shape`. The ESP32 patches it from the keys beside that."""
    patch = {key: getattr(new, key) for key in _PATCHABLE if getattr(new, key) != getattr(old, key)}
    return {"op": "update", "id": new.id, "shape": new, **patch}


class Ack(NamedTuple):
    """A display has read one message. With a `complaint`, it did not act on it."""

    complaint: str | None = None


class _Payload(msgspec.Struct):
    status: str = ""
    reason: str | None = None


class _Answer(msgspec.Struct):
    status: str = ""
    type: str = ""
    payload: _Payload | None = None


_decode_answer = msgspec.json.Decoder(_Answer).decode


def read_ack(message: str | bytes) -> Ack | None:
    """The ack in whatever a display sent, if it is one."""
    try:
        answer = _decode_answer(message)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return None
    if answer.type != "ack":
        return Ack() if answer.status == "ok" else None
    if answer.payload and answer.payload.status == "ignored":
        return Ack(shortened(answer.payload.reason or "no reason given", 80))
    return Ack()
