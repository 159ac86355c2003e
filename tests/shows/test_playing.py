"""A real daemon plays to real sockets. Times are read from tags, so no test measures speed."""

import time
from itertools import groupby, pairwise

import psutil
import pytest

from tests.face.stand_ins import StandIn, shown_by
from tests.harness import eventually, free_port
from tests.patches.standin import Max, connected, create
from tests.shows.receivers import ended, replace, senders, status_of

# A bar is a quarter of a second.
FAST = "setcps(4)\n"
BASS = FAST + 'bass: note("c2 e2").s("sawtooth")'
FORM = """\
const kick = s("bd")
const bass = note("c2 e2").s("sawtooth").velocity("1 0.5").lpf("400 800")
const intro = stack(kick)
const drop = stack(kick, bass)
$: arrange([1, intro], [1, drop])
"""


def gaps(heard):
    return [round(later.tag - earlier.tag, 3) for earlier, later in pairwise(heard)]


def test_each_form_of_osc(agent, saved, synth):
    routes = [
        synth.route("bass"),
        synth.route("kick"),
        synth.route("bass", "early", latency_ms=30),
        synth.route("bass", "plain", timetag=False),
        synth.route("bass", "cutoff", control="lpf"),
        synth.route("kick", "dirt/play", superdirt=True),
    ]
    before = agent.call("get_status")["position"]
    reply = agent.call("play_show", name=saved(FAST + FORM, routes), loop=False)
    assert (reply["playing"], reply["unreachable"]) == (True, [])
    status = ended(agent)

    bass, kick = synth.heard("bass"), synth.heard("kick")
    notes = [[36, 127, 0.125, "sawtooth"], [40, 64, 0.125, "sawtooth"]]
    assert [each.atoms for each in bass] == notes
    assert [each.atoms[0] for each in kick] == [36, 36]
    assert gaps([kick[0], *bass]) == [0.25, 0.125]
    assert gaps([synth.heard("early")[0], bass[0]]) == [0.03]
    assert [(each.atoms, each.tag) for each in synth.heard("plain")] == [(n, None) for n in notes]
    assert [each.atoms for each in synth.heard("cutoff")] == [[400], [800]]
    dirt = synth.heard("dirt/play")[1].atoms
    said = {"s": "bd", "cycle": 1, "orbit": 0, "cps": 4, "delta": 0.25}
    assert dict(zip(dirt[::2], dirt[1::2], strict=True)) == said
    assert [route["sent"] for route in status["routes"]] == [2] * 6
    # The song, the show and the request. No note is a record.
    assert agent.call("get_status")["position"] == before + 3


def test_a_section_loops_and_its_cue_fires_once_on_each_pass(agent, saved, synth):
    cues = [
        {"at": "drop", "tool": "perform_gesture", "arguments": {"gesture": "wink"}},
        {"at": 1, "tool": "set_face_theme", "arguments": {"theme": "robot"}},
    ]
    name = saved(FAST + FORM, [synth.route("bass")], cues)
    assert agent.call("play_show", name=name, section="drop")["section"] == "drop"
    heard = synth.waits_for(6)
    agent.call("stop_show")
    assert set(gaps(heard)) == {0.125}
    status = status_of(agent)
    assert status["cues"][0]["fired"] in (
        int(status["bars_played"]),
        int(status["bars_played"]) + 1,
    )
    assert status["cues"][1]["fired"] == 0
    logged = agent.call("get_history", client=f"show {name}")["entries"]
    assert {each["tool"] for each in logged} == {"perform_gesture"}


def test_a_cued_show_follows_with_no_gap_and_no_note_after_an_ending_cue(agent, saved, synth):
    encore = saved(
        'setcps(5)\nbass: note("c3 e3")',
        [synth.route("bass", "encore")],
        [{"at": 2.99, "tool": "stop_show"}],
    )
    lost = saved(BASS)
    # The first cue is refused, and the show goes on to the second, which is at its end.
    cues = [
        {"at": 2, "tool": "play_show", "arguments": {"name": lost}},
        {"at": 3, "tool": "play_show", "arguments": {"name": encore}},
    ]
    name = saved("setcps(1)\n" + FORM, [synth.route("bass")], cues)
    agent.call("delete_show", name=lost)
    agent.call("play_show", name=name, loop=False)
    status = ended(agent)
    assert (status["name"], status["bar"]) == (encore, 2)
    heard = synth.heard()
    assert [each.atoms[0] for each in heard] == [36, 40, 48, 52, 48, 52]
    # On a machine that is too busy, it begins whole bars later.
    assert [round(gap % 1, 3) for gap in gaps(heard)] == [0.5, 0.5, 0.1, 0.1, 0.1]
    assert [
        each["tool"] for each in agent.call("get_history", client=f"show {encore}")["entries"]
    ] == ["stop_show"]


