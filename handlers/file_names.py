"""Names that must work as files on every user's machine."""

import re

_DEVICE = re.compile(r"(con|prn|aux|nul|(com|lpt)[0-9¹²³]) *(\.|$)", re.IGNORECASE)


def is_reserved_on_windows(name: str) -> bool:
    """Windows takes these for devices, whatever extension follows."""
    return bool(_DEVICE.match(name))
