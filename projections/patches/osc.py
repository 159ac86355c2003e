"""Datagrams to and from Max: OSC messages that hold one JSON string."""

import json
from collections.abc import Iterator

import msgspec
from pythonosc.osc_message import OscMessage, ParseError
from pythonosc.osc_message_builder import OscMessageBuilder

from schemas.changes import Json, JsonObject
from schemas.patches.bridge import Answer


def to_json(value: Json) -> str:
    """In printable ASCII, since udpreceive replaces any other string."""
    return json.dumps(value, separators=(",", ":"))


def datagram(address: str, text: str) -> bytes:
    message = OscMessageBuilder(address)
    message.add_arg(text, "s")
    return message.build().dgram


def pieces(text: str, room: int) -> Iterator[str]:
    """Slices that each take at most `room` characters once they are quoted in JSON."""
    at = 0
    while at < len(text):
        size = room
        while (excess := len(to_json(text[at : at + size])) - room) > 0:
            size -= (excess + 1) // 2
        yield text[at : at + size]
        at += size


def read_reply(data: bytes) -> tuple[str, Answer | JsonObject] | None:
    """A datagram's JSON text, and our bridge's answer or the original's. None if it is neither."""
    try:
        # The original sends its JSON as the address, with no arguments.
        is_bare = data.startswith(b"{")
        text = data.partition(b"\0")[0].decode() if is_bare else _argument(data)
        value = msgspec.json.decode(text)
        if isinstance(value, dict) and value.get("status") in ("ok", "error"):
            return text, value
        return text, msgspec.convert(value, Answer)
    except (ParseError, ValueError, RecursionError, msgspec.MsgspecError):
        return None


def _argument(data: bytes) -> str:
    # python-osc logs a warning for each type that it does not know, which a stranger could flood.
    tags = data.partition(b"\0")[2].lstrip(b"\0")
    return str(OscMessage(data).params[0]) if tags.startswith(b",s\0") else ""
