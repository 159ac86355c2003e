"""The operations that take Max from what it holds of a device to what the log holds."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import msgspec

from handlers.patches import references
from handlers.patches.boxes import STRUCTURE
from handlers.patches.document import opened
from handlers.patches.model import (
    BOX,
    CORD,
    DEVICE,
    SUBPATCHERS,
    WORDY,
    boxes_in,
    class_of,
    cords_among,
    cords_in,
    inside,
    is_subpatcher,
    parameter_of,
    parent_of,
    rect_of,
)
from handlers.patches.text import atom_of, atoms_of, has_whole_float, unescaped
from handlers.state import Group
from schemas.changes import Json, JsonObject
from schemas.patches.commands import Atom

# A box that Max holds in some version that we cannot name, so that it is made again or removed.
UNKNOWN: JsonObject = {"order": 0, "box": {"maxclass": "unknown"}}

_CONTENTS = ("patcher", "code", "coll_data", "data", "table_data", "snapshot")
_NOT_ATTRIBUTES = STRUCTURE | {
    *_CONTENTS,
    *("linecount", "presentation_linecount", "index", "save", "restore", "lastchannelcount"),
}
# Max works these out for itself.
_DERIVED = _NOT_ATTRIBUTES - {*_CONTENTS, "save", "restore"} | {"patcher", "text"}
# More steps than this are quicker and surer as a file.
_MOST_SCRIPTED = 60
_PARAMETER_KEYS = (
    *("longname", "shortname", "type", "range", "unitstyle", "units", "exponent", "steps"),
    *("initial_enable", "initial", "invisible"),
)
_SETTABLE = {"attrs": None, "rest": None}
_TOUCH_LIVE = {"live.path", "live.object", "live.observer", "live.remote~", "live.modulate~"}


class Step(NamedTuple):
    """An operation, and what Max holds once it has succeeded."""

    op: JsonObject
    subject: str | None = None
    value: JsonObject | None = None
    # The subjects that go with the box that it replaces.
    drops: Sequence[str] = ()


def holds_scripted(box: JsonObject) -> bool:
    """Whether the bridge reaches the boxes inside it. It takes a gen~ or a bpatcher as a whole."""
    return is_subpatcher(box) and class_of(box) in SUBPATCHERS


def scriptable(group: Group) -> Group:
    """The device without the boxes that the bridge cannot reach. Their holders have a digest."""
    group = opened(group)
    holders = ((name, v["box"]) for name, v in group.items() if "patcher" in v.get("box", ()))
    closed = {name[len(BOX) :] for name, box in holders if not holds_scripted(box)}
    if not closed:
        return group
    outer, inner = {}, defaultdict(list)
    for name, value in group.items():
        id = name[len(BOX) :] if "box" in value else value.get("ends", [""])[0]
        if holder := next((each for each in holders_of(id) if each in closed), None):
            inner[holder].append((name, value))
        else:
            outer[name] = value
    for id, subjects in inner.items():
        outer[BOX + id] = outer[BOX + id] | {"digest": rev_of(dict(subjects))}
    return outer


def holders_of(id: str) -> list[str]:
    """The ids of the boxes around one, from the outermost."""
    return [id[:at] for at, character in enumerate(id) if character == "/"]


def recipe(value: JsonObject) -> JsonObject:
    """All that the bridge needs to make a box."""
    box = value["box"]
    name, text = class_of(box), str(box.get("text", ""))
    made: JsonObject = {"class": name}
    if name in WORDY:
        words = _atoms(text) if name == "message" else [*map(_as_written, unescaped(text).split())]
        made["words"] = words
    elif box["maxclass"] == "newobj":
        made |= {"text": text} if has_whole_float(text) else {"args": _atoms(text)[1:]}
    if holds_scripted(box):
        made["holds"] = True
    if script := value.get("script"):
        made |= {"script": script["path"], "sha256": script["sha256"]}
    made["attrs"] = attributes = _attributes(box)
    rest = {key: item for key, item in box.items() if key not in attributes and key not in _DERIVED}
    if rest or "digest" in value:
        # What a script cannot set, so that a change in it is noticed all the same.
        made["rest"] = rev_of(rest | {"digest": value.get("digest")})
    return made


def _atoms(text: str) -> list[Atom]:
    return [unescaped(atom) if isinstance(atom, str) else atom for atom in atoms_of(text)]


def _as_written(word: str) -> Atom:
    """In a comment, 007 and 1.50 must not be tidied into numbers."""
    atom = atom_of(word)
    return atom if isinstance(atom, int) and str(atom) == word else word


def _attributes(box: JsonObject) -> JsonObject:
    has_own_text = box["maxclass"] == "newobj" or box["maxclass"] in WORDY
    attributes = {"patching_rect": list(rect_of(box))} | {
        key: value
        for key, value in box.items()
        if key not in _NOT_ATTRIBUTES and _are_atoms(value) and not (key == "text" and has_own_text)
    }
    saved = {key.removeprefix("parameter_"): value for key, value in parameter_of(box).items()}
    if "enum" in saved:
        saved["range"] = saved["enum"]
    elif "mmin" in saved or "mmax" in saved:
        saved["range"] = [saved.get("mmin", 0), saved.get("mmax", 127)]
    # In this order, since the type decides what a range means.
    settable = (key for key in _PARAMETER_KEYS if _are_atoms(saved.get(key)))
    return attributes | {f"_parameter_{key}": saved[key] for key in settable}


def _are_atoms(value: Json) -> bool:
    items = value if isinstance(value, list) else [value]
    return all(isinstance(item, str | int | float) for item in items)


def rev_of(made: JsonObject) -> str:
    """Max keeps this with each box, so that a restarted daemon can tell what is up to date."""
    return hashlib.blake2s(msgspec.json.encode(made, order="sorted"), digest_size=6).hexdigest()


def shortfall(value: JsonObject) -> str | None:
    """What a script cannot give this box, though the file has it."""
    box = value.get("box")
    if box and not holds_scripted(box) and any(key in box for key in _CONTENTS):
        return "A script cannot fill in its embedded contents. The .maxpat has them."
    if box and box["maxclass"] == "message" and not {",", ";"}.isdisjoint(str(box.get("text"))):
        return "A script cannot type a message's commas and semicolons. The .maxpat has them."
    if box and box["maxclass"] == "message" and has_whole_float(str(box.get("text"))):
        return "A script types a message's whole floats as integers. The .maxpat has the floats."
    return None


def _can_be_typed(value: JsonObject, made: JsonObject) -> bool:
    box = value["box"]
    has_escapes = "\\" in str(box.get("text", "")) and "comment" not in box["maxclass"]
    loads_a_patch = any(
        wanted.style for wanted in references.of_box(box, "box") if wanted.kind != "abstraction"
    )
    return not ("rest" in made or has_escapes or loads_a_patch or shortfall(value))


def without_live(group: Group) -> Group:
    """The device with nothing that could reach Live, or take a name from a real parameter."""
    group = opened(group)
    kept = dict(group)
    for id, value in boxes_in(group):
        if class_of(value["box"]) in _TOUCH_LIVE:
            del kept[BOX + id]
        elif parameter := parameter_of(value["box"]):
            hidden = parameter | {"parameter_longname": None, "parameter_invisible": 2}
            box = value["box"] | {"saved_attribute_attributes": {"valueof": hidden}}
            kept[BOX + id] = value | {"box": box}
    for cord in cords_in(group):
        if BOX + cord.source not in kept or BOX + cord.dest not in kept:
            del kept[cord.subject]
    return kept


class Plan:
    """The steps for the subjects in `names`, and for whatever those disturb."""

    def __init__(self, held: Group, target: Group, names: Collection[str], top: float) -> None:
        self._held, self._target = held, target
        self.steps: list[Step] = []
        # Whether a script makes just what the file would, and in few steps.
        self.is_exact = True
        # Subjects that Max holds as they should be, though their values are not the same.
        self.settled: dict[str, Json] = {}
        if DEVICE not in target:
            self.steps = [Step({"op": "close"}, DEVICE, None, list(held))] if held else []
            return

        self._made: set[str] = set()
        self._restacked: list[str] = []
        ids = {name[len(BOX) :] for name in names if name.startswith(BOX)}
        cords = {name for name in names if name.startswith(CORD)}
        removals = [
            Step({"op": "remove", "id": id}, BOX + id)
            for id in sorted(ids, reverse=True)
            if BOX + id in held and BOX + id not in target
        ]
        boxes = self._boxes([id for id in ids if BOX + id in target], top)
        replugged = self._around_ports([*removals, *boxes])
        cuts = [name for name in cords | replugged if name in held]
        cuts = [name for name in cuts if name not in target or name in replugged]
        dropped = {name for step in boxes for name in step.drops if name.startswith(CORD)}
        cords |= replugged | dropped

        self._device()
        self.steps += [Step({"op": "cut", "ends": held[n]["ends"]}, n) for n in sorted(cuts)]
        self.steps += [*removals, *boxes, *self._stacking()]
        for name in sorted(cords & target.keys(), key=lambda name: target[name]["order"]):
            value = target[name]
            if name in held and name not in replugged and name not in dropped:
                self.settled[name] = value
            else:
                hidden = {"hidden": True} if value.get("line", {}).get("hidden") else {}
                self.steps.append(
                    Step({"op": "wire", "ends": value["ends"], **hidden}, name, value)
                )
        self.is_exact &= len(self.steps) <= _MOST_SCRIPTED

    def touched(self) -> list[str]:
        """The objects whose hand edits must be logged before these steps overwrite them."""
        ids: list[str] = []
        for op, *_ in self.steps:
            if op["op"] not in ("front", "back"):
                ids += op["ends"][::2] if "ends" in op else [op["id"]] if "id" in op else []
        return list(dict.fromkeys(ids))

    def _device(self) -> None:
        def size(group: Group) -> list[float]:
            return list(rect_of(group[DEVICE]["file"]["patcher"], "rect")[2:])

        if DEVICE not in self._held or size(self._held) != size(self._target):
            op = {"op": "open", "size": size(self._target)}
            self.steps.append(Step(op, DEVICE, self._target[DEVICE]))

    def _boxes(self, ids: Iterable[str], top: float) -> list[Step]:
        held, target = self._held, self._target
        waiting = {id: target[BOX + id] for id in ids}
        steps = []
        while waiting:
            depth = min(id.count("/") for id in waiting)
            level = [(v["order"], id) for id, v in waiting.items() if id.count("/") == depth]
            for order, id in sorted(level):
                value = waiting.pop(id)
                old = None if parent_of(id) in self._made else held.get(BOX + id)
                step = self._box(id, old, value)
                steps += [step] if step else []
                is_made = id in self._made
                if is_made and holds_scripted(value["box"]) and BOX + id in held:
                    contents = (name for name in inside(target, id) if name.startswith(BOX))
                    waiting |= {name[len(BOX) :]: target[name] for name in contents}
                is_misplaced = order < top if is_made else old and old["order"] != order
                # Which of two object boxes is in front matters to nobody.
                if is_misplaced and value["box"]["maxclass"] != "newobj":
                    self._restacked.append(id)
        return self._with_drops(steps)

    def _box(self, id: str, old: JsonObject | None, value: JsonObject) -> Step | None:
        if old is value:
            return None
        new, was = recipe(value), old and recipe(old)
        if new == was:
            self.settled[BOX + id] = value
            return None
        identity = {"id": id, "rev": rev_of(new)}
        # There is no way to retype a box or to reset an attribute, short of making it again.
        if was and was.get("rest") != new.get("rest"):
            self.is_exact = False
        if (
            was
            and was | _SETTABLE == new | _SETTABLE
            and was["attrs"].keys() <= new["attrs"].keys()
        ):
            attrs = {k: v for k, v in new["attrs"].items() if was["attrs"].get(k) != v}
            return Step({"op": "set", **identity, "attrs": attrs}, BOX + id, value)
        self._made.add(id)
        self.is_exact &= _can_be_typed(value, new)
        new = {key: item for key, item in new.items() if key not in ("sha256", "rest")}
        return Step({"op": "make", **identity, **new}, BOX + id, value)

    def _with_drops(self, steps: list[Step]) -> list[Step]:
        drops: dict[str, list[str]] = {id: [] for id in self._made if BOX + id in self._held}
        for cord in cords_among(self._held, drops):
            for id in drops.keys() & {cord.source, cord.dest}:
                drops[id].append(cord.subject)
        for id in drops:
            old = self._held[BOX + id]
            if holds_scripted(old["box"]) or holds_scripted(self._target[BOX + id]["box"]):
                drops[id] += inside(self._held, id)
        return [step._replace(drops=drops.get(step.op["id"], ())) for step in steps]

    def _around_ports(self, steps: list[Step]) -> set[str]:
        """Max renumbers a subpatcher's ports as they change, so its cords are plugged in afresh."""
        parents = {
            parent_of(step.op["id"])
            for step in steps
            for value in (step.value, self._held.get(step.subject or ""))
            if value and value["box"]["maxclass"] in ("inlet", "outlet", "unknown")
        } - {""}
        return {cord.subject for cord in cords_among(self._held, parents)}

    def _stacking(self) -> Iterable[Step]:
        """A script can only send a box to the very front or back, so it restacks the fewer."""
        for parent in sorted({parent_of(id) for id in self._restacked}):
            boxes = [
                (v["order"], id) for id, v in boxes_in(self._target) if parent_of(id) == parent
            ]
            stack = [id for _, id in sorted(boxes)]
            moved = {id for id in self._restacked if parent_of(id) == parent}
            places = [place for place, id in enumerate(stack) if id in moved]
            upper, lower = stack[places[0] :], stack[places[-1] :: -1]
            op, ids = ("front", upper) if len(upper) <= len(lower) else ("back", lower)
            yield from (Step({"op": op, "id": id}) for id in ids)
