"""Times as people write and read them. One with no zone is this machine's local time."""

import re
from datetime import datetime

_AGO = re.compile(
    r"(\d{1,6}(?:\.\d+)?) ?(?!ms)(s|m|h|d|w)(?:ec|econd|in|inute|r|our|ay|eek)?s? ago"
)
_CLOCK = re.compile(r"\d{1,2}:\d{2}(:\d{2})?")
_DATE = re.compile(r"\d{4}-\d{2}-\d{2}.*")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def read_time(text: str, now: float) -> float | None:
    """Unix seconds for "2026-03-01T14:05", "14:05" (today) or "10m ago"; None for anything else."""
    text = text.strip()
    if ago := _AGO.fullmatch(text):
        return now - float(ago[1]) * _SECONDS[ago[2]]
    if _CLOCK.fullmatch(text):
        text = f"{datetime.fromtimestamp(now).date()}T{'0' * (text[1] == ':')}{text}"
    try:
        return datetime.fromisoformat(text).timestamp() if _DATE.fullmatch(text) else None
    except (ValueError, OverflowError, OSError):
        return None


def show_time(time: float) -> str:
    """Rounded up, so that a time copied from an entry names a moment just after that entry."""
    return datetime.fromtimestamp(time + 0.001).astimezone().isoformat(timespec="milliseconds")
