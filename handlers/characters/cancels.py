"""Which moves may cancel into which, by either kind of table."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from handlers.characters.move import Move
from schemas.characters.limits import LONGEST_PHASE
from schemas.characters.project_files import CancelFile, Contact


class Window(NamedTuple):
    """Inclusive, on the cancelled move's frame counter."""

    opens: int = 0
    closes: int = LONGEST_PHASE


class Cancels:
    """The cancels among some moves, on one kind of contact."""

    def __init__(self, table: CancelFile, moves: Sequence[Move], contact: Contact) -> None:
        self._table = table
        self._contact = contact
        self._by_label: dict[str, list[Move]] = {}
        self._by_name: dict[str, list[Move]] = {}
        self._by_kind: dict[str, list[Move]] = {}
        for move in moves:
            self._by_kind.setdefault(move.frames.kind, []).append(move)
            for label in move.labels:
                self._by_label.setdefault(label, []).append(move)
            for name in move.names:
                self._by_name.setdefault(name, []).append(move)

    def of(self, source: Move) -> dict[Window, set[Move]]:
        """What it may cancel into, by when. A denial beats any rule."""
        denied = {move for name in source.names for move in self._named(self._table.deny, name)}
        targets: dict[Window, set[Move]] = {}
        for window, moves in self._permitted(source):
            targets.setdefault(window, set()).update(moves)
        return {window: moves - denied for window, moves in targets.items()}

    def _permitted(self, source: Move) -> Iterator[tuple[Window, Sequence[Move]]]:
        table = self._table
        for rule in table.tag_rules:
            contacts = (rule.on,) if isinstance(rule.on, str) else rule.on or ()
            if rule.source in source.labels and {"always", self._contact}.intersection(contacts):
                yield Window(rule.after_frame, rule.before_frame), self._by_label.get(rule.to, ())
        if self._contact == "whiff":
            return
        for name in source.names:
            yield Window(), self._named(table.chains, name)
        for kind, sources in (("special", table.special_cancels), ("super", table.super_cancels)):
            if not source.names.isdisjoint(sources):
                yield Window(), self._by_kind.get(kind, ())

    def _named(self, lists: dict[str, tuple[str, ...]], source: str) -> list[Move]:
        return [move for name in lists.get(source, ()) for move in self._by_name.get(name, ())]
