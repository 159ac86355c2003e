from typing import Annotated, Any, ClassVar, Literal

import pytest
from msgspec import Meta

from schemas.arguments import check_plain_json, read_arguments
from schemas.commands import Fields, Write
from schemas.errors import Refusal


class Update(Fields, frozen=True):
    move_input: str
    move_data: dict[str, Any] = {}  # noqa: RUF012


class Example(Write, frozen=True):
    field_aliases: ClassVar = {"state_input": "move_input"}

    move_input: str = ""
    frames: Annotated[int, Meta(ge=1)] = 1
    gain: float = 0.0
    guard: Literal["high", "mid", "low"] = "mid"
    updates: tuple[Update, ...] = ()
    tags: list[str] | None = None


def refusal_of(**given):
    with pytest.raises(Refusal) as caught:
        read_arguments(given, Example)
    assert caught.value.code == "validation_error"
    return caught.value


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ({"frames": "3"}, Example(frames=3)),
        ({"frames": 3.0}, Example(frames=3)),
        ({"frames": None}, Example()),
        ({"gain": "0.5"}, Example(gain=0.5)),
        ({"dry_run": "true"}, Example(dry_run=True)),
        ({"move_input": 66}, Example(move_input="66")),
        ({"move_input": "[4]6K"}, Example(move_input="[4]6K")),
        ({"state_input": "5L"}, Example(move_input="5L")),
        ({"tags": '["a", "b"]'}, Example(tags=["a", "b"])),
        (
            {"updates": '[{"move_input": 2, "move_data": "{\\"startup\\": 3}"}]'},
            Example(updates=(Update("2", {"startup": 3}),)),
        ),
    ],
)
def test_arguments_are_read_as_they_really_arrive(given, meant):
    assert read_arguments(given, Example) == meant


def test_an_unknown_argument_is_refused_with_the_nearest_name():
    assert refusal_of(moveinput="5L").details["suggestion"] == "move_input"
    nested = refusal_of(updates=[{"move_input": "5L", "movedata": {}}]).details
    assert (nested["field"], nested["suggestion"]) == ("updates[0].movedata", "move_data")


@pytest.mark.parametrize(
    ("given", "field"),
    [
        ({"frames": 3.5}, "frames"),
        ({"frames": True}, "frames"),
        ({"frames": 0}, "frames"),
        ({"frames": "soon"}, "frames"),
        ({"gain": "NaN"}, "gain"),
        ({"gain": "-inf"}, "gain"),
        ({"tags": "[broken"}, "tags"),
        ({"updates": [{}]}, "updates[0].move_input"),
        ({"move_input": "a", "state_input": "b"}, "move_input"),
    ],
)
def test_a_wrong_value_is_refused_by_its_field(given, field):
    assert refusal_of(**given).details["field"] == field


def test_a_wrong_choice_lists_the_right_ones():
    details = refusal_of(guard="hihg").details
    assert (details["suggestion"], set(details["allowed"])) == ("high", {"high", "mid", "low"})


def test_what_the_log_could_not_read_back_is_refused():
    deep = []
    for _ in range(200):
        deep = [deep]
    for value, code in [(deep, "limit_exceeded"), ({"x": [float("nan")]}, "validation_error")]:
        with pytest.raises(Refusal) as caught:
            check_plain_json(value)
        assert caught.value.code == code
