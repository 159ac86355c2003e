"""What a new machine needs: wheels, nats-server, and a word about what it lacks."""

import ast
import functools
import hashlib
import http.server
import io
import os
import shutil
import subprocess
import sys
import tarfile
import threading
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from itertools import product
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.tags import compatible_tags, cpython_tags, mac_platforms
from packaging.utils import canonicalize_name, parse_wheel_filename
from uv import find_uv_bin

from daemon.bus import install
from daemon.system import platform
from schemas.errors import Refusal

PROJECT = Path(__file__).parents[2]
SETTINGS = tomllib.loads((PROJECT / "pyproject.toml").read_text("utf-8"))
REQUIRED = [Requirement(line) for line in SETTINGS["project"]["dependencies"]]


def _linux(machine):
    tags = ["manylinux1", "manylinux2014", *(f"manylinux_2_{minor}" for minor in range(5, 29))]
    return "linux", machine, "6.1.0", [f"{tag}_{machine}" for tag in tags]


def _mac(machine, major):
    return "darwin", machine, f"{major + 9}.6.0", list(mac_platforms((major, 0), machine))


MACHINES = {
    "Windows x64": ("win32", "AMD64", "11", ["win_amd64"]),
    "Windows ARM": ("win32", "ARM64", "11", ["win_arm64"]),
    "Intel macOS 13": _mac("x86_64", 13),
    "ARM macOS 13": _mac("arm64", 13),
    "ARM macOS 14": _mac("arm64", 14),
    "Linux x64": _linux("x86_64"),
    "Linux ARM": _linux("aarch64"),
}


def _holds(marker, machine, minor):
    system, processor, release, _ = MACHINES[machine]
    facts = {
        "sys_platform": system,
        "os_name": "nt" if system == "win32" else "posix",
        "platform_system": {"win32": "Windows"}.get(system, system.title()),
        "platform_machine": processor,
        "platform_release": release,
        "python_version": f"3.{minor}",
        "python_full_version": f"3.{minor}.0",
    }
    return marker is None or marker.evaluate(facts)


@pytest.mark.needs("registry")
def test_the_pins_have_wheels_for_every_machine_and_python(tmp_path):
    lock = tmp_path / "pylock.toml"
    options = ["--universal", "--python-version", "3.11", "--group", "dev", "-c", "constraints.txt"]
    command = [find_uv_bin(), "pip", "compile", "-q", *options, "pyproject.toml", "-o", lock]
    subprocess.run(command, cwd=PROJECT, check=True)
    lacking = {}
    for package in tomllib.loads(lock.read_text("utf-8"))["packages"]:
        names = (
            wheel.get("name") or wheel["url"].split("/")[-1] for wheel in package.get("wheels", ())
        )
        offered = {tag for name in names for tag in parse_wheel_filename(name)[3]}
        marker = Requirement(f"x; {package['marker']}").marker if "marker" in package else None
        for machine, minor in product(MACHINES, range(11, 16)):
            python, platforms = (3, minor), MACHINES[machine][3]
            fitting = {
                *cpython_tags(python, [f"cp3{minor}"], platforms),
                *compatible_tags(python, f"cp3{minor}", platforms),
            }
            if _holds(marker, machine, minor) and offered.isdisjoint(fitting):
                lacking.setdefault(package["name"], []).append((machine, minor))
    # These two install from source with no compiler.
    assert lacking.pop("nkeys")
    assert lacking == {"zeroconf": [("Intel macOS 13", 15)]}


@pytest.mark.parametrize(
    ("machine", "minor", "expected"),
    [
        ("Windows x64", 14, {"lancedb", "piper-tts", "aalink"}),
        ("Windows ARM", 13, {"aalink"}),
        ("Intel macOS 13", 13, {"piper-tts", "aalink"}),
        ("ARM macOS 13", 13, {"lancedb", "piper-tts", "aalink"}),
        ("ARM macOS 13", 14, {"aalink"}),
        ("ARM macOS 14", 14, {"lancedb", "piper-tts", "aalink"}),
        ("Linux x64", 15, set()),
    ],
)
def test_each_feature_is_there_wherever_it_can_be(machine, minor, expected):
    installed = {each.name for each in REQUIRED if _holds(each.marker, machine, minor)}
    assert installed & {"lancedb", "piper-tts", "aalink"} == expected


