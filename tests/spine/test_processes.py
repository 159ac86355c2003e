"""One daemon for a workspace, whoever starts, stops or kills what."""

from concurrent.futures import ThreadPoolExecutor

import psutil

from daemon.cli.common import ask
from daemon.system.processes import Launch, daemon_process, launched_daemons
from tests.harness import bus_server_of, eventually
from tests.spine.looking import is_alive, processes_of


def test_five_adapters_get_one_daemon_which_outlives_them_and_stops_cleanly(studio):
    with ThreadPoolExecutor(5) as pool:
        agents = list(pool.map(lambda _: studio.agent(), range(5)))
        (pid,) = set(pool.map(lambda agent: agent.call("get_status")["pid"], agents))
    eventually(lambda: len(launched_daemons(studio.workspace)) == 1)
    for agent in agents:
        agent.close()
    assert studio.json("status")["pid"] == pid

    family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    assert "nats-server" in [process.name().removesuffix(".exe") for process in family]
    studio.cli("stop")
    assert not any(map(is_alive, family)) and processes_of(studio) == []
    assert studio.json("status", status=1)["running"] is False
    assert "Stopped" in (studio.workspace.private / "daemon.log").read_text()


def test_an_adapter_outlives_a_stop_a_kill_and_the_loss_of_the_bus(studio):
    agent = studio.agent()
    agent.call("create_checkpoint", name="first")
    studio.stop()
    pid = agent.call("get_status")["pid"]

    server = bus_server_of(pid)
    server.kill()
    assert agent.call("get_status")["pid"] == pid

    orphan = bus_server_of(pid)
    studio.kill()
    # As if the daemon had been killed before it could note the server's pid.
    (studio.workspace.run / "nats.pid").unlink()
    status = agent.call("get_status")
    assert status["pid"] != pid and status["position"] == 1
    assert not is_alive(orphan)

    studio.kill()
    agent.close()
    studio.stop()
    assert processes_of(studio) == []


def test_stop_finds_a_daemon_that_has_only_just_been_launched(studio):
    launch = Launch(studio.workspace, {})
    assert daemon_process(studio.workspace) is None
    studio.stop()
    eventually(launch.is_over)
    assert processes_of(studio) == []


def test_a_second_daemon_is_refused_and_an_id_is_remembered_across_a_kill(studio):
    ask(studio.workspace, "get_status")
    assert "already serving" in studio.cli("daemon", status=1).stderr
    call = ("call", "create_checkpoint", '{"name": "once"}', "--command-id", "my-id")
    first = studio.json(*call)
    studio.kill()
    assert studio.json(*call) == first
    assert ask(studio.workspace, "get_status")["position"] == 1
