"""Stops a workspace's daemon and leaves no process behind, whatever state it is in."""

import asyncio
import contextlib

import psutil

from daemon.bus.client import BusClient, Caller
from daemon.bus.server import end_orphaned_server
from daemon.system import platform
from daemon.system.ids import new_id
from daemon.system.processes import (
    Process,
    Running,
    daemon_process,
    find_daemon,
    launched_daemons,
    run_folders,
)
from daemon.system.workspace import Workspace
from schemas.errors import Refusal

_PATIENCE_SECONDS = 30


def stop_daemon(workspace: Workspace) -> bool:
    """Returns whether there was one."""
    # Those that are still starting have written no pid, and would take the first one's place.
    found = [*filter(None, [daemon_process(workspace)]), *launched_daemons(workspace)]
    processes = {process.pid: process for process in found}.values()
    for process in processes:
        running = find_daemon(workspace)
        _stop(process, running if running and running.process.pid == process.pid else None)
    if daemon_process(workspace) is None:
        for folder in run_folders(workspace):
            end_orphaned_server(folder)
    return bool(processes)


def _stop(process: Process, running: Running | None) -> None:
    if not process.is_running():
        return
    family = []
    with contextlib.suppress(psutil.Error):
        handle = psutil.Process(process.pid)
        for child in handle.children(recursive=True):
            with contextlib.suppress(psutil.Error):
                family.append(Process.of(child.pid))
        # Windows has no signal that a process can catch, so there it is asked over the bus.
        if not (platform.WINDOWS and running and platform.run(_ask_to_stop(running))):
            handle.terminate()
    process.end(_PATIENCE_SECONDS)
    for member in family:
        member.end(patience=0.5)


async def _ask_to_stop(running: Running) -> bool:
    async def locate(_: object) -> Running:
        if not running.process.is_running():
            raise Refusal("unavailable", "The daemon has stopped.")
        return running

    bus = BusClient(locate)
    try:
        await asyncio.wait_for(
            Caller(bus, new_id(), "cli", "cli").call("stop_daemon"), _PATIENCE_SECONDS
        )
    except (Refusal, TimeoutError):
        return False
    finally:
        await bus.close()
    return True
