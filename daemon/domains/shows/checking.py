"""What the other domains say of a show: whether all that it names is there."""

import socket
from collections.abc import AsyncIterator, Collection
from contextlib import suppress
from typing import NamedTuple

import msgspec

from daemon.api import Consult, Effect, Host
from handlers.paging import some
from handlers.shows import shows
from handlers.shows.arranging import Arrangement, fault_of
from handlers.shows.cues import command_of, field_in, place_of
from handlers.shows.routes import destination_of, plain_host
from handlers.state import State
from schemas.arguments import read_arguments
from schemas.catalog import routes
from schemas.changes import Json
from schemas.errors import Refusal
from schemas.shows.songs import Score
from schemas.shows.tools import PlayShow
from schemas.shows.values import Fault, Show


class Inspection(NamedTuple):
    arrangement: Arrangement | None
    faults: list[Fault]
    warnings: list[str]

    def lines(self) -> list[str]:
        return [*(f"{fault.field}: {fault.message}" for fault in self.faults), *self.warnings]


def allowed_hosts(host: Host) -> tuple[str, ...]:
    """Those that backline.toml lists now, and this machine's own addresses."""
    import psutil

    addresses = (each for group in psutil.net_if_addrs().values() for each in group)
    own = (a.address for a in addresses if a.family in (socket.AF_INET, socket.AF_INET6))
    return tuple(map(plain_host, (*host.workspace.config().shows.hosts, *own)))


def used(hosts: Collection[str], show: Show) -> tuple[str, ...]:
    """The log need not learn this machine's other addresses."""
    named = (destination_of(route.osc).host for route in show.routes if route.osc)
    return tuple(sorted(set(named).intersection(hosts)))


async def script_of(consult: Consult, show: Show) -> str:
    return str((await consult("get_script", project=show.song))["script"])


async def arranged(consult: Consult, show: Show, section: str | None = None) -> Arrangement:
    script = await script_of(consult, show)
    voices = [route.voice for route in show.routes if route.voice]
    places = [*map(place_of, show.cues), section]
    sections = [place for place in places if isinstance(place, str)]
    score = await consult("get_score", script=script, voices=voices, sections=sections)
    return Arrangement(show, script, msgspec.convert(score, Score))


async def inspect(
    consult: Consult,
    state: State,
    show: Show,
    domains: Collection[str] | None = None,
    with_song: bool = True,
) -> Inspection:
    """With `domains`, only the boxes, gestures and cues of those."""
    found = Inspection(None, [], [])
    if with_song:
        try:
            found = Inspection(arrangement := await arranged(consult, show), [], [])
            found.faults.extend(arrangement.faults())
            found.warnings.extend(arrangement.warnings())
        except Refusal as refusal:
            if refusal.code == "unavailable":
                found.warnings.append(f"Voices and sections were not checked. {refusal.message}")
            else:
                found.faults.append(fault_of(refusal, "song"))
    found.faults.extend([fault async for fault in faults_of(consult, state, show, domains)])
    return found


async def faults_of(
    consult: Consult, state: State, show: Show, domains: Collection[str] | None = None
) -> AsyncIterator[Fault]:
    """Of its boxes, gestures and cues, each of which is tried on its own domain."""

    async def refusal_of(tool: str, arguments: dict[str, Json]) -> Refusal | None:
        try:
            if tool == PlayShow.tool():
                if domains is None or "shows" in domains or "music" in domains:
                    await _require_show(consult, state, read_arguments(arguments, PlayShow))
            elif domains is None or routes()[tool].domain in domains:
                await consult(tool, **arguments)
        except Refusal as refusal:
            return None if refusal.code == "unavailable" else refusal
        return None

    for number, route in enumerate(show.routes):
        refusal = None
        if route.device_name:
            box = {"deviceName": route.device_name, "id": route.id}
            refusal = await refusal_of("find_box", box)
        elif route.gesture:
            gesture = {"gesture": route.gesture, "direction": route.direction}
            refusal = await refusal_of("perform_gesture", gesture)
        if refusal:
            yield fault_of(refusal, f"routes[{number}].{refusal.details.get('field', 'id')}")
    for number, cue in enumerate(show.cues):
        refusal = await refusal_of(cue.tool, cue.arguments)
        if not refusal and cue.tool == "max_send_message":
            # It would otherwise go to whichever device was last edited.
            command = msgspec.to_builtins(command_of(cue))
            refusal = await refusal_of("find_box", {k: command[k] for k in ("deviceName", "id")})
        if refusal:
            yield fault_of(refusal, field_in(f"cues[{number}]", refusal))


async def _require_show(consult: Consult, state: State, command: PlayShow) -> None:
    """Trying the command would check that show's cues too, which may lead back to this one."""
    stored = shows.find(state, command.name)
    try:
        show = read_arguments(stored.value, Show, noun="key")
        arrangement = await arranged(consult, Show(show.song, cues=show.cues), command.section)
    except Refusal as refusal:
        message = f"The show {stored.name!r} cannot be played. {refusal.message}"
        raise Refusal(refusal.code, message, field="name") from None
    arrangement.span(shows.selection_of(command))


async def changes_song(effect: Effect, show: Show) -> bool:
    async def script_in(consult: Consult) -> str | None:
        with suppress(Refusal):
            return await script_of(consult, show)
        return None

    is_music = "music" in effect.domains
    return is_music and await script_in(effect.before) != await script_in(effect.after)


async def losses(host: Host, effect: Effect) -> AsyncIterator[str]:
    """A line for each show that names something which a write takes away."""
    hosts = None
    for stored in shows.all_shows(effect.state):
        try:
            show = shows.read_show(stored.value, hosts := hosts or allowed_hosts(host))
        except Refusal:
            continue
        scope = show, effect.domains, await changes_song(effect, show)
        if faults := (await inspect(effect.after, effect.state, *scope)).faults:
            had = {f.field for f in (await inspect(effect.before, effect.was, *scope)).faults}
            if lost := [f"{f.field}: {f.message}" for f in faults if f.field not in had]:
                yield f"This takes away what the show {stored.name!r} uses. {some(lost, 3, ' ')}"
