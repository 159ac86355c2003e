"""Folders of disposable files."""

import contextlib
import os
from pathlib import Path

from daemon.system.platform import write_private


def keep(path: Path, data: bytes, most_bytes: int) -> None:
    """Add a file to its folder, which is then trimmed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    write_private(path, data)
    trim(path.parent, most_bytes)


def trim(folder: Path, most_bytes: int) -> None:
    """Remove the oldest files until the rest fit. The newest always stays."""
    with contextlib.suppress(OSError):
        files = sorted(((path.stat(), path) for path in folder.iterdir()), key=_newest_first)
        size = 0
        for count, (status, path) in enumerate(files):
            if (size := size + status.st_size) > most_bytes and count:
                path.unlink()


def _newest_first(file: tuple[os.stat_result, Path]) -> float:
    return -file[0].st_mtime
