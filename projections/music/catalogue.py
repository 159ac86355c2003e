"""Every clip, the user's and the starter library's, indexed in memory by its words and its code."""

import hashlib
import heapq
import math
import re
import threading
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property

import msgspec

from handlers.music import clips, records
from handlers.music.features import features_of
from handlers.music.filters import Test
from handlers.music.identify import recognised
from handlers.music.lexical import WordIndex, terms
from handlers.music.outline import Outline
from handlers.music.records import Entry
from handlers.music.vocabulary import Vocabulary
from handlers.state import State
from schemas.changes import Subject

# Raise it when the text of a clip is made another way, so that every clip is embedded again.
_RECIPE = 1
_TEXT_CHARACTERS = 700
_FULL_DESCRIPTION = 20
_DESCRIBING = ("feeling", "genre", "instrument")
_CODE_CHARACTERS = 4000
_CODE_WORD = re.compile(r"[A-Za-z_]\w*")
MOST_RANKED = 300
_CANDIDATES = 40

Ranking = list[tuple[float, "Item"]]


class Item:
    def __init__(self, clip: Entry, is_starter: bool, vocabulary: Callable[[], Vocabulary]) -> None:
        self.view = view = clips.view(clip, is_starter)
        self.id, self.is_starter = clip.id, is_starter
        self.names = {records.slug(clip.name), clip.subject.group.partition("/")[2]}
        self.tags = " ".join(word for words in view["tags"].values() for word in words)
        embedded = [_RECIPE, clip.id, clip.name, view["description"], view["tags"], clip.code]
        embedded.append(view["data"].get("style_notes"))
        self.key = hashlib.sha256(msgspec.json.encode(embedded)).hexdigest()[:24]
        self._vocabulary = vocabulary

    @cached_property
    def concepts(self) -> dict[str, float]:
        """From its syntax alone, since the engine would take a third of a second for each."""
        features = features_of(Outline(self.view["code"][:_CODE_CHARACTERS]), None)
        return {
            found.concept.name: found.score for found in recognised(self._vocabulary(), features)
        }

    @property
    def text(self) -> str:
        """Code says little to a model of English, so a bare clip is told by its concepts."""
        view, tags = self.view, self.view["tags"]
        kind = " ".join(", ".join(tags.get(facet, ())) for facet in _DESCRIBING)
        topics = [*tags.get("topic", ()), *tags.get("technique", ())]
        if len(view["description"]) < _FULL_DESCRIPTION:
            topics += list(self.concepts)[:3]
        others = [word for word in dict.fromkeys(topics) if word != view["name"].lower()]
        style = view["data"].get("style_notes", "")
        text = f"{view['name']}: {view['description'][:400]} {kind}. {', '.join(others)}. {style}"
        return text[:_TEXT_CHARACTERS]


