"""A show while it plays.

The song is planned a bar at a time, a few seconds ahead, and each bar's items go to the outputs
with positions and no times. The transport gives the times, so a change of tempo touches no note. An
edit makes a new version, which replaces the plan from the first bar line that no output has passed.
"""

import asyncio
import math
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import anyio
import msgspec

from daemon.api import Host, steady
from daemon.domains.shows.console import SLICES, ConsoleOutput, Consoles
from daemon.domains.shows.cueing import CUES, CueOutput, Tally, key_of
from daemon.domains.shows.link import Link
from daemon.domains.shows.outputs import FaceOutput, MaxOutput, Output
from daemon.domains.shows.sending import Sender
from daemon.domains.shows.versions import Version
from handlers.shows import items
from handlers.shows.arranging import Step, steps
from handlers.shows.cues import ENDING_TOOLS
from handlers.shows.routes import label_of, target_of
from handlers.shows.timing import HAIR, Transport
from schemas.changes import JsonObject
from schemas.errors import Refusal
from schemas.shows.sending import Anchor, Health, Item
from schemas.shows.songs import Bars
from schemas.shows.values import Route, Selection

# The daemon can stall for this long, and no note is late.
_PLANNED_SECONDS = 3.0
_FETCHED_SECONDS = 15.0
_TICK_SECONDS, _LINK_TICK_SECONDS = 0.1, 0.02
_MARGIN_SECONDS = 0.05
_LEAST_LEAD_SECONDS = 0.2
_GIVE_UP_SECONDS = 10.0
_LINK_TOLERANCE_SECONDS = 0.0002
_CONSOLE_START_SECONDS, _CONSOLE_EDIT_SECONDS = 10.0, 1.0


class _Planned(NamedTuple):
    step: Step
    version: Version


