"""The seven tools as requests to the original LOFI_Daemon patch, which can do nothing else."""

from typing import NamedTuple

from handlers.patches.model import Cord, leaf_of, parent_of, rect_of
from handlers.state import State
from projections.patches.operations import recipe
from projections.patches.osc import to_json
from schemas.changes import JsonObject
from schemas.patches.bridge import DATAGRAM_BYTES
from schemas.records import Record

ADVICE = "Backline's own bridge can: `backline max install`."
_ENVELOPE_BYTES = 64


class Request(NamedTuple):
    address: str
    payload: JsonObject
    # The keys that its ok reply has, which is all there is to tell a late reply by.
    echo: JsonObject


class Translation(NamedTuple):
    requests: list[Request]
    # What Max will lack even if every request succeeds.
    lacking: str | None = None


def translate(record: Record, state: State) -> Translation:
    tool, reply = record.command.tool, record.reply
    changes = record.changes_in("patches")
    boxes = {c.subject.name[4:]: c.after for c in changes if c.after and "box" in c.after}
    cords = [Cord(*c.after["ends"]) for c in changes if c.after and "ends" in c.after]
    if any(parent_of(id) for id in (*boxes, *(c.source for c in cords), reply.get("id", ""))):
        return _beyond("reach into a subpatcher")
    match tool:
        case "init_device" if device := state.group(reply["device"]).get("device"):
            window = rect_of(device["file"]["patcher"], "rect")
            payload = {
                "deviceName": reply["device"],
                "width": window.width,
                "height": window.height,
            }
            return Translation([Request("/lofi/init", payload, {"device": reply["device"]})])
        case "max_create_object":
            return Translation(_creations(boxes), _lost_attributes(record, boxes))
        case "max_wire_objects":
            return Translation(_wirings(cords))
        case "max_remove_object":
            named = {"id": reply["id"]}
            return Translation([Request("/lofi/remove", named, named)])
        case "batch_create_ui":
            return Translation(_layers(boxes))
        case "inject_engine_code":
            payload = {"targetId": reply["targetId"], "filePath": reply["file"]}
            return Translation([Request("/lofi/inject", payload, {"targetId": reply["targetId"]})])
        case "map_live_api" if "objects" in reply:
            return Translation(_creations(boxes) + _wirings(cords))
        case "map_live_api":
            named = {"parameter": reply["parameter"]}
            payload = named | {"objectId": next(iter(boxes)), "property": "value"}
            lacking = f"The original LOFI_Daemon answers ok to this, and maps nothing. {ADVICE}"
            return Translation([Request("/lofi/map", payload, named)], lacking)
    return _beyond(f"do {tool}")


def _beyond(what: str) -> Translation:
    return Translation([], f"The original LOFI_Daemon cannot {what}. {ADVICE}")


def _typed(made: JsonObject) -> JsonObject:
    return {
        "class": made.get("text", made["class"]),
        "args": made.get("args", made.get("words", [])),
    }


def _creations(boxes: dict[str, JsonObject]) -> list[Request]:
    requests = []
    for id, value in boxes.items():
        x, y, *_ = rect_of(value["box"])
        payload = {"id": id, **_typed(recipe(value)), "x": x, "y": y}
        requests.append(Request("/lofi/create", payload, {"id": id}))
    return requests


def _lost_attributes(record: Record, boxes: dict[str, JsonObject]) -> str | None:
    given = record.command.arguments
    for id, value in boxes.items():
        is_typed = recipe(value).keys() & {"args", "text", "words"}
        if given.get("attrs") or (given.get("args") and not is_typed):
            return (
                f"{leaf_of(id)} was created, but the original LOFI_Daemon cannot set its range or "
                f"attributes. {ADVICE}"
            )
    return None


def _wirings(cords: list[Cord]) -> list[Request]:
    return [Request("/lofi/wire", cord.as_reply(), {}) for cord in cords]


def _layers(boxes: dict[str, JsonObject]) -> list[Request]:
    """As few batches as fit, back to front."""
    batches: list[list[JsonObject]] = []
    room = 0
    for id, value in sorted(boxes.items(), key=lambda box: box[1]["order"]):
        made = recipe(value)
        own = ("patching_rect", "presentation", "presentation_rect")
        attrs = {key: item for key, item in made["attrs"].items() if key not in own}
        layer = {"name": id, **_typed(made), **rect_of(value["box"])._asdict(), "attrs": attrs}
        if (size := len(to_json(layer)) + 1) > room:
            batches.append([])
            room = DATAGRAM_BYTES - _ENVELOPE_BYTES
        batches[-1].append(layer)
        room -= size
    return [Request("/lofi/ui", {"layers": b}, {"created": len(b)}) for b in batches]
