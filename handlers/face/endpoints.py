"""The displays that were added by their address."""

import ipaddress
import re
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

import msgspec

from handlers.state import Decision, State
from schemas.changes import Change, Subject
from schemas.errors import Refusal, nearest, shortened
from schemas.face.tools import ConnectDisplay, DisconnectDisplay
from schemas.face.values import (
    DISPLAY_PORT,
    MOST_DISPLAYS,
    DisplayAdded,
    DisplayRemoved,
    Endpoint,
)

DISPLAYS = "displays"

_HOST_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z][a-z0-9_-]{0,62}\.?")


def added_endpoints(state: State) -> list[Endpoint]:
    return [msgspec.convert(value, Endpoint) for _, value in sorted(state.group(DISPLAYS).items())]


def is_esp32(host: str) -> bool:
    return host.lower().startswith("ai-face-esp32")


def is_ip_address(host: str) -> bool:
    with suppress(ValueError):
        return bool(ipaddress.ip_address(host))
    return False


def read_endpoint(given: str, port: int | None = None) -> Endpoint:
    """An address as people write it: a host, `host:port` or `ws://host:port/`."""
    text = given.strip()
    if is_ip_address(text):
        return Endpoint(str(ipaddress.ip_address(text)), port or DISPLAY_PORT)
    with suppress(ValueError):
        url = urlsplit(text if "://" in text else f"ws://{text}")
        host = url.hostname or ""
        is_plain = url.scheme == "ws" and url.path in ("", "/") and not (url.query or url.username)
        if is_plain and url.port != 0 and (is_ip_address(host) or _HOST_NAME.fullmatch(host)):
            if port and url.port and port != url.port:
                message = f"The host names port {url.port}, but port is {port}. Give only one."
                raise Refusal("validation_error", message, field="port", value=port)
            return Endpoint(host, url.port or port or DISPLAY_PORT, esp32=is_esp32(host))
    message = (
        f"{shortened(given)!r} is not a display's address. "
        "Write it like 192.168.1.20, tablet.local:8765 or ws://192.168.1.20:8765/."
    )
    raise Refusal("validation_error", message, field="host", value=shortened(given))


def connect_display(state: State, command: ConnectDisplay) -> Decision:
    found = read_endpoint(command.host, command.port)
    subject = Subject(DISPLAYS, found.address)
    known = msgspec.convert(state.get(subject), Endpoint) if state.get(subject) else found
    name = (command.name or "").strip() or known.name
    endpoint = Endpoint(found.host, found.port, name, command.esp32 or known.esp32)
    changes = state.changes_to({subject: msgspec.to_builtins(endpoint)})
    check(state, state.after(changes), changes)
    reply = {"name": name or endpoint.address, "url": f"ws://{endpoint.address}/"}
    return Decision([DisplayAdded(changes=changes)] if changes else [], reply)


def disconnect_display(state: State, command: DisconnectDisplay) -> Decision:
    endpoints = added_endpoints(state)
    meant = [e.address for e in endpoints if e.name == command.display]
    with suppress(Refusal):
        address = read_endpoint(command.display).address
        meant = meant or [e.address for e in endpoints if e.address == address]
    if not meant:
        known = [endpoint.name or endpoint.address for endpoint in endpoints]
        message = (
            f"connect_display has added no display {shortened(command.display)!r}. Those that are "
            "discovered or listed in backline.toml are governed by its [face] settings."
        )
        suggestion = nearest(command.display, known)
        raise Refusal("not_found", message, field="display", added=known, suggestion=suggestion)
    if len(meant) > 1:
        message = f"{len(meant)} displays have that name. Give one of {', '.join(meant)}."
        raise Refusal("validation_error", message, field="display", allowed=meant)
    changes = state.changes_to({Subject(DISPLAYS, meant[0]): None})
    return Decision([DisplayRemoved(changes=changes)], {"removed": f"ws://{meant[0]}/"})


def check(before: State, after: State, _: Sequence[Change]) -> None:
    if len(after.group(DISPLAYS)) > max(MOST_DISPLAYS, len(before.group(DISPLAYS))):
        message = f"At most {MOST_DISPLAYS} displays can be added. Disconnect one first."
        raise Refusal("limit_exceeded", message, limit=MOST_DISPLAYS)
