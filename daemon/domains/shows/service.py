"""The running part of shows: starting and stopping one, and following edits while it plays."""

import asyncio
from collections.abc import Sequence

import anyio
import msgspec

from daemon.api import Consult, Effect, Host, Page, Projection, Service
from daemon.domains.shows import checking
from daemon.domains.shows.console import Consoles
from daemon.domains.shows.link import Link, require_link
from daemon.domains.shows.performance import Performance
from daemon.domains.shows.versions import Version
from handlers.paging import first_lines, fitting
from handlers.shows import shows
from handlers.shows.arranging import Arrangement, require_within_limits
from handlers.state import State
from schemas.changes import JsonObject
from schemas.errors import Refusal, invalid
from schemas.records import Record
from schemas.shows.values import Selection, ShowStartRequested, ShowStopRequested

# The domains whose edits can take away what a show uses.
_USED = {"music", "patches", "shows"}
_LINES_SECONDS = 15.0
_DELETED = "It stopped, because the show was deleted."


class _Edits(Projection):
    name = "shows"

    def __init__(self, host: Host) -> None:
        self._host = host
        self.happened = asyncio.Event()

    async def open(self) -> int:
        return self._host.log.head

    async def apply(self, records: Sequence[Record]) -> None:
        if any(e.changes and e.domain in _USED for record in records for e in record.events):
            self.happened.set()


