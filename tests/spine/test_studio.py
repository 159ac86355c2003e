"""Several machines on one bus. A machine here is a folder with a data folder of its own."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from threading import Event

import pytest

from daemon.backup.from_bus import restore_from_bus
from daemon.backup.restore import restore_backup
from daemon.bus.client import BusClient, Caller
from daemon.bus.directory import Listing, choose
from daemon.log.verify import verify
from daemon.system.processes import Launcher
from schemas.address import BusAddress
from schemas.errors import Refusal
from tests.characters.edits import FILES
from tests.harness import Studio, eventually
from tests.spine.looking import records
from tests.spine.roster import (
    call,
    damage_in_log,
    damage_on_disk,
    damage_to,
    lay_out,
    refusal,
    set_damage,
)
from tests.spine.servers import Cluster, Server, with_jetstream


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "nats") as server:
        yield server


def joined(root, url, **settings):
    studio = Studio(root)
    studio.configure(bus={"url": url, **settings})
    return studio


def replica_when_level(studio):
    def level():
        replica = call(studio, "get_status")["replica"]
        return replica["state"] == "following" and replica["lag"] == 0 and replica

    return eventually(level, 60)


def documented_subscriber():
    page = (Path(__file__).parents[2] / "docs/studio.md").read_text()
    return re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]


def test_workspaces_share_a_bus_and_are_reached_by_name(tmp_path, server):
    with (
        joined(tmp_path / "a", server.url, name="Stage *.> A") as first,
        joined(tmp_path / "b", server.url) as second,
        Studio(tmp_path / "laptop") as laptop,
    ):
        workspace_id = call(lay_out(first), "get_status")["workspace_id"]
        script = [sys.executable, "-u", "-c", documented_subscriber(), server.url, workspace_id]
        with subprocess.Popen(script, stdout=subprocess.PIPE, text=True) as subscriber:
            try:
                remote = laptop.agent("--bus", server.url, "--name", "stage *.> a")
                set_damage(lay_out(second), 77)
                remote.call("update_move", **damage_to(55))
                assert "update_move" in (heard := subscriber.stdout.readline())
                assert heard.startswith("2 ")
            finally:
                subscriber.kill()
        assert (damage_on_disk(first), damage_on_disk(second)) == (55, 77)
        assert not laptop.workspace.private.exists()

        # Only those who can read the run file are local, and each daemon has a key of its own.
        sheet = tmp_path / "elsewhere.csv"
        sheet.write_bytes(FILES["sheets/frames.csv"])
        imported = {"character_id": "ember", "path": str(sheet)}
        assert "another machine" in remote.refusal("import_frame_data", **imported).message

        async def import_after_a_restart():
            bus = BusClient(Launcher(first.workspace).running)
            await bus.connected()
            first.kill()
            await Launcher(first.workspace).running()
            await Caller(bus, "local", "test", "cli").call("import_frame_data", imported)
            await bus.close()

        asyncio.run(import_after_a_restart())
        remote.call("update_move", **damage_to(56))
        assert [record.command.remote for record in records(first)] == [False, True, False, True]


def test_a_name_that_is_unknown_or_shared_is_refused_with_the_choices():
    listings = [Listing("a" * 12, "stage"), Listing("b" * 12, "Stage"), Listing("c" * 12, "booth")]
    assert choose(listings, "b" * 12, "here").name == "Stage"
    with pytest.raises(Refusal, match=f"{'a' * 12}.*{'b' * 12}"):
        choose(listings, "stage", "here")
    with pytest.raises(Refusal) as caught:
        choose(listings, "both", "here")
    assert caught.value.details["suggestion"] == "booth"


def test_a_bus_that_is_lost_stops_no_local_work_and_the_replica_catches_up(tmp_path, server):
    with joined(tmp_path / "a", server.url) as studio:
        set_damage(lay_out(studio), 50)
        assert replica_when_level(studio)["replicas"] == 1
        server.kill()
        assert set_damage(studio, 51)["files_written"]
        status = call(studio, "get_status")
        assert (status["bus"]["state"], status["replica"]["lag"]) == ("lost", 1)
        server.start()
        assert replica_when_level(studio)["position"] == 3


@pytest.mark.slow
def test_a_daemon_whose_stream_was_taken_over_turns_read_only(tmp_path, server, monkeypatch):
    with joined(tmp_path / "old", server.url) as old, joined(tmp_path / "new", server.url) as new:
        set_damage(lay_out(old), 50)
        backup = Path(call(old, "back_up")["path"])
        set_damage(old, 51)
        replica_when_level(old)
        with pytest.raises(Refusal, match="still being served"):
            restore_from_bus(new.workspace, BusAddress(server.url), "old")

        # A backup that is restored becomes the stream's history too.
        restore_backup(old.workspace, backup)
        replica_when_level(old)
        old.stop()
        with monkeypatch.context() as machine:
            machine.setenv("BACKLINE_DATA", str(tmp_path / "another machine"))
            restore_from_bus(new.workspace, BusAddress(server.url), "old")
            assert records(new) == records(old)
            call(new, "get_status")

        refused = refusal(old, "update_move", **damage_to(60))
        assert refused.code == "conflict" and "Another daemon has written" in refused.message
        assert call(old, "get_status")["read_only"] == refused.message
        set_damage(new, 70)
        assert (damage_in_log(old), damage_in_log(new)) == (51, 70)


def test_a_stream_written_behind_a_running_daemon_is_noticed_and_never_restored(tmp_path, server):
    with joined(tmp_path / "a", server.url) as studio:
        set_damage(lay_out(studio), 50)
        stream = replica_when_level(studio)["stream"]

        async def append_altered_copy(jetstream):
            first = await jetstream.get_msg(stream, 1)
            headers = {"Backline-Reached": "someone 1 00"}
            await jetstream.publish(
                first.subject, first.data.replace(b"Moss", b"Boss"), headers=headers
            )

        with_jetstream(server.url, append_altered_copy)
        set_damage(studio, 51)
        assert "Another daemon" in eventually(lambda: call(studio, "get_status")["read_only"])
        with pytest.raises(Refusal, match="fail their checksum"):
            restore_from_bus(studio.workspace, BusAddress(server.url), None)
        assert len(records(studio)) == 3


@pytest.mark.slow
def test_a_cluster_loses_its_leader_and_then_the_daemons_whole_folder(tmp_path):
    with Cluster(tmp_path / "nats") as cluster:
        with joined(tmp_path / "stage", cluster.nodes["n0"].url) as studio:
            large = {"characters/moss/assets/sheet.png": os.urandom(3_000_000)}
            lay_out(lay_out(studio), large)
            replica = replica_when_level(studio)
            # A follower counts only once it has caught up.
            eventually(lambda: replica_when_level(studio)["replicas"] == 3)

            async def leader_of(jetstream):
                return (await jetstream.stream_info(replica["stream"])).cluster.leader

            leader = cluster.nodes.pop(with_jetstream(cluster.nodes["n0"].url, leader_of))
            # The daemon and its client know only the node that is about to die.
            studio.stop()
            studio.configure(bus={"url": leader.url})
            call(studio, "get_status")
            remote, enough, acknowledged = studio.agent("--bus", leader.url), Event(), []

            def keep_writing():
                for value in count(100):
                    acknowledged.append(
                        remote.call("update_move", **damage_to(value))["command_id"]
                    )
                    if enough.wait(0.01):
                        return

            with ThreadPoolExecutor(1) as pool:
                writing = pool.submit(keep_writing)
                try:
                    eventually(lambda: len(acknowledged) > 20)
                    leader.kill()
                    at_the_kill = len(acknowledged) + 20
                    eventually(
                        lambda: call(studio, "get_status")["replica"]["position"] > at_the_kill, 90
                    )
                finally:
                    enough.set()
                writing.result()
            replica_when_level(studio)
            written, files = records(studio), studio.files()
            assert [record.command.id for record in written[1:]] == acknowledged
            remote.close()
            studio.kill()
        shutil.rmtree(studio.root)

        with Studio(tmp_path / "new machine") as new:
            new.environment["BACKLINE_DATA"] = str(tmp_path / "new data")
            url = next(iter(cluster.nodes.values())).url
            restored = new.json("restore", "--from-bus", "--bus", url, "--name", "stage")
            assert records(new) == written and verify(new.workspace.log_file).blobs
            assert new.files() == {p: d for p, d in files.items() if not p.startswith("sheets/")}
            assert (restored["taken_in"], restored["replicating"]) == ([], False)
