"""Real nats-servers on loopback, alone or as a cluster."""

import asyncio
import socket
import subprocess
from contextlib import ExitStack, suppress

import nats

from daemon.bus.install import install_nats_server
from tests.harness import eventually, free_port
from tests.needs import need


class Server:
    def __init__(self, folder, settings="", name="n", jetstream=True):
        self.name, self.port = name, free_port(socket.SOCK_STREAM)
        self.url = f"nats://127.0.0.1:{self.port}"
        folder.mkdir(exist_ok=True)
        self._config = folder / f"{name}.conf"
        storage = f"jetstream {{ store_dir: '{(folder / name).as_posix()}' }}" if jetstream else ""
        listening = f'server_name: {name}\nlisten: "127.0.0.1:{self.port}"'
        self._config.write_text(f"{listening}\n{storage}\n{settings}\n")
        self.start()

    def start(self):
        need("nats-server")
        command = [
            install_nats_server(),
            "-c",
            self._config,
            "-l",
            self._config.with_suffix(".log"),
        ]
        self._process = subprocess.Popen(command)
        eventually(self._is_listening)

    def _is_listening(self):
        assert self._process.poll() is None, self._config.read_text()
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def kill(self):
        self._process.kill()
        self._process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


class Cluster(ExitStack):
    def __init__(self, folder):
        super().__init__()
        ports = [free_port(socket.SOCK_STREAM) for _ in range(3)]
        routes = ", ".join(f'"nats://127.0.0.1:{port}"' for port in ports)
        self.nodes = {}
        for number, port in enumerate(ports):
            settings = f'cluster {{ name: studio, listen: "127.0.0.1:{port}", routes: [{routes}] }}'
            self.nodes[f"n{number}"] = self.enter_context(Server(folder, settings, f"n{number}"))


def with_jetstream(url, work):
    async def run():
        bus = await nats.connect(url)
        try:
            return await work(bus.jetstream())
        finally:
            await bus.close()

    return asyncio.run(run())
