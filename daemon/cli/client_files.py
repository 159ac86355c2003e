"""Adds Backline to a client's settings, and leaves the rest of the file as it is."""

import json
import re
import stat
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import tomlkit
import tree_sitter_javascript
from tomlkit.exceptions import TOMLKitError
from tree_sitter import Language, Node, Parser

from daemon.system import platform
from schemas.changes import Json, JsonObject
from schemas.errors import Refusal

_NAME = "backline"
_BY_URL = "It has a server called backline with a URL. Remove that one first"


def add_server(path: Path, key: str, server: JsonObject) -> Json:
    """Returns the `args` of an earlier entry. Its other settings, such as `env`, are kept."""
    path = path.resolve()
    try:
        old = path.read_bytes().decode("utf-8-sig") if path.exists() else ""
        new, earlier = (_in_toml if path.suffix == ".toml" else _in_json)(old, key, server)
        mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o600
        path.parent.mkdir(parents=True, exist_ok=True)
        platform.write_private(path, _with_line_ends_of(old, new).encode())
        path.chmod(mode)
    except OSError as error:
        raise Refusal("io_error", f"{path} cannot be written: {error.strerror}.") from None
    except (ValueError, TOMLKitError) as error:
        why = "Save it as UTF-8" if isinstance(error, UnicodeDecodeError) else error
        raise Refusal("conflict", f"{path} is left as it was. {why}.") from None
    return earlier


def _in_toml(text: str, key: str, server: JsonObject) -> tuple[str, Json]:
    wanted = entry = tomllib.loads(text)
    for name in (key, _NAME):
        if not isinstance(entry := entry.setdefault(name, {}), dict):
            raise ValueError(f"Its {name} is not a table")
    if "url" in entry:
        raise ValueError(_BY_URL)
    if entry:
        settings: Json = tomlkit.parse(text)
        settings[key][_NAME].update(server)
        new = tomlkit.dumps(settings)
    else:
        # At the end, since a table's heading takes in whatever keys follow it.
        new = f"{text.rstrip()}\n\n{tomlkit.dumps({key: {_NAME: server}})}".lstrip()
    earlier = entry.get("args")
    entry.update(server)
    with suppress(tomllib.TOMLDecodeError):
        if tomllib.loads(new) == wanted:
            return new, earlier
    raise ValueError(f"Write each of its {key} under a heading, such as [{key}.other]")


def _in_json(text: str, key: str, server: JsonObject) -> tuple[str, Json]:
    source = b"(" + (text if text.strip() else "{}\n").encode() + b"\n)"
    earlier = _get(_parsed(source), (key, _NAME, "args"))
    for name, value in server.items():
        source = _set(source, _parsed(source), (key, _NAME, name), value)
    return source[1:-2].decode(), earlier


def _parsed(source: bytes) -> Node:
    """These files may have comments and trailing commas, so they are read as JavaScript."""
    root = Parser(Language(tree_sitter_javascript.language())).parse(source).root_node
    if root.has_error or root.named_child_count != 1:
        while inner := next((child for child in root.children if child.has_error), None):
            root = inner
        raise ValueError(f"It is not valid JSON, near line {root.start_point.row + 1}")
    parts = root.named_children[0].named_children[0].named_children
    return next((part for part in parts if part.type != "comment"), root)


def _members(node: Node) -> dict[str, Node]:
    pairs = (child.named_children for child in node.named_children if child.type == "pair")
    return {(pair[0].text or b"").decode().strip("\"'"): pair[-1] for pair in pairs}


def _get(node: Node, path: Sequence[str]) -> Json:
    with suppress(KeyError, ValueError):
        for name in path:
            node = _members(node)[name]
        return json.loads(node.text or b"")
    return None


def _set(source: bytes, node: Node, path: Sequence[str], value: Json, depth: int = 1) -> bytes:
    if node.type != "object":
        raise ValueError(f"It has no object where {path[0]} should go")
    members = _members(node)
    if len(path) == 1 and "url" in members:
        raise ValueError(_BY_URL)
    if (found := members.get(path[0])) and len(path) > 1:
        return _set(source, found, path[1:], value, depth + 1)
    if found:
        return source[: found.start_byte] + _dumped(value, depth) + source[found.end_byte :]
    for name in reversed(path[1:]):
        value = {name: value}
    line = b"\n" + b"  " * depth + _dumped(path[0], depth) + b": " + _dumped(value, depth)
    if members:
        at, line = max(member.end_byte for member in members.values()), b"," + line
    else:
        at, line = node.start_byte + 1, line + b"\n" + b"  " * (depth - 1)
    return source[:at] + line + source[at:]


def _dumped(value: Json, depth: int) -> bytes:
    text = json.dumps(value, indent=2 if isinstance(value, dict) else None, ensure_ascii=False)
    return text.replace("\n", "\n" + "  " * depth).encode()


def _with_line_ends_of(old: str, new: str) -> str:
    return re.sub(r"\r?\n", "\r\n", new) if "\r\n" in old else new
