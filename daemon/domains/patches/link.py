"""The UDP link to Max: one request at a time, sent until it is answered, in parts if need be."""

import asyncio
import contextlib
import ipaddress
import secrets
import socket
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from itertools import islice
from typing import Literal, TypeAlias

import msgspec

from daemon.api import Host, platform
from daemon.domains.patches.install import secret_of
from daemon.domains.patches.traffic import TrafficLog
from projections.patches.original import Request
from projections.patches.osc import datagram, pieces, read_reply, to_json
from schemas.changes import Json, JsonObject
from schemas.errors import shortened
from schemas.patches.bridge import DATAGRAM_BYTES, PROTOCOL, Answer, Hello

Reply: TypeAlias = Answer | JsonObject

HELLO = "/lofi/hello"
FIRST_CONTACT_SECONDS = 0.3
_SILENCE_SECONDS = 3.0
_SHORTEST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 0.005, 0.2
# Well within the 512 messages that udpreceive queues, and any system's socket buffer.
_WINDOW = 12
_ENVELOPE_BYTES = 220
_ORIGINAL_SECONDS, _ORIGINAL_SECONDS_A_LAYER = 5.0, 0.03
_LARGEST_DATAGRAM_ON_MACOS = 9216


class LinkDown(Exception):
    """Says why, in words for the user."""


class Restarted(LinkDown):
    """The bridge is not the one that was greeted."""