def test_edits_land_on_a_bar_line_and_a_faulty_one_leaves_the_last_good(
    agent, saved, synth, shared_studio
):
    # Sending late leaves a busy daemon time between choosing a bar line and telling the sender.
    name = saved(BASS, [synth.route("bass", latency_ms=-400)])
    agent.call("play_show", name=name)
    synth.waits_for(1)
    bar = replace(agent, name, BASS.replace("c2 e2", "c3 e3"))["show"]["from_bar"]
    broken = replace(agent, name, BASS + ".nope(", auto_validate=False)
    assert "last good version is still playing" in broken["warnings"][0]
    assert "line 2" in status_of(agent)["error"]
    assert agent.call("undo")["show"] == {"name": name, "playing": True}
    assert "The song is empty" in replace(agent, name, "", auto_validate=False)["warnings"][0]
    synth.waits_for(bar * 2 + 2)
    (shared_studio.root / f"music/songs/{name}.js").write_text(BASS.replace("c2 e2", "c4 e4"))
    eventually(lambda: synth.heard()[-1].atoms[0] == 64)
    agent.call("save_show", name=name, routes=[synth.route("bass", "moved", latency_ms=-400)])
    synth.waits_for(2, "moved")
    assert status_of(agent)["error"] is None
    assert agent.call("delete_show", name=name)["show"] == {"name": name, "playing": False}
    assert "deleted" in status_of(agent)["error"]

    heard = synth.heard()
    assert set(gaps(heard)) == {0.125}, status_of(agent)
    bars = [(a.atoms[0], b.atoms[0], a.address) for a, b in zip(heard[::2], heard[1::2])]  # noqa: B905
    played = [(36, 40, "/bass"), (48, 52, "/bass"), (60, 64, "/bass"), (60, 64, "/moved")]
    assert [each for each, _ in groupby(bars)] in (played, played[:2] + played[3:])
    assert bars.index(played[1]) + 1 == bar


def test_a_fault_beyond_the_checked_bars_is_reported_at_its_line(agent, saved, synth):
    late = ".filterHaps(hap => hap.whole.begin < 50000 || nope())"
    name = saved(f"{BASS}.degradeBy(0.01)\n{late}", [synth.route("bass")])
    agent.call("play_show", name=name, from_bar=50001, to_bar=50004)
    assert "line 3" in (error := status_of(agent)["error"]) and "nope" in error


@pytest.mark.slow
def test_a_daemon_that_is_held_up_keeps_its_sender(agent, saved, synth, shared_studio):
    agent.call("play_show", name=saved(BASS, [synth.route("bass")]))
    synth.waits_for(1)
    before, daemon = senders(shared_studio), psutil.Process(agent.call("get_status")["pid"])
    daemon.suspend()
    time.sleep(4)
    daemon.resume()
    synth.waits_for(len(synth.heard()) + 8)
    assert senders(shared_studio) == before
    agent.call("stop_show")
    assert status_of(agent)["routes"][0]["sent"] == len(synth.heard())


def test_a_new_tempo_begins_on_a_bar_line(agent, saved, synth):
    name = saved(BASS, [synth.route("bass")])
    agent.call("play_show", name=name)
    bar = replace(agent, name, BASS.replace("(4)", "(5)"))["show"]["from_bar"]
    old = (bar - 1) * 2
    assert gaps(synth.waits_for(old + 3))[: old + 2] == [0.125] * old + [0.1] * 2


