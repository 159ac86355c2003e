"""Ranking by shared words (BM25). Unlike a stock index it keeps `off`, which is a function."""

import math
import re
from collections import Counter
from collections.abc import Hashable, Iterable
from functools import lru_cache
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)

_WORD = re.compile(r"[^\W_]+")
_FILLER = frozenset(
    """a an and as at be by do for from how i in is it its make me more my of on or some that the
    this to want what with""".split()  # noqa: SIM905
)
_ENDING = re.compile(r"(?<=\w{3})(?:iest|ier|iness|ness|ing|est|er|ed|es|(?<!s)s|y|e)$")
_SATURATION, _LENGTH_PENALTY = 1.2, 0.6


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    """The same for dark, darker and darkness."""
    stem = _ENDING.sub("", _ENDING.sub("", word))
    return stem[:-1] if len(stem) > 3 and stem[-1] == stem[-2] else stem


def terms(text: str) -> list[str]:
    return [_stem(word) for word in _WORD.findall(text.casefold()) if word not in _FILLER]


class WordIndex(Generic[K]):
    def __init__(self) -> None:
        self._counts: dict[str, dict[K, int]] = {}
        self._documents: dict[K, tuple[tuple[str, ...], int]] = {}
        self._length = 0

    def add(self, key: K, words: Iterable[str]) -> None:
        self.remove(key)
        counted = Counter(words)
        for word, count in counted.items():
            self._counts.setdefault(word, {})[key] = count
        self._documents[key] = tuple(counted), counted.total()
        self._length += counted.total()

    def remove(self, key: K) -> None:
        words, length = self._documents.pop(key, ((), 0))
        self._length -= length
        for word in words:
            del self._counts[word][key]

    def scores(self, words: Iterable[str]) -> dict[K, float]:
        """From 0 to 1, the share of the best score that these words could earn."""
        documents = self._documents
        usual = self._length / len(documents) if self._length else 1
        totals: dict[K, float] = {}
        possible = 0.0
        for word in set(words):
            holders = self._counts.get(word, {})
            rarity = math.log(1 + (len(documents) - len(holders) + 0.5) / (len(holders) + 0.5))
            possible += rarity
            for key, count in holders.items():
                length = 1 - _LENGTH_PENALTY + _LENGTH_PENALTY * documents[key][1] / usual
                totals[key] = totals.get(key, 0) + rarity * count / (count + _SATURATION * length)
        return {key: total / possible for key, total in totals.items()}
