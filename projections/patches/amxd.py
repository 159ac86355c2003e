"""The .amxd container: chunks around a patch, and in a frozen device a directory of files."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from schemas.sources import Unparsable

MAGIC = b"ampf"
TYPES = {"audio_effect": b"aaaa", "instrument": b"iiii", "midi_effect": b"mmmm"}

_FROZEN = b"mx@c"
_FROZEN_HEADER = struct.Struct(">4sIII")
_HEADER = 8


class _File(NamedTuple):
    name: str
    # Where its size and offset stand in the frozen block, and their values.
    size_at: int
    offset_at: int
    size: int
    offset: int


class Device(NamedTuple):
    chunks: list[tuple[bytes, bytes]]
    patch: bytes
    # Empty unless it is frozen. The first is the patch.
    files: list[_File]

    @property
    def type(self) -> bytes:
        return self.chunks[0][1]

    @property
    def other_files(self) -> tuple[str, ...]:
        return tuple(file.name for file in self.files[1:])


def blank(type: bytes) -> Device:
    return Device([(MAGIC, type), (b"meta", struct.pack("<I", 1)), (b"ptch", b"")], b"", [])


def read(data: bytes) -> Device:
    if not data.startswith(MAGIC):
        raise Unparsable("It is not a Max for Live device: it does not start with 'ampf'.")
    chunks, at = [], 0
    while at + _HEADER <= len(data):
        tag, size = struct.unpack_from("<4sI", data, at)
        if tag == b"ciph":
            raise Unparsable("It is encrypted, so only Live can open it. Ask for an open copy.")
        if (end := at + _HEADER + size) > len(data):
            break
        chunks.append((tag, data[at + _HEADER : end]))
        at = end
    block = next((body for tag, body in chunks if tag == b"ptch"), None)
    if block is None or len(chunks[0][1]) != len(MAGIC):
        raise _damaged("its patch is missing or cut short")
    files = _directory(block) if block.startswith(_FROZEN) else []
    patch = block[files[0].offset :][: files[0].size] if files else block
    # What follows the NUL is left over from an earlier save.
    return Device(chunks, patch.partition(b"\0")[0], files)


def write(device: Device, patch: bytes, type: bytes) -> bytes:
    """The same device around another patch."""
    bodies = {MAGIC: type, b"ptch": patch + b"\0"}
    if device.files:
        block = next(body for tag, body in device.chunks if tag == b"ptch")
        bodies[b"ptch"] = _refrozen(block, device.files, patch + b"\0")
    chunks = ((tag, bodies.pop(tag, body)) for tag, body in device.chunks)
    return b"".join(struct.pack("<4sI", tag, len(body)) + body for tag, body in chunks)


def _refrozen(block: bytes, files: list[_File], patch: bytes) -> bytes:
    main, *others = files
    growth, changed = len(patch) - main.size, bytearray(block)
    magic, version, spare, directory = _FROZEN_HEADER.unpack_from(block)
    _FROZEN_HEADER.pack_into(changed, 0, magic, version, spare, directory + growth)
    struct.pack_into(">I", changed, main.size_at, len(patch))
    for file in others:
        if file.offset > main.offset:
            struct.pack_into(">I", changed, file.offset_at, file.offset + growth)
    changed[main.offset : main.offset + main.size] = patch
    return bytes(changed)


def _directory(block: bytes) -> list[_File]:
    if len(block) < _FROZEN_HEADER.size:
        raise _damaged("its frozen header is cut short")
    start = _FROZEN_HEADER.unpack_from(block)[3]
    listing = next(_fields(block, start, len(block)), None)
    if listing is None or listing[0] != b"dlst":
        raise _damaged("its list of files is missing")
    files = []
    for _, *entry in _fields(block, *listing[1:]):
        fields = {tag: slice(begin, end) for tag, begin, end in _fields(block, *entry)}
        numbers = [fields.get(tag, slice(0, 0)) for tag in (b"sz32", b"of32")]
        if b"fnam" not in fields or any(len(block[number]) != 4 for number in numbers):
            raise _damaged("a file in it has no name, size or place")
        name = block[fields[b"fnam"]].partition(b"\0")[0].decode(errors="replace")
        size, offset = (int.from_bytes(block[number]) for number in numbers)
        if offset < _FROZEN_HEADER.size or offset + size > start:
            raise _damaged(f"the file {name[:100]!r} lies outside it")
        files.append(_File(name, numbers[0].start, numbers[1].start, size, offset))
    if not files:
        raise _damaged("its list of files is empty")
    main = files[0]
    if any(
        f.offset < main.offset + main.size and main.offset < f.offset + f.size for f in files[1:]
    ):
        raise _damaged("its files overlap")
    return files


def _fields(block: bytes, at: int, end: int) -> Iterator[tuple[bytes, int, int]]:
    """Each tag with the bounds of its body. These lengths are big-endian and count the header."""
    while at + _HEADER <= end:
        tag, size = struct.unpack_from(">4sI", block, at)
        if size < _HEADER or at + size > end:
            raise _damaged("its list of files is cut short")
        yield tag, at + _HEADER, at + size
        at += size


def _damaged(how: str) -> Unparsable:
    return Unparsable(f"It is damaged: {how}.")
