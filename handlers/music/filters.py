"""Filters on songs and clips, as their tools show them: `{"tags.feeling": "dark", "tempo": 128}`.

Text matches a whole value without regard to case, as it stands or as a regular expression. A list
on either side means any of its items.
"""

import operator
import re
from collections.abc import Callable
from functools import cache, reduce
from typing import Literal, TypeAlias

from handlers.music.headers import object_in, tempos_in, words_in
from handlers.music.regexes import UserRegex
from schemas.changes import Json, JsonObject
from schemas.errors import Refusal, nearest, shortened

Test: TypeAlias = Callable[[JsonObject], bool]

FACETS = ("genre", "feeling", "technique", "instrument", "element", "complexity", "topic")
_SHARED = (
    *("name", "description", "key", "draft", "tags", "tempo", "tempo_min", "tempo_max"),
    *("name_pattern", "description_pattern", "code_pattern"),
)
_DATES = ("created_after", "created_before", "modified_after", "modified_before")
_FIELDS = {
    "songs": (*_SHARED, *_DATES, "genre", "packs_used"),
    "clips": (*_SHARED, *FACETS, "id", "source", "starter", "tempo_range", "requires_packs"),
}
_MOST_VALUES = 100
_KEY = re.compile(r"([a-g])\s*(#|♯|b|♭|sharp|flat)?[\s:]*(.*)")
_SEMITONES = {"c": 0, "d": 2, "e": 4, "f": 5, "g": 7, "a": 9, "b": 11}
_MODES = {"": "major", "maj": "major", "m": "minor", "min": "minor", "aeolian": "minor"}


def matcher(filters: JsonObject | None, kind: Literal["songs", "clips"]) -> Test:
    flat = _flattened(filters or {})
    if sum(len(value) if isinstance(value, list) else 1 for value in flat.values()) > _MOST_VALUES:
        message = f"Filters take at most {_MOST_VALUES} values."
        raise Refusal("limit_exceeded", message, field="filters", limit=_MOST_VALUES)
    tests = [_test(field, wanted, kind) for field, wanted in flat.items()]
    # A chain of calls, which is quicker over thousands of records than all() on a generator.
    return reduce(_both, tests, lambda record: True)


def _both(first: Test, second: Test) -> Test:
    return lambda record: first(record) and second(record)


def _flattened(filters: JsonObject, prefix: str = "") -> JsonObject:
    flat: JsonObject = {}
    for key, value in filters.items():
        if isinstance(value, dict):
            flat |= _flattened(value, f"{prefix}{key}.")
        elif value is not None:
            flat[(prefix + key).removeprefix("metadata.")] = value
    return flat


def _test(field: str, wanted: Json, kind: str) -> Test:
    where = f"filters.{shortened(field)}"
    if field not in _FIELDS[kind] and not field.startswith(("tags.", "data.")):
        known = [*_FIELDS[kind], "data.<key>"]
        suggestion = nearest(field, known) or f"data.{shortened(field)}"
        message = f"There is no filter {shortened(field)!r}. Did you mean {suggestion!r}?"
        raise Refusal("validation_error", message, field=where, suggestion=suggestion, known=known)
    if field.startswith("tempo") or field == "data.tempo_range":
        return _tempo_test(field, wanted, where)
    if field in _DATES:
        return _date_test(field, str(wanted), where)
    if field.endswith("_pattern") and "." not in field:
        pattern, name = UserRegex(str(wanted), where, True), field.removesuffix("_pattern")
        return lambda record: pattern.is_in(record[name] or "")
    if field == "key":
        keys = {_key(key) for key in words_in(wanted)}
        return lambda record: not keys.isdisjoint(map(_key, _keys_of(record)))
    if field == "requires_packs":
        packs = [pack.casefold() for pack in words_in(wanted)]
        return lambda record: all(pack in str(_at(record, [field])).casefold() for pack in packs)
    path = ["tags", field] if kind == "clips" and field in FACETS else field.split(".")
    options = [_equal_to(one, where) for one in (wanted if isinstance(wanted, list) else [wanted])]

    def has_one(record: JsonObject) -> bool:
        values = _at(record, path)
        return any(any(map(fits, values)) for fits in options)

    return has_one


def _at(record: JsonObject, path: list[str]) -> list[Json]:
    """The plain values at a path, which may start within `metadata`."""
    if path == ["tags"] and isinstance(record["tags"], dict):
        return _under(list(record["tags"].values()), [])
    return _under(record if path[0] in record else record.get("metadata"), path)


def _under(value: Json, path: list[str]) -> list[Json]:
    while path and isinstance(value, dict):
        value, path = value.get(path[0]), path[1:]
    if not isinstance(value, list):
        return [] if path or value is None else [value]
    found: list[Json] = []
    for item in value:
        found += [item] if isinstance(item, str) and not path else _under(item, path)
    return found


def _equal_to(wanted: Json, where: str) -> Callable[[Json], bool]:
    if not isinstance(wanted, str):
        return lambda value: value == wanted and isinstance(value, bool) == isinstance(wanted, bool)
    try:
        pattern = UserRegex(rf"\A(?:{wanted})\Z", where, True)
    except Refusal as refusal:
        if refusal.code != "validation_error":
            raise
        pattern = None

    @cache
    def matches(text: str) -> bool:
        return text.casefold() == wanted.casefold() or bool(pattern and pattern.is_in(text))

    return lambda value: matches(str(value))


def _tempo_test(field: str, wanted: Json, where: str) -> Test:
    if not (asked := tempos_in(wanted)):
        message = f"{where} takes beats a minute, such as 128 or [120, 135]."
        raise Refusal("validation_error", message, field=where, value=shortened(str(wanted)))
    low = 0 if field == "tempo_max" else min(asked)
    high = float("inf") if field == "tempo_min" else max(asked)

    def overlaps(record: JsonObject) -> bool:
        tempos = record["metadata"]["tempo_range"] if "metadata" in record else [record["tempo"]]
        return bool(tempos and tempos[0]) and tempos[0] <= high and low <= tempos[-1]

    return overlaps


def _date_test(field: str, date: str, where: str) -> Test:
    if not re.match(r"\d{4}-\d\d-\d\d", date):
        message = f"{where} takes a date or a UTC time, such as 2026-03-01T18:00."
        raise Refusal("validation_error", message, field=where, value=shortened(date))
    name, _, side = field.partition("_")
    holds = operator.ge if side == "after" else operator.lt
    return lambda record: bool(record[name]) and holds(record[name], date.replace(" ", "T"))


def _keys_of(record: JsonObject) -> list[str]:
    compatible = words_in(object_in(record["data"]).get("compatible_keys"))
    return [*map(str, _at(record, ["key"])), *compatible]


def _key(name: str) -> tuple[int, str]:
    """The same for "Am", "A minor" and "A:minor", and for "C#" and "Db"."""
    if not (found := _KEY.fullmatch(name.strip().lower())):
        return -1, name.lower()
    shift = 0 if not found[2] else 1 if found[2] in ("#", "♯", "sharp") else -1
    return (_SEMITONES[found[1]] + shift) % 12, _MODES.get(found[3], found[3])