class Performance:
    def __init__(
        self,
        host: Host,
        name: str,
        selection: Selection,
        version: Version,
        consoles: Consoles,
        link: Link | None,
    ) -> None:
        self.name, self.selection, self.version = name, selection, version
        self.is_playing = False
        # Why notes cannot be had, or why it stopped by itself.
        self.problem: str | None = None
        self._host, self._link = host, link
        self._cues = CueOutput(host, f"show {name}")
        self._console = ConsoleOutput(host, consoles, name)
        self._outputs: dict[Hashable, Output] = {CUES: self._cues, SLICES: self._console}
        # An edit that changes how a bar seems to divide must not change the tempo of others.
        self._beats = version.arrangement.score.beats
        self._plan: deque[_Planned] = deque()
        # The position and the bar at which the plan ends.
        self._end = 0.0, version.span.begin
        self._written = self._transport = Transport((Anchor(0, 0, self._speed(version)),))
        self._link_speed = self._speed(version)
        self._opening: Version | None = None
        self._clocks_since: dict[Route, float] = {}
        self._stopped_at = math.inf

    def _speed(self, version: Version) -> float:
        return self._chosen_speed(version.arrangement.speed_at(version.span.begin))

    def _chosen_speed(self, written: float) -> float:
        return self.selection.tempo / 60 / self._beats if self.selection.tempo else written

    def _output_of(self, route: Route) -> Output:
        if (key := (target_of(route), route.midi)) not in self._outputs:
            kind = {"deviceName": MaxOutput, "gesture": FaceOutput}.get(key[0])
            self._outputs[key] = kind(self._host) if kind else Sender(self._host, route.midi)
        return self._outputs[key]

    async def _prepare(self, version: Version, bar: float, console_seconds: float) -> None:
        """Get a version's first notes and open its new lanes, all at once."""
        await version.fetch(bar, 2 * _PLANNED_SECONDS * self._top_speed(version))
        self._opening, new = version, defaultdict[Output, list[Route]](list)
        for route in items.lanes_of(version.arrangement.show):
            if route not in (output := self._output_of(route)).lanes:
                new[output].append(route)
        async with anyio.create_task_group() as tasks:
            for output, routes in new.items():
                tasks.start_soon(output.open, routes)
            if version.arrangement.unrouted:
                loading = version.number, version.arrangement, console_seconds
                tasks.start_soon(self._console.load, *loading)

    def _top_speed(self, version: Version) -> float:
        written = max(speed for _, speed in version.arrangement.score.tempos)
        return max(self._chosen_speed(written), self._transport.anchors[-1].speed)

    def _lead(self) -> float:
        """How long before its time the earliest item is beyond recall."""
        is_heard = bool(self.version.arrangement.unrouted)
        outputs = (o for o in self._outputs.values() if o is not self._console or is_heard)
        leads = (o.ahead + lane.latency for o in outputs for lane in o.lanes.values())
        return max(*leads, _LEAST_LEAD_SECONDS) + _MARGIN_SECONDS

    async def prepare(self) -> None:
        await self._prepare(self.version, self.version.span.begin, _CONSOLE_START_SECONDS)

    def start(self) -> float:
        """Returns the seconds until its first beat."""
        speed, lead = self._speed(self.version), self._lead()
        anchor = Anchor(0, steady() + lead, speed)
        self._written = Transport((anchor,))
        if self._link:
            anchor = self._link.begin(self._beats, speed, bool(self.selection.tempo), lead)
        self.is_playing = True
        self._retime(Transport((anchor,)))
        self._extend_plan()
        return self._transport.time_of(0) - steady()

    async def run(self) -> None:
        """Until it ends by itself, or is stopped."""
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._keep_fetching)
            while self.is_playing and not self._has_ended():
                if self._link:
                    self._follow(self._link)
                self._extend_plan()
                self._drop_the_past()
                await asyncio.sleep(_LINK_TICK_SECONDS if self._link else _TICK_SECONDS)
            self._console.rings_out = self.is_playing
            tasks.cancel_scope.cancel()

    def _has_ended(self) -> bool:
        overdue = steady() - self._transport.time_of(self._end[0])
        if next(steps(self.version.span, *self._end), None) is None:
            latencies = (lane.latency for o in self._outputs.values() for lane in o.lanes.values())
            return overdue > _MARGIN_SECONDS - min(latencies)
        if overdue > _GIVE_UP_SECONDS:
            why = self.problem or "The computer slept, or the daemon was held up."
            self.problem = f"It stopped, {_GIVE_UP_SECONDS:g} s behind its clock. {why}"
        return overdue > _GIVE_UP_SECONDS

    async def _keep_fetching(self) -> None:
        while True:
            version = self.version
            try:
                await version.fetch(self._end[1], _FETCHED_SECONDS * self._top_speed(version))
                self.problem = None
            except Refusal as refusal:
                self.problem = f"The next notes cannot be had. {refusal.message}"
            await asyncio.sleep(0.5)

    def _follow(self, link: Link) -> None:
        now = steady()
        position = self._transport.position_at(now)
        if (written := self._written.anchor_at(position).speed) != self._link_speed:
            link.set_speed(written)
            self._link_speed = written
        (old,), new = self._transport.anchors, link.read(position)
        error = abs(self._transport.time_of(new.position) - new.time)
        if new.speed != old.speed or error > _LINK_TOLERANCE_SECONDS:
            self._retime(Transport((new,)))

    def _retime(self, transport: Transport) -> None:
        self._transport = transport
        for output in self._outputs.values():
            if output.transport != transport:
                output.retime(transport)

    def _extend_plan(self) -> None:
        version, until = self.version, steady() + _PLANNED_SECONDS
        for step in steps(version.span, *self._end):
            bars = version.bars_of(step)
            if bars is None or (self._plan and self._transport.time_of(step.position) > until):
                return
            for position, speed in version.arrangement.speeds_in(step):
                self._written = self._written.with_speed(position, self._chosen_speed(speed))
            self._retime(self._transport if self._link else self._written)
            fed = self._items_in(step, bars)
            for output in self._outputs.values():
                output.feed(step.position, fed)
            self._plan.append(_Planned(step, version))
            self._end = step.until, step.end

    def _items_in(self, step: Step, bars: Bars) -> dict[Route, list[Item]]:
        arrangement = self.version.arrangement
        cues = arrangement.show.cues
        cued, fed = [(at, cues[number]) for at, number in arrangement.cues_in(step)], {}
        if arrangement.unrouted:
            speed = self._transport.anchor_at(step.position).speed
            fed[SLICES] = items.slices(step, speed, self.version.number)
        for route in items.lanes_of(arrangement.show):
            if route.voice:
                fed[route] = items.items_of(arrangement, route, bars, step)
            else:
                since = min(self._clocks_since.get(route, math.inf), step.position)
                self._clocks_since[route] = since
                fed[route] = items.pulses(step, self._beats, since == step.position)
        # Notes leave ahead of their time, so those on a cue that ends the show would still sound.
        end = min((at for at, cue in cued if cue.tool in ENDING_TOOLS), default=math.inf)
        fed = {route: [i for i in own if i.position < end - HAIR] for route, own in fed.items()}
        return fed | {CUES: [Item(at, 0, (key_of(cue),)) for at, cue in cued]}

    def _drop_the_past(self) -> None:
        # A route with a negative latency is still playing the bar before.
        past = self._transport.position_at(steady() - 1 - _MARGIN_SECONDS)
        while len(self._plan) > 1 and self._plan[0].step.until < past:
            self._written = self._written.since(self._written.time_of(past))
            if self._plan.popleft().version is not self._plan[0].version:
                self._close_unused_lanes()

    def _close_unused_lanes(self) -> None:
        versions = {self.version, self._opening, *(planned.version for planned in self._plan)}
        used = {route for v in versions if v for route in items.lanes_of(v.arrangement.show)}
        for output in self._outputs.values():
            for route in output.lanes.keys() - used - {CUES, SLICES}:
                output.close(route)
                self._clocks_since.pop(route, None)
        self._console.forget_before(self._plan[0].version.number)

    def _first_free(self) -> tuple[float, float]:
        """The position and the bar of the next bar line that no output has passed."""
        free = self._transport.position_at(steady() + self._lead())
        ahead = (step for step, _ in self._plan if step.position >= free)
        return next(((step.position, step.begin) for step in ahead), self._end)

    async def switch_to(self, version: Version) -> int:
        """Returns the bar from which it plays."""
        await self._prepare(version, self._first_free()[1], _CONSOLE_EDIT_SECONDS)
        while self.is_playing:
            position, bar = self._first_free()
            first = next(steps(version.span, position, bar), None)
            if first is None or version.bars_of(first) is not None:
                self.version, self._end = version, (position, bar)
                while self._plan and self._plan[-1].step.position >= position - HAIR:
                    self._plan.pop()
                self._retime(self._transport)
                for output in self._outputs.values():
                    output.feed(position, {})
                self._extend_plan()
                return int(version.arrangement.place_of(first.begin if first else bar)["bar"])
            await version.fetch(bar, 2 * _PLANNED_SECONDS * self._top_speed(version))
        await self.stop()
        raise Refusal("conflict", "The show has stopped.")

    async def stop(self) -> None:
        self.is_playing, self._stopped_at = False, min(self._stopped_at, steady())
        async with anyio.create_task_group() as tasks:
            for output in self._outputs.values():
                tasks.start_soon(output.stop)

    def _health_of(self, route: Route) -> Health:
        found = self._output_of(route).lanes.get(items.lane_of(route))
        return found.health if found else Health()

    def routes(self) -> list[JsonObject]:
        return [
            {"voice": route.voice, "target": label_of(route)}
            | msgspec.structs.asdict(self._health_of(route))
            for route in self.version.arrangement.show.routes
        ]

    def console(self) -> JsonObject:
        voices = [voice.name for voice in self.version.arrangement.unrouted]
        problem = self._console.problem if voices and self.is_playing else None
        return {"voices": voices, "problem": problem}

    def place(self) -> JsonObject:
        position = max(self._transport.position_at(min(steady(), self._stopped_at)), 0)
        position = min(position, max(self._end[0] - 1e-6, 0))
        begun = (planned for planned in reversed(self._plan) if planned.step.position <= position)
        step, version = next(begun, None) or (Step(position, self._end[1], 0), self.version)
        tempo = self._transport.anchor_at(position).speed * self._beats * 60
        return version.arrangement.place_of(step.begin + position - step.position) | {
            "bars_played": round(position, 3),
            "tempo": round(tempo, 2),
            "beats_per_bar": self._beats,
            "loop": self.selection.loop,
            "link": {"peers": self._link.peers} if self._link else None,
        }

    def cues(self) -> Iterable[JsonObject]:
        for cue in self.version.arrangement.show.cues:
            tally = self._cues.tallies.get(key_of(cue), Tally())
            said = {"at": cue.at, "tool": cue.tool, "fired": tally.fired}
            yield said | ({"problem": tally.problem} if tally.problem else {})
