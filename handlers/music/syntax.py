"""A script's syntax tree, even of a fragment or a draft that Strudel would refuse."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_NOT_ASCII = re.compile(r"[^\x00-\x7f]")


class Call(NamedTuple):
    """`.name(arguments)` or `name(arguments)`, from its name to its closing bracket."""

    name: str
    start: int
    end: int
    arguments: tuple[str, ...]


class Script:
    """Offsets count characters, and lines and columns count from 1."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = text.split("\n")

    @cached_property
    def root(self) -> "Node":
        from tree_sitter import Parser

        # With one byte for each character, the parser's offsets are ours.
        narrow = _NOT_ASCII.sub(lambda found: " " if found[0].isspace() else "_", self.text)
        return Parser(_javascript()).parse(narrow.encode()).root_node

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.text))]

    def line_of(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def start_of(self, line: int) -> int:
        return self._line_starts[line - 1] if line <= len(self.lines) else len(self.text)

    def column_of(self, offset: int) -> int:
        return offset - self.start_of(self.line_of(offset)) + 1

    def starts_line(self, offset: int) -> bool:
        return not self.text[self.start_of(self.line_of(offset)) : offset].strip()

    def source(self, node: "Node | None") -> str:
        return self.text[node.start_byte : node.end_byte] if node else ""

    def nodes(self, *kinds: str, under: "Node | None" = None) -> Iterator["Node"]:
        waiting = [under or self.root]
        while waiting:
            node = waiting.pop()
            if node.type in kinds:
                yield node
            waiting += reversed(node.named_children)

    @cached_property
    def calls(self) -> list[Call]:
        """In the order written."""
        calls = []
        for node in self.nodes("call_expression"):
            callee = node.child_by_field_name("function")
            if callee and callee.type == "member_expression":
                callee = callee.child_by_field_name("property")
            if callee and callee.type.endswith("identifier"):
                arguments = tuple(self.source(argument) for argument in arguments_of(node))
                calls.append(Call(self.source(callee), callee.start_byte, node.end_byte, arguments))
        return sorted(calls, key=lambda call: call.start)

    def find_in_strings(self, word: str) -> int | None:
        whole = re.compile(rf"(?<![\w#^]){re.escape(word)}(?![\w#^])")
        for node in self.nodes("string", "template_string"):
            if found := whole.search(self.text, node.start_byte, node.end_byte):
                return found.start()
        return None


def arguments_of(call: "Node") -> list["Node"]:
    arguments = call.child_by_field_name("arguments")
    return without_comments(arguments) if arguments and arguments.type == "arguments" else []


def without_comments(node: "Node") -> list["Node"]:
    return [child for child in node.named_children if child.type != "comment"]


def head_of(node: "Node") -> "Node":
    """The start of a chain: `stack(a, b)` in `stack(a, b).room(1).fast(2)`."""
    while True:
        inner = node.child_by_field_name("function") if node.type == "call_expression" else node
        if inner is None or inner.type != "member_expression":
            return node
        node = inner.child_by_field_name("object") or inner.children[0]


@cache
def _javascript() -> "Language":
    import tree_sitter_javascript
    from tree_sitter import Language

    return Language(tree_sitter_javascript.language())
