"""Which displays there are: those added by address, those advertised and those that came to us."""

import asyncio
from collections.abc import Callable, Sequence
from typing import NamedTuple

from daemon.face.displays import Display, Via
from daemon.face.links import Link, Note
from handlers.face.endpoints import is_esp32
from schemas.changes import JsonObject
from schemas.face.values import MOST_DISPLAYS, Endpoint

# An advert also ends when a display of the same name replaces it, so its address is still tried.
_WITHDRAWN_SECONDS = 600


class Advert(NamedTuple):
    name: str
    server: str
    hosts: tuple[str, ...]
    port: int

    def covers(self, endpoint: Endpoint) -> bool:
        """A display is known by where it is, since every app has the same name."""
        hosts = (*self.hosts, self.server)
        return endpoint.port == self.port and endpoint.host.rstrip(".") in hosts


class Roster:
    def __init__(self, welcome: Callable[[Display], None], note: Note) -> None:
        self.links: dict[str, Link] = {}
        self.attached: list[Display] = []
        self._welcome = welcome
        self._note = note
        self._added: Sequence[tuple[Endpoint, Via]] = ()
        self._adverts: dict[str, tuple[Endpoint, Advert]] = {}
        self._withdrawn: dict[str, asyncio.TimerHandle] = {}
        self._dialling: dict[str, asyncio.Task[None]] = {}
        self._leaving: set[asyncio.Task[None]] = set()

    def connected(self) -> list[Display]:
        return [display for display in (*self.links.values(), *self.attached) if display.connected]

    def describe(self) -> list[JsonObject]:
        listed = [
            link
            for address, link in self.links.items()
            if link.connected or link.via != "discovery" or address not in self._withdrawn
        ]
        return [display.describe() for display in (*listed, *self.attached)]

    def set_added(self, added: Sequence[tuple[Endpoint, Via]]) -> None:
        self._added = added
        self._reconcile()

    def set_adverts(self, name: str, adverts: Sequence[Advert]) -> None:
        """All that is now advertised under one name."""
        ended = {address for address, (_, old) in self._adverts.items() if old.name == name}
        for advert in adverts:
            known = (old.host for old, _ in self._adverts.values() if advert.covers(old))
            host = next(known, advert.hosts[0])
            endpoint = Endpoint(host, advert.port, advert.name, is_esp32(advert.server))
            if endpoint.address in self._adverts or len(self._adverts) < MOST_DISPLAYS:
                self._adverts[endpoint.address] = endpoint, advert
            ended.discard(endpoint.address)
            if timer := self._withdrawn.pop(endpoint.address, None):
                timer.cancel()
        for address in ended.difference(self._withdrawn):
            self._forget_later(address)
        self._reconcile()

    def _forget_later(self, address: str) -> None:
        loop = asyncio.get_running_loop()
        self._withdrawn[address] = loop.call_later(_WITHDRAWN_SECONDS, self._forget, address)

    def _forget(self, address: str) -> None:
        if address in self.links and self.links[address].connected:
            self._forget_later(address)
        else:
            del self._withdrawn[address], self._adverts[address]
            self._reconcile()

    def _reconcile(self) -> None:
        wanted: dict[str, tuple[Endpoint, Via, tuple[str, ...]]] = {
            endpoint.address: (endpoint, via, ()) for endpoint, via in self._added
        }
        for address, (endpoint, advert) in self._adverts.items():
            if not any(advert.covers(added) for added, _ in self._added):
                others = tuple(host for host in advert.hosts if host != endpoint.host)
                wanted[address] = endpoint, "discovery", others

        for address in self.links.keys() - wanted.keys():
            self.links.pop(address).end()
            task = self._dialling.pop(address)
            task.cancel()
            self._leaving.add(task)
            task.add_done_callback(self._leaving.discard)
        for address, (endpoint, via, others) in wanted.items():
            if address not in self.links:
                self.links[address] = Link(endpoint, via, self._welcome, self._note)
                self._dialling[address] = asyncio.create_task(self.links[address].run())
            self.links[address].aim(endpoint, via, others)

    async def close(self) -> None:
        for timer in self._withdrawn.values():
            timer.cancel()
        self._adverts.clear()
        self.set_added(())
        await asyncio.gather(*self._leaving, return_exceptions=True)
