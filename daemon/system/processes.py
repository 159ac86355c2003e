"""Finding, starting and stopping a workspace's daemon from outside it."""

import asyncio
import contextlib
import hashlib
import os
import signal
import tempfile
import threading
import time
from pathlib import Path
from typing import IO

import msgspec
import psutil
from msgspec import Struct

from daemon.system import platform
from daemon.system.environment import daemon_command
from daemon.system.workspace import Workspace
from schemas.address import DaemonAddress
from schemas.changes import JsonObject
from schemas.errors import Refusal
from schemas.records import OnProgress, Progress

# The exit status of a daemon that found another one in its workspace.
ALREADY_RUNNING = 3
# The file in which a daemon that is starting says what it waits for.
STARTING = "starting.txt"

_START_SECONDS = 300


class Process(Struct, frozen=True):
    """A process, told by its age from any later one that gets the same id."""

    pid: int
    started: float

    @classmethod
    def of(cls, pid: int) -> "Process":
        return cls(pid, _start_of(psutil.Process(pid)))

    @classmethod
    def load(cls, path: Path) -> "Process | None":
        """The process that a file names, unless the file was copied from another workspace."""
        try:
            process, folder = msgspec.json.decode(path.read_bytes(), type=tuple[Process, int])
            return process if folder == path.parent.stat().st_ino else None
        except (OSError, msgspec.DecodeError):
            return None

    def save(self, path: Path) -> None:
        platform.write_private(path, msgspec.json.encode((self, path.parent.stat().st_ino)))

    def is_running(self) -> bool:
        try:
            process = psutil.Process(self.pid)
            is_same = abs(_start_of(process) - self.started) < 0.5
            # Linux calls it a zombie while its other threads still hold its files and its lock.
            return is_same and (
                process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
            )
        except psutil.Error:
            return False

    def end(self, patience: float) -> None:
        """Wait this many seconds for it to end by itself, then kill it."""
        if not self._ends_within(patience):
            with contextlib.suppress(psutil.Error):
                psutil.Process(self.pid).kill()
            self._ends_within(5)

    def _ends_within(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while self.is_running():
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.01)
        return True


def _start_of(process: psutil.Process) -> float:
    # Linux counts from boot, and its idea of when that was moves whenever the clock is set.
    return process.create_time() - (psutil.boot_time() if psutil.LINUX else 0)


def processes_with(*arguments: str) -> list[Process]:
    """The processes whose command lines have exactly these arguments in a row."""
    found = []
    for process in psutil.process_iter():
        # On Windows, reading another process's command line can fail with a plain OSError.
        with contextlib.suppress(psutil.Error, OSError):
            line = process.cmdline()
            if any(tuple(line[at : at + len(arguments)]) == arguments for at in range(len(line))):
                found.append(Process.of(process.pid))
    return found


class Running(DaemonAddress, frozen=True, kw_only=True):
    """The run file, which tells this user's clients how to reach the daemon."""

    process: Process
    version: str

    def save(self, run_folder: Path) -> None:
        platform.write_private(run_folder / "daemon.json", msgspec.json.encode(self))


def run_folders(workspace: Workspace) -> tuple[Path, Path]:
    """The second is for a workspace on a disk that is full or read-only."""
    name = hashlib.sha256(os.fsencode(workspace.root)).hexdigest()[:16]
    return workspace.run, platform.data_folder() / "run" / name


def daemon_process(workspace: Workspace) -> Process | None:
    """The process that has locked the workspace, even if it is starting or already stopping."""
    named = (Process.load(folder / "daemon.pid") for folder in run_folders(workspace))
    return next((process for process in named if process and process.is_running()), None)


def launched_daemons(workspace: Workspace) -> list[Process]:
    """Every daemon that a client has launched here, whether or not it has the lock."""
    return processes_with("-m", "daemon", str(workspace.root))


def find_daemon(workspace: Workspace) -> Running | None:
    for folder in run_folders(workspace):
        with contextlib.suppress(OSError, msgspec.DecodeError):
            running = msgspec.json.decode((folder / "daemon.json").read_bytes(), type=Running)
            if running.process == daemon_process(workspace):
                return running
    return None


class Launch:
    """A daemon being started in the background. Of several at once, the file lock picks one."""

    def __init__(self, workspace: Workspace, overrides: JsonObject) -> None:
        self._errors = _scratch_file()
        arguments = str(workspace.root), msgspec.json.encode(overrides).decode()
        self._child = platform.spawn_detached(daemon_command(*arguments), self._errors)
        threading.Thread(target=self._child.wait, daemon=True).start()

    def is_over(self) -> bool:
        """Whether it has made way for another daemon or been stopped. Raises if it failed."""
        status = self._child.returncode
        # On Windows a process that was stopped has the signal's own number, and not its negative.
        if status is None or status <= 0 or status in (ALREADY_RUNNING, signal.SIGTERM):
            return status is not None
        self._errors.seek(0)
        said = self._errors.read().decode(errors="replace").strip()[-2000:]
        raise Refusal("unavailable", f"The daemon could not start. {said}")


def _scratch_file() -> IO[bytes]:
    try:
        return tempfile.TemporaryFile()
    except OSError:
        # The disk is full, which the daemon can live with.
        return Path(os.devnull).open("r+b")


class Launcher:
    def __init__(self, workspace: Workspace, overrides: JsonObject | None = None) -> None:
        self._workspace = workspace
        self._overrides = overrides or {}
        self._launch: Launch | None = None
        self._has_run = False

    def begin(self) -> None:
        """Start a daemon if there is none, without waiting for it."""
        if self._launch and self._launch.is_over():
            self._launch = None
        if self._launch is None and daemon_process(self._workspace) is None:
            self._launch = Launch(self._workspace, self._overrides)

    async def running(self, on_progress: OnProgress | None = None) -> Running:
        deadline, said = time.monotonic() + _START_SECONDS, {""}
        try:
            while (running := find_daemon(self._workspace)) is None:
                if time.monotonic() > deadline:
                    raise Refusal("unavailable", "The daemon is taking too long to start.")
                if self._has_run and not self._workspace.root.is_dir():
                    # A daemon would make an empty workspace where the real one used to be.
                    message = f"The workspace {self._workspace.root} has been moved or deleted."
                    raise Refusal("unavailable", message)
                self.begin()
                if on_progress and (news := self._news()) not in said:
                    said.add(news)
                    # Below 1, since the call's own progress must go on rising from here.
                    await on_progress(Progress(1 - 1 / len(said), None, news))
                await asyncio.sleep(0.01)
        except Refusal:
            self._launch = None
            raise
        self._launch, self._has_run = None, True
        return running

    def _news(self) -> str:
        with contextlib.suppress(OSError):
            return (self._workspace.run / STARTING).read_text("utf-8")
        return ""
