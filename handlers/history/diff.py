"""A change in detail: field by field, and line by line where a field is a text."""

from difflib import unified_diff

import msgspec

from handlers.history.wording import Wording, differing_fields, lines_for
from handlers.paging import fitting
from schemas.changes import Change, Json, JsonObject, LoggedEvent
from schemas.errors import shortened
from schemas.sources import SOURCES

_LONGEST_VALUE = 400
_MOST_DIFF_LINES = 200


def detail(domain: str, change: Change, wording: Wording) -> JsonObject:
    before, after = change.before, change.after
    entry: JsonObject = {
        "domain": domain,
        "subject": list(change.subject),
        "change": "created" if before is None else "deleted" if after is None else "changed",
        "line": lines_for([LoggedEvent(domain, "", (change,))], {domain: wording})[0],
    }
    if before is not None and after is not None and change.subject.group != SOURCES:
        fields = [_field(*differing) for differing in differing_fields(before, after)]
        entry["fields"] = shown = fitting(fields)
        if len(shown) < len(fields):
            entry["more_fields"] = len(fields) - len(shown)
    return entry


def is_worth_showing(change: Change) -> bool:
    """A file's bytes matter only where it does not parse; otherwise its subjects tell the story."""
    return change.subject.group != SOURCES or any(
        "problem" in (source or ()) for source in (change.before, change.after)
    )


def _field(path: str, before: Json, after: Json) -> JsonObject:
    if isinstance(before, str) and isinstance(after, str) and _is_text(before + after):
        lines = list(unified_diff(before.split("\n"), after.split("\n"), n=1, lineterm=""))[2:]
        shown = [shortened(line, _LONGEST_VALUE) for line in lines[:_MOST_DIFF_LINES]]
        more = [f"… {len(lines) - len(shown)} more lines"] if len(lines) > len(shown) else []
        return {"field": path, "lines": shown + more}
    return {"field": path, "before": _brief(before), "after": _brief(after)}


def _is_text(both: str) -> bool:
    return "\n" in both or len(both) > _LONGEST_VALUE


def _brief(value: Json) -> Json:
    encoded = msgspec.json.encode(value)
    return value if len(encoded) <= _LONGEST_VALUE else shortened(encoded.decode(), _LONGEST_VALUE)
