"""A small real project to edit, and a quick way to call its daemon."""

import json

import pytest

from daemon.cli.common import ask
from schemas.errors import Refusal
from tests.characters.edits import FILES
from tests.harness import eventually

MOVE = "characters/moss/moves/5L.json"


def lay_out(studio, files=FILES):
    for path, data in files.items():
        (studio.root / path).parent.mkdir(parents=True, exist_ok=True)
        (studio.root / path).write_bytes(data)
    return studio


def call(studio, tool, /, **arguments):
    return ask(studio.workspace, tool, arguments)


def refusal(studio, tool, /, **arguments):
    with pytest.raises(Refusal) as caught:
        call(studio, tool, **arguments)
    return caught.value


def damage_to(value):
    return {"character_id": "moss", "move_input": "5L", "move_data": {"damage": value}}


def set_damage(studio, value):
    return call(studio, "update_move", **damage_to(value))


def damage_in_log(studio):
    return call(studio, "get_move", character_id="moss", move_input="5L")["damage"]


def damage_on_disk(studio):
    return json.loads(eventually((studio.root / MOVE).read_bytes))["damage"]


def edit_by_hand(studio, value):
    move = json.loads((studio.root / MOVE).read_bytes())
    (studio.root / MOVE).write_text(json.dumps(move | {"damage": value}))


def flip_bit_in(path, text):
    """In every copy, since a page can keep a stale one in its unused space."""
    data = path.read_bytes()
    assert text in data
    path.write_bytes(data.replace(text, text[:-1] + bytes([text[-1] ^ 1])))