class Catalogue:
    def __init__(
        self, starter: Callable[[], Mapping[str, Entry]], vocabulary: Callable[[], Vocabulary]
    ) -> None:
        self._starter, self._vocabulary = starter, vocabulary
        # These two are replaced and never changed, so they can be read without the lock.
        self.groups: dict[str, list[Item]] = {}
        self.by_key: dict[str, Item] = {}
        self._named: dict[str, set[Item]] = {}
        self._words, self._code = WordIndex[Item](), WordIndex[Item]()
        self._lock = threading.Lock()

    def read(
        self, state: State, groups: Iterable[str], with_starter: bool
    ) -> dict[str, list[Item]]:
        starter = {clip.subject.group: clip for clip in self._starter().values()}
        items = {}
        for group in {*groups, *(starter if with_starter else ())}:
            if group.startswith("clips/"):
                own = [Entry(Subject(group, name), v) for name, v in state.group(group).items()]
                shown = own or ([starter[group]] if group in starter else [])
                items[group] = [Item(clip, not own, self._vocabulary) for clip in shown]
        return items

    def replace(self, items: dict[str, list[Item]]) -> None:
        with self._lock:
            for group, new in items.items():
                for item in self.groups.get(group, ()):
                    self._words.remove(item)
                    self._code.remove(item)
                    for name in item.names:
                        self._named[name].discard(item)
                for item in new:
                    view = item.view
                    about = terms(
                        f"{view['name']} {view['name']} {item.tags} {view['description']}"
                    )
                    self._words.add(item, about)
                    self._code.add(item, _code_terms(view["code"]))
                    for name in item.names:
                        self._named.setdefault(name, set()).add(item)
            self.groups = {group: held for group, held in (self.groups | items).items() if held}
            self.by_key = {item.key: item for item in self._all()}

    def _all(self) -> list[Item]:
        return [item for items in self.groups.values() for item in items]

    def texts_of(self, items: Iterable[Item]) -> dict[str, str]:
        return {item.key: item.text for item in items}

    def has_name(self, query: str) -> bool:
        return bool(self._named.get(records.slug(query)))

    def passing(self, test: Test | None) -> list[Item]:
        return [item for item in self._all() if test is None or test(item.view)]

    def by_words(self, query: str) -> dict[Item, float]:
        """What a clip says counts twice as much as its code."""
        with self._lock:
            in_code = self._code.scores(_code_terms(query))
            said = self._words.scores(terms(query))
        halved = {item: score / 2 for item, score in in_code.items()}
        return halved | {item: max(score, halved.get(item, 0)) for item, score in said.items()}

    def search(
        self,
        query: str,
        by_words: dict[Item, float],
        among: list[Item] | None,
        cosines: dict[str, float] | None,
    ) -> Ranking:
        """By meaning where there are vectors. Shared words add to it, and the very name wins."""
        with self._lock:
            named = set(self._named.get(records.slug(query), ()))
        cosines = cosines or {}
        if among is None:
            among = [*{*by_words, *named, *filter(None, map(self.by_key.get, cosines))}]
        ranked = []
        for item in among:
            cosine, score = cosines.get(item.key), by_words.get(item, 0)
            if cosine is not None:
                score = cosine + score / 2
            if item in named:
                score += 3 if query in (item.id, item.view["name"]) else 2
            if score:
                ranked.append((score, item))
        return _best(ranked, MOST_RANKED)

    def similar(
        self,
        code: str,
        concepts: dict[str, float],
        among: list[Item],
        cosines: dict[str, float] | None,
    ) -> Ranking:
        """The likeliest by code, by words and by meaning, then ranked with their concepts."""
        with self._lock:
            by_code = self._code.scores(_code_terms(code))
            by_words = self._words.scores(terms(" ".join(list(concepts)[:3])))
        by_meaning = {item: (cosines or {}).get(item.key, 0) for item in among}
        candidates = {
            item
            for scores in (by_code, by_words, by_meaning)
            for _, item in _best([(scores[i], i) for i in among if scores.get(i)], _CANDIDATES)
        }
        ranked = []
        for item in candidates:
            shares = [_cosine(concepts, item.concepts)] * 2 + [by_code.get(item, 0)]
            shares.append(by_words.get(item, 0) if cosines is None else by_meaning[item])
            is_same = item.view["code"].split() == code.split()
            ranked.append((1 if is_same else sum(shares) / len(shares), item))
        return _best(ranked, MOST_RANKED)


def _code_terms(code: str) -> list[str]:
    return _CODE_WORD.findall(code[:_CODE_CHARACTERS].lower())


def _best(ranked: Ranking, count: int) -> Ranking:
    """Ties go to the user's own clips."""
    least = min(heapq.nlargest(count, [score for score, _ in ranked]), default=0)
    ranked = [pair for pair in ranked if pair[0] >= least]
    return heapq.nsmallest(
        count, ranked, key=lambda pair: (-pair[0], pair[1].is_starter, pair[1].id)
    )


def _cosine(first: dict[str, float], second: dict[str, float]) -> float:
    lengths = math.hypot(*first.values()) * math.hypot(*second.values())
    return sum(score * second.get(name, 0) for name, score in first.items()) / (lengths or 1)
