"""The `where` language, shared by search and batch updates.

    either     = both {"or" both}
    both       = negation {"and" negation}
    negation   = "not" negation | "(" either ")" | comparison
    comparison = operand {operator operand}

A comparison with an unknown value is unknown (None), as in SQL, and so is its negation: a move
whose startup is unknown is neither fast nor slow.
"""

import operator
import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from handlers.characters.move import Move
from handlers.characters.rules import button_of
from handlers.characters.shapes import at_path, field_types, is_number
from schemas.changes import Json
from schemas.characters.limits import WHERE_DEPTH, WHERE_LENGTH
from schemas.characters.move_file import MoveFile
from schemas.errors import Refusal, nearest, shortened

Test: TypeAlias = Callable[[str, Move], bool | None]

_TOKEN = re.compile(
    r"""\s*(?:(?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    |(?P<number>[+-]?[0-9]{1,15}(?:\.[0-9]{1,15})?(?![\w.~]))
    |(?P<word>[\w.~]+)
    |(?P<sign><=|>=|==|!=|<>|&&|\|\||\S))""",
    re.VERBOSE,
)
_SPELLINGS = {"=": "==", "<>": "!=", "&&": "and", "||": "or", "!": "not"}
_KEYWORDS = ("and", "or", "not", "in", "contains")
_CONSTANTS = {"true": True, "false": False, "null": None, "none": None}
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_COMPARISONS = (*_ORDERINGS, "==", "!=", "in", "not", "contains")

_NUMBERS = (
    *("startup", "first_active_frame", "active", "recovery", "total", "damage"),
    *("hitstun", "blockstun", "hitstop", "advantage_on_hit", "advantage_on_block"),
)
_TEXTS = ("id", "input", "name", "type", "guard", "button", "character", "base", "parent")
_KINDS = {
    **dict.fromkeys(field_types(MoveFile), "any"),
    **dict.fromkeys(_NUMBERS, "number"),
    **dict.fromkeys(_TEXTS, "text"),
    **dict.fromkeys(("tags", "flags"), "list"),
}
_COMPUTED: dict[str, Callable[[str, Move], Json]] = {
    "character": lambda character, move: character,
    "button": lambda character, move: button_of(move.spec.input),
    "tags": lambda character, move: list(move.spec.tags),
    "flags": lambda character, move: move.frames.flags,
}


class _Token(NamedTuple):
    kind: str
    text: str
    column: int


class _Operand(NamedTuple):
    kind: str
    value: Callable[[str, Move], Json]
    # The name of a field that holds an object or a list, and so is never a number.
    holder: str | None = None


@lru_cache(maxsize=64)
def compile_where(where: str) -> Test:
    if len(where) > WHERE_LENGTH:
        message = f"where is longer than {WHERE_LENGTH:,} characters."
        raise Refusal("limit_exceeded", message, field="where", limit=WHERE_LENGTH)
    return _Parser(where).whole()


