"""The floor for a durable write: the echo tool, plus a NATS request and one synced commit."""

import asyncio
import json
import sqlite3
import subprocess
import sys
from pathlib import Path

import mcp_types as types
import nats

from benchmarks.baseline import serve
from daemon.bus.server import private_server


async def adapter(folder):
    async with private_server(folder) as address:
        pipe = subprocess.PIPE
        command = [sys.executable, "-m", "benchmarks.floor", "store", str(folder)]
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
            print(address.url, address.token, file=process.stdin, flush=True)
            process.stdout.readline()
            bus = await nats.connect(address.url, token=address.token)

            async def call_tool(context, params):
                reply = await bus.request(
                    "store", json.dumps(params.arguments).encode(), timeout=30
                )
                return types.CallToolResult(content=[types.TextContent(text=reply.data.decode())])

            await serve(call_tool)
            await bus.close()


async def store(folder):
    db = sqlite3.connect(folder / "floor.sqlite", isolation_level=None)
    db.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
        "CREATE TABLE records (body BLOB);"
    )

    async def commit(message):
        db.execute("INSERT INTO records VALUES (?)", (message.data,))
        await message.respond(message.data)

    url, token = sys.stdin.readline().split()
    bus = await nats.connect(url, token=token)
    await bus.subscribe("store", cb=commit)
    await bus.flush()
    print("ready", flush=True)
    await asyncio.to_thread(sys.stdin.read)
    await bus.close()


if __name__ == "__main__":
    asyncio.run({"adapter": adapter, "store": store}[sys.argv[1]](Path(sys.argv[2])))
