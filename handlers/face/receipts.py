"""How far behind a display is.

The network's buffers hold a hundred frames, so a send that succeeds proves little. What a display
has read is known from its acks, or else from its pongs. One that gives neither is never held back.
"""

# A second of ticks, which rides out a hiccup on Wi-Fi.
MOST_UNREAD = 5


class Receipts:
    def __init__(self) -> None:
        self.sent = 0
        self.acked = 0
        self.ponged: int | None = None
        # Until a mutation is acked, this may be firmware that acks only whole scenes.
        self.acks_everything = False
        self._others_sent = 0

    def note_sent(self, is_mutation: bool) -> None:
        self.sent += 1
        self._others_sent += not is_mutation

    def note_ack(self) -> None:
        # The apps ack to every client, so another server's acks arrive here too.
        self.acked = min(self.acked + 1, self.sent)
        self.acks_everything |= self.acked > self._others_sent

    @property
    def has_room(self) -> bool:
        read = self.acked if self.acks_everything else self.ponged
        return read is None or self.sent - read < MOST_UNREAD
