"""Waits for saves that are under way, so that half a file is never taken for the user's work."""

import asyncio
import time
from collections.abc import Collection
from pathlib import Path

from daemon.files.disk import LOCKED, Disk
from daemon.files.git import changed_at
from daemon.files.ledger import Ledger
from daemon.system import platform

# How long a file has to stay as it is, by how it looks.
_EMPTIED_SECONDS = 2.0
_SHRUNK_SECONDS = 0.5
_GONE_SECONDS = 0.1
_REWRITTEN_SECONDS = 0.03
_LONGEST_WAIT_SECONDS = 3.0


async def wait_for_saves(disk: Disk, ledger: Ledger, paths: Collection[str]) -> None:
    started, waiting = time.monotonic(), list(paths)
    while waiting := [path for path in waiting if _is_being_saved(disk, ledger, path)]:
        if time.monotonic() - started > _LONGEST_WAIT_SECONDS:
            return
        await asyncio.sleep(0.01)


def _is_being_saved(disk: Disk, ledger: Ledger, path: str) -> bool:
    now, then = ((stamp or "").split() for stamp in (disk.stamp(path), ledger.stamp(path)))
    if not now:
        quiet = _GONE_SECONDS if then else 0
    elif now[1] == "0" or (platform.WINDOWS and disk.read(path) is LOCKED):
        quiet = _EMPTIED_SECONDS
    elif now[0] == "error" or now[:1] != then[:1]:
        # Another file has been renamed over it, which happens whole.
        quiet = 0
    else:
        quiet = _SHRUNK_SECONDS if int(now[1]) < 0.9 * int(then[1]) else _REWRITTEN_SECONDS
    return bool(quiet) and abs(time.time() - changed_at(Path(disk.place(path)))) < quiet
