"""The private nats-server: on loopback, on a free port, behind a token."""

import asyncio
import json
import secrets
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from daemon import system
from daemon.processes import BusAddress, Process
from schemas.errors import Refusal

_START_SECONDS = 30


def nats_server() -> Path:
    if program := system.find_program("nats-server"):
        return program
    message = "nats-server is not installed. Run `backline setup` to get it."
    raise Refusal("unavailable", message, suggestion="backline setup")


@asynccontextmanager
async def private_server(run_folder: Path) -> AsyncIterator[BusAddress]:
    end_orphaned_server(run_folder)
    token = "t" + secrets.token_hex(24)
    config = run_folder / "nats.conf"
    # The token goes in a file because any user can read a command line.
    settings = f'host: "127.0.0.1"\nport: -1\nauthorization {{ token: "{token}" }}\n'
    system.write_private(config, settings.encode())
    for stale in run_folder.glob("*.ports"):
        stale.unlink()
    command = [str(nats_server()), "-c", str(config), "--ports_file_dir", str(run_folder)]
    with (run_folder / "nats.log").open("wb") as output:
        server = system.spawn_detached(command, output)
    try:
        Process.of(server.pid).save(run_folder / "nats.pid")
        yield BusAddress(await _url_when_listening(server, run_folder), token)
    finally:
        # It stores nothing, so there is nothing for it to finish.
        server.kill()
        server.wait()
        (run_folder / "nats.pid").unlink(missing_ok=True)


def end_orphaned_server(run_folder: Path) -> None:
    """End the server that a killed daemon left behind."""
    if orphan := Process.load(run_folder / "nats.pid"):
        orphan.end(patience=0)


async def _url_when_listening(server: "subprocess.Popen[bytes]", run_folder: Path) -> str:
    deadline = asyncio.get_running_loop().time() + _START_SECONDS
    while server.poll() is None and asyncio.get_running_loop().time() < deadline:
        for ports in run_folder.glob("*.ports"):
            try:
                return str(json.loads(ports.read_bytes())["nats"][0])
            except ValueError:
                continue
        await asyncio.sleep(0.005)
    said = (run_folder / "nats.log").read_text(errors="replace").strip()[-500:]
    raise Refusal("unavailable", f"nats-server did not start: {said or 'it said nothing'}")
