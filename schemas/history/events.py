"""Undo, redo and restore each log one event for every domain that they change."""

from schemas.changes import Event


class ChangesUndone(Event, frozen=True):
    pass


class ChangesRedone(Event, frozen=True):
    pass


class CheckpointRestored(Event, frozen=True):
    pass


class CheckpointCreated(Event, frozen=True):
    pass
