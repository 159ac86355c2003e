"""The SDK cannot parse a very deep message, so its answer has no id and the client waits on."""

import re

from pydantic_core import from_json

from schemas.limits import NESTING_DEPTH

# Deep enough to be refused for its depth, and shallow enough to be parsed.
_DEPTH_KEPT = NESTING_DEPTH + 20
_TOKEN = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[\[\]{}]')


def parsable(line: str) -> str:
    """The line, with whatever lies far beyond the limit on depth replaced by null."""
    if len(line) < 2 * _DEPTH_KEPT:
        return line
    try:
        from_json(line)
    except ValueError as error:
        if "recursion" in str(error):
            return _shallow(line)
    return line


def _shallow(line: str) -> str:
    kept, start, depth = [], 0, 0
    for token in _TOKEN.finditer(line):
        if token[0] in "[{":
            depth += 1
            if depth == _DEPTH_KEPT:
                kept.append(line[start : token.start()] + "null")
        elif token[0] in "]}":
            if depth == _DEPTH_KEPT:
                start = token.end()
            depth -= 1
    return "".join(kept) + line[start:]
