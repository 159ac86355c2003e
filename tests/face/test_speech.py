"""Speech with the real voice, and moods and reactions on displays, through the real adapter."""

import base64
import io
import json
import wave
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby, pairwise

import numpy as np
import psutil
import pytest
from websockets.sync.client import connect

from daemon.system.processes import daemon_process
from handlers.face.speech import CLOSED, Lips, captions_of, mimed
from schemas.config import Face
from schemas.face.speech import MOST_LINES_WAITING, Phrase
from tests.face.stand_ins import StandIn, mouths
from tests.harness import eventually

LONG = "Papa bought a map of the moon."


@pytest.fixture(scope="module")
def agent(shared_studio):
    pytest.importorskip("piper")
    shared_studio.configure(face={"voice": Face().voice, "reactions": True})
    return shared_studio.agent()


@pytest.fixture(scope="module")
def displays(agent):
    with StandIn() as left, StandIn() as right:
        for name, display in (("Left", left), ("Right", right)):
            agent.call("connect_display", host=display.address, name=name)
        yield left, right


@pytest.fixture
def console(agent):
    """A page's connection for speech. Each line with sound needs an answer."""
    url = agent.call("get_status")["http_url"].replace("http", "ws")
    with connect(f"{url}/ws/face?role=speaker", proxy=None, max_size=None) as page:
        page.ping().wait()
        yield page
    agent.call("say", interrupt=True)


def heard_on(console):
    """Answer as a page does that has begun to play the next line."""
    line = next(message["line"] for message in map(json.loads, console) if "line" in message)
    console.send(json.dumps({"sounding": {"line": line["number"]}}))
    return line


def said_to(console, agent, text):
    with ThreadPoolExecutor() as pool:
        reply, line = pool.submit(agent.call, "say", text=text), heard_on(console)
    return reply.result(), line


def lines_left(agent):
    return agent.call("get_status")["links"]["face"]["speech"]["lines"]


@pytest.mark.slow
def test_the_face_reacts_by_itself_and_logs_none_of_it(agent, displays, shared_studio):
    display = displays[0]
    agent.call("create_character", character_id="ash", proposal="ash")
    position = agent.call("get_status")["position"]
    eventually(lambda: display.shapes["mouth"]["props"]["startAngle"] == 0)
    since = len(display.received)
    agent.refusal("get_character", character_id="nobody")
    eventually(lambda: 16 in mouths(display, since))

    # Loading the voice is slow work, so this test comes before any other that speaks.
    since = len(display.of_type("set_scene"))
    assert agent.call("say", text="Back", output_path="exports/back.wav", dry_run=True)["bytes"]
    agent.call("accept_proposal", name="ash")
    eventually(lambda: display.mood == "happy")
    moods = (scene["payload"]["mood"] for scene in display.of_type("set_scene")[since:])
    assert [mood for mood, _ in groupby(moods) if mood != "neutral"] == ["thinking", "happy"]
    feeling = agent.call("get_current_emotion")
    assert (feeling["mood"], feeling["reaction"]) == ("neutral", "happy")
    assert agent.call("get_status")["position"] == position + 1
    eventually(lambda: all(each.mood == "neutral" for each in displays))


def test_a_line_is_written_as_a_wav_and_moves_only_its_display(agent, displays, shared_studio):
    since = [len(display.received) for display in displays]
    reply = agent.call("say", text=LONG, output_path="exports/line.wav", display="left")
    assert (reply["delivered_to"], reply["sound"], reply["silent"]) == (["Left"], None, True)
    assert reply["note"].startswith("Nothing could play the sound. No console is open.")
    with wave.open(reply["path"]) as file:
        assert (file.getsampwidth(), file.getnchannels()) == (2, 1)
        samples = np.frombuffer(file.readframes(-1), np.int16) / 32768
        assert len(samples) / file.getframerate() == pytest.approx(reply["seconds"], abs=0.002)
    assert 1 < reply["seconds"] < 4 and samples.std() > 0.02 and abs(samples).max() < 0.9
    eventually(lambda: not lines_left(agent))
    left, right = map(mouths, displays, since)
    assert len(set(left)) >= 3 and left[-1] == right[-1] and len(set(right)) == 1

    assert agent.refusal("say", text=LONG, output_path="exports/line.wav").code == "conflict"
    assert LONG in str(agent.call("get_history", limit=1, outcome="ok", tool="say")["entries"])
    agent.call("undo", command_id=reply["command_id"])
    assert not (shared_studio.root / "exports/line.wav").exists() and not lines_left(agent)


def test_the_console_is_given_the_sound_with_lips_that_open_as_it_gets_loud(agent, console):
    reply, line = said_to(console, agent, LONG)
    assert (reply["sound"], reply["silent"]) == ("console", False)
    assert line["captions"] == [[0, LONG]]
    with wave.open(io.BytesIO(base64.b64decode(line["wav"]))) as file:
        samples = np.frombuffer(file.readframes(-1), np.int16) / 32768
        per_ms = file.getframerate() / 1000
    levels = {True: [], False: []}
    for (begin, (_, depth)), (end, _) in pairwise(line["lips"]):
        if depth == CLOSED.depth or depth > 12:
            levels[depth > 12].extend(samples[int(begin * per_ms) : int(end * per_ms)])
    assert np.std(levels[True]) > 1.2 * np.std(levels[False])