def test_targets_that_cannot_be_reached_are_named_and_hold_up_no_other(agent, saved, synth):
    agent.call("init_device", deviceName="Closed")
    create(agent, "notes", "print")
    routes = [
        {"voice": "bass", "osc": f"127.0.0.1:{free_port()}/bass"},
        {"voice": "bass", "deviceName": "Closed", "id": "notes"},
        {"voice": "bass", "midi": "No such port"},
        {"voice": "bass", "gesture": "nod"},
        synth.route("bass"),
    ]
    reply = agent.call("play_show", name=saved(BASS, routes), to_bar=2, loop=False)
    reasons = [each["reason"] for each in reply["unreachable"]]
    causes = ["Nothing is listening", "Max is not running", "MIDI", "No display"]
    assert [cause in reason for cause, reason in zip(causes, reasons, strict=True)] == [True] * 4
    assert [route["sent"] for route in ended(agent)["routes"]] == [0, 0, 0, 0, 4]
    assert gaps(synth.heard()) == [0.125] * 3


def test_max_plays_notes_and_a_control_and_ends_a_note_on_stopping(agent, saved, shared_studio):
    agent.call("init_device", deviceName="Synth")
    create(agent, "notes", "t l")
    create(agent, "cutoff", "flonum", y=60)
    box = {"voice": "pad", "deviceName": "Synth"}
    routes = [box | {"id": "notes"}, box | {"id": "cutoff", "control": "lpf"}]
    name = saved('setcps(0.5)\npad: note("c3 e3@31").lpf("400 800.5@31").slow(4)', routes)
    with Max(shared_studio) as max:
        connected(agent)
        assert agent.call("play_show", name=name)["unreachable"] == []
        eventually(lambda: len(max.do("received")) == 5)
        assert [route["sent"] for route in agent.call("stop_show")["routes"]] == [2, 2]
        received = max.do("received")
    assert [each[2:] for each in received if each[0] == "notes"] == [
        [48, 114],
        [48, 0],
        [52, 114],
        [52, 0],
    ]
    assert [each[1:] for each in received if each[0] == "cutoff"] == [
        ["int", 400],
        ["float", 800.5],
    ]


def test_the_face_nods_on_the_kick(agent, saved):
    name = saved('setcps(1)\nkick: s("bd*3")', [{"voice": "kick", "gesture": "nod"}])
    with StandIn() as display:
        agent.call("connect_display", host=display.address)
        assert agent.call("play_show", name=name, loop=False)["unreachable"] == []
        assert ended(agent)["routes"][0]["sent"] == 3
        agent.call("disconnect_display", display=display.address)
    messages = display.messages
    frames = (shown_by("android", messages[:end]) for end in range(2, len(messages) + 1))
    is_down = (frame["mouth"]["transform"]["y"] > 44 for frame in frames)
    assert sum(down for down, _ in groupby(is_down)) == 3


@pytest.mark.slow
def test_a_sender_that_crashes_is_replaced_and_the_beat_is_kept(agent, saved, synth, shared_studio):
    agent.call("play_show", name=saved(BASS, [synth.route("bass")]))
    count = len(synth.waits_for(2))
    (sender,) = senders(shared_studio)
    sender.kill()
    heard = synth.waits_for(count + 4)
    assert {round(gap / 0.125, 2) % 1 for gap in gaps(heard)} == {0} and min(gaps(heard)) > 0


@pytest.mark.parametrize(
    ("selection", "field"),
    [({"section": "dorp"}, "section"), ({"from_bar": 3}, "from_bar")],
)
def test_a_place_that_the_song_lacks_is_refused(agent, saved, selection, field):
    assert agent.refusal("play_show", name=saved(FORM), **selection).details["field"] == field


@pytest.mark.slow
def test_the_bridge_doubles_nothing_on_a_bad_network_and_ends_a_note_without_the_daemon(
    agent, saved, shared_studio
):
    agent.call("init_device", deviceName="Organ")
    create(agent, "keys", "t l")
    route = {"voice": "pad", "deviceName": "Organ", "id": "keys"}
    name = saved('setcps(1)\npad: note("c3 d3 e3 f3")', [route])
    with Max(shared_studio, trouble=0.2) as max:
        connected(agent)
        max.catches_up()
        agent.call("play_show", name=name)
        eventually(lambda: len(max.do("received")) >= 7)
        shared_studio.kill()
        eventually(lambda: not max._tasks)
        notes = [tuple(each[2:]) for each in max.do("received")]
    begun = [pitch for pitch, velocity in notes if velocity]
    assert begun == [pitch for pitch, velocity in notes if not velocity]
    assert all(one != other for one, other in pairwise(begun))
