"""Plain requests to a test daemon's port."""

import http.client
import json
from urllib.parse import urlsplit

from websockets.sync.client import connect

INITIALIZE = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "plain", "version": "1"},
    },
}
_ACCEPT = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


def respond(url, path, headers=None, body=None):
    """The response's status and headers. A path of the console's WebSockets is asked for one."""
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=30)
    body = body or (INITIALIZE if path.startswith(("/mcp", "/messages")) else None)
    sent = _ACCEPT | (UPGRADE if path.startswith("/ws") else {}) | (headers or {})
    try:
        connection.request("POST" if body else "GET", path, body and json.dumps(body), sent)
        response = connection.getresponse()
        return response.status, response.headers
    finally:
        connection.close()


def status(url, path, headers=None, body=None):
    return respond(url, path, headers, body)[0]


def socket_to(url, path="/ws", **options):
    return connect(url.replace("http", "ws", 1) + path, proxy=None, max_size=None, **options)


def call(socket, id, tool, **arguments):
    socket.send(json.dumps({"id": id, "session": "page", "tool": tool, "arguments": arguments}))
    while "reply" not in (message := json.loads(socket.recv(30))):
        pass
    return message["reply"]
