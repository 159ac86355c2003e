"""nats-py's client, mended where `kill -9` of the server showed it to need it."""

from nats.aio.client import Client


class Connection(Client):
    async def _close(self, status: int, do_cbs: bool = True) -> None:
        # It would send what is left down the broken socket, fail, and never finish closing.
        if not self.is_connected:
            self._pending, self._pending_data_size = [], 0
        await super()._close(status, do_cbs)
