"""What a patch needs in order to load in Live as a device."""

from collections.abc import Iterator

from handlers.patches.model import DEVICE, boxes_in, class_of, is_subpatcher, parameter_of, rect_of
from handlers.state import Group
from schemas.changes import JsonObject
from schemas.errors import shortened

HEIGHT = 169.0
_SPARE_WIDTH = 60

# Max counts seconds from 1904. A fixed date keeps an export a function of the log alone.
_DATE = 3_818_448_000
_NEEDS = {
    "audio_effect": ("plugin~", "plugout~"),
    "instrument": ("plugout~",),
    "midi_effect": ("midiout",),
}
_SAME_JOB = {"mc.plugin~": "plugin~", "mc.plugout~": "plugout~", "noteout": "midiout"}


def _classes(group: Group) -> set[str]:
    names = (class_of(value["box"]) for _, value in boxes_in(group))
    return {_SAME_JOB.get(name, name) for name in names}


def device_type_of(group: Group) -> str:
    classes = _classes(group)
    if "plugin~" in classes:
        return "audio_effect"
    if "plugout~" in classes:
        return "instrument"
    return "midi_effect" if "midiout" in classes else "audio_effect"


def live_warnings(group: Group, device_type: str) -> list[str]:
    warnings = []
    if missing := [name for name in _NEEDS.get(device_type, ()) if name not in _classes(group)]:
        kind = device_type.replace("_", " ")
        warnings.append(f"It has no {' or '.join(missing)}, so this {kind} passes nothing on.")
    faces = [
        v["box"] for id, v in boxes_in(group) if "/" not in id and v["box"].get("presentation")
    ]
    bottom = max((sum(rect_of(box, "presentation_rect")[1::2]) for box in faces), default=0)
    right = max((sum(rect_of(box, "presentation_rect")[::2]) for box in faces), default=0)
    patcher = group[DEVICE]["file"]["patcher"]
    # A device that came from Live has its own size, and may hide things beyond it on purpose.
    if faces and not patcher.get("project"):
        width = rect_of(patcher, "rect").width
        if bottom > HEIGHT + 1:
            warnings.append(f"Its presentation is {bottom:g} px high, and Live shows {HEIGHT:g}.")
        if not width - _SPARE_WIDTH <= right <= width + 1:
            warnings.append(
                f"Its presentation is {right:g} px wide, and Live shows {width:g}. "
                "To change that, call init_device again with a width."
            )
    if scripts := [id for id, value in boxes_in(group) if "script" in value]:
        warnings.append(
            f"The script of {shortened(', '.join(scripts))} is not inside the device. "
            "Freeze the device in Max before you share it."
        )
    return warnings


def as_live_device(document: JsonObject, type_tag: bytes) -> JsonObject:
    """The document with the keys that Live expects. Those that it already has are kept."""
    patcher = document["patcher"]
    shown = any(entry["box"].get("presentation") for entry in patcher["boxes"])
    width = rect_of(patcher, "rect").width
    project = patcher["project"] if isinstance(patcher.get("project"), dict) else None
    usual = {"openrect": [0.0, 0.0, width, HEIGHT], "devicewidth": width, "latency": 0}
    added = {} if project else usual | {"openinpresentation": int(shown)}
    # Old devices have 0 here, and load as they are.
    if not project or project.get("amxdtype"):
        added["project"] = (project or _new_project()) | {"amxdtype": int.from_bytes(type_tag)}
    if parameters := _parameters(patcher):
        added["parameters"] = parameters
    return document | {"patcher": patcher | added}


def _parameters(patcher: JsonObject) -> JsonObject:
    """Live's list of parameters. Entries from abstractions and banks are not ours to work out."""
    old = patcher["parameters"] if isinstance(patcher.get("parameters"), dict) else {}
    boxes = dict(_boxes_by_path(patcher, ""))

    def is_foreign(key: str) -> bool:
        holders = (box for path, box in boxes.items() if key.startswith(f"{path}::"))
        return not key.startswith("obj-") or any(not is_subpatcher(box) for box in holders)

    listed = {key: entry for key, entry in old.items() if key in boxes or is_foreign(key)}
    for path, box in boxes.items():
        parameter = parameter_of(box)
        if box.get("parameter_enable") and (name := parameter.get("parameter_longname")):
            rest = old[path][2:] if isinstance(old.get(path), list) else [0]
            listed[path] = [name, parameter.get("parameter_shortname", name), *rest]
    return listed


def _boxes_by_path(patcher: JsonObject, prefix: str) -> Iterator[tuple[str, JsonObject]]:
    for entry in patcher["boxes"]:
        box = entry["box"]
        yield prefix + box["id"], box
        if is_subpatcher(box):
            yield from _boxes_by_path(box["patcher"], f"{prefix}{box['id']}::")


def _new_project() -> JsonObject:
    return {
        "version": 1,
        "creationdate": _DATE,
        "modificationdate": _DATE,
        "viewrect": [0.0, 0.0, 300.0, 500.0],
        "autoorganize": 1,
        "hideprojectwindow": 1,
        "showdependencies": 1,
        "autolocalize": 0,
        "contents": {"patchers": {}},
        "layout": {},
        "searchpath": {},
        "detailsvisible": 0,
        "amxdtype": 0,
        "readonly": 0,
        "devpathtype": 0,
        "devpath": ".",
        "sortmode": 0,
        "viewmode": 0,
    }
