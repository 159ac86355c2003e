"""Merging given fields into a file, so that only what really differs is written."""

from handlers.characters.shapes import is_number, object_at
from schemas.changes import Json, JsonObject

# Framesmith will not load these objects with a key missing.
_REQUIRED_KEYS = {
    "pushback": ("hit", "block"),
    "meter_gain": ("hit", "whiff"),
    "super_freeze": ("frames",),
    "enters_state": ("name",),
    "spawn_entity": ("type", "tag", "data"),
    "knockback": ("type",),
    "position": ("x", "y"),
    "velocity": ("x", "y"),
    "acceleration": ("x", "y"),
}


def merged(own: JsonObject, shown: JsonObject, given: JsonObject) -> JsonObject:
    """`own` with the given fields that differ from what a read shows. None removes a field.

    So sending a move back as it was read copies nothing in from its base or the defaults.
    """
    result = dict(own)
    for key, value in given.items():
        if _equal(value, shown.get(key)):
            continue
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict):
            inner_own, inner_shown = object_at(own, key), object_at(shown, key)
            inner = merged(inner_own, inner_shown, value)
            if not _equal(inner, inner_own) or not isinstance(shown.get(key), dict):
                result[key] = _completed(key, inner, inner_shown, value)
        else:
            result[key] = value
    return result


def _completed(name: str, inner: JsonObject, shown: JsonObject, given: JsonObject) -> JsonObject:
    for key in _REQUIRED_KEYS.get(name, ()):
        if key not in inner and key in shown and given.get(key, shown[key]) is not None:
            # Framesmith takes 0 for unset, so the inherited number still stands.
            inner[key] = 0 if is_number(shown[key]) else shown[key]
    return inner


def _equal(first: Json, second: Json) -> bool:
    return bool(first == second) and isinstance(first, bool) == isinstance(second, bool)


def nested(path: str, value: Json) -> JsonObject:
    """{"pushback": {"hit": 3}} for "pushback.hit"."""
    key, dot, rest = path.partition(".")
    return {key: nested(rest, value) if dot else value}
