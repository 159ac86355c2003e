"""The one-line JSON header of a song or clip, and its fields as people really write them."""

import json
import re

import msgspec

from schemas.arguments import check_plain_json
from schemas.changes import Json, JsonObject
from schemas.errors import Refusal

_HEADER = re.compile(r"[ \t]*//[ \t]*(\{.*)(?:\n|\Z)")
_NUMBER = re.compile(r"\d{1,4}(?:[.,]\d+)?")


def split_header(text: str) -> tuple[JsonObject, str]:
    """A header that is not JSON stays in the code, as the comment that it is."""
    if found := _HEADER.match(text):
        try:
            header = msgspec.json.decode(found[1])
            check_plain_json(header)
            return header, text[found.end() :]
        except (msgspec.DecodeError, RecursionError, Refusal):
            pass
    return {}, text


def has_broken_header(header: JsonObject, code: str) -> bool:
    return not header and bool(_HEADER.match(code))


def join_header(header: JsonObject, code: str) -> str:
    if not header and not _HEADER.match(code):
        return code
    line = json.dumps(header, ensure_ascii=False)
    # JavaScript ends a comment at either of these, and JSON does not escape them.
    line = line.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")
    return f"// {line}\n{code}"


def text_in(value: Json) -> str | None:
    return value if isinstance(value, str) else None


def object_in(value: Json) -> JsonObject:
    return value if isinstance(value, dict) else {}


def words_in(value: Json) -> list[str]:
    """A list, or one text with commas."""
    items = value if isinstance(value, list | tuple) else [] if value is None else [value]
    parts = value.split(",") if isinstance(value, str) else map(str, items)
    return list(dict.fromkeys(word for part in parts if (word := part.strip(" `"))))


def tempos_in(value: Json) -> list[float]:
    """The numbers in 120, [120, 135] or "120-135 BPM"."""
    return [tidy(float(number.replace(",", "."))) for number in _NUMBER.findall(str(value))][:2]


def tidy(number: float) -> float:
    rounded = round(number, 2)
    return int(rounded) if rounded == int(rounded) else rounded
