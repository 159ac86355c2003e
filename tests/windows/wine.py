"""Debian 13's Wine, conda-forge's Python for Windows, and the pinned wheels for Windows.

V8 does not start under Debian 12's Wine. So the newer one is unpacked into the cache, and its
/usr is mounted over this machine's for Wine's processes alone.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

from daemon.system import platform
from tests.web.tools import from_apt

PROJECT = Path(__file__).parents[2]
FOLDER = platform.cache_folder() / "tests/wine-10"
PYTHON = FOLDER / "python/python.exe"
_VERSION = "3.12"
_CACHE = FOLDER / "prefix/drive_c/cache"
_ENVIRONMENT = {
    "WINEPREFIX": str(FOLDER / "prefix"),
    "WINEDEBUG": "-all",
    # With mountmgr running, every stat asks it about the disk, and takes ten times as long.
    "WINEDLLOVERRIDES": "mscoree,mshtml,winedbg.exe,mountmgr.sys,winewayland.drv=;ucrtbase=n,b",
    "WINEPATH": f"Z:{FOLDER}/python/Library/bin",
    # Wine takes the encoding of file names from it.
    "LC_ALL": "C.UTF-8",
    "BACKLINE_CACHE": r"C:\cache",
    # Else each process would compile every package again.
    "PYTHONDONTWRITEBYTECODE": "",
}


def _start(program, *arguments, **streams):
    script = f'mount --bind "$0" /usr && exec /usr/lib/wine/{program} "$@"'
    command = ["unshare", "-rm", "sh", "-c", script, FOLDER / "debian/usr", *arguments]
    environment = os.environ | _ENVIRONMENT
    return subprocess.Popen(
        command, cwd=PROJECT, env=environment, stdin=subprocess.DEVNULL, **streams
    )


def wine(*command, stderr=subprocess.STDOUT):
    """Its exit status. Whatever it leaves running is ended, Wine's server included: that opens
    every socket, so the next command needs one in its own network namespace."""
    # Wine's Python cannot write to a Linux terminal or file, only a pipe.
    with (
        _start("wine64", *command, stdout=subprocess.PIPE, stderr=stderr) as process,
        subprocess.Popen("cat", stdin=process.stdout),
    ):
        try:
            return process.wait()
        finally:
            _start("wineserver", "--kill").wait()
            _start("wineserver", "--wait").wait()


def has_nats_server():
    return (_CACHE / "bin/nats-server.exe").exists()


def _run(*command, **options):
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL, **options)


def _unpack_wine():
    packages = "--include=wine64,dash,libc-bin"
    _run("mmdebstrap", "--variant=extract", packages, "trixie", FOLDER / "debian")
    # What libwine's install script would do: mark MinGW's zlib as one of Wine's own libraries.
    zlib = bytearray((FOLDER / "debian/usr/x86_64-w64-mingw32/lib/zlib1.dll").read_bytes())
    zlib[64:96] = b"Wine builtin DLL".ljust(32, b"\0")
    (FOLDER / "debian/usr/lib/x86_64-linux-gnu/wine/x86_64-windows/zlib1.dll").write_bytes(zlib)


def _make_prefix():
    assert wine("wineboot", "--init") == 0
    # The tests have no network, so they share what this machine has fetched.
    _CACHE.mkdir()
    for name in ("editor", "models", "strudel", "voices"):
        (platform.cache_folder() / name).mkdir(exist_ok=True)
        (_CACHE / name).symlink_to(platform.cache_folder() / name)


def _install_python():
    wanted = ["--platform", "win-64", "--channel", "conda-forge", f"python={_VERSION}"]
    windows = os.environ | {"CONDA_OVERRIDE_WIN": "10"}
    _run("micromamba", "create", "-qy", "--prefix", PYTHON.parent, *wanted, env=windows)
    # It would wait for a service that Wine lacks.
    (PYTHON.parent / "DLLs/_wmi.pyd").unlink()


def _install_packages():
    site = PYTHON.parent / "Lib/site-packages"
    target = ["--python-platform", "x86_64-pc-windows-msvc", "--python-version", _VERSION]
    wanted = ["--constraints", "constraints.txt", "--editable", ".", "--group", "dev"]
    _run(find_uv_bin(), "pip", "install", "-q", "--target", site, *target, *wanted, cwd=PROJECT)
    (site / "wine.pth").write_text(f"Z:{PROJECT}\n")


def set_up():
    if not (from_apt("mmdebstrap", "mmdebstrap") and shutil.which("micromamba")):
        sys.exit("This needs mmdebstrap and micromamba.")
    from_apt("ip", "iproute2")
    if not (FOLDER / "ready").exists():
        shutil.rmtree(FOLDER, ignore_errors=True)
        FOLDER.mkdir(parents=True)
        _unpack_wine()
        _make_prefix()
        _install_python()
        (FOLDER / "ready").touch()
    _install_packages()
    if not has_nats_server():
        fetch = "from daemon.bus.install import install_nats_server; install_nats_server()"
        wine(PYTHON, "-c", fetch, stderr=subprocess.DEVNULL)


if __name__ == "__main__":
    set_up()
