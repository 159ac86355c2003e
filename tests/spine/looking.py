"""Looking at a workspace's processes and log from outside."""

from contextlib import closing, suppress

import psutil

from daemon.log.store import LogStore


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def processes_of(studio):
    """The command lines that name the workspace or a file in it."""
    root = str(studio.root)
    lines = (process.info["cmdline"] or [] for process in psutil.process_iter(["cmdline"]))
    return [line for line in lines if any(f"{word}/".startswith(f"{root}/") for word in line)]


def records(studio):
    with closing(LogStore(studio.workspace.log_file, read_only=True)) as store:
        return list(store.records(0, store.head))
