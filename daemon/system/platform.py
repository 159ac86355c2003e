"""All that differs between macOS, Windows and Linux."""

import asyncio
import ctypes
import errno
import os
import platform
import re
import shlex
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO, Any, TypeVar

import platformdirs

T = TypeVar("T")

WINDOWS = sys.platform == "win32"

# Linux calls the flag RENAME_EXCHANGE, and gives it the same value.
_RENAME_SWAP, _AT_FDCWD = 2, -100
_CANNOT_EXCHANGE = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP)
_RETRY_SECONDS = (0.01, 0.02, 0.05, 0.1, 0.2)
_NETWORK_FILE_SYSTEMS = {
    *("nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "webdav", "davfs", "fuse.sshfs"),
}
# By how a folder's name begins. On macOS they lie under Library/CloudStorage or Mobile Documents.
_SYNC_SERVICES = {
    "onedrive": "OneDrive",
    "dropbox": "Dropbox",
    "icloud": "iCloud",
    "mobile documents": "iCloud",
    "googledrive": "Google Drive",
    "google drive": "Google Drive",
}


def run(main: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine on the fastest event loop there is."""
    if sys.platform == "win32":
        return asyncio.run(main)
    import uvloop

    return uvloop.run(main)


def on_termination(handler: Callable[[], None]) -> None:
    loop = asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        if WINDOWS:
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(handler))
        else:
            loop.add_signal_handler(number, handler)


def take_stdin() -> int:
    """Its descriptor, for a thread to wait on. On Windows a library that is being loaded looks at
    standard input, and would hang behind that thread."""
    taken = os.dup(0)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return taken


def terminate_when_stdin_closes() -> None:
    """A pipe closes however the parent ends, and it does so on every system."""

    stdin = take_stdin()

    def wait() -> None:
        with suppress(OSError):
            while os.read(stdin, 4096):
                pass
        signal.raise_signal(signal.SIGTERM)

    # Until `on_termination` takes over, there is nothing to wind down.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    threading.Thread(target=wait, daemon=True).start()


def cache_folder() -> Path:
    """Where fetched programs and models are kept, for every workspace of this user."""
    chosen = os.environ.get("BACKLINE_CACHE")
    return Path(chosen) if chosen else platformdirs.user_cache_path("backline", appauthor=False)


def data_folder() -> Path:
    """Where backups are kept: outside every workspace, and so out of reach of `git clean`."""
    chosen = os.environ.get("BACKLINE_DATA")
    return Path(chosen) if chosen else platformdirs.user_data_path("backline", appauthor=False)


def system_and_processor() -> str:
    """As Go's releases are named, such as darwin-arm64."""
    machine = platform.machine().lower()
    processor = {"x86_64": "amd64", "aarch64": "arm64"}.get(machine, machine)
    return f"{platform.system().lower()}-{processor}"


def find_program(name: str) -> Path | None:
    """Look on PATH and in the usual folders, since desktop clients give servers a bare PATH."""
    usual = [
        cache_folder() / "bin",
        *map(Path, ["/usr/sbin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"]),
        Path("/home/linuxbrew/.linuxbrew/bin"),
        Path.home() / "go/bin",
        Path.home() / "AppData/Local/Microsoft/WinGet/Links",
    ]
    found = shutil.which(name) or shutil.which(name, path=os.pathsep.join(map(str, usual)))
    return Path(found) if found else None


def python_module(module: str, *arguments: str) -> list[str]:
    """The command line for one of our modules. -P keeps a user's `daemon/` folder off the path."""
    # What pythonw starts has no console to hide, so each of its own children would open a window.
    return [sys.executable.replace("pythonw.exe", "python.exe"), "-P", "-m", module, *arguments]


def command_line(words: Sequence[str], system: str = sys.platform) -> str:
    """Quoted for this system's shell, for a person to copy."""
    return " ".join(map(_for_powershell, words)) if system == "win32" else shlex.join(words)


def _for_powershell(word: str) -> str:
    """Where it can be, in a form that cmd and Git Bash read the same way."""
    # A bare -- is dropped on its way to a script, and npm installs programs as scripts.
    if word != "--" and re.fullmatch(r"[\w./:=-]+|\w:\\", word):
        return word
    if re.search('[$`"“”„]', word):
        return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"
    return f'"{word}"'


def raise_priority() -> None:
    """Of this process, where the user may: always on Windows, and on Linux in the audio group."""
    import psutil

    with suppress(psutil.AccessDenied):
        psutil.Process().nice(getattr(psutil, "HIGH_PRIORITY_CLASS", -10))


def spawn_detached(command: Sequence[str], errors: IO[bytes]) -> "subprocess.Popen[bytes]":
    """Start a process that outlives this one and gets none of its terminal's signals."""

    def spawn(**options: Any) -> "subprocess.Popen[bytes]":
        null = subprocess.DEVNULL
        return subprocess.Popen(command, stdin=null, stdout=null, stderr=errors, **options)

    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        try:
            return spawn(creationflags=flags | subprocess.CREATE_BREAKAWAY_FROM_JOB)
        except PermissionError:
            # The client's job forbids leaving it, so the daemon will end with the client.
            return spawn(creationflags=flags)
    else:
        return spawn(start_new_session=True)


def drop_when_unanswered(connection: socket.socket, seconds: int) -> None:
    """End a TCP connection once what it sent has gone unacknowledged for this long."""
    if sys.platform == "win32":
        option, value = 5, seconds  # TCP_MAXRT
    elif sys.platform == "darwin":
        option, value = 0x80, seconds  # TCP_RXT_CONNDROPTIME
    else:
        option, value = socket.TCP_USER_TIMEOUT, seconds * 1000
    # A system without the option only notices later.
    with suppress(OSError):
        connection.setsockopt(socket.IPPROTO_TCP, option, value)


def network_fault(error: OSError, system: str = sys.platform) -> str:
    """The cause in words, as part of a sentence. asyncio's own are "Connect call failed"."""
    if not error.errno or error.errno < 0 or isinstance(error, ssl.SSLError):
        return error.strerror or str(error)
    if sys.platform == "win32":
        # os.strerror does not know Winsock's codes.
        words = ctypes.FormatError(error.winerror or error.errno).strip().rstrip(".")
    else:
        words = os.strerror(error.errno)
    if system == "darwin" and error.errno == errno.EHOSTUNREACH:
        words += (
            ". macOS may be blocking it: allow your MCP client under System Settings, Privacy & "
            "Security, Local Network, or run `backline stop` and `backline start` in Terminal"
        )
    return words[:1].lower() + words[1:]


def is_held_open(error: OSError) -> bool:
    """Windows gives the same error for a file that is open as for one that is forbidden."""
    return WINDOWS and isinstance(error, PermissionError)


def when_released(use: Callable[..., T], *paths: str | Path) -> T:
    """Windows cannot move a file that is open, nor open one that is being moved. Indexers and
    antivirus open each new one."""
    for pause in _RETRY_SECONDS:
        try:
            return use(*paths)
        except OSError as error:
            if not is_held_open(error):
                raise
        time.sleep(pause)
    return use(*paths)


def write_private(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Replace a file, in one step, with one that only its owner can read."""
    temporary = path.with_name(f"{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(temporary, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
        when_released(temporary.replace, path)
    except OSError:
        temporary.unlink(missing_ok=True)
        raise


def flush_to_disk(path: Path) -> None:
    """Make a file's bytes, or a folder's entries, survive a power cut."""
    if WINDOWS and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if WINDOWS else os.O_RDONLY)
    try:
        if sys.platform == "darwin":
            import fcntl

            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        else:
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_service(folder: Path) -> str | None:
    """The cloud service that syncs this folder, as far as its path shows."""
    for part in map(str.lower, folder.parts):
        for start, service in _SYNC_SERVICES.items():
            if re.match(rf"{start}($|[ -]|drive$)", part):
                return service
    return None


def is_network_drive(folder: Path) -> bool:
    """For a resolved path, in which Windows shows a mapped drive as UNC."""
    if WINDOWS:
        return folder.drive.startswith("\\\\") and not folder.drive.endswith(":")
    import psutil

    mounts = [m for m in psutil.disk_partitions(all=True) if folder.is_relative_to(m.mountpoint)]
    # Of two at one place, the later hides the earlier.
    nearest = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return nearest is not None and nearest.fstype in _NETWORK_FILE_SYSTEMS


def exchange(first: str, second: str) -> bool:
    """Swap two files in one step. False where the system or the disk cannot."""
    if sys.platform == "win32":
        return False
    paths, libc = (os.fsencode(first), os.fsencode(second)), _libc()
    if sys.platform == "darwin":
        failed = libc.renamex_np(*paths, _RENAME_SWAP)
    elif hasattr(libc, "renameat2"):
        failed = libc.renameat2(_AT_FDCWD, paths[0], _AT_FDCWD, paths[1], _RENAME_SWAP)
    else:
        return False
    if failed and (code := ctypes.get_errno()) not in _CANNOT_EXCHANGE:
        raise OSError(code, os.strerror(code), second)
    return not failed


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def rename_if_absent(source: str, target: str) -> None:
    """Raises FileExistsError, where a plain rename would replace the target."""
    if not WINDOWS:
        try:
            os.link(source, target)
            Path(source).unlink()
            return
        except OSError as error:
            # FAT disks have no links.
            if error.errno not in (errno.EPERM, *_CANNOT_EXCHANGE) or os.path.lexists(target):
                raise
    when_released(os.rename, source, target)


def is_udp_port_free(address: str, port: int) -> bool:
    """Whether nothing listens at an address of this machine's."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        # Windows lets one address be bound beside a socket that listens on all of them.
        for host in (address, "") if WINDOWS else (address,):
            with socket.socket(family, socket.SOCK_DGRAM) as probe:
                probe.bind((host, port))
    except OSError:
        return False
    return True
