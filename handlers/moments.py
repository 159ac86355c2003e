"""Times as people write and read them. One with no zone is this machine's local time."""

import re
from datetime import UTC, date, datetime, time, timedelta

_AGO = re.compile(
    r"(\d{1,6}(?:\.\d+)?|an? ) ?(?!ms)(s|m|h|d|w)(?:ec|econd|in|inute|r|our|ay|eek)?s? ago"
)
_CLOCK = re.compile(r"(today |yesterday )?(\d{1,2}(?::\d{2}){0,2}) ?([ap]m)?")
_DATE = re.compile(r"\d{4}-\d{2}-\d{2}.*")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def read_time(text: str, now: float) -> float | None:
    """Unix seconds for "2026-03-01T14:05", "14:05", "yesterday 2pm" or "10m ago", or else None."""
    text = " ".join(text.lower().split())
    if ago := _AGO.fullmatch(text):
        return now - (1 if ago[1].startswith("a") else float(ago[1])) * _SECONDS[ago[2]]
    try:
        if (clock := _CLOCK.fullmatch(text)) and (":" in text or clock[3]):
            day = date.fromtimestamp(now) - timedelta(days=clock[1] == "yesterday ")
            return datetime.combine(day, _time_of_day(clock[2], clock[3])).timestamp()
        return datetime.fromisoformat(text.upper()).timestamp() if _DATE.fullmatch(text) else None
    except (ValueError, OverflowError, OSError):
        return None


def _time_of_day(digits: str, half: str | None) -> time:
    hour, minute, second, *_ = (*map(int, digits.split(":")), 0, 0)
    if half and hour <= 12:
        hour = hour % 12 + 12 * (half == "pm")
    return time(hour, minute, second)


def show_time(moment: float) -> str:
    """Rounded up, so that a time copied from an entry names a moment just after that entry."""
    # By way of UTC, since Windows cannot find the zone of a local time in the first day of 1970.
    local = datetime.fromtimestamp(moment + 0.001, UTC).astimezone()
    return local.isoformat(timespec="milliseconds")
