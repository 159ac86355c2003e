"""The limits on characters. docs/characters.md lists them."""

from schemas.limits import MEBIBYTE

LONGEST_PHASE = 255
BOX_EXTENT = 2000
STEM_BYTES = 80
WHERE_LENGTH = 4000
WHERE_DEPTH = 40

SHEET_BYTES = 16 * MEBIBYTE
UNPACKED_SHEET_BYTES = 128 * MEBIBYTE
SHEET_TAGS = 5_000_000
SHEET_TAGS_AT_ONCE = 500_000
SHEET_ROWS = 5000
SHEET_COLUMNS = 200
CELL_LENGTH = 32_767

# Analyses count their steps, so the same question always gets the same answer.
ANALYSED_ATTACKS = 300
SEARCH_STEPS = 40_000
LONGEST_LOOP = 4
LOOPS = 200
