"""The log as a JetStream stream.

Each shipment is a run of records with their blobs, in as many messages as it needs. Every message
says who wrote it and how far the log then reached, so the last one alone tells a daemon where to
go on. Each is published on condition that nobody else has published since.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import NamedTuple

import msgspec
from msgspec import Struct
from nats.aio.client import Client
from nats.js import api
from nats.js.errors import APIError, NotFoundError

from daemon.bus import wire
from daemon.bus.directory import Listing
from daemon.log.store import LogStore
from daemon.log.tables import FORMAT_VERSION
from schemas.errors import Refusal

_PREFIX = "backline-"
_REACHED = "Backline-Reached"
_SHIPMENT_BYTES = 2 * 1024 * 1024
_PART_BYTES = 256 * 1024
_FETCHED_AT_ONCE = 32
_REPLICAS = 3
_NO_ROOM_FOR_REPLICAS = (10005, 10023, 10074)


class Shipment(Struct, frozen=True):
    """The records that follow position `after`, and the checksum of the last of them."""

    after: int
    checksum: bytes
    bodies: list[bytes]
    blobs: dict[str, bytes]
    # How many positions before the first record were pruned.
    pruned: int = 0
    format: int = FORMAT_VERSION

    @property
    def last(self) -> int:
        return self.after + self.pruned + len(self.bodies)


class Reached(NamedTuple):
    writer: str
    position: int
    checksum: bytes

    def header(self) -> dict[str, str]:
        return {_REACHED: f"{self.writer} {self.position} {self.checksum.hex() or '-'}"}

    @classmethod
    def read(cls, message: api.RawStreamMsg) -> "Reached":
        try:
            writer, position, checksum = (message.headers or {})[_REACHED].split()
            return cls(writer, int(position), bytes.fromhex(checksum.strip("-")))
        except (KeyError, ValueError):
            return cls("unknown", 0, b"")


def pack(store: LogStore, after: int, until: int) -> Shipment:
    bodies, blobs, size, last = [], dict[str, bytes](), 0, after
    for entry in store.entries(after, until):
        bodies.append(entry.body)
        blobs |= (own := dict(entry.blobs))
        size, last = size + len(entry.body) + sum(map(len, own.values())), entry.record.position
        if size >= _SHIPMENT_BYTES:
            break
    return Shipment(after, store.checksum(last), bodies, blobs, last - after - len(bodies))


class Stream:
    def __init__(self, bus: Client, workspace_id: str) -> None:
        self.name = _PREFIX + workspace_id
        self.replicas = 0
        self._subject = wire.log_subject(workspace_id)
        self._part_bytes = min(_PART_BYTES, wire.room(bus))
        self._jetstream = bus.jetstream(timeout=3)
        self._sequences = range(1, 1)

    async def look(self) -> Reached | None:
        """What the last message says. Raises NotFoundError if there is no stream."""
        info = await self._jetstream.stream_info(self.name)
        # A lone server accepts any number in the config, and keeps one copy.
        peers = (info.cluster.replicas if info.cluster else None) or ()
        self.replicas = 1 + sum(bool(peer.current and not peer.offline) for peer in peers)
        self._sequences = range(info.state.first_seq or 1, info.state.last_seq + 1)
        if not info.state.messages:
            return None
        return Reached.read(await self._jetstream.get_msg(self.name, info.state.last_seq))

    async def declare(self, workspace_name: str) -> None:
        """Create it or keep it up to date, with three replicas if the cluster has room for them."""
        try:
            config = (await self._jetstream.stream_info(self.name)).config
            store = self._jetstream.update_stream
        except NotFoundError:
            config = api.StreamConfig(self.name, subjects=[self._subject], deny_delete=True)
            store = self._jetstream.add_stream
        present = config.num_replicas or 1
        for replicas in sorted({max(_REPLICAS, present), present}, reverse=True):
            if (config.description, config.num_replicas) == (workspace_name, replicas):
                return
            try:
                await store(config.evolve(description=workspace_name, num_replicas=replicas))
                return
            except APIError as error:
                if replicas == present or error.err_code not in _NO_ROOM_FOR_REPLICAS:
                    raise

    async def purge(self) -> None:
        """Remove every message, from the servers' disks too."""
        await self._jetstream.purge_stream(self.name)
        await self.look()

    async def append(self, shipment: Shipment, start: Reached) -> Reached:
        """Fails if the stream has changed since it was last looked at or appended to."""
        end = Reached(start.writer, shipment.last, shipment.checksum)
        parts = list(wire.parts(msgspec.msgpack.encode(shipment), self._part_bytes))
        for number, (headers, data) in enumerate(parts, 1):
            headers |= (end if number == len(parts) else start).header()
            headers[api.Header.EXPECTED_LAST_SEQUENCE.value] = str(self._sequences.stop - 1)
            stored = await self._jetstream.publish(self._subject, data, headers=headers)
            self._sequences = range(self._sequences.start, stored.seq + 1)
        return end

    async def shipments(self) -> AsyncIterator[Shipment]:
        """All that was there at the last look. Asking by number lets no message be skipped."""
        parts = wire.Assembler()
        for start in range(0, len(self._sequences), _FETCHED_AT_ONCE):
            numbers = self._sequences[start : start + _FETCHED_AT_ONCE]
            asked = (self._jetstream.get_msg(self.name, number) for number in numbers)
            for message in await asyncio.gather(*asked):
                if (data := parts.add(message.headers, message.data or b"")) is not None:
                    yield self._unpack(data, message.seq)

    def _unpack(self, data: bytes, sequence: int | None) -> Shipment:
        try:
            shipment = msgspec.msgpack.decode(data, type=Shipment)
        except msgspec.DecodeError:
            raise self.damaged(f"message {sequence} cannot be read") from None
        if shipment.format > FORMAT_VERSION:
            message = f"The stream {self.name} was written by a later version. Upgrade Backline."
            raise Refusal("unavailable", message)
        return shipment

    def damaged(self, what: str) -> Refusal:
        message = f"The stream {self.name} is damaged: {what}. Nothing was restored."
        return Refusal("io_error", message)


async def replicated(bus: Client) -> list[Listing]:
    """The workspaces that have a stream on this bus."""
    listings: list[Listing] = []
    jetstream, seen = bus.jetstream(), 0
    while page := await jetstream.streams_info(offset=seen):
        seen += len(page)
        for info in page:
            name, about = info.config.name or "", f"{info.state.bytes:,} bytes"
            if name.startswith(_PREFIX):
                listing = {"id": name.removeprefix(_PREFIX), "about": about}
                with suppress(msgspec.ValidationError):
                    named = listing | {"name": info.config.description}
                    listings.append(msgspec.convert(named, Listing))
    return listings
