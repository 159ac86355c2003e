"""Subjects, envelopes, and messages of any size."""

import os
import time
from typing import TYPE_CHECKING

from schemas.changes import JsonObject
from schemas.commands import Envelope, Origin

if TYPE_CHECKING:
    from nats.aio.client import Client
    from nats.aio.msg import Msg

PROGRESS = "Backline-Progress"
_PART = "Backline-Part"
_ROOM_FOR_HEADERS = 1024
_UNFINISHED_MESSAGES = 64


def command_subject(workspace_id: str, domain: str, tool: str) -> str:
    return f"backline.{workspace_id}.cmd.{domain}.{tool}"


def event_subject(workspace_id: str, domain: str, event: str) -> str:
    return f"backline.{workspace_id}.evt.{domain}.{event}"


def working_subject(workspace_id: str) -> str:
    """Send a command's id here to ask whether the daemon is still at work on it."""
    return f"backline.{workspace_id}.working"


def new_id() -> str:
    """Time first, which keeps the log's index compact."""
    return f"{time.time_ns() // 1_000_000:011x}{os.urandom(5).hex()}"


def new_envelope(
    tool: str, arguments: JsonObject, session: str, client: str, origin: Origin
) -> Envelope:
    return Envelope(new_id(), session, client, time.time(), tool, arguments, origin)


async def publish(
    bus: "Client", subject: str, data: bytes, reply: str = "", headers: dict[str, str] | None = None
) -> None:
    """Publish, in numbered parts if the server's payload limit calls for it."""
    size = bus.max_payload - _ROOM_FOR_HEADERS
    if len(data) <= size:
        await bus.publish(subject, data, reply, headers)
        return
    whole, count = new_id(), -(-len(data) // size)
    for index in range(count):
        numbered = {**(headers or {}), _PART: f"{whole} {index + 1} {count}"}
        await bus.publish(subject, data[index * size : (index + 1) * size], reply, numbered)


class Assembler:
    """Joins the parts of large messages. Past `limit` bytes it keeps only enough to tell."""

    def __init__(self, limit: int | None = None) -> None:
        self._limit = limit
        self._unfinished: dict[str, tuple[int, bytearray]] = {}

    def add(self, message: "Msg") -> bytes | None:
        """The whole message, once its last part has come."""
        if not message.headers or _PART not in message.headers:
            return message.data
        whole, _, numbers = message.headers[_PART].partition(" ")
        number, _, count = numbers.partition(" ")
        received, data = self._unfinished.pop(whole, (0, bytearray()))
        if number != str(received + 1):
            return None
        if self._limit is None or len(data) <= self._limit:
            data += message.data
        if number == count:
            return bytes(data)
        if len(self._unfinished) >= _UNFINISHED_MESSAGES:
            del self._unfinished[next(iter(self._unfinished))]
        self._unfinished[whole] = (received + 1, data)
        return None