class Shows(Service):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._edits = _Edits(host)
        host.follow(self._edits)
        self._consoles = Consoles()
        self._link: Link | None = None
        # The one that is playing, or the last.
        self._performance: Performance | None = None
        self._starting, self._following = asyncio.Lock(), asyncio.Lock()
        # Why the last edit is not being played, and else the bar from which it is.
        self._fault: str | None = None
        self._edited_at: int | None = None

    @property
    def playing(self) -> Performance | None:
        return self._performance if self._performance and self._performance.is_playing else None

    async def run(self) -> None:
        while await self._edits.happened.wait():
            self._edits.happened.clear()
            await self._follow_edits()

    async def close(self) -> None:
        if performance := self.playing:
            await performance.stop()
        if self._link:
            self._link.leave()

    async def attend(self, page: Page) -> None:
        await self._consoles.attend(page)

    def status(self) -> JsonObject:
        if (performance := self._performance) is None:
            return {"playing": False}
        version = performance.current
        cues, fault = list(performance.cues(version)), self._fault or version.error
        return {
            "playing": performance.is_playing,
            "name": version.name,
            "song": version.arrangement.show.song,
            **performance.place(),
            "error": performance.problem or (fault if performance.is_playing else None),
            "warnings": first_lines(_lines(version.arrangement), 20),
            "routes": performance.routes(version),
            "console": performance.console(version),
            # They may have a quarter of a reply.
            "cues": cues[: len(fitting([[cue] * 4 for cue in cues]))],
        }

    def uses_link(self, selection: Selection) -> bool:
        if selection.link is None:
            return self.host.workspace.config().shows.link
        return selection.link

    async def version_of(
        self, consult: Consult, state: State, name: str, selection: Selection
    ) -> Version:
        """Refuses a show that cannot be played."""
        shows.refuse_unreadable(state, name)
        show = shows.read_show(shows.find(state, name).value, checking.allowed_hosts(self.host))
        arrangement = await checking.arranged(consult, show, selection.section)
        arrangement.require_playable()
        version = Version(name, selection, arrangement, self.host.consult)
        require_within_limits(arrangement.score, version.top_speed)
        if self.uses_link(selection):
            require_link()
        return version

    async def deliver(self, record: Record, *, first_time: bool) -> JsonObject:
        """Of a batch's requests to play and to stop, only the last would be heard."""
        names = ShowStartRequested.__name__, ShowStopRequested.__name__
        if not (asked := [event for event in record.events if event.name in names]):
            return {}
        is_stop = asked[-1].name == ShowStopRequested.__name__
        failed = {"stopped" if is_stop else "playing": False}
        if not first_time:
            return failed | {"reason": "A repeated command is not performed again."}
        async with self._starting:
            if is_stop:
                return await self._stop()
            request = msgspec.convert(asked[-1].details, ShowStartRequested, from_attributes=True)
            try:
                version = await self.version_of(
                    self.host.consult, self.host.state(), request.show, request.selection
                )
                is_cued = record.command.origin == "daemon"
                return await (self._go_on_to(version) if is_cued else self._play(version))
            except Refusal as refusal:
                return failed | {"reason": refusal.message}

    async def _stop(self) -> JsonObject:
        if (performance := self.playing) is None:
            return {"stopped": False, "reason": "No show was playing."}
        await performance.stop()
        routes = performance.routes(version := performance.current)
        reply = {"stopped": True, "name": version.name, "bar": performance.place()["bar"]}
        return reply | {"routes": routes, "unreachable": _unreachable(routes)}

    async def _play(self, version: Version) -> JsonObject:
        await self._prepare_lines(version)
        replaced = (await self._stop()).get("name")
        link = await self._linked(version.selection)
        performance = Performance(self.host, version, self._consoles, link)
        try:
            await performance.start()
        except BaseException:
            await performance.stop()
            raise
        self._performance = performance
        self.host.tasks.start(self._perform, performance)
        return self._began(performance, replaced)

    async def _go_on_to(self, version: Version) -> JsonObject:
        """A cued show takes over the clock and the outputs, so there is no gap before it."""
        async with self._following:
            if not ((performance := self.playing) and performance.is_waiting):
                raise Refusal("conflict", "The show that cued it has been stopped or changed.")
            old, has_link = performance.version, bool(performance.link)
            if version.selection.link is None:
                version.selection = msgspec.structs.replace(version.selection, link=has_link)
            # Link counts beats, so a bar of another length has to find its phase anew.
            if version.selection.link == has_link and (not has_link or version.beats == old.beats):
                await self._prepare_lines(version, seconds=0)
                await performance.go_on_to(version)
                return self._began(performance, old.name)
        await asyncio.sleep(performance.ends_in)
        return await self._play(version)

    def _began(self, performance: Performance, replaced: str | None) -> JsonObject:
        self._fault = self._edited_at = None
        # It may have been edited while it was getting ready.
        self._edits.happened.set()
        place = performance.first_place()
        del place["beat"]
        return {
            "playing": True,
            **({"replaced": replaced} if replaced else {}),
            **place,
            "starts_in": round(performance.starts_in, 3),
            "unreachable": _unreachable(performance.routes(performance.version)),
            "console": performance.console(performance.version),
        }

    async def _prepare_lines(self, version: Version, seconds: float = _LINES_SECONDS) -> None:
        """Synthesis takes a while, and would make each line late for its cue."""
        said = (cue for cue in version.arrangement.show.cues if cue.tool == "say")
        if texts := [str(cue.arguments.get("text") or "") for cue in said]:
            task = self.host.tasks.start(lambda: self.host.consult("prepare_lines", texts=texts))
            with anyio.move_on_after(seconds):
                await task.wait()

    async def _linked(self, selection: Selection) -> Link | None:
        if self.uses_link(selection):
            self._link = self._link or Link()
            await self._link.join()
            return self._link
        if self._link:
            self._link.leave()
        return None

    async def _perform(self, performance: Performance) -> None:
        try:
            await performance.run()
        except Exception:
            performance.why_stopped = "Backline failed. The details are in .backline/daemon.log."
            raise
        finally:
            if performance.is_playing:
                await performance.stop()

    async def _follow_edits(self) -> None:
        async with self._following:
            if (performance := self.playing) is None:
                return
            try:
                await self._follow(performance)
                fault = None
            except Refusal as refusal:
                fault = f"The last good version is still playing. {refusal.message}"
            if performance is self.playing:
                self._fault, self._edited_at = fault, None if fault else self._edited_at

    async def _follow(self, performance: Performance) -> None:
        host, playing = self.host, performance.version
        name, old = playing.name, playing.arrangement
        shows.refuse_unreadable(state := host.state(), name)
        if (stored := shows.lookup(state, name)) is None:
            performance.why_stopped = _DELETED
            return await performance.stop()
        show = shows.read_show(stored.value, checking.allowed_hosts(host))
        if show == old.show and await checking.script_of(host.consult, show) == old.script:
            return None
        version = await self.version_of(host.consult, state, name, playing.selection)
        new, known = version.arrangement, {message for _, message in old.score.errors}
        # An editor empties a file before it writes it. Strudel too plays on if given no code.
        if old.script.strip() and not new.script.strip():
            raise invalid("The song is empty.", "song")
        for error in (error for error in new.score.errors if error[1] not in known):
            raise new.refusal_for(error)
        # Taking a voice out of the song is a way to play. Misspelling one in the show is not.
        if show != old.show:
            before = await checking.inspect(host.consult, state, old.show)
            had = {fault.message for fault in before.faults}
            for fault in (await checking.inspect(host.consult, state, show)).faults:
                if fault.message not in had:
                    raise Refusal(fault.code, f"{fault.field}: {fault.message}")
        await self._prepare_lines(version, seconds=0)
        self._edited_at = await performance.switch_to(version)
        return None

    async def assess(self, effect: Effect) -> JsonObject:
        if _USED.isdisjoint(effect.domains):
            return {}
        warnings = [line async for line in checking.losses(self.host, effect)]
        said: JsonObject = {}
        if effect.is_made and (performance := await self._touched_by(effect)):
            await self._follow_edits()
            name = performance.version.name
            said["show"] = {"name": name, "playing": performance.is_playing}
            if performance.is_playing and self._fault:
                warnings.insert(0, f"The show {name!r} cannot play this. {self._fault}")
            elif performance.is_playing and self._edited_at:
                said["show"]["from_bar"] = self._edited_at
        return said | ({"warnings": first_lines(warnings, 10)} if warnings else {})

    async def _touched_by(self, effect: Effect) -> Performance | None:
        if (performance := self._performance) is None:
            return None
        name, show = performance.version.name, performance.version.arrangement.show
        is_edited = shows.lookup(effect.was, name) != shows.lookup(effect.state, name)
        if performance.is_playing:
            return performance if is_edited or await checking.changes_song(effect, show) else None
        # The deletion may have been followed before its reply is made.
        return performance if is_edited and performance.why_stopped == _DELETED else None


def _lines(arrangement: Arrangement) -> list[str]:
    return checking.Inspection(arrangement, list(arrangement.faults()), []).lines()


def _unreachable(routes: list[JsonObject]) -> list[JsonObject]:
    return [
        {"voice": route["voice"], "target": route["target"], "reason": route["problem"]}
        for route in routes
        if route["problem"]
    ]
