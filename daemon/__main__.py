"""The daemon's process: `python -m daemon WORKSPACE OVERRIDES` is how clients launch it."""

import json
import os
import sys
from pathlib import Path

from daemon.backup.identity import refuse_if_moved
from daemon.backup.placement import place_log, refuse_network_drive
from daemon.system import platform
from daemon.system.lock import AlreadyLocked, lock_workspace
from daemon.system.processes import ALREADY_RUNNING
from daemon.system.workspace import Workspace
from schemas.changes import JsonObject
from schemas.errors import Refusal


def run_daemon(workspace: Workspace, overrides: JsonObject, foreground: bool) -> int:
    """Serve the workspace until stopped, and return the exit status."""
    config = workspace.config(overrides)
    refuse_if_moved(workspace)
    refuse_network_drive(workspace, config)
    try:
        held = lock_workspace(workspace)
    except AlreadyLocked:
        return ALREADY_RUNNING
    with held:
        workspace.remember(overrides)
        place_log(workspace, config)
        # Imported only now, so that the losers of a race to start leave quickly.
        import anyio

        from daemon.app import serve, start_logging

        start_logging(workspace, config, to_terminal=foreground)
        # Only in a loop that anyio started can a plain callback always start one of its tasks.
        options = {"use_uvloop": not platform.WINDOWS}
        anyio.run(serve, workspace, config, held.run_folder, backend_options=options)
    return 0


if __name__ == "__main__":
    # The launching client's folder may be one that the user wants to delete or unmount.
    root = Path(sys.argv[1])
    os.chdir(root.anchor)
    try:
        sys.exit(run_daemon(Workspace(root), json.loads(sys.argv[2]), foreground=False))
    except Refusal as refusal:
        sys.exit(refusal.message)
