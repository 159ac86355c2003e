"""Which cues and messages each bar of a show has. No daemon is needed."""

import itertools

import pytest
from msgspec.structs import replace

from handlers.shows import items
from handlers.shows.arranging import Arrangement, Step, steps
from schemas.shows.songs import Bars, Note, Score, Section, Sound, Voice
from schemas.shows.values import Cue, Route, Selection, Show

FORM = [Section("intro", 0, 2), Section("drop", 2, 4)]


def arranged(length, sections=(), cues=()):
    voices, starts = [Voice("pad", 0, True, {})], {s.name: [s.begin] for s in sections}
    score = Score(
        length, 4, [(0, 1)], list(sections), voices, {"pad": ["pad"]}, starts, {}, {}, [], 32, 1, {}
    )
    return Arrangement(Show("song", cues=tuple(Cue(*cue) for cue in cues)), "", score)


def fired(arrangement, **selection):
    """The position of each cue in the first nine bars, and where the show then stands."""
    span, positions = arrangement.span(Selection(**selection)), []
    for whole in itertools.islice(steps(span, 0, span.begin), 9):
        step, cues, is_last = arrangement.cued(whole, span, 0)
        positions += [round(at, 3) for at, _ in cues]
        if is_last:
            break
    return positions, round(step.until, 3)


@pytest.mark.parametrize(
    ("length", "sections", "cues", "selection", "expected"),
    [
        (4, FORM, [("drop", "say")], {}, ([2, 6], 9)),
        (4, FORM, [(5, "say")], {}, ([4, 8], 9)),
        (4, FORM, [(5, "say")], {"loop": False}, ([4], 4)),
        (3.75, FORM, [(5, "play_show")], {}, ([3.75], 3.75)),
        (4, FORM, [(2.5, "stop_show"), (2.5, "say"), (2.75, "say")], {}, ([1.5, 1.5], 1.5)),
        # A show is played on from the cue that stopped it.
        (4, FORM, [(3, "stop_show")], {"from_bar": 3, "loop": False}, ([], 2)),
        (4, FORM, [(1, "play_show")], {}, ([4], 4)),
        (4, [], [(2, "say")], {}, ([1, 5], 9)),
        (1, [], [(1, "say"), (5, "stop_show")], {}, ([0, 4], 4)),
        (1, [], [(1, "say")], {"to_bar": 4}, ([0, 4, 8], 9)),
    ],
)
def test_a_cue_fires_once_each_time_that_its_place_is_passed(
    length, sections, cues, selection, expected
):
    assert fired(arranged(length, sections, cues), **selection) == expected


@pytest.mark.parametrize(("given", "written", "sent"), [(None, 3, 3), (5, 3, 5), (None, 99, 1)])
def test_the_songs_midi_channel_is_used_if_the_route_has_none(given, written, sent):
    bars = Bars([Sound("sine", 60, 100, {"midichan": written})], [Note(0, 1, "pad", 0)])
    route = Route(voice="pad", midi="port", channel=given)
    (item,) = items.items_of(arranged(1), route, bars, Step(0, 0, 1))
    assert item.atoms == (items.NOTE_ON + sent - 1, 60, 100)


def test_routes_that_send_one_voice_twice_are_warned_of():
    score = replace(arranged(1).score, layers={"pad": ["pad"], "drop": ["pad"]})
    routes = [Route(voice=voice, midi="port") for voice in ("pad", "drop")]
    show = Show("song", (*routes, Route(voice="pad", midi="port", channel=2)))
    warnings = list(Arrangement(show, "", score).warnings())
    assert warnings == ["routes[1] doubles the notes of pad in routes[0]."]


def test_the_clock_of_a_cued_show_counts_from_its_own_start():
    clock = items.pulses(Step(2.3, 0, 0.5), 3, began=2.3, is_last=True)
    assert [item.atoms[0] for item in clock] == [items.START, *[items.PULSE] * 36, items.STOP]
    assert (clock[1].position, clock[-1].position) == (2.3, 2.8)
