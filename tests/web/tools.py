"""What the tests need from outside: browsers, the npm client, and JACK for MIDI and sound."""

import os
import shutil
import subprocess
import sys

import pytest
from filelock import FileLock

from daemon.system import platform

TYPESCRIPT_SDK = "@modelcontextprotocol/sdk@1.32.3"
_SHELL = "chromium-headless-shell"


def _cache(name):
    folder = platform.cache_folder() / "tests" / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def from_apt(program, *packages):
    """A program, installed from Debian's packages if it is missing and we may."""
    with FileLock(_cache("apt") / "lock"):
        if not shutil.which(program) and shutil.which("apt-get"):
            as_root = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
            apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
            apt += ["-o", "DPkg::Lock::Timeout=120"]
            # One unreachable source fails the update, yet the others may well be enough.
            subprocess.run([*apt, "update"], capture_output=True)
            install = [*apt, "install", "--yes", "--no-install-recommends", *packages]
            done = subprocess.run(install, capture_output=True, text=True)
            assert done.returncode == 0, f"Install {' '.join(packages)} by hand.\n{done.stderr}"
    return shutil.which(program)


def chromium():
    """How to launch it. Debian's headless shell opens a page with a third of the work."""
    if not shutil.which(_SHELL) and (chrome := shutil.which("google-chrome")):
        return {"executable_path": chrome}
    found = from_apt(_SHELL, _SHELL, "fonts-dejavu-core")
    return {"executable_path": found} if found else {"channel": "chrome"}


def firefox():
    """The browser and its driver. Debian has no geckodriver, so that comes from conda-forge."""
    driver = shutil.which("geckodriver") or _cache("firefox") / "driver/bin/geckodriver"
    if not os.access(driver, os.X_OK):
        assert shutil.which("micromamba"), "Put geckodriver or micromamba on the PATH."
        create = ["micromamba", "create", "--yes", "--quiet", "--prefix", driver.parents[1]]
        subprocess.run([*create, "--channel", "conda-forge", "geckodriver"], check=True)
    return from_apt("firefox-esr", "firefox-esr"), str(driver)


def webkit_driver():
    return from_apt("WebKitWebDriver", "webkit2gtk-driver", "gstreamer1.0-plugins-good")


def pulseaudio():
    return from_apt("pulseaudio", "pulseaudio")


def jackd():
    return from_apt("jackd", "jackd2")


def npm():
    return from_apt("npm", "npm")


def from_npm(spec):
    """A folder in which `node` finds this package. None of its install scripts is run."""
    program = npm() or pytest.skip("npm is not installed")
    folder = _cache(spec.replace("/", "-"))
    with FileLock(folder / "lock"):
        if not (folder / "installed").exists():
            flags = ["--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund"]
            command = [program, "install", "--prefix", folder, *flags, spec]
            done = subprocess.run(command, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            (folder / "installed").touch()
    return folder


def typescript_sdk():
    return from_npm(TYPESCRIPT_SDK)


if __name__ == "__main__" and sys.argv[1:] == ["browsers"]:
    firefox()
    webkit_driver()
    pulseaudio()
    from_apt("xvfb-run", "xvfb", "xauth")
    from_apt("ip", "iproute2")
elif __name__ == "__main__":
    chromium()
    jackd()
    if shutil.which("npm"):
        typescript_sdk()
