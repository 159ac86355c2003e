"""Where a script that does not parse really goes wrong. A parser notices only later."""

import re
from typing import NamedTuple

from handlers.music.syntax import Script

_CLOSER = {"(": ")", "[": "]", "{": "}", "<": ">"}
_TOKEN = re.compile(
    r"""//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`|[\w$]+|\S"""
)


class Token(NamedTuple):
    text: str
    offset: int


class Slip(NamedTuple):
    offset: int
    message: str
    suggestion: str | None = None


def tokens_of(text: str) -> list[Token]:
    found = _TOKEN.finditer(text)
    return [Token(f[0], f.start()) for f in found if not f[0].startswith(("//", "/*"))]


def in_javascript(script: Script, noticed: int) -> Slip | None:
    tokens = tokens_of(script.text)
    for token in tokens:
        if token.text in ('"', "'", "`") and token.offset <= noticed:
            return Slip(token.offset, f"This {token.text} is never closed.", f"Add a {token.text}")
    opened = sum(token.text in "([{" for token in tokens)
    closed = sum(token.text in ")]}" for token in tokens)
    if opened > closed:
        return _unclosed(script, tokens, noticed)
    if closed > opened:
        return _surplus(script, tokens, noticed)
    return _missing_comma(script, tokens, noticed)


def _indent(script: Script, token: Token) -> int:
    line = script.lines[script.line_of(token.offset) - 1]
    return len(line) - len(line.lstrip())


def _unclosed(script: Script, tokens: list[Token], noticed: int) -> Slip | None:
    """Counting blames the outermost bracket. Indentation shows which one was meant to end."""
    stack: list[Token] = []
    overdue: list[Token] = []
    for index, token in enumerate(tokens):
        is_first = index and "\n" in script.text[tokens[index - 1].offset : token.offset]
        if stack and is_first and token.text not in ")]}":
            deeper = _indent(script, token) - _indent(script, stack[-1])
            has_more_on_its_line = script.text[stack[-1].offset + 1 :][:1] != "\n"
            if deeper <= 0 and has_more_on_its_line:
                overdue.append(stack[-1])
        if token.text in "([{":
            stack.append(token)
        elif token.text in ")]}" and stack:
            if _CLOSER[stack[-1].text] != token.text:
                break
            stack.pop()
    if not stack or stack[-1].offset > noticed:
        return None
    culprit = next((token for token in overdue if token.offset >= stack[-1].offset), stack[-1])
    closer = _CLOSER[culprit.text]
    return Slip(
        culprit.offset, f"This {culprit.text} is never closed.", f"Add the missing {closer}"
    )


def _surplus(script: Script, tokens: list[Token], noticed: int) -> Slip | None:
    stack: list[Token] = []
    early: Token | None = None
    for index, token in enumerate(tokens):
        if token.text in "([{":
            stack.append(token)
        elif token.text in ")]}":
            if not stack or _CLOSER[stack[-1].text] != token.text:
                culprit = early or token
                if culprit.offset > noticed:
                    return None
                message = f"This {culprit.text} closes nothing, or closes something too soon."
                return Slip(culprit.offset, message, "Remove it, or add its opening bracket")
            opener = stack.pop()
            # One that ends a block from within a line, while the block's own lines go on.
            is_block = script.text[opener.offset + 1 :][:1] == "\n"
            if is_block and not script.starts_line(token.offset) and token.offset < noticed:
                line = script.line_of(token.offset)
                below = next((t for t in tokens[index:] if script.line_of(t.offset) > line), None)
                if below and (
                    _indent(script, below) > _indent(script, opener) or below.text == ")"
                ):
                    early = early or token
    return None


def _missing_comma(script: Script, tokens: list[Token], noticed: int) -> Slip | None:
    before = [token for token in tokens if token.offset < noticed]
    if not before or not re.match(r"[\w\"'`\[]", script.text[noticed : noticed + 1]):
        return None
    last = before[-1]
    if not re.search(r"[\w\"'`)\]]$", last.text):
        return None
    end = last.offset + len(last.text)
    if end == noticed and last.text == ")":
        return Slip(noticed, "A dot is missing before this call.", "Add a .")
    if sum((token.text in "([{") - (token.text in ")]}") for token in before) > 0:
        return Slip(end, "A comma is missing here.", "Add a ,")
    return None


def in_notation(text: str, start: int, end: int, noticed: int) -> Slip:
    """`start` and `end` take in the string's quotes."""
    stack: list[Token] = []
    for offset in range(start + 1, end - 1):
        character = text[offset]
        if character in _CLOSER:
            stack.append(Token(character, offset))
        elif character in _CLOSER.values():
            if not any(_CLOSER[token.text] == character for token in stack):
                message = f"This {character} in the pattern closes nothing."
                return Slip(offset, message, "Remove it, or add its opening bracket")
            if _CLOSER[stack[-1].text] != character:
                break
            stack.pop()
    if stack:
        opener = stack[-1]
        message = f"This {opener.text} in the pattern is never closed."
        return Slip(opener.offset, message, f"Add the missing {_CLOSER[opener.text]}")
    content = text[start + 1 : end - 1]
    if "://" in content:
        message = "Double quotes make a pattern, and an address is plain text."
        return Slip(start, message, f"'{content}'")
    if not content.strip():
        return Slip(start, "A pattern cannot be empty.", '"~" is a rest, and silence is nothing')
    previous = text[start:noticed].rstrip()
    if previous[-1:] in ("*", "/", ":", ",", "|"):
        message = f"This {previous[-1]} in the pattern needs something after it."
        return Slip(start + len(previous) - 1, message, 'As in "bd*2", "bd:3" or "bd, hh"')
    what = "ends too soon" if noticed >= end - 1 else f"cannot have {text[noticed]!r} here"
    return Slip(noticed, f"The pattern {what}.", "For plain text, use 'single quotes'")


def single_quoted(script: Script, offset: int) -> Slip | None:
    """A pattern in the wrong quotes, in the call that starts at this offset or holds it."""
    call = next((c for c in reversed(script.calls) if c.start <= offset < c.end), None)
    text = call.arguments[0] if call and call.arguments and call.name != "scale" else ""
    if call and re.fullmatch(r"'[^'/]*[ \[<*][^'/]*'", text):
        message = "Single quotes make plain text. A pattern needs double quotes."
        return Slip(script.text.index(text, call.start), message, f'"{text[1:-1]}"')
    return None
