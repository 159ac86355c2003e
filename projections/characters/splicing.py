"""Writing JSON back with only what changed changed.

Move files are often laid out by hand, with a box on each line. Reformatting one for the sake of a
single number would bury that number in the user's next diff.
"""

import json
import re
from functools import lru_cache
from typing import NamedTuple

import msgspec

from projections.text import TextStyle, read_text, write_json
from schemas.changes import Json, same

_SPACE = re.compile(r"[ \t\n]*")
_INDENT = re.compile(r"\n([ \t]+)\S")
_read_value = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    """One entry of an object or list. `lead` is the space and key before its value."""

    lead: str
    text: str
    value: Json


@lru_cache(maxsize=64)
def _decoded(original: bytes) -> tuple[str, TextStyle, Json]:
    text, style = read_text(original)
    return text, style, json.loads(text)


def spliced_json(value: Json, original: bytes | None) -> bytes:
    if original is None:
        return write_json(value, None)
    text, style, old = _decoded(original)
    if (indent := _INDENT.search(text)) is None:
        return write_json(value, original)
    body = text.strip()
    before, _, after = text.partition(body)
    return style.encode(before + _rewritten(body, old, value, "", indent[1]) + after)


def _rewritten(text: str, old: Json, new: Json, margin: str, indent: str) -> str:
    if same(old, new):
        return text
    if not (isinstance(new, dict | list) and type(old) is type(new) and old and new):
        return _fresh(new, margin, indent)
    members, tail = _members(text)
    last = next(reversed(members.values()))
    spaces = [_space_before(member) for member in members.values()]
    between = spaces[-1] if len(spaces) > 1 or "\n" in spaces[0] else " "
    entries = []
    for place, (key, item) in enumerate(_paired(members, new)):
        space = spaces[place] if place < len(spaces) else between
        inner = space.rpartition("\n")[2] if "\n" in space else margin
        if member := members.get(key):
            lead, written = member.lead.lstrip(), _rewritten(*member[1:], item, inner, indent)
        else:
            lead = f"{_fresh(key, '', '')}: " if isinstance(new, dict) else ""
            is_inline = "\n" not in space or (isinstance(new, list) and "\n" not in last.text)
            written = _fresh(item, inner, "" if is_inline else indent)
        entries.append(space + lead + written)
    return text[0] + ",".join(entries) + tail


def _paired(members: dict[Json, _Member], new: Json) -> list[tuple[Json, Json]]:
    """Each new entry with the key of the old one that it came from."""
    if isinstance(new, dict):
        return list(new.items())
    if len(new) == len(members):
        return list(enumerate(new))
    places = {msgspec.json.encode(member.value): key for key, member in members.items()}
    return [(places.get(msgspec.json.encode(item)), item) for item in new]


def _space_before(member: _Member) -> str:
    return member.lead[: len(member.lead) - len(member.lead.lstrip())]


@lru_cache(maxsize=256)
def _members(text: str) -> tuple[dict[Json, _Member], str]:
    """The entries of an object or list that has some, and the text that closes it."""
    members: dict[Json, _Member] = {}
    start = 1
    while True:
        key, at = len(members), _past_space(text, start)
        if text[0] == "{":
            key, at = _read_value(text, at)
            at = _past_space(text, _past_space(text, at) + 1)
        value, end = _read_value(text, at)
        members[key] = _Member(text[start:at], text[at:end], value)
        start = _past_space(text, end) + 1
        if text[start - 1] != ",":
            return members, text[end:]


def _past_space(text: str, at: int) -> int:
    found = _SPACE.match(text, at)
    return found.end() if found else at


def _fresh(value: Json, margin: str, indent: str) -> str:
    if not (indent and value and isinstance(value, dict | list)):
        return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
    return json.dumps(value, indent=indent, ensure_ascii=False).replace("\n", f"\n{margin}")
