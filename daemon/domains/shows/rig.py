"""All the outputs that a performance plays on."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping

import anyio

from daemon.api import Host
from daemon.domains.shows.console import ConsoleOutput
from daemon.domains.shows.cueing import CueOutput
from daemon.domains.shows.outputs import FaceOutput, MaxOutput, Output
from daemon.domains.shows.sending import Sender
from daemon.domains.shows.versions import Version
from handlers.shows.items import lane_of, lanes_of
from handlers.shows.routes import target_of
from handlers.shows.timing import Transport
from schemas.shows.sending import Health, Item
from schemas.shows.values import Route


class Rig:
    def __init__(self, host: Host, cues: CueOutput, console: ConsoleOutput) -> None:
        self.cues, self.console = cues, console
        self._host = host
        self._targets: dict[Hashable, Output] = {}

    @property
    def _outputs(self) -> list[Output]:
        return [self.cues, self.console, *self._targets.values()]

    def _output_of(self, route: Route) -> Output:
        if (key := (target_of(route), route.midi)) not in self._targets:
            kind = {"deviceName": MaxOutput, "gesture": FaceOutput}.get(key[0])
            self._targets[key] = kind(self._host) if kind else Sender(self._host, route.midi)
        return self._targets[key]

    async def open(self, version: Version, console_seconds: float) -> None:
        """Add the lanes that a version needs, all at once."""
        new = defaultdict[Output, list[Route]](list)
        for route in lanes_of(version.arrangement.show):
            if route not in (output := self._output_of(route)).lanes:
                new[output].append(route)
        async with anyio.create_task_group() as tasks:
            for output, routes in new.items():
                tasks.start_soon(output.open, routes)
            if version.arrangement.unrouted:
                tasks.start_soon(self.console.load, version, console_seconds)

    def keep_only(self, routes: Collection[Route]) -> None:
        for output in self._targets.values():
            for route in output.lanes.keys() - routes:
                output.close(route)

    def leads(self) -> Iterator[float]:
        """How long before their time each route's items can no longer be replaced."""
        for output in self._targets.values():
            yield from (output.ahead + lane.latency for lane in output.lanes.values())

    def health_of(self, route: Route) -> Health:
        lane = self._output_of(route).lanes.get(lane_of(route))
        return lane.health if lane else Health()

    def retime(self, transport: Transport) -> None:
        for output in self._outputs:
            if output.transport != transport:
                output.retime(transport)

    def feed(self, start: float, items: Mapping[Route, list[Item]]) -> None:
        for output in self._outputs:
            output.feed(start, items)

    async def stop(self) -> None:
        async with anyio.create_task_group() as tasks:
            for output in self._outputs:
                tasks.start_soon(output.stop)
