"""A real daemon in a temporary workspace, reached the way that users reach it."""

import atexit
import base64
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from daemon.bus.stopping import stop_daemon
from daemon.mcp.client import StdioClient
from daemon.system import platform
from daemon.system.processes import daemon_process
from daemon.system.workspace import Workspace
from schemas.errors import Refusal
from tests.needs import need

_SAMPLES = Path(__file__).resolve().parents[2] / "shared" / "data"
# On Windows a file cannot be opened in the moment that it is replaced.
_BEING_REPLACED = (FileNotFoundError, PermissionError) if platform.WINDOWS else ()

# Backups of test workspaces stay out of the user's own data folder.
os.environ["BACKLINE_DATA"] = tempfile.mkdtemp(prefix="backline-data-")
atexit.register(shutil.rmtree, os.environ["BACKLINE_DATA"], ignore_errors=True)


def sample(path):
    """Real files, which are not ours to commit. Copy one before changing it."""
    if not (_SAMPLES / path).exists():
        pytest.skip(f"the sample ../shared/data/{path} is not here")
    return _SAMPLES / path


def free_port(kind=socket.SOCK_DGRAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def bus_server_of(pid):
    """On Windows a daemon has other children, such as its console."""
    need("nats-server")
    (server,) = (one for one in psutil.Process(pid).children() if "nats-server" in one.name())
    return server


def eventually(condition, seconds=30):
    """Wait for a true value and return it. The limit only ends a hang; it measures nothing."""
    deadline = time.monotonic() + seconds
    while True:
        with suppress(*_BEING_REPLACED):
            if value := condition():
                return value
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)


class Agent(StdioClient):
    def request(self, method, params=None):
        """On a busy machine a render outlasts its call, and an agent is told to ask again."""
        renders = (params or {}).get("name") in ("render_song", "export_song")
        result = super().request(method, params)
        while renders and '"status":"rendering"' in str(result):
            result = super().request(method, params)
        return result

    def refusal(self, tool, /, **arguments):
        with pytest.raises(Refusal) as caught:
            self.call(tool, **arguments)
        return caught.value

    def picture(self, tool, /, **arguments):
        """A reply and its first PNG."""
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        assert not result.get("isError"), result
        text, image, *_ = result["content"]
        return json.loads(text["text"]), base64.b64decode(image["data"])


class Studio:
    """Its config keeps the daemon away from real ports, mDNS, loudspeakers and sample packs."""

    def __init__(self, root):
        self.root = Path(root).resolve()
        self.root.mkdir(parents=True, exist_ok=True)
        self.workspace = Workspace(self.root)
        self.environment = dict(os.environ)
        self.settings = {
            "http": {"port": 0},
            "max": {"port": free_port(), "reply_port": 0},
            "face": {"discovery": False, "voice": "none", "loudspeaker": False},
            "music": {"download_samples": False, "sample_hosts": []},
        }
        if url := os.environ.get("BACKLINE_TEST_BUS"):
            self.settings["bus"] = {"url": url, "name": uuid.uuid4().hex}
        self._agents = []
        self.configure()

    def configure(self, **sections):
        """Add to backline.toml, for the next daemon that starts."""
        for name, values in sections.items():
            self.settings.setdefault(name, {}).update(values)
        lines = []
        for name, values in self.settings.items():
            lines += [
                f"[{name}]",
                *(f"{key} = {json.dumps(value)}" for key, value in values.items()),
            ]
        (self.root / "backline.toml").write_text("\n".join(lines) + "\n")

    def command(self, *arguments):
        return platform.python_module(
            "daemon.cli", *map(str, arguments), "--workspace", str(self.root)
        )

    def agent(self, *options, name="test"):
        """A new session through `backline mcp`."""
        self._agents.append(Agent(self.command("mcp", *options), name, self.environment))
        return self._agents[-1]

    def cli(self, *arguments, status=0, stdin=None):
        done = subprocess.run(
            self.command(*arguments),
            capture_output=True,
            encoding="utf-8",
            input=stdin,
            env=self.environment,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, *arguments, status=0):
        return json.loads(self.cli(*arguments, "--json", status=status).stdout)

    def files(self):
        """Every file of the user's, by path."""
        paths = {path.relative_to(self.root).as_posix(): path for path in self.root.rglob("*")}
        return {
            name: path.read_bytes()
            for name, path in paths.items()
            if not name.startswith((".backline", "backline.toml")) and path.is_file()
        }

    def stop(self):
        stop_daemon(self.workspace)

    def kill(self):
        daemon_process(self.workspace).end(patience=0)

    def close(self):
        for agent in self._agents:
            # A daemon that is still starting could not yet be found and stopped.
            if agent.process.poll() is None and daemon_process(self.workspace) is None:
                agent.request("tools/call", {"name": "get_status"})
            agent.close()
        self.stop()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
