import os
import subprocess
import sys
import time
from types import SimpleNamespace

import psutil
import pytest

from daemon import VERSION
from daemon.cli import upgrade
from daemon.system.processes import Process, find_daemon
from tests.harness import eventually


def daemon_of_version(studio, version):
    program = f"import daemon; daemon.VERSION = {version!r}; from daemon.cli import main; main()"
    command = [sys.executable, "-c", program, "daemon", "--workspace", studio.root]
    process = subprocess.Popen(command, env=studio.environment, stderr=subprocess.DEVNULL)
    eventually(lambda: find_daemon(studio.workspace))
    return process


def test_an_adapter_replaces_an_older_daemon(studio):
    old = daemon_of_version(studio, "0.0.9")
    assert studio.agent().call("get_status")["version"] == VERSION
    assert old.wait() == 0


def test_an_adapter_leaves_a_newer_daemon_running(studio):
    new = daemon_of_version(studio, "99.0.0")
    assert studio.agent().call("get_status")["pid"] == new.pid
    studio.stop()
    new.wait()


@pytest.mark.parametrize(("seconds_later", "is_stopped"), [(-5, False), (5, True), (1e6, False)])
def test_a_daemon_of_the_same_version_is_replaced_after_a_new_install(
    seconds_later, is_stopped, tmp_path, monkeypatch
):
    started, stopped = psutil.Process().create_time(), []
    (record := tmp_path / f"backline-{VERSION}.dist-info").mkdir()
    (record / "METADATA").write_text(f"Name: backline\nVersion: {VERSION}\n")
    os.utime(record, (started + seconds_later,) * 2)
    running = SimpleNamespace(version=VERSION, process=Process.of(os.getpid()))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(time, "time", lambda: started + 10)
    monkeypatch.setattr(upgrade, "find_daemon", lambda workspace: running)
    monkeypatch.setattr("daemon.bus.stopping.stop_daemon", stopped.append)

    upgrade.stop_if_older("workspace")

    assert bool(stopped) == is_stopped
