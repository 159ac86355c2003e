"""The private bus, as a bare NATS client and as our own client see it."""

import asyncio
import json
import stat
from contextlib import asynccontextmanager

import msgspec
import nats
import psutil
import pytest

from daemon.bus import wire
from daemon.bus.address import connect
from daemon.bus.client import BusClient, Caller
from daemon.cli.common import ask
from daemon.system.ids import new_envelope, new_id
from daemon.system.processes import Launcher, find_daemon
from schemas.address import BusAddress
from schemas.errors import Refusal
from schemas.limits import CALLS_IN_FLIGHT, COMMAND_BYTES, MEBIBYTE
from tests.harness import bus_server_of
from tests.spine.notes import asynchronous


@pytest.fixture(scope="module")
def running(shared_studio):
    ask(shared_studio.workspace, "get_status")
    return find_daemon(shared_studio.workspace)


@asynccontextmanager
async def caller_of(studio):
    bus = BusClient(Launcher(studio.workspace).running)
    yield Caller(bus, new_id(), "test", "cli")
    await bus.close()


@asynccontextmanager
async def bare_client(running):
    bus = await nats.connect(running.bus.url, token=running.bus.token)
    yield bus
    await bus.close()


@asynchronous
async def test_commands_and_their_events_are_on_the_documented_subjects(shared_studio, running):
    async with bare_client(running) as bus, caller_of(shared_studio) as caller:
        heard = await bus.subscribe(f"backline.{running.workspace_id}.*.history.>")
        await bus.flush()
        reply = await caller.call("create_checkpoint", {"name": "heard"})
        command, event = await heard.next_msg(30), await heard.next_msg(30)
    assert command.subject.endswith(".cmd.history.create_checkpoint")
    assert json.loads(command.data).keys() >= {"id", "session", "client", "time", "arguments"}
    assert event.subject.endswith(".evt.history.CheckpointCreated")
    assert json.loads(event.data)["command_id"] == reply["command_id"]


@asynchronous
async def test_one_id_sent_many_times_at_once_is_one_change(shared_studio):
    async with caller_of(shared_studio) as caller:
        before = (await caller.call("get_status"))["position"]
        command = new_envelope("create_checkpoint", {"name": "once"}, "s", "test", "cli")
        responses = await asyncio.gather(*(caller.bus.send(command) for _ in range(20)))
        responses.append(await caller.bus.send(command))
        assert len({bytes(response.reply) for response in responses}) == 1
        assert not responses[0].refused
        assert (await caller.call("get_status"))["position"] == before + 1


@asynchronous
async def test_slow_calls_delay_no_quick_one_and_a_flood_is_refused(shared_studio):
    async with caller_of(shared_studio) as caller:
        after = (await caller.call("get_history"))["follow_after"]
        waiting_for = {"after": after, "session": caller.session, "tool": "create_checkpoint"}

        def follow():
            return asyncio.create_task(caller.call("follow_history", waiting_for))

        slow = follow()
        for _ in range(20):
            await caller.call("get_status")
        assert not slow.done()
        await caller.call("create_checkpoint", {"name": "awaited"})
        assert (await slow)["entries"]

        command = new_envelope("get_history", {}, caller.session, "test", "cli")
        flood = (msgspec.structs.replace(command, id=str(n)) for n in range(CALLS_IN_FLIGHT * 2))
        responses = await asyncio.gather(*map(caller.bus.send, flood))
        codes = {json.loads(bytes(r.reply))["error"]["code"] for r in responses if r.refused}
        assert codes == {"limit_exceeded"}
        assert (await caller.call("get_status"))["running"]


@asynchronous
async def test_a_command_passes_whole_at_any_size_up_to_the_limit(shared_studio):
    async with caller_of(shared_studio) as caller:
        for size in (MEBIBYTE - 1300, MEBIBYTE - 1100, MEBIBYTE, COMMAND_BYTES - 500):
            with pytest.raises(Refusal, match="Unknown argument 'padding'"):
                await caller.call("get_status", {"padding": "x" * size})
        with pytest.raises(Refusal) as caught:
            await caller.call("get_status", {"padding": "x" * COMMAND_BYTES})
        assert caught.value.code == "limit_exceeded"


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"", "validation_error"),
        (b'{"id": "\xff"}', "validation_error"),
        (b'{"arguments": {"a": ' + b"[" * 100_000, "limit_exceeded"),
        (b" " * (COMMAND_BYTES * 2), "limit_exceeded"),
    ],
    ids=["empty", "not text", "deep", "large"],
)
@asynchronous
async def test_the_daemon_itself_refuses_what_is_no_command(running, data, code):
    async with bare_client(running) as bus:
        answers = await bus.subscribe(inbox := bus.new_inbox())
        subject = wire.command_subject(running.workspace_id, "history", "get_status")
        await wire.publish(bus, subject, data, inbox)
        assert json.loads((await answers.next_msg(30)).data)["reply"]["error"]["code"] == code


@asynchronous
async def test_the_bus_is_on_loopback_and_needs_its_token(running):
    server = bus_server_of(running.process.pid)
    assert {c.laddr.ip for c in server.net_connections() if c.laddr} == {"127.0.0.1"}
    for token in (None, "wrong"):
        with pytest.raises(ConnectionError, match="Authorization Violation"):
            await connect(BusAddress(running.bus.url, token))


@pytest.mark.needs("modes")
def test_the_token_is_only_in_files_that_the_owner_alone_can_read(shared_studio, running):
    token = running.bus.token
    files = (path for path in shared_studio.root.rglob("*") if path.is_file())
    holding = {path.name: path for path in files if token.encode() in path.read_bytes()}
    assert holding.keys() == {"daemon.json", "nats.conf"}
    assert {stat.S_IMODE(path.stat().st_mode) for path in holding.values()} == {0o600}
    assert stat.S_IMODE(shared_studio.workspace.private.stat().st_mode) == 0o700
    daemon = psutil.Process(running.process.pid)
    assert token not in str([process.cmdline() for process in (daemon, *daemon.children())])
    assert token not in json.dumps(ask(shared_studio.workspace, "get_status")) + repr(running)


@asynchronous
async def test_the_daemon_notices_a_server_that_dies_under_its_replies(shared_studio, running):
    daemon = psutil.Process(running.process.pid)
    async with caller_of(shared_studio) as caller:
        for _ in range(6):
            calls = [asyncio.create_task(caller.call("get_status")) for _ in range(200)]
            await calls[20]
            bus_server_of(daemon.pid).kill()
            assert {status["pid"] for status in await asyncio.gather(*calls)} == {daemon.pid}
    assert "Traceback" not in (shared_studio.workspace.private / "daemon.log").read_text()
