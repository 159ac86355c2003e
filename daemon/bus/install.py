"""Gets nats-server from its makers' release, or failing that from a package manager."""

import hashlib
import io
import shutil
import subprocess
import tarfile
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from daemon.system import platform
from daemon.system.downloads import download
from schemas.errors import Refusal

_RELEASES = "https://github.com/nats-io/nats-server/releases/download"
# The version and SHA-256 of each platform's archive.
_ARCHIVES = {
    "darwin-amd64": ("2.14.5", "f95c98d6b6ed2b63c5681b46b092c9585c99767d547cf495730c329234625e96"),
    "darwin-arm64": ("2.14.5", "ddd907854d9a2de834af133fa396915fe6442fe6d8909ae31390d1ea7a0fea50"),
    "linux-amd64": ("2.14.5", "5e3b603d47c447bda1f77f9ac16dbf91c90aac4ff3681f8fbbc7201e4ed99355"),
    "linux-arm64": ("2.14.5", "673a98d3faa79dde3f9ebf16d6dfac36a5f694e7ad2015e4954dd7939c85cd4c"),
    "windows-amd64": ("2.14.5", "f66f840a211ab665083b88e9b7edbcf6296cda143be47e53e6f6bb8520692bbb"),
    "windows-arm64": ("2.14.7", "783903719e550953d2993620c2f932fbb00c25ca238a7a19b77a5855374d11c9"),
}
_RUNNABLE = 0o700
_STALL_SECONDS = 15
_INSTALL_SECONDS = 240
_WINGET = "install --exact --id NATSAuthors.NATSServer --source winget --disable-interactivity"
_AGREEMENTS = "--accept-source-agreements --accept-package-agreements"
_BY_HAND = "Install nats-server 2.9 or later by hand (see nats.io/download) and put it on PATH."


def install_nats_server(report: Callable[[str], None] = lambda message: None) -> Path:
    """It blocks. Of several processes that ask at once, one fetches."""
    if found := platform.find_program("nats-server"):
        return found
    folder, causes = platform.cache_folder() / "bin", []
    for way in (_from_release, _from_package_manager):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / "fetch.lock"):
                if not platform.find_program("nats-server"):
                    way(folder, report)
        except (OSError, subprocess.TimeoutExpired) as error:
            causes.append(str(error))
        if found := platform.find_program("nats-server"):
            return found
    message = f"nats-server could not be fetched ({'; '.join(causes)}). {_BY_HAND}"
    raise Refusal("unavailable", message, suggestion="backline setup")


def _from_release(folder: Path, report: Callable[[str], None]) -> None:
    def progress(done: int, total: int | None) -> None:
        report(f"Downloading nats-server: {done / 1e6:.0f} of {(total or done) / 1e6:.0f} MB")

    if (system := platform.system_and_processor()) not in _ARCHIVES:
        raise OSError(f"no release is pinned for {system}")
    (version, digest), is_zip = _ARCHIVES[system], system.startswith("windows")
    name, program = f"nats-server-v{version}-{system}", "nats-server" + ".exe" * is_zip
    address = f"{_RELEASES}/v{version}/{name}.{'zip' if is_zip else 'tar.gz'}"
    report("Downloading nats-server")
    data = download(address, _STALL_SECONDS, report=progress)
    if hashlib.sha256(data).hexdigest() != digest:
        raise OSError(f"the {name} that was downloaded does not match its checksum")
    platform.write_private(folder / program, _member(data, f"{name}/{program}", is_zip), _RUNNABLE)


def _member(archive: bytes, name: str, is_zip: bool) -> bytes:
    if is_zip:
        return zipfile.ZipFile(io.BytesIO(archive)).read(name)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        member = files.extractfile(name)
        assert member
        return member.read()


def _from_package_manager(folder: Path, report: Callable[[str], None]) -> None:
    report("Getting nats-server from the package manager")
    if platform.find_program("apt-get") and platform.find_program("dpkg-deb"):
        platform.write_private(folder / "nats-server", _from_debian_package(), _RUNNABLE)
    elif platform.find_program("brew"):
        _run("brew", "install", "nats-server")
    elif platform.find_program("winget"):
        _run("winget", *_WINGET.split(), *_AGREEMENTS.split())
        # Without Developer Mode, winget makes no link to it.
        packages = Path.home() / "AppData/Local/Microsoft/WinGet/Packages"
        for program in packages.glob("NATSAuthors.NATSServer*/**/nats-server.exe"):
            shutil.copy(program, folder)
    else:
        raise OSError("there is no apt, Homebrew or winget")


def _from_debian_package() -> bytes:
    """Needs no root, and unlike installing the package, starts no system-wide server."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        try:
            _run("apt-get", "download", "nats-server", cwd=folder)
        except OSError:
            # The machine's package lists are missing or stale, so fetch a private copy.
            (folder / "lists/partial").mkdir(parents=True)
            private = ("-o", f"Dir::State::Lists={folder}/lists", "-o", f"Dir::Cache={folder}")
            _run("apt-get", *private, "update", cwd=folder)
            _run("apt-get", *private, "download", "nats-server", cwd=folder)
        _run("dpkg-deb", "--extract", str(next(folder.glob("*.deb"))), "unpacked", cwd=folder)
        return next(folder.glob("unpacked/usr/*bin/nats-server")).read_bytes()


def _run(program: str, *arguments: str, cwd: Path | None = None) -> None:
    done = subprocess.run(
        [str(platform.find_program(program)), *arguments],
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
        timeout=_INSTALL_SECONDS,
    )
    if done.returncode:
        raise OSError(f"{program}: {(done.stderr or done.stdout).strip()[-400:]}")
