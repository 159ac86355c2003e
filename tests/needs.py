"""What some tests need that Windows or Wine lacks.

Mark a test with `@pytest.mark.needs("name")`, or call `need("name")` in a fixture or helper.
"""

import ctypes
import os

import pytest

from daemon.system.platform import WINDOWS

WINE = WINDOWS and hasattr(ctypes.windll.ntdll, "wine_get_version")

# Whether each is lacking here, and why.
_LACKING = {
    "exchange": (WINDOWS, "Windows cannot swap two files in one step"),
    "links": (WINDOWS, "on Windows, symbolic links need Developer Mode"),
    "modes": (WINDOWS, "Windows has no permission bits"),
    "moving open files": (WINDOWS, "Windows cannot move or delete what is open"),
    "signals": (WINDOWS, "Windows cannot send a signal to one process"),
    "browser": (WINE, "there is no browser under Wine"),
    "registry": (WINE, "packages cannot be fetched under Wine"),
    "small buffers": (WINE, "Wine gives a socket at least 64 KiB to receive in"),
    "nats-server": (WINE and "BACKLINE_TEST_BUS" in os.environ, "there is no nats-server.exe"),
    "deleting watched folders": (WINE, "under Wine a deleted folder stays while it is watched"),
    "git": (WINE, "there is no git under Wine"),
}


def need(*names):
    for is_lacking, reason in map(_LACKING.__getitem__, names):
        if is_lacking:
            pytest.skip(reason)