@pytest.mark.slow
def test_a_console_that_does_not_answer_is_not_said_to_have_played(agent, console):
    assert "The console did not: it did not answer" in agent.call("say", text=LONG)["note"]


def test_a_long_line_starts_before_all_of_it_is_synthesised(agent, console):
    first, second = "Good evening to all of you.", "Hush."
    reply, opening = said_to(console, agent, " ".join([first, second, *[LONG] * 6]))
    assert opening["captions"] == [[0, first]]
    assert reply["estimated"] and 5 * opening["seconds"] < reply["seconds"] < 20
    assert heard_on(console)["captions"][0] == [0, second]


def test_lines_queue_up_to_a_limit_and_are_interrupted(agent):
    first, second = (agent.call("say", text=f"{LONG} {LONG}") for _ in range(2))
    assert first["starts_in"] == 0 < second["starts_in"] <= first["seconds"] + 0.25
    steps = [{"tool": "say", "arguments": {"text": LONG}}] * (MOST_LINES_WAITING + 2)
    assert agent.refusal("batch", steps=steps).code == "limit_exceeded"
    reply = agent.call("say", text=LONG, interrupt=True)
    assert (reply["interrupted"], reply["starts_in"], lines_left(agent)) == (2, 0, 1)
    assert agent.call("say", interrupt=True)["interrupted"] == 1
    assert lines_left(agent) == 0


@pytest.mark.parametrize(
    ("given", "code", "field"),
    [
        ({}, "validation_error", "text"),
        ({"text": " ...\0"}, "validation_error", "text"),
        ({"text": "la " * 400}, "limit_exceeded", "text"),
        ({"text": "777777 " * 140}, "limit_exceeded", "text"),
        ({"text": "1. 2. 3. " * 100}, "limit_exceeded", "text"),
        ({"text": LONG, "output_path": "exports/line.mp3"}, "validation_error", "output_path"),
        ({"text": LONG, "output_path": "../line.wav"}, "validation_error", None),
        ({"text": LONG, "display": "Lfet"}, "not_found", "display"),
    ],
)
def test_a_line_that_is_refused_is_not_spoken(agent, given, code, field):
    refusal = agent.refusal("say", **given)
    assert (refusal.code, refusal.details.get("field"), lines_left(agent)) == (code, field, 0)


def test_a_dry_run_and_a_proposal_say_nothing(agent):
    assert "estimated" in agent.call("say", text="Not yet", dry_run=True)["note"]
    assert agent.call("say", text="Not yet", proposal="later")["delivered"] is False
    assert lines_left(agent) == 0


def test_a_mood_goes_to_one_display_and_is_undone(agent, displays):
    left, right = displays
    reply = agent.call("set_emotion", mood="sleepy", display=f"ws://{right.address}/")
    assert reply["delivered_to"] == ["Right"]
    eventually(lambda: right.mood == "sleepy")
    assert agent.call("get_current_emotion", display="Right")["mood"] == "sleepy"
    assert agent.call("get_current_emotion")["mood"] == "neutral" and left.mood != "sleepy"
    agent.call("undo", command_id=reply["command_id"])
    eventually(lambda: right.mood == "neutral" and right.shapes == left.shapes)


@pytest.mark.slow
def test_a_voice_that_died_is_replaced(agent, shared_studio):
    agent.call("say", text="Here", interrupt=True)
    children = psutil.Process(daemon_process(shared_studio.workspace).pid).children()
    (voice,) = (child for child in children if "speech.synthesis" in " ".join(child.cmdline()))
    voice.kill()
    psutil.wait_procs([voice], 10)
    assert agent.call("say", text="Again", output_path="exports/again.wav", dry_run=True)["bytes"]


@pytest.mark.slow
def test_a_voice_whose_file_is_lost_is_named(studio):
    studio.configure(face={"voice": "voices/lost.onnx"})
    agent = studio.agent("--toolsets", "face")
    reply = agent.call("say", text=LONG)
    assert reply["silent"] and "lost.onnx" in reply["note"]


def test_a_stress_mark_begins_its_vowel_and_a_length_mark_holds_it():
    lips = Lips([Phrase("Moo", [("^", 20), ("m", 60), ("ˈ", 40), ("u", 50), ("ː", 100), ("$", 9)])])
    assert lips.shapes == [(0, CLOSED), (50, lips.at(200)), (240, CLOSED)]
    assert lips.for_a_tick(0) == lips.at(200) != lips.for_a_tick(200)


def test_captions_are_sentences_of_a_readable_length():
    assert captions_of("Ask Dr. Lee. Is it 3.5 dB? Yes") == ["Ask Dr. Lee.", "Is it 3.5 dB?", "Yes"]
    assert max(map(len, captions_of("on and " * 100))) <= 140


@pytest.mark.parametrize("text", ["Привет, мир", "こんにちは", "12345678"])
def test_any_script_is_mouthed(text):
    assert len(Lips(mimed(text, "").phrases).shapes) > 4
