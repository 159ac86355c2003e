"""What happens to devices, and the facts that decisions about them rest on."""

from msgspec import Struct

from schemas.changes import Event, JsonObject
from schemas.patches.commands import Atom


class DeviceCreated(Event, frozen=True):
    pass


class DeviceResized(Event, frozen=True):
    pass


class DeviceOpened(Event, frozen=True):
    """An action: its window comes to the front."""

    device: str


class DeviceImported(Event, frozen=True):
    pass


class ObjectsCreated(Event, frozen=True):
    pass


class ObjectUpdated(Event, frozen=True):
    pass


class ObjectRemoved(Event, frozen=True):
    pass


class ObjectsWired(Event, frozen=True):
    pass


class ObjectsDisconnected(Event, frozen=True):
    pass


class ScriptInjected(Event, frozen=True):
    pass


class ParameterMapped(Event, frozen=True):
    pass


class MessageSent(Event, frozen=True):
    """An action."""

    device: str
    id: str
    message: tuple[Atom, ...]


class EditedInMax(Event, frozen=True):
    pass


class RejectedByMax(Event, frozen=True):
    reason: str


class Focus(Struct, frozen=True, omit_defaults=True):
    """The device that the caller last worked on."""

    device: str | None = None


class Script(Struct, frozen=True):
    """A file to inject. The log keeps its text under `sha256`."""

    focus: Focus
    path: str
    sha256: str


class Imported(Struct, frozen=True):
    """A file to import. The log keeps its bytes under `sha256`."""

    stem: str
    sha256: str
    document: JsonObject
    other_files: tuple[str, ...] = ()
