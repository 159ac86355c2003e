"""Where a bus is and how to log in to it. No secret from here ever reaches a message or a log."""

import asyncio
import contextlib
import ipaddress
import logging
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

import msgspec

from daemon.system import platform
from schemas.address import BusAddress
from schemas.config import Bus
from schemas.errors import Refusal

if TYPE_CHECKING:
    import ssl

    from nats.aio.client import Client, RawCredentials

log = logging.getLogger(__name__)

# The login runs to the last "@", so a password needs no escaping.
_URL = re.compile(
    r"(?:(?P<scheme>nats|tls)://|(?!.*://))(?:(?P<login>.*)@)?"
    r"(?P<host>[\w.-]+|\[[0-9a-f:.]+\])(?::(?P<port>\d{1,5}))?/?",
    re.IGNORECASE,
)
_NEXT_URL = re.compile(r"\s*,\s*(?=\w+://)")
_NKEY_SEED = re.compile(r"SU[A-Z2-7]{56}")
_PING_SECONDS = 10


def with_peers(address: BusAddress, bus: "Client") -> BusAddress:
    """With the servers that the cluster has told this connection about."""
    told = (f"{urlsplit(address.url).scheme}://{peer.netloc}" for peer in bus.discovered_servers)
    peers = (url for url in dict.fromkeys((*address.peers, *told)) if url != address.url)
    return msgspec.structs.replace(address, peers=tuple(peers))


def outside_address(settings: Bus, folder: Path) -> BusAddress:
    """The address in `[bus]`, whose files are named from `folder`."""
    urls, login = [], {}
    for given in _NEXT_URL.split((settings.url or "").strip()):
        url = _URL.fullmatch(given)
        if url is None or not 0 < int(url["port"] or 4222) < 65536:
            message = (
                "The bus's url is not of the form nats://host:4222 or tls://user:password@host. "
                "It is not repeated here, as it may hold a password."
            )
            raise Refusal("validation_error", message, field="bus.url")
        urls.append(f"{(url['scheme'] or 'nats').lower()}://{url['host']}:{url['port'] or 4222}")
        if url["login"]:
            login = {name: unquote(value) for name, value in _login(url["login"]).items()}
    files = {
        name: _existing(name, folder, given)
        for name in ("credentials", "ca", "certificate", "key")
        if (given := getattr(settings, name))
    }
    if credentials := files.pop("credentials", None):
        login = _login_in(Path(credentials))
    return BusAddress(urls[0], peers=tuple(urls[1:]), **login, **files)


def _existing(name: str, folder: Path, given: str) -> str:
    try:
        path = (folder / Path(given).expanduser()).resolve()
        path.open("rb").close()
    except (OSError, ValueError, RuntimeError) as error:
        # The value stays out of the message, in case it is the secret itself and not a path.
        why = getattr(error, "strerror", None) or "it is not a path"
        message = f"The bus's {name} must name a file, and that file cannot be read: {why}."
        raise Refusal("validation_error", message, field=f"bus.{name}") from None
    return str(path)


def _login(text: str) -> dict[str, str]:
    user, colon, password = text.partition(":")
    return {"user": user, "password": password} if colon else {"token": text}


def _login_in(file: Path) -> dict[str, str]:
    text = file.read_bytes().decode("utf-8-sig", errors="replace").strip()
    if "BEGIN NATS USER JWT" in text:
        return {"creds_file": str(file)}
    return {"nkey_seed": seed[0]} if (seed := _NKEY_SEED.search(text)) else _login(text)


def _with_plain_line_ends(creds_file: str | None) -> "RawCredentials | None":
    """The client would take the CR of a Windows line end as part of the key."""
    from nats.aio.client import RawCredentials

    return RawCredentials(Path(creds_file).read_text("utf-8", "replace")) if creds_file else None


async def connect(address: BusAddress, on_close: Callable[[], None] = lambda: None) -> "Client":
    """One connection, which is never revived: the next server may have another port and token."""
    causes: list[str] = []
    for url in (address.url, *address.peers):
        try:
            return await _connect_to(url, address, on_close)
        except ConnectionError as error:
            causes.append(f"{url}: {error}")
    raise ConnectionError("; ".join(causes))


async def _connect_to(url: str, address: BusAddress, on_close: Callable[[], None]) -> "Client":
    from daemon.bus.connection import Connection

    first_error: Exception | None = None

    async def closed() -> None:
        on_close()

    async def failed(error: Exception) -> None:
        nonlocal first_error
        first_error = first_error or error
        is_denied = "permissions violation" in str(error).lower()
        log.log(logging.WARNING if is_denied else logging.DEBUG, "The bus reported: %r", error)

    bus = Connection()
    try:
        await bus.connect(
            url,
            token=address.token,
            user=address.user,
            password=address.password,
            nkeys_seed_str=address.nkey_seed,
            user_credentials=_with_plain_line_ends(address.creds_file),
            **_tls_options(url, address),
            allow_reconnect=False,
            max_reconnect_attempts=1,
            reconnect_time_wait=0,
            connect_timeout=5,
            ping_interval=_PING_SECONDS,
            closed_cb=closed,
            error_cb=failed,
        )
    except Exception as error:
        cause = first_error or error
        words = platform.network_fault(cause) if isinstance(cause, OSError) else str(cause)
        words = words or "it does not answer as NATS does"
        raise ConnectionError(words.removeprefix("nats: ")) from None
    return bus


def _tls_options(url: str, address: BusAddress) -> dict[str, Any]:
    options: dict[str, Any] = {}
    if address.ca or address.certificate:
        options["tls"] = _tls_context(address)
    # A cluster names its servers by number, and their certificates by the name that users know.
    if url != address.url and _is_numeric(urlsplit(url).hostname):
        name = urlsplit(address.url).hostname
        options["tls_hostname"] = None if _is_numeric(name) else name
    return options


def _tls_context(address: BusAddress) -> "ssl.SSLContext":
    import ssl

    context = ssl.create_default_context(cafile=address.ca)
    if address.certificate:
        # With no password given, OpenSSL would ask for one on a terminal that nobody watches.
        context.load_cert_chain(address.certificate, address.key, password="")
    return context


def _is_numeric(host: str | None) -> bool:
    try:
        ipaddress.ip_address(host or "")
    except ValueError:
        return False
    return True


@cache
def bus_errors() -> tuple[type[Exception], ...]:
    """What a lost connection can raise. uvloop's word for a closed socket is RuntimeError."""
    from nats.errors import Error

    return Error, OSError, RuntimeError


async def disconnect(bus: "Client") -> None:
    """Even when cancelled, and even from a server that has stopped reading."""
    with contextlib.suppress(*bus_errors()):
        await asyncio.wait_for(asyncio.shield(bus.close()), 2)
