"""The running part of patches."""

import asyncio
from collections.abc import Collection

from daemon.domain import Host, Service
from daemon.patches.focus import Attention
from handlers.patches import reference
from schemas.changes import JsonObject
from schemas.records import Record


class MaxService(Service):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.attention = Attention(host)
        self._reference: asyncio.Future[None] | None = None

    def reference(self) -> "asyncio.Future[None]":
        """The object reference takes a moment to load, which other calls should not wait for."""
        if self._reference is None:
            self._reference = asyncio.ensure_future(asyncio.to_thread(reference.load))
        return asyncio.shield(self._reference)

    async def look(self, ids: Collection[str] | None) -> None:
        pass

    def pending(self, device: str) -> dict[str, str]:
        return dict.fromkeys(self.host.state().group(device), "")

    async def confirm(self, record: Record) -> JsonObject:
        return {"delivered": False, "reason": "There is no link to Max."}
