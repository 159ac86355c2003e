"""MIDI and the computer's own sound, through a real JACK server. No note is left hanging."""

import shutil
import signal
import subprocess
from ctypes.util import find_library
from pathlib import Path

import psutil
import pytest

from schemas.config import Face
from tests.harness import eventually
from tests.shows import jack
from tests.shows.receivers import ended, replace, senders, status_of

ON, OFF, CONTROLLER = 0x91, 0x81, 0xB1
PULSE, START, CONTINUE, STOP = (0xF8,), (0xFA,), (0xFB,), (0xFC,)
PAD = {"voice": "pad", "midi": "test drums", "channel": 2}
HELD = 'setcps(1)\npad: note("c3").slow(60)'


@pytest.fixture(scope="module")
def settings():
    with jack.server() as settings:
        yield settings


@pytest.fixture(scope="module")
def agent(settings, shared_studio):
    shared_studio.environment |= settings
    shared_studio.configure(face={"voice": Face().voice, "loudspeaker": True})
    return shared_studio.agent()


@pytest.fixture(scope="module")
def port(settings):
    with jack.drum_machine(settings) as heard:
        yield heard


@pytest.fixture
def heard(port):
    port.clear()
    return port


def test_notes_a_controller_and_the_clock(agent, saved, heard):
    song = 'setcps(2)\npad: note("c3 e3").velocity("1 0.5").lpf("400 2000")'
    cutoff = PAD | {"control": "lpf", "cc": 74, "range": [400, 2000]}
    name = saved(song, [PAD | {"clock": True}, cutoff])
    assert agent.call("play_show", name=name, loop=False)["unreachable"] == []
    status = ended(agent)
    eventually(lambda: STOP in heard)
    notes = [(ON, 48, 127), (OFF, 48, 0), (ON, 52, 64), (OFF, 52, 0)]
    assert [each for each in heard if each[0] in (ON, OFF)] == notes
    assert [each[1:] for each in heard if each[0] == CONTROLLER] == [(74, 0), (74, 127)]
    pulses = 24 * status["beats_per_bar"]
    assert [each for each in heard if len(each) == 1] == [START, *[PULSE] * int(pulses), STOP]


def test_from_a_later_bar_the_device_is_told_where_and_stopping_ends_the_note(agent, saved, heard):
    name = saved('setcpm(120/4)\npad: note("c3").clip(9).slow(2)', [PAD | {"clock": True}])
    agent.call("play_show", name=name, from_bar=3, to_bar=4)
    eventually(lambda: (ON, 48, 114) in heard)
    agent.call("stop_show")
    eventually(lambda: STOP in heard)
    assert heard[:2] == [(0xF2, 32, 0), CONTINUE]
    assert heard[-2:] == [(OFF, 48, 0), STOP]


def test_a_misspelt_port_is_named_with_those_that_there_are(agent, saved, heard):
    reply = agent.call("play_show", name=saved(HELD, [PAD | {"midi": "Bakline test drums"}]))
    assert f"Did you mean '{jack.PORT}:in'" in reply["unreachable"][0]["reason"]


@pytest.mark.needs("signals")
@pytest.mark.slow
def test_a_stalled_port_holds_up_no_other_and_its_note_is_ended(
    agent, saved, heard, synth, shared_studio
):
    name = saved(f'{HELD}\nhats: s("hh*8")', [PAD, synth.route("hats")])
    agent.call("play_show", name=name)
    eventually(lambda: heard)
    (midi,) = (sender for sender in senders(shared_studio) if "drums" in sender.cmdline()[-1])
    midi.send_signal(signal.SIGSTOP)
    eventually(lambda: (OFF, 48, 0) in heard)
    tags = [each.tag for each in synth.heard()]
    assert len(tags) > 16 and round((tags[-1] - tags[0]) * 8) == len(tags) - 1
    assert status_of(agent)["routes"][1]["dropped"] == 0


@pytest.mark.slow
def test_the_engine_crashes_and_the_show_goes_on_and_ends_its_notes(agent, saved, heard):
    name = saved('setcps(2)\npad: note("c3")', [PAD])
    agent.call("play_show", name=name)
    for pid in agent.call("get_status")["links"]["music"]["engine"]["pids"]:
        psutil.Process(pid).kill()
    replace(agent, name, 'setcps(2)\npad: note("e3")')
    eventually(lambda: (OFF, 52, 0) in heard)
    agent.call("stop_show")
    eventually(lambda: heard[-1][0] == OFF)
    assert [(OFF, each[1], 0) for each in heard[::2]] == heard[1::2]


@pytest.mark.slow
def test_a_cued_line_is_heard_from_the_computer(agent, saved, settings, port):
    pytest.importorskip("piper")
    if Path("/dev/snd").exists() or not (shutil.which("jack_lsp") and find_library("portaudio")):
        pytest.skip("this needs jack_lsp, PortAudio, and a machine whose only output is JACK")
    name = saved(
        HELD, cues=[{"at": 1, "tool": "say", "arguments": {"text": "Here comes the drop"}}]
    )
    agent.call("play_show", name=name)

    def is_connected():
        """PortAudio may reach JACK by itself or through ALSA, under different names."""
        listed = subprocess.run(["jack_lsp", "-c"], env=settings, capture_output=True).stdout
        return b"system:playback_1\n   " in listed

    eventually(is_connected)
    reply = agent.call("say", text="Here comes the drop", interrupt=True)
    assert (reply["sound"], reply["silent"]) == ("computer", False), reply
    agent.call("say", interrupt=True)
    eventually(lambda: not is_connected())


@pytest.mark.parametrize("ending", [pytest.param("stop", marks=pytest.mark.slow), "kill"])
def test_the_daemons_end_ends_the_note_and_nothing_plays_until_asked(
    agent, saved, heard, shared_studio, ending
):
    agent.call("play_show", name=saved(HELD, [PAD]))
    eventually(lambda: heard)
    running = senders(shared_studio)
    getattr(shared_studio, ending)()
    assert not psutil.wait_procs(running, 10)[1]
    assert status_of(agent) == {"playing": False}
    eventually(lambda: len(heard) > 1)
    assert heard == [(ON, 48, 114), (OFF, 48, 0)]