class _Parser:
    def __init__(self, where: str) -> None:
        self._where = where
        tokens = [_token(found) for found in _TOKEN.finditer(where.rstrip())]
        self._ahead = [_Token("end", "", len(where) + 1), *reversed(tokens)]

    def whole(self) -> Test:
        test = self._either(0)
        if self._ahead[-1].kind != "end":
            raise self._error("Expected and, or, or the end")
        return test

    def _either(self, depth: int) -> Test:
        tests = [self._both(depth)]
        while self._took("or"):
            tests.append(self._both(depth))
        return _joined(tests, decisive=True)

    def _both(self, depth: int) -> Test:
        tests = [self._negation(depth)]
        while self._took("and"):
            tests.append(self._negation(depth))
        return _joined(tests, decisive=False)

    def _negation(self, depth: int) -> Test:
        if depth > WHERE_DEPTH:
            message = f"where is nested more than {WHERE_DEPTH} levels deep."
            raise Refusal("limit_exceeded", message, field="where", limit=WHERE_DEPTH)
        if self._took("not"):
            return _negated(self._negation(depth + 1))
        if self._took("("):
            test = self._either(depth + 1)
            self._expect(")")
            return test
        return self._comparisons()

    def _comparisons(self) -> Test:
        left, tests = self._operand(), []
        while (token := self._ahead[-1]).kind == "sign" and token.text in _COMPARISONS:
            self._ahead.pop()
            if token.text == "not":
                self._expect("in")
            right = self._operand()
            tests.append(self._comparison(left, token, right))
            left = right
        if tests:
            return _joined(tests, decisive=False)
        if left.kind not in ("any", "constant"):
            raise self._error("Expected a comparison, such as < or ==")
        return lambda character, move: bool(left.value(character, move))

    def _comparison(self, left: _Operand, sign: _Token, right: _Operand) -> Test:
        if sign.text == "contains":
            left, right = right, left
        holder = left.holder or right.holder
        if holder and "number" in (left.kind, right.kind):
            if (meant := f"advantage_{holder}") in _NUMBERS:
                raise self._error(f"{holder} holds effects. Did you mean {meant}", sign, meant)
            raise self._error(f"{holder} is no number. Name a part, as in pushback.hit", sign)
        kinds = {left.kind, right.kind} - {"any", "constant", "null"}
        if sign.text in _ORDERINGS:
            if kinds - {"number"}:
                raise self._error(f"{sign.text} compares numbers", sign)
            return _test(left, right, _ordered(_ORDERINGS[sign.text]))
        if sign.text in ("==", "!="):
            if len(kinds) > 1:
                hint = 'Write "poke" in tags' if "list" in kinds else "Only text is quoted"
                raise self._error(f"{' is never '.join(sorted(kinds))}. {hint}", sign)
            asks_if_unknown = "null" in (left.kind, right.kind)
            test = _test(left, right, _equal if "number" in kinds else operator.eq)
            test = _test(left, right, operator.eq) if asks_if_unknown else test
            return test if sign.text == "==" else _negated(test)
        if right.kind == "number":
            raise self._error("in needs a list or text", sign)
        test = _test(left, right, _within if left.kind == "number" else _surely_within)
        return _negated(test) if sign.text == "not" else test

    def _operand(self) -> _Operand:
        token = self._ahead[-1]
        if token.kind == "word" and token.text.lower() not in _CONSTANTS:
            return self._field(self._ahead.pop())
        for opening, closing in ("[]", "()"):
            if self._took(opening):
                items = []
                while not self._took(closing):
                    items.append(self._literal()[1])
                    if self._ahead[-1].text != closing:
                        self._expect(",")
                return _constant("list", items)
        return _constant(*self._literal())

    def _literal(self) -> tuple[str, Json]:
        kind, text, _ = self._ahead[-1]
        if kind not in ("text", "number") and text.lower() not in _CONSTANTS:
            raise self._error("Expected a field, a number or quoted text")
        self._ahead.pop()
        if kind == "text":
            return kind, re.sub(r"\\(.)", r"\1", text[1:-1])
        if kind == "number":
            return kind, float(text)
        value = _CONSTANTS[text.lower()]
        return "null" if value is None else "constant", value

    def _field(self, token: _Token) -> _Operand:
        path = "character" if token.text == "character_id" else token.text
        name, dot, _ = path.partition(".")
        if name not in _KINDS or (dot and _KINDS[name] != "any"):
            meant = nearest(path, _KINDS, cutoff=0.65)
            hint = f"Did you mean {meant}" if meant else f'Text is quoted: "{shortened(path, 40)}"'
            raise self._error(f"There is no field {shortened(path, 40)}. {hint}", token, meant)
        is_holder = _KINDS.get(path) == "any" and path not in ("animation", "trigger")
        reader = _COMPUTED.get(path) or _reader(path)
        return _Operand(_KINDS[name], reader, path if is_holder else None)

    def _took(self, sign: str) -> bool:
        is_next = self._ahead[-1][:2] == ("sign", sign)
        if is_next:
            self._ahead.pop()
        return is_next

    def _expect(self, sign: str) -> None:
        if not self._took(sign):
            raise self._error(f"Expected {sign}")

    def _error(self, what: str, token: _Token | None = None, meant: str | None = None) -> Refusal:
        column = (token or self._ahead[-1]).column
        return Refusal(
            "validation_error",
            f"where, column {column}: {what}{'?' if meant else '.'}",
            field="where",
            value=shortened(self._where),
            column=column,
            suggestion=meant,
        )


def _token(found: re.Match[str]) -> _Token:
    kind = found.lastgroup or ""
    text, column = found[kind], found.start(kind) + 1
    if kind == "word" and text.lower() in _KEYWORDS:
        return _Token("sign", text.lower(), column)
    return _Token(kind, _SPELLINGS.get(text, text), column)


def _constant(kind: str, value: Json) -> _Operand:
    return _Operand(kind, lambda character, move: value)


def _reader(path: str) -> Callable[[str, Move], Json]:
    return lambda character, move: move.row[path] if path in move.row else at_path(move.data, path)


def _test(left: _Operand, right: _Operand, compare: Callable[[Json, Json], bool | None]) -> Test:
    return lambda character, move: compare(
        left.value(character, move), right.value(character, move)
    )


def _ordered(compare: Callable[[Json, Json], bool]) -> Callable[[Json, Json], bool | None]:
    return lambda left, right: (
        compare(left, right) if is_number(left) and is_number(right) else None
    )


def _equal(left: Json, right: Json) -> bool | None:
    return None if left is None or right is None else bool(left == right)


def _within(item: Json, whole: Json) -> bool | None:
    return None if item is None else _surely_within(item, whole)


def _surely_within(item: Json, whole: Json) -> bool:
    if isinstance(whole, list):
        return item in whole
    return isinstance(item, str) and isinstance(whole, str | dict) and item in whole


def _negated(test: Test) -> Test:
    return lambda character, move: None if (found := test(character, move)) is None else not found


def _joined(tests: list[Test], decisive: bool) -> Test:
    """`or` is decided by one True, and `and` by one False."""

    def joined(character: str, move: Move) -> bool | None:
        results = [test(character, move) for test in tests]
        return decisive if decisive in results else None if None in results else not decisive

    return tests[0] if len(tests) == 1 else joined
