"""The limits of patches. docs/patches.md lists them."""

from schemas.limits import MEBIBYTE

NAME_LENGTH = 100
ID_LENGTH = 400
SUBPATCHER_DEPTH = 16
TEXT_LENGTH = 8000
COORDINATE = 1_000_000
PORTS = 1024
BATCH = 10_000
SCRIPT_BYTES = 8 * MEBIBYTE
