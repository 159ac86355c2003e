"""Where things are kept.

A character is a group named after its folder, and each of its files is a subject named by its path
in that folder. The project's rules and global states are the subjects of one more group.
"""

import re
import unicodedata
from collections.abc import Iterable
from itertools import count

from handlers.file_names import ILLEGAL_ON_WINDOWS, is_reserved_on_windows
from schemas.changes import Subject
from schemas.characters.limits import STEM_BYTES

ROOT = "characters"
PROJECT = "/project"
PROJECT_RULES = "framesmith.rules.json"
GAME = "backline.rules.json"
GLOBAL_STATES = "globals/states/"
GAME_FILE = Subject(PROJECT, GAME)
RULES_FILE = Subject(PROJECT, PROJECT_RULES)
# What the move tools take as character_id for the global states.
SHARED = "@globals"
# The group of designers' reasons for their edits, which are in no file.
REASONS = "/reasons"

PROFILE = "character.json"
CANCELS = "cancel_table.json"
HURTBOXES = "hurtboxes.json"
RULES = "rules.json"
GLOBALS = "globals.json"
OLD_MOVES = "moves/"
NEW_MOVES = "states/"
SETTINGS = (PROFILE, CANCELS, HURTBOXES, RULES, GLOBALS)

_MOVE_FILE = re.compile(r"(?:moves|states)/([^/]+)\.json")
_ILLEGAL = re.compile(rf"{ILLEGAL_ON_WINDOWS.pattern}|\x7f|^[.# ]")


def path_of(subject: Subject) -> str:
    return subject.name if subject.group == PROJECT else f"{ROOT}/{subject.group}/{subject.name}"


def subject_at(path: str) -> Subject:
    root, _, rest = path.partition("/")
    group, _, name = rest.partition("/")
    return Subject(group, name) if root == ROOT else Subject(PROJECT, path)


def global_state(stem: str) -> Subject:
    return Subject(PROJECT, f"{GLOBAL_STATES}{stem}.json")


def folder_of(character_id: str) -> str:
    return f"{ROOT}/{character_id}/"


def stem_of(name: str) -> str | None:
    """The move that a character's file holds, if it holds one."""
    found = _MOVE_FILE.fullmatch(name)
    return found[1] if found else None


def is_asset(subject: Subject) -> bool:
    """Whether it is kept as bytes that Backline does not read."""
    return subject.group != PROJECT and subject.name not in SETTINGS and not stem_of(subject.name)


def folded(name: str) -> str:
    """Equal for names that macOS or Windows would take for the same file."""
    return unicodedata.normalize("NFC", name).casefold()


def legal_stem(name: str) -> str:
    cut = unicodedata.normalize("NFC", name).encode()[:STEM_BYTES].decode(errors="ignore")
    stem = _ILLEGAL.sub("_", cut)
    return f"_{stem}" if is_reserved_on_windows(stem) or not stem else stem


class Stems:
    """Hands out file stems that are legal and distinct on every system."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(map(folded, taken))

    def take(self, name: str) -> str:
        stem = wanted = legal_stem(name)
        numbers = count(2)
        while folded(stem) in self._taken:
            stem = f"{wanted}_{next(numbers)}"
        self._taken.add(folded(stem))
        return stem
