"""Regular expressions from users, which are refused if they would take long to build or match."""

import math
import re
from functools import lru_cache
from typing import TYPE_CHECKING

from schemas.errors import Refusal, shortened
from schemas.music import limits

if TYPE_CHECKING:
    import regex


class UserRegex:
    def __init__(self, pattern: str, field: str, ignore_case: bool = False) -> None:
        self._field = field
        self._compiled = _compile(pattern, field, ignore_case)

    def spans(self, text: str) -> list[tuple[int, int]]:
        try:
            found = self._compiled.finditer(text, concurrent=True, timeout=limits.REGEX_SECONDS)
            return [match.span() for match in found]
        except TimeoutError:
            raise too_slow(self._field) from None

    def is_in(self, text: str) -> bool:
        try:
            return bool(self._compiled.search(text, concurrent=True, timeout=limits.REGEX_SECONDS))
        except TimeoutError:
            raise too_slow(self._field) from None


def too_slow(field: str) -> Refusal:
    message = f"The regular expression in {field} takes too long."
    suggestion = "Avoid a repeat inside a repeat, such as (a+)+, and huge counts."
    return Refusal("limit_exceeded", f"{message} {suggestion}", field=field, suggestion=suggestion)


@lru_cache(maxsize=2048)
def _compile(pattern: str, field: str, ignore_case: bool) -> "regex.Pattern[str]":
    import regex

    if len(pattern) > limits.REGEX_CHARACTERS:
        message = f"{field} is longer than the limit of {limits.REGEX_CHARACTERS:,} characters."
        raise Refusal("limit_exceeded", message, field=field, limit=limits.REGEX_CHARACTERS)
    # Counted repeats are unrolled while compiling, where no time-out applies.
    counts = re.findall(r"\{(\d+)", re.sub(r"\s", "", pattern))
    if math.prod(max(int(count), 1) for count in counts) > limits.REGEX_REPEATS:
        raise too_slow(field)
    try:
        return regex.compile(pattern, regex.MULTILINE | (regex.IGNORECASE if ignore_case else 0))
    except (regex.error, RecursionError, ValueError, KeyError) as error:
        raise Refusal(
            "validation_error",
            f"{field} is not a regular expression: {error}.",
            field=field,
            value=shortened(pattern),
            suggestion=shortened(re.escape(pattern)),
        ) from None
