"""WebSocket servers that behave as each kind of display does.

android      acks each message, and answers pings
ios          sends nothing at all, not even pongs
esp32        acks in an envelope, patches shapes from flat keys, and closes on a large frame
early_esp32  never acks, and takes only the flat form of a scene
"""

import asyncio
import json
import socket
import struct
import threading
import time
from functools import cache

from websockets.frames import Frame, Opcode
from websockets.server import ServerProtocol

_ESP32_ACK = {"schema": "ai-face.v1", "type": "ack", "ts": 1}


@cache
def _loop():
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def _on_loop(work):
    async def run():
        result = work()
        return await result if asyncio.iscoroutine(result) else result

    return asyncio.run_coroutine_threadsafe(run(), _loop()).result()


class StandIn:
    def __init__(self, kind="android", port=0, host="127.0.0.1", receive_buffer=None):
        self.kind = kind
        self.host = host
        self.received = []
        self.pings = []
        self.close_codes = []
        self.connections = 0
        self.complaint = None
        self.transports = []
        listener = socket.create_server((host, port))
        if receive_buffer:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer)
        self.port = listener.getsockname()[1]
        self.address = f"{host}:{self.port}"
        self._server = _on_loop(
            lambda: _loop().create_server(lambda: _Connection(self), sock=listener)
        )

    @property
    def messages(self):
        return [json.loads(text) for _, text in list(self.received)]

    def of_type(self, kind):
        return [message for message in self.messages if message["type"] == kind]

    @property
    def shapes(self):
        return shown_by(self.kind, self.messages)

    @property
    def mood(self):
        scenes = self.of_type("set_scene")
        return scenes[-1]["payload"]["mood"] if scenes else None

    def stall(self):
        _on_loop(lambda: [transport.pause_reading() for transport in self.transports])

    def wake(self):
        _on_loop(lambda: [transport.resume_reading() for transport in self.transports])

    def vanish(self):
        """End with no goodbye."""

        def end():
            self._server.close()
            for transport in self.transports:
                linger = struct.pack("ii", 1, 0)
                connection = transport.get_extra_info("socket")
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
                transport.abort()

        _on_loop(end)

    def ack(self):
        if self.kind == "esp32":
            status = {"status": "ignored" if self.complaint else "applied"}
            return json.dumps(_ESP32_ACK | {"payload": status | {"reason": self.complaint}})
        return '{"status": "ok"}' if self.kind == "android" else None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.vanish()


class _Connection(asyncio.Protocol):
    def __init__(self, display):
        self.display = display
        self.protocol = ServerProtocol(max_size=15_360 if "esp32" in display.kind else None)

    def connection_made(self, transport):
        self.transport = transport
        self.display.transports.append(transport)

    def connection_lost(self, _):
        self.display.transports.remove(self.transport)

    def data_received(self, data):
        display, protocol = self.display, self.protocol
        protocol.receive_data(data)
        for event in protocol.events_received():
            if not isinstance(event, Frame):
                protocol.send_response(protocol.accept(event))
                display.connections += 1
            elif event.opcode is Opcode.TEXT and event.fin:
                display.received.append((time.time(), bytes(event.data)))
                if (ack := display.ack()) and not protocol.close_rcvd:
                    protocol.send_text(ack.encode())
            elif event.opcode is Opcode.PING:
                display.pings.append(bytes(event.data))
            elif event.opcode is Opcode.CLOSE:
                display.close_codes.append(protocol.close_rcvd.code)
        for outgoing in protocol.data_to_send():
            if not outgoing:
                self.transport.close()
            elif not (display.kind == "ios" and outgoing[0] & 0x0F == Opcode.PONG):
                self.transport.write(outgoing)


def mouths(display, since=0):
    messages = display.messages
    ends = range(max(since, 1) + 1, len(messages) + 1)
    return [shown_by("android", messages[:end])["mouth"]["props"]["height"] for end in ends]


def shown_by(kind, messages):
    """The shapes, by id and in paint order, that a kind of display makes of these messages."""
    shapes = {}
    for message in messages:
        assert message["schema"] == "ai-face.v1"
        payload = message["payload"]
        if message["type"] == "set_scene":
            scene = payload["scene"]
            is_flat = isinstance(scene, list)
            if kind == "esp32" or is_flat == (kind == "early_esp32"):
                shapes = {shape["id"]: shape for shape in (scene if is_flat else scene["scene"])}
        for mutation in payload.get("mutations", ()):
            if (name := mutation["id"]) not in shapes:
                continue
            if "esp32" in kind:
                patches = mutation.keys() & {"transform", "style", "props"}
                old = shapes[name]
                shapes[name] = old | {key: old.get(key, {}) | mutation[key] for key in patches}
            elif mutation["shape"]["id"] == name:
                shapes[name] = mutation["shape"]
    return shapes
