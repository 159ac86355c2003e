"""Names that must work as files on every user's machine."""

import re
import unicodedata

_DEVICE = re.compile(r"(con|prn|aux|nul|(com|lpt)[0-9¹²³]) *(\.|$)", re.IGNORECASE)
ILLEGAL_ON_WINDOWS = re.compile(r'[<>:"/\\|?*\x00-\x1f]|[. ]$')
_LONGEST_STEM_BYTES = 200
_LONGEST_NAME_READ = 1000


def is_reserved_on_windows(name: str) -> bool:
    """Windows takes these for devices, whatever extension follows."""
    return bool(_DEVICE.match(name))


def is_legal_everywhere(name: str) -> bool:
    """Windows refuses some characters, and drops a dot or a space at the end."""
    return not (ILLEGAL_ON_WINDOWS.search(name) or is_reserved_on_windows(name))


def slug(name: str) -> str:
    """A name as a file's stem that is legal on every system."""
    name = name[:_LONGEST_NAME_READ]
    folded = unicodedata.normalize("NFC", name.replace("#", " sharp ")).casefold()
    kept = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in folded)
    stem = "_".join(kept.split()).encode()[:_LONGEST_STEM_BYTES].decode(errors="ignore")
    return stem.rstrip("_") + "_" * is_reserved_on_windows(stem)
