"""The wheel, installed in a clean environment away from the checkout."""

import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import psutil
import pytest
from uv import find_uv_bin

PROJECT = Path(__file__).parents[2]
PACKAGES = ("schemas", "handlers", "projections", "daemon", "max")

pytestmark = pytest.mark.needs("registry")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(find_uv_bin(), "build", "--wheel", "--out-dir", folder, PROJECT)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_file_of_the_packages(wheel):
    files = (path for package in PACKAGES for path in (PROJECT / package).rglob("*"))
    source = {
        path.relative_to(PROJECT).as_posix()
        for path in files
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert source == {
        name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name
    }


@pytest.fixture
def scratch():
    """Chromium puts a socket there, whose path must be short."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def test_the_installed_demo_plays_every_scene_and_leaves_nothing(wheel, tmp_path, scratch):
    uv, venv = find_uv_bin(), tmp_path / "venv"
    run(uv, "venv", "--python", sys.executable, venv)
    run(uv, "pip", "install", "--python", venv, "--constraints", PROJECT / "constraints.txt", wheel)
    program = next(venv.glob("*/backline*"))
    environment = os.environ | dict.fromkeys(("TMPDIR", "TEMP"), str(scratch)) | {"PYTHONUTF8": "1"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)

    shown = run(program, "demo", cwd=tmp_path, env=environment)

    tools = "accept_proposal simulate_sequence run_patch render_song say undo play_show"
    assert "LUFS" in shown
    for tool in tools.split():
        assert f"> {tool}" in shown
    assert not list(scratch.glob("backline-*"))
    command_lines = (" ".join(p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"]))
    assert not [line for line in command_lines if str(tmp_path) in line or str(scratch) in line]
