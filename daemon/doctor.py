"""`backline doctor`: looks at the machine and the workspace, and changes nothing."""

import os
import re
import subprocess
from collections.abc import Iterator

from daemon.bus.server import nats_server
from daemon.domain import Finding
from daemon.domains import domains
from daemon.log.store import LogStore
from daemon.processes import find_daemon
from daemon.workspace import Workspace
from schemas.errors import Refusal

_OLDEST_NATS = (2, 9)


def diagnose(workspace: Workspace) -> Iterator[Finding]:
    yield _folder(workspace)
    try:
        config = workspace.config()
    except Refusal as refusal:
        yield Finding("problem", "config", refusal.message)
        return
    if config.bus.url is None:
        yield _nats_server()
    yield _log(workspace)
    running = find_daemon(workspace)
    state = f"running as process {running.process.pid}" if running else "starts on first use"
    yield Finding("ok", "daemon", state)
    for domain in domains().values():
        yield from domain.diagnose(workspace, config) if domain.diagnose else ()


def _folder(workspace: Workspace) -> Finding:
    root = workspace.root
    existing = next(folder for folder in (root, *root.parents) if folder.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        return Finding("problem", "workspace", f"{existing} is not a folder that you can write to")
    return Finding(
        "ok", "workspace", f"{root}" if existing == root else f"{root}, made on first use"
    )


def _nats_server() -> Finding:
    try:
        program = nats_server()
        said = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
    except (Refusal, OSError) as error:
        return Finding("problem", "nats-server", str(error))
    version = re.search(r"(\d+)\.(\d+)\S*", said)
    if version is None or (int(version[1]), int(version[2])) < _OLDEST_NATS:
        return Finding("problem", "nats-server", f"{program} says {said.strip()!r}; 2.9 is needed")
    return Finding("ok", "nats-server", f"{version[0]} at {program}")


def _log(workspace: Workspace) -> Finding:
    if not workspace.log_file.exists() and not workspace.log_file.with_suffix(".head").exists():
        return Finding("ok", "log", "none yet")
    try:
        store = LogStore(workspace.log_file, read_only=True)
        count = sum(1 for _ in store.bodies(0, store.head))
        store.close()
    except Refusal as refusal:
        return Finding("problem", "log", refusal.message)
    return Finding("ok", "log", f"{count:,} records, each matching its checksum")
