"""The daemon's end of the bus: commands in; replies, progress and committed events out."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Coroutine, Sequence
from typing import TYPE_CHECKING

import msgspec
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.errors import Error

from daemon.bus import wire
from daemon.bus.client import connect, refused, too_large
from daemon.followers import Projection
from daemon.processes import BusAddress
from schemas.arguments import check_plain_json, too_deep
from schemas.commands import Envelope
from schemas.errors import Refusal
from schemas.limits import COMMAND_BYTES
from schemas.records import Progress, Record, Response

if TYPE_CHECKING:
    from daemon.dispatch import Dispatcher

log = logging.getLogger(__name__)

_decode_envelope = msgspec.json.Decoder(Envelope).decode


class Endpoint(Projection):
    name = "bus events"

    def __init__(self, workspace_id: str, dispatcher: "Dispatcher", head: int) -> None:
        self._workspace_id = workspace_id
        self._dispatcher = dispatcher
        self._published = head
        self._bus: Client | None = None
        self._parts = wire.Assembler(COMMAND_BYTES)
        self._sending: set[asyncio.Task[None]] = set()

    async def serve(self, address: BusAddress, on_ready: Callable[[], None]) -> None:
        """Answer commands until the connection is lost."""
        closed = asyncio.Event()
        bus = self._bus = await connect(address, closed.set)
        try:
            await bus.subscribe(
                wire.command_subject(self._workspace_id, "*", "*"), cb=self._receive
            )
            await bus.subscribe(wire.working_subject(self._workspace_id), cb=self._say_if_working)
            await bus.flush()
            on_ready()
            await closed.wait()
        except Error as error:
            raise ConnectionError(str(error)) from None
        finally:
            with contextlib.suppress(OSError, RuntimeError):
                await asyncio.shield(bus.close())

    async def finish(self, seconds: float) -> None:
        """Let the calls in hand send their replies."""
        if self._sending:
            await asyncio.wait(self._sending, timeout=seconds)
        if self._bus and self._bus.is_connected:
            with contextlib.suppress(Error, OSError):
                await self._bus.flush(timeout=1)

    async def _receive(self, message: Msg) -> None:
        # A subscription's callbacks run one at a time, so each call gets a task of its own.
        if (data := self._parts.add(message)) is not None:
            self._in_background(self._answer(data, message.reply))

    def _in_background(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._sending.add(task)
        task.add_done_callback(self._sending.discard)

    async def _answer(self, data: bytes, inbox: str) -> None:
        def report(progress: Progress) -> None:
            self._in_background(self._reply(inbox, progress, {wire.PROGRESS: "1"}))

        try:
            response = await self._dispatcher.handle(_read_envelope(data), report)
        except Refusal as refusal:
            response = refused(refusal)
        await self._reply(inbox, response)

    async def _reply(
        self, inbox: str, answer: Response | Progress, headers: dict[str, str] | None = None
    ) -> None:
        # If the bus is gone, the caller sends its command again and gets this reply then.
        if inbox and self._bus:
            with contextlib.suppress(Error, OSError):
                await wire.publish(self._bus, inbox, msgspec.json.encode(answer), headers=headers)

    async def _say_if_working(self, message: Msg) -> None:
        working = self._dispatcher.is_working_on(message.data.decode(errors="replace"))
        await message.respond(b"yes" if working else b"no")

    async def open(self) -> int:
        return self._published

    async def apply(self, records: Sequence[Record]) -> None:
        if self._bus is None or not self._bus.is_connected:
            raise ConnectionError("the bus is down")
        for record in records:
            sent = record.command
            about = {
                "position": record.position,
                "command_id": sent.id,
                "session": sent.session,
                "client": sent.client,
                "time": sent.time,
                "tool": sent.tool,
            }
            for event in record.events:
                subject = wire.event_subject(self._workspace_id, event.domain, event.name)
                await wire.publish(
                    self._bus, subject, msgspec.json.encode(about | {"event": event})
                )
            self._published = record.position


def _read_envelope(data: bytes) -> Envelope:
    if len(data) > COMMAND_BYTES:
        raise too_large()
    try:
        command = _decode_envelope(data)
    except RecursionError:
        raise too_deep() from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise Refusal("validation_error", f"That is not a command: {error}.") from None
    check_plain_json(command.arguments)
    return command
