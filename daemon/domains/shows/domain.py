"""Binds the tools of shows to their rules."""

from collections.abc import Iterator
from contextlib import suppress

from daemon.api import (
    Call,
    Domain,
    Files,
    Finding,
    ReadTool,
    Workspace,
    gathered_write,
    with_paths,
    write,
)
from daemon.domains.shows import checking, demo
from daemon.domains.shows.audit import audit
from daemon.domains.shows.link import require_link
from daemon.domains.shows.service import Shows
from handlers.paging import first_lines, some
from handlers.shows import shows
from projections.shows.files import ShowFiles
from schemas.changes import JsonObject
from schemas.config import Config
from schemas.errors import Refusal
from schemas.shows.tools import DeleteShow, GetShow, PlayShow, SaveShow, StopShow
from schemas.shows.values import Findings


async def _for_saving(call: Call[Shows], command: SaveShow) -> Findings:
    hosts = checking.allowed_hosts(call.host)
    draft = shows.drafted(call.state, command)
    show, state = shows.read_show(draft.value, hosts), call.state.having([draft])
    found = await checking.inspect(call.consult, state, show)
    # A fault that the show had already does not block an edit of something else.
    had = set()
    if found.faults and (stored := shows.lookup(call.state, command.name)):
        with suppress(Refusal):
            old = shows.read_show(stored.value, hosts)
            had = {f.message for f in (await checking.inspect(call.consult, state, old)).faults}
    new = tuple(fault for fault in found.faults if fault.message not in had)
    return Findings(checking.used(hosts, show), new, tuple(found.lines()))


async def _for_playing(call: Call[Shows], command: PlayShow) -> Findings:
    selection = shows.selection_of(command)
    version = await call.service.version_of(call.consult, call.state, command.name, selection)
    show, hosts = version.arrangement.show, checking.allowed_hosts(call.host)
    found = await checking.inspect(call.consult, call.state, show)
    return Findings(checking.used(hosts, show), warnings=tuple(first_lines(found.lines(), 20)))


async def _get_show(call: Call[Shows], read: GetShow) -> JsonObject:
    reply = shows.get(call.state, read)
    performance = call.service.playing if call.is_present else None
    playing = performance.current.name if performance else None
    if read.name is None:
        return reply | {"playing": playing}
    reply["playing"] = playing == reply["name"]
    try:
        shows.refuse_unreadable(call.state, read.name)
        value = shows.find(call.state, read.name).value
        show = shows.read_show(value, checking.allowed_hosts(call.host))
    except Refusal as refusal:
        return reply | {"problems": [refusal.message], "warnings": []}
    found = await checking.inspect(call.consult, call.state, show)
    reply["problems"] = first_lines([f"{f.field}: {f.message}" for f in found.faults], 15)
    reply["warnings"] = first_lines(found.warnings, 10)
    return reply | (found.arrangement.summary() if found.arrangement else {})


def _diagnose(_: Workspace, config: Config) -> Iterator[Finding]:
    from daemon.domains.shows.sender.midi import port_names

    try:
        yield Finding("ok", "midi", f"output ports: {some(port_names(), 12) or 'none'}")
    except Refusal as refusal:
        yield Finding("warning", "midi", refusal.message)
    try:
        require_link()
        yield Finding("ok", "ableton link", "on" if config.shows.link else "off unless asked for")
    except Refusal as refusal:
        yield Finding(
            "problem" if config.shows.link else "warning", "ableton link", refusal.message
        )


DOMAIN = Domain(
    name="shows",
    service=Shows,
    tools=with_paths(
        lambda state, command: () if isinstance(command, StopShow) else (f"{shows.FOLDER}/",),
        gathered_write(SaveShow, _for_saving, Findings, shows.save),
        ReadTool(command=GetShow, ask=_get_show, answer=shows.get),
        write(DeleteShow, shows.delete),
        gathered_write(PlayShow, _for_playing, Findings, shows.play),
        write(StopShow, shows.stop),
    ),
    files=Files(ShowFiles(), lambda config: {shows.FOLDER: shows.FOLDER}),
    describe_change=shows.describe_change,
    describe_action=shows.describe_action,
    diagnose=_diagnose,
    audit=audit,
    demo=demo.play,
)
