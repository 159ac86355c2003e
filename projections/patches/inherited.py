"""Making sense of a device that the bridge found when it started, and did not build itself.

It was saved along with the bridge, or the script was reloaded. Whatever in it matches something
that the log ever held is an old copy of ours. The rest was done by hand. What is absent from it
proves nothing.
"""

import re
from collections.abc import Mapping, Sequence

from handlers.patches.from_max import could_be_of
from handlers.patches.model import BOX, WORDY, Cord, class_of, rect_of
from handlers.patches.text import atoms_of
from handlers.state import Group
from projections.patches.operations import UNKNOWN, recipe
from schemas.changes import JsonObject
from schemas.patches.commands import HandEdits, SeenBox


def sort_out(
    found: HandEdits, present: Group, past: Mapping[str, Sequence[JsonObject]]
) -> tuple[dict[str, JsonObject], HandEdits]:
    """What Max holds that came from the log, and the hand edits on top of that."""
    held, boxes, wired = {}, [], []
    for seen in found.boxes:
        name = BOX + seen.id
        versions = [value for value in past.get(name, ()) if _could_be(seen, value["box"])]
        now = present.get(name)
        is_current = now and all(recipe(value) == recipe(now) for value in versions)
        if versions or now:
            held[name] = now if now and versions and is_current else UNKNOWN
        if not versions:
            boxes.append(seen)
    for ends in found.wired:
        name = Cord(*ends).subject
        if name in past:
            held[name] = past[name][-1]
        else:
            wired.append(ends)
    return held, HandEdits(boxes=tuple(boxes), wired=tuple(wired))


def _could_be(seen: SeenBox, box: JsonObject) -> bool:
    name, text, place = class_of(box), str(box.get("text", "")), rect_of(box)
    x, y, *_ = seen.attrs.get("patching_rect", place)
    if abs(x - place.x) > 1 or abs(y - place.y) > 1:
        return False
    if seen.text is None or (box["maxclass"] != "newobj" and name not in WORDY):
        return could_be_of(box, seen.class_ or "")
    if name in WORDY and re.findall(r"\w+", seen.text) == re.findall(r"\w+", text):
        return True
    return atoms_of(seen.text) == atoms_of(text)
