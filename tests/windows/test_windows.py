"""What goes wrong only on Windows. `./run windows` runs these under Wine."""

import json
import shutil
import socket
import subprocess
import sys
import threading
import venv
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest

from daemon.api import OverLimit, Worker
from daemon.system import platform
from daemon.system.login import login_entry
from daemon.system.processes import find_daemon
from tests.harness import Agent, eventually, free_port
from tests.web.browser import add_ember

pytestmark = pytest.mark.skipif(not platform.WINDOWS, reason="for Windows")

JAB = {"character_id": "ember", "move_input": "5L"}


@pytest.fixture(scope="module")
def agent(shared_studio):
    add_ember(shared_studio.root)
    return shared_studio.agent()


def test_piped_output_holds_any_character(agent, shared_studio):
    agent.call("update_move", **JAB, move_data={"name": "波動拳"})
    assert "波動拳" in shared_studio.cli("log").stdout


def test_text_on_the_command_line_is_not_expanded(agent, shared_studio):
    name = "$$5 for 100%% of %PATH%"
    asked = ("character_id=ember", "move_input=5L", f"move_data.name={name}")
    assert shared_studio.json("call", "update_move", *asked)["move"]["name"] == name


def test_a_path_may_start_with_a_tilde(agent, shared_studio, tmp_path, monkeypatch):
    monkeypatch.setitem(shared_studio.environment, "USERPROFILE", str(tmp_path))
    shared_studio.cli("call", "render_face", "--picture", "~/face.png")
    assert (tmp_path / "face.png").exists()


def test_an_export_over_an_open_file_says_why_it_waits(agent, shared_studio):
    asked = {"character_id": "ember", "output_path": "exports/open.csv", "overwrite": True}
    agent.call("export_character", format="csv", **asked)
    agent.call("update_move", **JAB, move_data={"damage": 888})
    with (path := shared_studio.root / "exports/open.csv").open():
        assert "has it open" in agent.call("export_character", format="csv", **asked)["files_error"]
    eventually(lambda: b"888" in path.read_bytes())


def test_a_file_that_is_open_for_a_moment_is_written(agent, shared_studio):
    held = (shared_studio.root / "characters/ember/states/5L.json").open()
    threading.Timer(0.05, held.close).start()
    assert agent.call("update_move", **JAB, move_data={"damage": 31})["files_written"]


def test_a_file_that_stays_open_is_written_later(agent, shared_studio):
    path = shared_studio.root / "characters/ember/states/5L.json"
    with path.open():
        said = agent.call("update_move", **JAB, move_data={"damage": 777})["files_error"]
    assert all(words in said for words in ("has it open", "as soon as it can"))
    eventually(lambda: b"777" in path.read_bytes())


@pytest.mark.parametrize("is_asked_meanwhile", [False, True])
def test_a_save_that_locks_its_file_is_read_once_it_ends(agent, shared_studio, is_asked_meanwhile):
    import _winapi

    path = shared_studio.root / "characters/ember/states/5L.json"
    name = f"Locked {is_asked_meanwhile}"
    saved = json.dumps(json.loads(path.read_bytes()) | {"name": name}).encode()
    unshared, truncating = 0, 5
    file = _winapi.CreateFile(str(path), _winapi.GENERIC_WRITE, unshared, 0, truncating, 0, 0)
    try:
        _winapi.WriteFile(file, saved)
        if is_asked_meanwhile:
            refusal = agent.refusal("update_move", **JAB, move_data={"damage": 5})
            assert "has it open" in refusal.message
    finally:
        _winapi.CloseHandle(file)
    damage = {"damage": 6 + is_asked_meanwhile}
    assert agent.call("update_move", **JAB, move_data=damage)["files_written"]
    assert json.loads(path.read_bytes())["name"] == name


@pytest.mark.parametrize("path", ["why?.csv", "out./a.csv", "nul.csv", "a.csv:hidden.csv"])
def test_an_export_that_windows_would_misname_is_refused(agent, path):
    asked = {"character_id": "ember", "format": "csv", "output_path": f"exports/{path}"}
    assert agent.refusal("export_character", **asked).code == "validation_error"


