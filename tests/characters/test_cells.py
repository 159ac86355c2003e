"""Frame data as wikis spell it."""

import pytest

from handlers.characters import cells


def cases(read, table):
    return [(read, text, value) for text, value in table.items()]


STARTUP = {
    "i10": (10, None),
    "i15~16": (15, 2),
    "i18, i27": (18, None),
    "i13~14, i22~23": (13, None),
    "i10, ,i30?,i5": (10, None),
    "i31~33 i2~4": (31, None),
    "7+3": (10, None),
    "7 + 3": (10, None),
    "20(18)": (20, None),
    "10[9]": (10, None),
    "4{27}": (4, None),
    "7.0": (7, None),
    "７F": (7, None),
    "12\n(15)": (12, None),
}
ACTIVE = {
    "3(5)3": (11, None),
    "3 (5) 3": (11, None),
    "2,2": (4, None),
    "2*8": (10, None),
    "2x5": (10, None),
    "6-8": (3, 6),
    "10-14, 20-23": (14, 10),
    "3(5)": (3, None),
}
RECOVERY = {
    "14(16)": (14, False),
    "21+12": (33, False),
    "16 land": (16, False),
    "13+3 After Landing": (16, False),
    "r19": (19, False),
    "28 total": (28, True),
    "Total 28": (28, True),
}
ADVANTAGE = {
    "+2": (2, None),
    "2": (2, None),
    "+0": (0, None),
    "±0": (0, None),
    "−7": (-7, None),
    "-9~-8": (-9, None),
    "-36(-39)": (-36, None),
    "-3[-5]": (-3, None),
    "KD +27": (27, "knockdown"),
    "+27 HKD": (27, "knockdown"),
    "HKD": (None, "knockdown"),
    "KND": (None, "knockdown"),
    "LNC": (None, "launch"),
    "+20a (+15)": (20, "launch"),
    "+16a (+7) / +17a (+10)": (16, "launch"),
    "+5d BT": (5, "knockdown"),
    "-14c": (-14, None),
    "+11g": (11, "can_guard"),
}
DAMAGE = {
    "20x3": 60,
    "13×3": 39,
    "25*15": 40,
    "30,70": 100,
    "300,400": 700,
    "1.000": 1000,
    "12\u00a0500": 12500,
    "1,200": 1200,
    "700 (300*400)": 700,
    "1200(2040)": 1200,
    "9,14 (20),17 (34)": 40,
}


@pytest.mark.parametrize(
    ("read", "text", "value"),
    cases(cells.read_startup, STARTUP)
    + cases(cells.read_active, ACTIVE)
    + cases(cells.read_recovery, RECOVERY)
    + cases(cells.read_advantage, ADVANTAGE)
    + cases(cells.read_damage, DAMAGE),
)
def test_a_cell_is_read(read, text, value):
    assert read(text) == value


@pytest.mark.parametrize(
    "text",
    [
        "-",
        "???",
        "Varies",
        "20?",
        "∞",
        "until land",
        "UL",
        "2.5",
        "8-Jun",
        "=A1",
        "9" * 999,
    ],
    ids=lambda text: text[:10],
)
def test_what_is_unknown_is_never_a_number(text):
    readers = (cells.read_startup, cells.read_active, cells.read_recovery, cells.read_advantage)
    for read in (*readers, cells.read_damage, cells.read_count):
        with pytest.raises(cells.Unreadable):
            read(text)


@pytest.mark.parametrize(
    ("dialect", "text", "guard"),
    [
        ("street_fighter", "H", "mid"),
        ("street_fighter", "M", "high"),
        ("guilty_gear", "Mid", "mid"),
        ("guilty_gear", "All", "mid"),
        ("guilty_gear", "High/Air", "high"),
        ("tekken", "m, h", "high"),
        ("tekken", "L", "low"),
        ("tekken", "m!", "unblockable"),
        (None, "Overhead", "high"),
    ],
)
def test_guard_words_depend_on_the_game(dialect, text, guard):
    assert cells.read_guard(text, dialect) == guard


def test_a_comma_in_damage_is_never_guessed_at():
    assert cells.read_damage("12,500", "street_fighter") == 12500
    assert cells.read_damage("30,100", "guilty_gear") == 130
    with pytest.raises(cells.Unreadable, match="dialect"):
        cells.read_damage("12,500")
