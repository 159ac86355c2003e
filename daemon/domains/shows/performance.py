"""A show while it plays.

The song is planned a bar at a time, a few seconds ahead, and each bar's items go to the outputs
with positions and no times. The transport gives the times, so a change of tempo touches no note. An
edit makes a new version, which replaces the plan from the first bar line that no output has passed.

The plan waits at a cue that stops the show or plays another. A cued show is asked for early, and is
one more version, which goes on from there. If it is refused, this show goes on instead.
"""

import asyncio
import math
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import anyio
import msgspec

from daemon.api import Host, steady
from daemon.domains.shows.console import SLICES, ConsoleOutput, Consoles
from daemon.domains.shows.cueing import CueOutput, items_of_cues
from daemon.domains.shows.link import Link
from daemon.domains.shows.rig import Rig
from daemon.domains.shows.versions import Version
from handlers.shows import items
from handlers.shows.arranging import INSTANT, Step, steps
from handlers.shows.routes import label_of
from handlers.shows.timing import HAIR, Transport
from schemas.changes import JsonObject
from schemas.errors import Refusal
from schemas.shows.sending import Anchor, Item
from schemas.shows.songs import Bars
from schemas.shows.values import Route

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
    def __init__(self, host: Host, version: Version, consoles: Consoles, link: Link | None) -> None:
        # The newest, which may not be heard yet.
        self.version, self.link = version, link
        self.is_playing = False
        self.why_stopped: str | None = None
        self._why_no_notes: str | None = None
        self._rig = Rig(host, CueOutput(host, self._go_on), ConsoleOutput(host, consoles))
        self._plan: deque[_Planned] = deque()
        # The position and the bar at which the plan ends, and whether it waits there for a cue.
        self._end, self.is_waiting = (0.0, version.span.begin), False
        # No cue ends the show at this position or before.
        self._passed = 0.0
        self._link_speed = version.first_speed
        self._written = self._transport = Transport((Anchor(0, 0, version.first_speed),))
        self._opening = version
        self._clocks_since: dict[Route, float] = {}
        self._stopped_at = math.inf

    async def _fetch(self, version: Version, bar: float, seconds: float) -> None:
        speed = max(version.top_speed, self._transport.anchors[-1].speed)
        await version.fetch(bar, seconds * speed)

    async def _prepare(self, version: Version, bar: float, console_seconds: float) -> None:
        await self._fetch(version, bar, 2 * _PLANNED_SECONDS)
        self._opening = version
        await self._rig.open(version, console_seconds)

    def _lead(self) -> float:
        """How long before its time the earliest item is beyond recall."""
        is_heard = self.version.arrangement.unrouted or self._opening.arrangement.unrouted
        least = self._rig.console.ahead if is_heard else _LEAST_LEAD_SECONDS
        return max([least, *self._rig.leads()]) + _MARGIN_SECONDS

    async def start(self) -> None:
        version = self.version
        await self._prepare(version, version.span.begin, _CONSOLE_START_SECONDS)
        speed, lead = version.first_speed, self._lead()
        anchor = Anchor(0, steady() + lead, speed)
        self._written = Transport((anchor,))
        if self.link:
            anchor = self.link.begin(version.beats, speed, bool(version.selection.tempo), lead)
        self.is_playing = True
        self._retime(Transport((anchor,)))
        self._extend_plan()

    @property
    def problem(self) -> str | None:
        return self.why_stopped or self._why_no_notes

    @property
    def starts_in(self) -> float:
        return self._transport.time_of(self.version.origin) - steady()

    @property
    def ends_in(self) -> float:
        """The seconds that are planned."""
        return self._transport.time_of(self._end[0]) - steady()

    async def run(self) -> None:
        """Until it ends by itself, or is stopped."""
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._keep_fetching)
            while self.is_playing and not self._has_ended():
                if self.link:
                    self._follow(self.link)
                self._extend_plan()
                self._drop_the_past()
                await asyncio.sleep(_LINK_TICK_SECONDS if self.link else _TICK_SECONDS)
            tasks.cancel_scope.cancel()

    def _has_ended(self) -> bool:
        overdue = -self.ends_in
        if not self.is_waiting and next(steps(self.version.span, *self._end), None) is None:
            is_sent = overdue > _MARGIN_SECONDS + self.version.delay
            return is_sent and not self._rig.cues.has_more
        if overdue > _GIVE_UP_SECONDS:
            why = self._why_no_notes or "The computer slept, or the daemon was held up."
            self.why_stopped = f"It stopped, {_GIVE_UP_SECONDS:g} s behind its clock. {why}"
        return overdue > _GIVE_UP_SECONDS

    async def _keep_fetching(self) -> None:
        while True:
            try:
                await self._fetch(self.version, self._end[1], _FETCHED_SECONDS)
                self._why_no_notes = None
            except Refusal as refusal:
                self._why_no_notes = f"The next notes cannot be had. {refusal.message}"
            await asyncio.sleep(0.5)

    def _follow(self, link: Link) -> None:
        position = self._transport.position_at(steady())
        if (written := self._written.anchor_at(position).speed) != self._link_speed:
            link.set_speed(written)
            self._link_speed = written
        (old,), new = self._transport.anchors, link.read(position)
        error = abs(self._transport.time_of(new.position) - new.time)
        if new.speed != old.speed or error > _LINK_TOLERANCE_SECONDS:
            self._retime(Transport((new,)))

    def _retime(self, transport: Transport) -> None:
        self._transport = transport
        self._rig.retime(transport)

    def _extend_plan(self, replaces: bool = False) -> None:
        """In one feed, so that an output is not left empty if the daemon is held up half-way."""
        start, fed = self._end[0], defaultdict[Route, list[Item]](list)
        for route, own in self._plan_more():
            fed[route] += own
        if fed or replaces:
            self._rig.feed(start, fed)

    def _plan_more(self) -> Iterator[tuple[Route, list[Item]]]:
        version, until = self.version, steady() + _PLANNED_SECONDS
        for whole in steps(version.span, *self._end):
            is_far = self._plan and self._transport.time_of(whole.position) > until
            if self.is_waiting or is_far or (bars := version.bars_of(whole)) is None:
                return
            step, cues, self.is_waiting = version.arrangement.cued(
                whole, version.span, self._passed
            )
            for position, speed in version.speeds_in(step):
                self._written = self._written.with_speed(position, speed)
            self._retime(self._transport if self.link else self._written)
            yield from (self._items_in(step, bars) | items_of_cues(version.name, cues)).items()
            self._plan.append(_Planned(step, version))
            self._end = step.until, step.end

    def _items_in(self, step: Step, bars: Bars) -> dict[Route, list[Item]]:
        version, fed = self.version, {}
        if version.arrangement.unrouted:
            speed = self._transport.anchor_at(step.position).speed
            fed[SLICES] = items.slices(step, speed, version.number)
        # A clock that an edit takes out starts afresh if another puts it back.
        since, self._clocks_since = self._clocks_since, {}
        for route in items.lanes_of(version.arrangement.show):
            if route.voice:
                fed[route] = items.items_of(version.arrangement, route, bars, step)
            else:
                began = self._clocks_since[route] = min(since.get(route, math.inf), step.position)
                fed[route] = items.pulses(step, version.beats, began, self.is_waiting)
        return fed

    def _drop_the_past(self) -> None:
        # A route with a negative latency is still playing the bar before.
        past = self._transport.position_at(steady() - 1 - _MARGIN_SECONDS)
        while len(self._plan) > 1 and self._plan[0].step.until < past:
            self._written = self._written.since(self._written.time_of(past))
            if self._plan.popleft().version is not self._plan[0].version:
                versions = {self.version, self._opening, *(each.version for each in self._plan)}
                shows = (version.arrangement.show for version in versions)
                self._rig.keep_only({route for show in shows for route in items.lanes_of(show)})
                self._rig.console.forget_before(min(version.number for version in versions))

    def _first_free(self) -> tuple[float, float]:
        """The position and the bar of the next bar line that no output has passed."""
        free = max(self._transport.position_at(steady() + self._lead()), self.version.origin)
        ahead = (step for step, _ in self._plan if step.position >= free)
        return next(((step.position, step.begin) for step in ahead), self._end)

    def _replan(self, version: Version, position: float, bar: float) -> None:
        self.version, self._end, self.is_waiting = version, (position, bar), False
        while self._plan and self._plan[-1].step.position >= position - HAIR:
            self._plan.pop()
        self._retime(self._transport)
        self._extend_plan(replaces=True)

    async def _require_playing(self) -> None:
        """An output that was opened after the show stopped has to be stopped too."""
        if not self.is_playing:
            await self.stop()
            raise Refusal("conflict", "The show has stopped.")

    async def switch_to(self, version: Version) -> int:
        """To an edit. Returns the bar from which it plays."""
        version.beats, version.origin = self.version.beats, self.version.origin
        await self._prepare(version, self._first_free()[1], _CONSOLE_EDIT_SECONDS)
        while True:
            await self._require_playing()
            position, bar = self._first_free()
            first = next(steps(version.span, position, bar), None)
            if first is None or version.bars_of(first) is not None:
                self._replan(version, position, bar)
                return int(version.arrangement.place_of(first.begin if first else bar)["bar"])
            await self._fetch(version, bar, 2 * _PLANNED_SECONDS)

    async def go_on_to(self, version: Version) -> None:
        """To another show, from the cue that waits. If that is too soon, whole bars later."""
        await self._prepare(version, version.span.begin, _CONSOLE_EDIT_SECONDS)
        await self._require_playing()
        missed = self._transport.position_at(steady() + self._lead()) - self._end[0]
        version.origin = self._passed = self._end[0] + INSTANT + max(math.ceil(missed), 0)
        self._clocks_since = {}
        self._replan(version, version.origin, version.span.begin)

    def _go_on(self, cue: float) -> None:
        """The cue at this position has had its reply. If the plan still waits for it, it failed."""
        if self.is_playing and self.is_waiting and self._end[0] < cue + INSTANT:
            step, self._passed = self._plan[-1].step, cue
            self._replan(self.version, step.position, step.begin)

    async def stop(self) -> None:
        if self.is_playing:
            self.is_playing, self._stopped_at = False, steady()
            self._rig.console.rings_out = self.ends_in < _MARGIN_SECONDS
        await self._rig.stop()

    def _now(self) -> tuple[float, _Planned]:
        position = self._transport.position_at(min(steady(), self._stopped_at))
        position = max(min(position, self._end[0] - INSTANT), 0)
        begun = (each for each in reversed(self._plan) if each.step.position <= position)
        return position, next(begun, _Planned(Step(position, self._end[1], 0), self.version))

    @property
    def current(self) -> Version:
        """The newest version of the show that is being heard."""
        heard = self._now()[1].version
        return self.version if heard.origin == self.version.origin else heard

    def place(self) -> JsonObject:
        position, (step, version) = self._now()
        played = {"bars_played": round(max(position - version.origin, 0), 3)}
        return self._place(version, position, step.begin + position - step.position) | played

    def first_place(self) -> JsonObject:
        return self._place(self.version, self.version.origin, self.version.span.begin)

    def _place(self, version: Version, position: float, bar: float) -> JsonObject:
        return version.arrangement.place_of(bar) | {
            "tempo": round(self._transport.anchor_at(position).speed * version.beats * 60, 2),
            "beats_per_bar": version.beats,
            "loop": version.selection.loop,
            "link": {"peers": self.link.peers} if self.link else None,
        }

    def routes(self, version: Version) -> list[JsonObject]:
        return [
            {"voice": route.voice, "target": label_of(route)}
            | msgspec.structs.asdict(self._rig.health_of(route))
            for route in version.arrangement.show.routes
        ]

    def console(self, version: Version) -> JsonObject:
        voices = [voice.name for voice in version.arrangement.unrouted]
        problem = self._rig.console.problem if voices and self.is_playing else None
        return {"voices": voices, "problem": problem}

    def cues(self, version: Version) -> Iterable[JsonObject]:
        for cue in version.arrangement.show.cues:
            tally = self._rig.cues.tally_of(version.name, cue)
            said = {"at": cue.at, "tool": cue.tool, "fired": tally.fired}
            yield said | ({"problem": tally.problem} if tally.problem else {})
