"""The daemon's end of a sender process."""

import asyncio
import itertools
import socket
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

import anyio
import msgspec
from anyio import TaskHandle

from daemon.api import Host, Worker, WorkerEnded, steady
from daemon.domains.shows.outputs import GOODBYE_SECONDS, Output
from daemon.domains.shows.sender.osc import AHEAD_SECONDS
from handlers.shows.items import NOTE_ON
from handlers.shows.routes import destination_of
from handlers.shows.timing import Transport
from schemas.shows.sending import Close, Feed, Item, Open, Order, Report, Retime, Stop
from schemas.shows.values import Route

_START_SECONDS = 10.0
_SILENCE_SECONDS = 3.0
_LOOKUP_SECONDS = 2.0
_RESTART_SECONDS = 1.0
_FAILED = "Its sender has crashed or stalled, and is being started again."


class Sender(Output):
    """For all OSC routes, or for one MIDI port. It keeps a copy of what the process has yet to
    send, so that another can take over from one that fails."""

    def __init__(self, host: Host, port: str | None) -> None:
        super().__init__(host)
        self.ahead = AHEAD_SECONDS if port is None else 0
        self._arguments = () if port is None else (msgspec.json.encode(port).decode(),)
        self._worker: Worker | None = None
        self._task: TaskHandle[None] | None = None
        self._numbers = itertools.count()
        self._opened: dict[Route, Open] = {}
        self._played: dict[Route, set[tuple[int, int]]] = defaultdict(set)
        self._reported: set[int] = set()
        self._is_stopping = False

    async def open(self, routes: Sequence[Route]) -> None:
        await super().open(routes)
        self._task = self._task or self.host.tasks.start(self._run)
        addresses = await asyncio.gather(*map(self._address_of, routes))
        for route, address in zip(routes, addresses, strict=True):
            health = self.lanes[route].health
            self._opened[route] = Open(next(self._numbers), route, address, health)
            self._order(self._opened[route])
        numbers = {self._opened[route].lane for route in routes}
        with anyio.move_on_after(_START_SECONDS):
            while not numbers <= self._reported:
                await asyncio.sleep(0.005)

    async def _address_of(self, route: Route) -> str | None:
        if not route.osc:
            return None
        host = destination_of(route.osc).host
        with suppress(OSError, UnicodeError), anyio.move_on_after(_LOOKUP_SECONDS):
            found = await asyncio.get_running_loop().getaddrinfo(
                "127.0.0.1" if host == "localhost" else host, None, type=socket.SOCK_DGRAM
            )
            return str(min(found, key=lambda info: info[0] != socket.AF_INET)[4][0])
        self.lanes[route].health.problem = f"The host name {host} is not known."
        return None

    def close(self, route: Route) -> None:
        super().close(route)
        self._played.pop(route, None)
        self._order(Close(self._opened.pop(route).lane))

    def retime(self, transport: Transport) -> None:
        super().retime(transport)
        self._order(Retime(transport.anchors))

    def feed(self, start: float, items: Mapping[Route, list[Item]]) -> None:
        super().feed(start, items)
        own = {route: items.get(route, []) for route in self._opened}
        for route in (route for route in own if route.midi):
            messages = (tuple(map(int, item.atoms)) for item in own[route])
            notes = ((m[0] & 0x0F, m[1]) for m in messages if m[0] & 0xF0 == NOTE_ON)
            self._played[route].update(note for note in notes if 0 <= note[1] < 128)
        self._order(Feed(start, {self._opened[route].lane: own[route] for route in own}))

    def _order(self, order: Order) -> None:
        if self._worker:
            self._worker.send(order)

    def _forget_due(self, as_dropped: bool = False) -> None:
        if self.transport is None:
            return
        for lane in self.lanes.values():
            count = len(list(lane.take(self.transport, steady() + self.ahead)))
            lane.health.dropped += count * as_dropped

    async def _run(self) -> None:
        for attempt in itertools.count():
            with suppress(WorkerEnded, TimeoutError, OSError):
                await self._serve(is_restart=attempt > 0)
                return
            self._worker = None
            for route, order in self._opened.items():
                self.lanes[route].health.problem = _FAILED
                self._reported.add(order.lane)
            if attempt and self._is_stopping:
                return
            await asyncio.sleep(_RESTART_SECONDS * bool(attempt))

    async def _serve(self, is_restart: bool) -> None:
        worker = await Worker.start("daemon.domains.shows.sender.worker", *self._arguments)
        try:
            await self._report_of(worker, _START_SECONDS)
            self._worker = worker
            self._hand_over(is_restart)
            while not (report := await self._report_of(worker, _SILENCE_SECONDS)).stopped:
                self._note(report)
            self._note(report)
        finally:
            await worker.end()

    async def _report_of(self, worker: Worker, seconds: float) -> Report:
        """The limit is set late, so that a daemon that was itself held up reads what waits."""
        loop = asyncio.get_running_loop()
        async with asyncio.timeout(None) as limit:
            timer = loop.call_later(seconds - 1, lambda: limit.reschedule(loop.time() + 1))
            try:
                return await worker.receive(Report)
            finally:
                timer.cancel()

    def _note(self, report: Report) -> None:
        self._reported = set(report.lanes)
        self._forget_due()
        for route, order in self._opened.items():
            self.lanes[route].health = report.lanes.get(order.lane, self.lanes[route].health)

    def _hand_over(self, is_restart: bool) -> None:
        self._forget_due(as_dropped=True)
        for route, order in self._opened.items():
            health = self.lanes[route].health
            if health.problem == _FAILED:
                health.problem = None
            hanging = tuple(sorted(self._played[route])) if is_restart else ()
            self._order(Open(order.lane, route, order.address, health, hanging))
        if self._is_stopping:
            self._order(Stop())
        elif self.transport:
            self._order(Retime(self.transport.anchors))
            waiting = {o.lane: list(self.lanes[r].items) for r, o in self._opened.items()}
            self._order(Feed(0, waiting))

    async def stop(self) -> None:
        """A process that does not answer is still replaced, later, by one that ends its notes."""
        self._is_stopping = True
        self._order(Stop())
        with anyio.move_on_after(GOODBYE_SECONDS):
            if self._task:
                await self._task.wait()
