"""A package can be installed and still not load, as when Windows lacks a DLL that it needs."""

import subprocess
import sys

_SECONDS = 60


def load_failure(code: str) -> str | None:
    """Why this Python code fails, if it does. It gets a process of its own, since it can crash."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-c", code],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"no answer in {_SECONDS} seconds"
    if not done.returncode:
        return None
    return done.stderr.strip().rpartition("\n")[2].rstrip(".") or f"status {done.returncode}"
