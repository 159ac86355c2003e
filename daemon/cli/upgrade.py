"""After an upgrade, the old daemon makes way for the new."""

import re
import sys
import time
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path

import psutil

import daemon
from daemon.system.processes import Running, find_daemon
from daemon.system.workspace import Workspace


def stop_if_older(workspace: Workspace) -> None:
    """It finishes the calls in hand, and its clients send anything else again to the next one."""
    running = find_daemon(workspace)
    if running and _is_older(running):
        from daemon.bus.stopping import stop_daemon

        change = f"{running.version} -> {daemon.VERSION}"
        print(f"backline: restarting the daemon, {change}", file=sys.stderr)
        stop_daemon(workspace)


def _is_older(running: Running) -> bool:
    """A ZIP or a shallow clone has no commits to count, so its versions are all the same."""
    if running.version != daemon.VERSION:
        return _numbers(running.version) < _numbers(daemon.VERSION)
    with suppress(OSError, psutil.Error):
        record = distribution("backline").locate_file(f"backline-{daemon.VERSION}.dist-info")
        installed = Path(str(record)).stat().st_mtime
        # Linux gives a process's start up to a second early.
        return psutil.Process(running.process.pid).create_time() + 1 < installed < time.time()
    return False


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