@pytest.mark.parametrize("name", ["5L?", "6H."])
def test_a_move_gets_a_file_whatever_its_input(agent, shared_studio, name):
    move = {"input": name, "startup": 4, "active": 2, "recovery": 7}
    assert agent.call("create_move", character_id="ember", move_data=move)["files_written"]
    stored = agent.call("get_move", character_id="ember", move_input=name)
    assert name in (shared_studio.root / stored["file"]).read_text()


def test_a_network_error_is_in_words():
    with pytest.raises(OSError) as caught:
        socket.create_connection(("127.0.0.1", free_port(socket.SOCK_STREAM)))
    assert "refused" in platform.network_fault(caught.value)


def test_a_sidecar_exports_a_workbook(studio):
    add_ember(studio.root)
    streams = {"stdin": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(studio.command("daemon", "--managed"), **streams) as sidecar:
        eventually(lambda: find_daemon(studio.workspace), 120)
        asked = ("character_id=ember", "format=xlsx", "output_path=exports/ember.xlsx")
        assert studio.json("call", "export_character", *asked)["files_written"]
    assert sidecar.returncode == 0


def test_a_workers_memory_is_watched_through_a_virtual_environment(tmp_path, monkeypatch):
    venv.create(tmp_path)
    # For a process that is still starting, Wine reports the memory of the one that asks.
    limit = psutil.Process().memory_info().rss + 50_000_000
    script = f"import time; held = b'x' * {limit}; time.sleep(60)"
    command = [tmp_path / "Scripts/python.exe", "-c", script]
    monkeypatch.setattr(platform, "python_module", lambda module: command)

    async def watch():
        await (await Worker.start("greedy")).receive(int, seconds=50, memory=limit)

    with pytest.raises(OverLimit, match="MiB"):
        platform.run(watch())


def test_a_worker_is_ended_though_it_outlives_its_launcher(monkeypatch):
    worker = "from daemon.core.workers import *; lines = requests(); answer(1); next(lines)"
    launcher = "import subprocess, sys; subprocess.run(sys.argv[1:], stdin=0, stdout=1)"
    command = [sys.executable, "-c", launcher, sys.executable, "-c", worker]
    monkeypatch.setattr(platform, "python_module", lambda module: command)

    async def end():
        started = await Worker.start("launched")
        await started.receive(int)
        (*_, left) = psutil.Process(started.pid).children()
        await started.end()
        eventually(lambda: not left.is_running())

    platform.run(end())


def test_no_window_opens_at_login(studio):
    task = ElementTree.fromstring(login_entry(studio.workspace).content)
    program = task.findtext(".//{*}Command")
    assert Path(program).name == "pythonw.exe"
    subprocess.run([program, *studio.command("start")[1:]], check=True)
    assert find_daemon(studio.workspace)


def test_the_environment_can_be_replaced_while_the_daemon_runs(studio, tmp_path):
    own = tmp_path / "tool"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", own])
    for package in ("schemas", "handlers", "projections", "daemon", "max"):
        shutil.copytree(Path(__file__).parents[2] / package, own / "Lib/site-packages" / package)
    shutil.copytree(Path(psutil.__file__).parent, own / "Lib/site-packages/psutil")
    cache = {"BACKLINE_CACHE": str(tmp_path / "cache")}
    if nats := platform.find_program("nats-server"):
        shutil.copytree(nats.parent, tmp_path / "cache/bin")
    command = [str(own / "Scripts/python.exe"), *studio.command("mcp")[1:]]
    with Agent(command, "test", studio.environment | cache) as agent:
        pid = agent.call("get_status")["pid"]

    shutil.rmtree(own)

    agent = studio.agent()
    assert agent.picture("render_face")[1].startswith(b"\x89PNG")
    assert agent.call("get_status")["pid"] == pid