def test_every_package_that_is_imported_is_declared():
    own = SETTINGS["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    imported = set()
    for path in (path for folder in own for path in (PROJECT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else node.names
                imported |= {getattr(name, "name", name).partition(".")[0] for name in names}
    declared, owners = {canonicalize_name(each.name) for each in REQUIRED}, packages_distributions()
    outside = (imported - {*own, *sys.stdlib_module_names}) & owners.keys()
    assert {
        name for name in outside if declared.isdisjoint(map(canonicalize_name, owners[name]))
    } == set()


@pytest.fixture
def releases(tmp_path, monkeypatch):
    """A server of our own in place of the makers', on a machine with no package manager."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    monkeypatch.setenv("BACKLINE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    cached = tmp_path / "cache/bin"
    monkeypatch.setattr(platform, "find_program", lambda name: next(cached.glob(f"{name}*"), None))

    def publish(system, digest=None):
        name, is_zip = f"nats-server-v9-{system}", system.startswith("windows")
        (path := tmp_path / "v9" / f"{name}.{'zip' if is_zip else 'tar.gz'}").parent.mkdir()
        if is_zip:
            with zipfile.ZipFile(path, "w") as archive:
                archive.writestr(f"{name}/nats-server.exe", b"program")
        else:
            with tarfile.open(path, "w:gz") as archive:
                (member := tarfile.TarInfo(f"{name}/nats-server")).size = 7
                archive.addfile(member, io.BytesIO(b"program"))
        pinned = "9", digest or hashlib.sha256(path.read_bytes()).hexdigest()
        monkeypatch.setitem(install._ARCHIVES, system, pinned)
        monkeypatch.setattr(platform, "system_and_processor", lambda: system)

    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setattr(install, "_RELEASES", f"http://127.0.0.1:{server.server_port}")
        yield publish
        server.shutdown()


@pytest.mark.parametrize("system", ["darwin-arm64", "windows-amd64"])
def test_nats_server_is_fetched_from_its_release(releases, system):
    releases(system)
    program = install.install_nats_server((said := []).append)
    assert program.read_bytes() == b"program"
    assert os.access(program, os.X_OK)
    assert said[-1] == "Downloading nats-server: 0 of 0 MB"


def test_an_archive_that_is_not_the_pinned_one_is_not_kept(releases):
    releases("linux-amd64", digest="0" * 64)
    with pytest.raises(Refusal, match=r"not match its checksum; there is no apt.*by hand"):
        install.install_nats_server()
    assert platform.find_program("nats-server") is None


def _start_with(studio, tmp_path, code):
    """Has every Python that the studio starts run this first."""
    (tmp_path / "sitecustomize.py").write_text(code)
    studio.environment["PYTHONPATH"] = str(tmp_path)


def test_a_first_call_hears_of_the_download(studio, tmp_path):
    slow = """import time, daemon.bus.install as module
def slowly(report, install=module.install_nats_server):
    report("Downloading nats-server")
    while not __import__("os").path.exists(__file__ + ".heard"):
        time.sleep(0.01)
    return install()
module.install_nats_server = slowly"""
    _start_with(studio, tmp_path, slow)
    agent = studio.agent()
    asked = {"name": "get_status", "_meta": {"progressToken": 1}}
    agent.send({"id": "first", "method": "tools/call", "params": asked})
    assert b"Downloading nats-server" in agent.process.stdout.readline()
    (tmp_path / "sitecustomize.py.heard").touch()
    assert b"workspace_id" in agent.process.stdout.readline()


def test_a_machine_without_v8_or_wheels_saves_songs_and_says_what_it_lacks(studio, tmp_path):
    absent = "py_mini_racer", "lancedb", "piper", "aalink"
    _start_with(studio, tmp_path, f"import sys; sys.modules.update(dict.fromkeys({absent}))")
    studio.configure(face={"voice": "en_US-john-medium"}, music={"browser": "none"})
    agent = studio.agent()

    saved = agent.call("create_project", name="Blind", script='s("bd")')
    assert (saved["validation"]["checked"], "unchecked" in saved["warning"]) == ("nothing", True)
    assert "V8" in agent.refusal("get_song_events", project="Blind").message
    assert "Python 3.13" in agent.refusal("search_clips", query="dark", mode="semantic").message

    findings = {each["topic"]: each for each in studio.json("doctor")["findings"]}
    assert findings["v8"]["verdict"] == "warning"
    for topic in ("embedding model", "voice", "ableton link"):
        assert "Python 3.1" in findings[topic]["text"]


@pytest.mark.slow
def test_a_package_that_does_not_load_is_named_and_nothing_is_fetched_for_it(studio, tmp_path):
    for name in ("py_mini_racer", "onnxruntime", "aalink", "playwright"):
        (tmp_path / f"{name}.py").write_text("raise ImportError('DLL load failed')")
    cache = tmp_path / "cache"
    (cache / "bin").mkdir(parents=True)
    shutil.copy(install.install_nats_server(), cache / "bin")
    studio.environment |= {"PYTHONPATH": str(tmp_path), "BACKLINE_CACHE": str(cache)}
    studio.configure(face={"voice": "en_US-john-medium"})

    findings = {each["topic"]: each for each in studio.json("doctor")["findings"]}
    for topic in ("v8", "browser", "embedding model", "voice", "ableton link"):
        assert findings[topic]["verdict"] == "warning"
        assert "DLL load failed" in findings[topic]["text"]

    agent = studio.agent()
    assert "DLL load failed" in agent.refusal("search_clips", query="a", mode="semantic").message
    assert not (cache / "models").exists()
    agent.call("init_device", deviceName="Tone")
    assert "backline doctor" in agent.refusal("run_patch").message


def test_no_process_lets_onnxruntime_report_to_its_makers():
    code = (
        "import os; os.environ.clear(); import daemon; print(os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "1"
