"""What a route may say, whatever its song is."""

import ipaddress
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec

from schemas.errors import Refusal, invalid, shortened
from schemas.shows.values import MOST_ROUTES, Route, Target

_OSC = re.compile(
    r"(?:osc\.udp://)?(?:\[([0-9a-f:.]+)\]|([a-z0-9][a-z0-9._-]{0,252})):([0-9]{1,5})(/.*)",
    re.IGNORECASE | re.ASCII | re.DOTALL,
)
_OSC_ADDRESS = re.compile(r"[!-~]+")
_OPTIONS: dict[Target, set[str]] = {
    "osc": {"timetag", "superdirt", "control", "note"},
    "deviceName": {"id", "control", "note"},
    "midi": {"channel", "clock", "cc", "control", "range", "note"},
    "gesture": {"direction"},
}


class Destination(NamedTuple):
    host: str
    port: int
    address: str


def destination_of(osc: str, field: str = "osc") -> Destination:
    found = _OSC.fullmatch(osc.strip())
    if not (found and 0 < int(found[3]) < 65536 and _OSC_ADDRESS.fullmatch(found[4])):
        message = (
            f"{field}: {shortened(osc)!r} is not host:port/address, as 127.0.0.1:7000/bass is."
        )
        raise invalid(message, field, osc)
    return Destination(plain_host(found[1] or found[2]), int(found[3]), found[4])


def plain_host(host: str) -> str:
    with suppress(ValueError):
        return str(ipaddress.ip_address(host.strip("[]")))
    return host.lower().removesuffix(".")


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def target_of(route: Route) -> Target:
    return _targets(route)[0]


def _targets(route: Route) -> list[Target]:
    given = (route.osc, route.device_name or route.id, route.midi, route.gesture)
    return [target for target, value in zip(_OPTIONS, given, strict=True) if value]


def label_of(route: Route) -> str:
    match target_of(route):
        case "osc":
            return f"osc {route.osc}"
        case "deviceName":
            return f"max {route.device_name} {route.id}"
        case "midi":
            return f"midi {route.midi}" + f" channel {route.channel}" * bool(route.channel)
        case "gesture":
            return f"gesture {route.gesture}"


def check_routes(routes: Sequence[Route], hosts: Collection[str]) -> None:
    if len(routes) > MOST_ROUTES:
        message = f"A show has at most {MOST_ROUTES} routes."
        raise Refusal("limit_exceeded", message, field="routes", limit=MOST_ROUTES)
    for number, route in enumerate(routes):
        _check(route, where := f"routes[{number}]")
        if (first := routes.index(route)) < number:
            raise invalid(f"{where} repeats routes[{first}], and would double its notes.", where)
        if route.osc:
            _check_host(destination_of(route.osc, f"{where}.osc").host, hosts, f"{where}.osc")


def _check(route: Route, where: str) -> None:
    def refuse(field: str, why: str) -> Refusal:
        return invalid(f"{where} {why}.", f"{where}.{field}")

    if len(targets := _targets(route)) != 1:
        has = " and ".join(targets) or "none"
        message = (
            f"{where} needs one target (osc, deviceName with id, midi or gesture): it has {has}."
        )
        raise invalid(message, where, allowed=list(_OPTIONS))
    (target,) = targets
    given = msgspec.to_builtins(route).keys() - {"voice", "latency_ms", target}
    for option in sorted(given - _OPTIONS[target]):
        takers = " or ".join(name for name, options in _OPTIONS.items() if option in options)
        raise refuse(option, f"has {option}, which is only for {takers}")
    if not route.voice and not (route.clock and given <= {"clock", "channel"}):
        raise refuse("voice", "needs a voice. Only MIDI clock goes without one")
    if target == "deviceName" and not (route.device_name and route.id):
        raise refuse("id" if route.device_name else "deviceName", "needs both deviceName and id")
    if target == "midi" and (route.cc is None) != (route.control is None):
        raise refuse("cc", "needs both control and cc, the controller that it is sent as")
    if route.range and (route.cc is None or route.range[0] == route.range[1]):
        raise refuse("range", "has a range, which needs a cc and two different ends")
    if route.control and (route.superdirt or route.note is not None):
        raise refuse("control", "sends a control in place of notes, so it has no note or superdirt")


def _check_host(host: str, hosts: Collection[str], field: str) -> None:
    if not is_loopback(host) and host not in hosts:
        setting = f'[shows] hosts = ["{host}"]'
        message = (
            f"{field}: {host} is not this machine. The user can allow it with {setting} in "
            "backline.toml."
        )
        raise invalid(message, field, host, suggestion=setting)