async def wait_at_most(event: asyncio.Event, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


class _Listener(asyncio.DatagramProtocol):
    def __init__(self, receive: Callable[[bytes], None]) -> None:
        self._receive = receive

    def datagram_received(self, data: bytes, addr: object) -> None:
        self._receive(data)


class Link:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._config = host.config.max
        self.address = f"{self._config.host}:{self._config.port}"
        self.reply_port = self._config.reply_port
        self.peer: Literal["bridge", "original"] | None = None
        self.hello: Hello | None = None
        self.is_local = True
        self.is_silent = False
        self.last_heard = 0.0
        # The command that the traffic is on behalf of, for the trace.
        self.command_id: str | None = None
        self._name = secrets.token_hex(8)
        self._secret = ""
        self._boot = ""
        self._number = 0
        self._round_trip = 0.01
        self._sender: socket.socket | None = None
        self._listener: asyncio.DatagramTransport | None = None
        self._inbox: deque[Reply] = deque(maxlen=256)
        self._arrived = asyncio.Event()
        self._traffic = TrafficLog(host)

    async def _open(self) -> socket.socket:
        if self._sender:
            return self._sender
        loop, config = asyncio.get_running_loop(), self._config
        # It is connected, so that the system tells us at once if nothing listens there.
        sender = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        doing = f"Max's address, {self.address}, cannot be used"
        try:
            sender.setblocking(False)
            await asyncio.to_thread(sender.connect, (config.host, config.port))
            own = sender.getsockname()[0]
            doing = "The bridge's secret cannot be kept"
            self._secret = secret_of(self._host.workspace)
            doing = f"The link is off, as its reply_port {config.reply_port} is taken or forbidden"
            self._listener, _ = await loop.create_datagram_endpoint(
                lambda: _Listener(self._receive), local_addr=(own, config.reply_port)
            )
        except (OSError, TypeError, UnicodeError) as error:
            sender.close()
            raise LinkDown(f"{doing} ({error}).") from None
        self.is_local = ipaddress.ip_address(own).is_loopback
        self.reply_port = self._listener.get_extra_info("sockname")[1]
        self._sender = sender
        return sender

    def close(self) -> None:
        self._traffic.flush()
        if self._sender and self._listener:
            self._sender.close()
            self._listener.close()
        self._sender = self._listener = None

    def _send(self, address: str, message: JsonObject, signed: bool = True) -> None:
        assert self._sender
        text = to_json(message)
        sent = f'{{"key":"{self._secret}",{text[1:]}' if signed else text
        with self._noticing_absence():
            self._sender.send(datagram(address, sent))
        self._traffic.note("out", f"{address} {text}", self.command_id, address == HELLO)
        self._check_for_absence()

    def _check_for_absence(self) -> None:
        assert self._sender
        with self._noticing_absence():
            self._sender.recv(1)

    @contextlib.contextmanager
    def _noticing_absence(self) -> Iterator[None]:
        try:
            yield
        except BlockingIOError:
            pass
        except OSError as error:
            self.is_silent = False
            if not isinstance(error, ConnectionError):
                cause = platform.network_fault(error)
                raise LinkDown(f"Max at {self.address} cannot be reached: {cause}.") from None
            raise LinkDown(
                f"Max is not running, or has no bridge open on {self.address}."
            ) from None

    def _receive(self, data: bytes) -> None:
        if (read := read_reply(data)) is None:
            return
        text, reply = read
        if isinstance(reply, Answer) and reply.link != self._name:
            return
        is_hello = bool(reply.hello or reply.denied) if isinstance(reply, Answer) else HELLO in text
        # Whatever listens on Max's port has seen the secret, and could echo it.
        shown = shortened(text.replace(self._secret, "…"), 2 * DATAGRAM_BYTES)
        self._traffic.note("in", shown, self.command_id, is_hello)
        self.last_heard, self.is_silent = time.monotonic(), False
        self._inbox.append(reply)
        self._arrived.set()

    async def _replies(self, send: Callable[[], None], patience: float) -> AsyncIterator[Reply]:
        """Whatever arrives. `send` is called at first, and again whenever it goes quiet."""
        started, wait = time.monotonic(), self._retry_seconds()
        is_first_try = True
        self._inbox.clear()
        send()
        while True:
            self._arrived.clear()
            while self._inbox:
                if is_first_try:
                    self._round_trip += (time.monotonic() - started - self._round_trip) / 8
                wait, is_first_try = self._retry_seconds(), False
                yield self._inbox.popleft()
            await wait_at_most(self._arrived, wait)
            if self._inbox:
                continue
            self._check_for_absence()
            if time.monotonic() - max(started, self.last_heard) > patience:
                self.is_silent = True
                raise LinkDown(
                    f"Max does not answer on {self.address}. It may be closed or busy, or its "
                    "bridge may belong to another workspace."
                )
            wait, is_first_try = min(wait * 1.5, _LONGEST_RETRY_SECONDS), False
            send()

    def _retry_seconds(self) -> float:
        return min(max(3 * self._round_trip, _SHORTEST_RETRY_SECONDS), _LONGEST_RETRY_SECONDS)

    async def greet(self) -> Hello | None:
        """Find out who is there. The original daemon has no hello, and says so."""
        own = (await self._open()).getsockname()[0]
        message = {"link": self._name, "host": own, "port": self.reply_port}
        patience = _SILENCE_SECONDS if self.peer else FIRST_CONTACT_SECONDS
        async for reply in self._replies(lambda: self._send(HELLO, message), patience):
            if not isinstance(reply, Answer):
                self.peer, self.hello = "original", None
                return None
            if reply.denied or (reply.hello and reply.hello.protocol != PROTOCOL):
                whose = "another workspace" if reply.denied else "another version of Backline"
                raise LinkDown(f"The bridge in Max is from {whose}. Run `backline max install`.")
            if reply.hello:
                is_new = self.peer == "bridge" and reply.boot != self._boot
                self.peer, self.hello, self._boot = "bridge", reply.hello, reply.boot
                if is_new:
                    raise Restarted("Max has restarted.")
                return reply.hello
        raise AssertionError("the replies never end")

    async def request(self, address: str, body: JsonObject) -> Json:
        """Have our bridge do something, exactly once, and return its result."""
        self._number += 1
        header = {"link": self._name, "boot": self._boot, "id": self._number}
        text, room = to_json(body), DATAGRAM_BYTES - _ENVELOPE_BYTES
        messages: list[JsonObject] = [{"body": body}]
        if len(text) > room:
            parts = list(pieces(text, room))
            messages = [{"part": n, "parts": len(parts), "text": t} for n, t in enumerate(parts)]

        outbox = _Window(lambda n: self._send(address, header | messages[n]), len(messages))
        async for answer in self._answers(outbox):
            if answer.got is not None:
                outbox.acknowledge(answer.got)
            elif answer.busy:
                outbox.only_ask()
            else:
                break
        return await self._collect(header, answer) if answer.parts else answer.result

    async def _collect(self, header: JsonObject, first: Answer) -> Json:
        texts = {first.part: first.text}
        wanted = _Window(lambda n: self._send("/lofi/more", header | {"part": n}), first.parts)
        async for answer in self._answers(wanted):
            if answer.parts == first.parts and answer.part < first.parts:
                texts[answer.part] = answer.text
                wanted.acknowledge(answer.part)
                if len(texts) >= first.parts:
                    break
        try:
            return msgspec.json.decode("".join(text for _, text in sorted(texts.items())))
        except (msgspec.DecodeError, RecursionError) as error:
            raise LinkDown(f"The bridge's answer cannot be read ({error}).") from None

    async def _answers(self, window: "_Window") -> AsyncIterator[Answer]:
        async for reply in self._replies(window.send, _SILENCE_SECONDS):
            if not isinstance(reply, Answer):
                raise Restarted("The original LOFI_Daemon has taken the bridge's place.")
            if reply.id == self._number:
                if reply.stale:
                    raise Restarted("Max has restarted.")
                yield reply

    async def ask_original(self, request: Request) -> str | None:
        """Send it once, since the original would do it twice. Returns its error, if any."""
        if len(datagram(request.address, to_json(request.payload))) > _LARGEST_DATAGRAM_ON_MACOS:
            return "It is too large for one datagram."
        unsent = [request]

        def send_once() -> None:
            if unsent:
                self._send(request.address, unsent.pop().payload, signed=False)

        patience = _ORIGINAL_SECONDS + _ORIGINAL_SECONDS_A_LAYER * request.echo.get("created", 0)
        async for reply in self._replies(send_once, patience):
            if isinstance(reply, Answer) or HELLO in str(reply.get("message")):
                continue
            if reply["status"] == "error":
                return shortened(str(reply.get("message")).replace(self._secret, "…"))
            if _could_answer(reply, request):
                break
        return None


def _could_answer(reply: JsonObject, request: Request) -> bool:
    telling = reply.keys() & {"device", "id", "created", "targetId", "parameter"}
    return all(reply[key] == request.echo.get(key) for key in telling)


class _Window:
    """Numbered messages, of which a few at a time are on their way."""

    def __init__(self, send: Callable[[int], None], count: int) -> None:
        self._send = send
        self._unsent = iter(range(count))
        self._flying = dict.fromkeys(islice(self._unsent, _WINDOW))

    def send(self) -> None:
        # With none left to send, the first serves to ask again for the answer.
        for number in self._flying or (0,):
            self._send(number)

    def acknowledge(self, number: int) -> None:
        if number in self._flying:
            del self._flying[number]
            for following in islice(self._unsent, 1):
                self._flying[following] = None
                self._send(following)

    def only_ask(self) -> None:
        self._flying.clear()
