"""The face through the real adapter, with displays on loopback."""

import io
import itertools
import json
from contextlib import contextmanager

import pytest
from PIL import Image

from handlers.face.receipts import MOST_UNREAD
from tests.face.stand_ins import StandIn, mouths
from tests.harness import eventually

_shades = (f"#{number:06X}" for number in itertools.count(1))


@pytest.fixture(scope="module")
def agent(shared_studio):
    return shared_studio.agent("--toolsets", "face")


@contextmanager
def connected(agent, kind="android", name="Tablet", esp32=False, **options):
    with StandIn(kind, **options) as display:
        reply = agent.call("connect_display", host=display.address, name=name, esp32=esp32)
        assert reply["connected"]
        try:
            yield display
        finally:
            agent.call("disconnect_display", display=display.address)
        eventually(lambda: not display.transports)


def listed(agent, display):
    return next(d for d in agent.call("list_displays") if d["url"] == f"ws://{display.address}/")


def paint(agent):
    """A change that no cooldown limits."""
    return agent.call("set_face_theme", background=next(_shades))


def shows(display, painted):
    fill = display.shapes.get("background", {}).get("style", {}).get("fill")
    return fill == painted["colors"]["background"]


def test_a_change_with_no_display_says_so(agent):
    reply = paint(agent)
    assert reply["delivered_to"] == []
    assert "no display is connected" in reply["note"]


@pytest.mark.parametrize("kind", ["android", "ios", "esp32", "early_esp32"])
def test_a_display_gets_hello_the_scene_mutations_and_a_goodbye(agent, kind):
    with connected(agent, kind, esp32=kind == "early_esp32") as display:
        eventually(lambda: display.of_type("apply_mutations"))
        assert [message["type"] for message in display.messages[:2]] == ["hello", "set_scene"]
        for _ in range(2 * MOST_UNREAD):
            painted = paint(agent)
            eventually(lambda: shows(display, painted))  # noqa: B023
        assert painted["delivered_to"] == ["Tablet"]
        assert display.connections == 1
        assert all(display.pings)
        assert kind != "ios" or len(display.pings) == 1
    assert eventually(lambda: display.close_codes) == [1001]


def test_two_displays_of_one_name_are_two_displays(agent):
    with connected(agent) as first, connected(agent) as second:
        painted = paint(agent)
        assert painted["delivered_to"] == ["Tablet", "Tablet"]
        eventually(lambda: shows(first, painted) and shows(second, painted))


def test_a_display_that_restarts_is_given_the_present(agent):
    with connected(agent) as display:
        display.vanish()
        eventually(lambda: not listed(agent, display)["connected"])
        painted = paint(agent)
        assert painted["delivered_to"] == []
        again = agent.call("connect_display", host=display.address)
        assert (again["changed"], again["connected"]) == (False, False)
        eventually(lambda: "nothing is listening" in listed(agent, display)["last_error"])
        with StandIn(port=display.port) as restarted:
            eventually(lambda: shows(restarted, painted))


@pytest.mark.parametrize(
    "kind",
    ["android", "early_esp32", pytest.param("ios", marks=pytest.mark.needs("small buffers"))],
)
def test_a_stalled_display_holds_up_no_other_and_wakes_to_the_newest_frame(agent, kind):
    with (
        connected(agent, kind, "Slow", kind == "early_esp32", receive_buffer=4096) as slow,
        connected(agent, name="Well") as well,
    ):
        eventually(lambda: len(slow.of_type("apply_mutations")) > 1)
        slow.stall()
        before = len(slow.received)
        for _ in range(40):
            paint(agent)
        eventually(lambda: listed(agent, slow)["stalled"])
        painted = paint(agent)
        assert painted["delivered_to"] == ["Well"]
        assert "Slow" in painted["note"]
        eventually(lambda: shows(well, painted))
        slow.wake()
        eventually(lambda: shows(slow, painted))
        colour = painted["colors"]["background"].encode()
        stale = next(n for n, (_, text) in enumerate(slow.received[before:]) if colour in text)
        # Nothing tells how much a silent display has read, so its buffers fill first.
        assert stale <= (30 if kind == "ios" else MOST_UNREAD)
        eventually(lambda: not listed(agent, slow)["stalled"])


def test_a_frame_that_a_display_ignores_is_reported(agent):
    with connected(agent, "esp32") as display:
        display.complaint = "invalid_mutation_payload"
        assert (
            eventually(lambda: listed(agent, display).get("ignored_a_frame")) == display.complaint
        )


def test_an_idle_face_adds_nothing_to_the_log_or_the_trace(agent, shared_studio):
    def recorded():
        status = agent.call("get_status")
        calls = shared_studio.json("log", "--session", status["session"])["calls"]
        return status["position"], [message for call in calls for message in call["traffic"]]

    with connected(agent) as display:
        colour = paint(agent)["colors"]["background"]
        eventually(lambda: display.of_type("apply_mutations"))
        before, count = recorded(), len(display.received)
        assert any(colour in message["text"] for message in before[1])
        eventually(lambda: len(display.received) > count + 3)
        assert recorded() == before


def test_a_gesture_is_shown_and_undo_passes_over_it(agent):
    with connected(agent) as display:
        earlier, later = paint(agent), paint(agent)
        reply = agent.call("perform_gesture", gesture="look", direction="left", seconds=0.6)
        assert reply["delivered_to"] == ["Tablet"]
        eventually(lambda: any(b'"x":-45' in text for _, text in display.received))
        assert agent.call("undo")["delivered_to"] == ["Tablet"]
        eventually(lambda: shows(display, earlier))
        agent.call("redo")
        eventually(lambda: shows(display, later) and display.shapes["mouth"]["transform"]["x"] == 0)


def test_with_no_voice_the_mouth_still_moves_and_the_reply_says_why(agent):
    line = "Papa bought a map of the moon."
    with connected(agent) as display:
        reply = agent.call("say", text=line)
        assert (reply["silent"], reply["sound"], round(reply["seconds"])) == (True, None, 2)
        assert reply["note"].startswith("It is silent. The voice is off")
        eventually(lambda: len(set(mouths(display))) >= 3)
        agent.call("say", interrupt=True)
    assert agent.refusal("say", text=line, output_path="exports/a.wav").code == "unavailable"


def test_undoing_a_mood_also_takes_back_its_cooldown(agent):
    with connected(agent) as display:
        assert agent.call("set_emotion", mood="sad", intensity=0.9)["delivered_to"] == ["Tablet"]
        eventually(lambda: "tear" in display.shapes)
        agent.call("undo")
        eventually(lambda: display.mood == "neutral")
        assert agent.call("set_emotion", mood="happy")["outcome"] == "applied"
        agent.call("undo")


def test_undoing_a_connection_hangs_up(agent):
    with StandIn() as display:
        agent.call("connect_display", host=display.address, dry_run=True)
        assert agent.call("list_displays") == []
        agent.call("connect_display", host=display.host, port=display.port)
        agent.call("undo")
        eventually(lambda: display.close_codes)
        assert agent.call("list_displays") == []


def test_the_picture_is_of_the_present_face_and_a_preview_changes_nothing(agent):
    agent.call("set_face_theme", background="#123456")
    reply, data = agent.picture("render_face", size=100)
    image = Image.open(io.BytesIO(data))
    assert (image.size, image.getpixel((2, 2))) == ((100, 100), (0x12, 0x34, 0x56))
    preview, other = agent.picture("render_face", size=100, mood="angry")
    assert (reply["preview"], preview["preview"], other == data) == (False, True, False)
    assert agent.call("get_current_emotion")["mood"] == reply["mood"]


def test_the_resources_are_the_originals(agent):
    def read(name):
        uri = f"ai-face://resources/{name}"
        return agent.request("resources/read", {"uri": uri})["contents"][0]["text"]

    assert "face_base" in read("spec")
    assert "nervous" in read("emotions")
    assert json.loads(read("state")).keys() == {"id", "name", "mood", "intensity"}


@pytest.mark.slow
def test_a_session_is_replayed_checked_and_scrubbed(agent, shared_studio):
    performer = shared_studio.agent()
    with connected(agent) as display:
        performer.call("set_emotion", mood="nervous", intensity=1)
        performer.call("perform_gesture", gesture="look", direction="right")
        status = performer.call("get_status")
        agent.call("undo", session=status["session"])
        eventually(lambda: display.mood == "neutral")
        head, before = agent.call("get_status")["position"], len(display.received)

        played = shared_studio.json("replay", "--session", status["session"], "--emit")
        assert played["listeners"] == {"face": {"displays": ["Tablet"]}}
        texts = [text for _, text in display.received[before:]]
        assert any(b'"sweat"' in text and b'"x":45' in text for text in texts)
        eventually(lambda: display.mood == "neutral")
        assert agent.call("get_status")["position"] == head

    checked = shared_studio.json("replay", "--session", status["session"], "--check")
    assert (checked["same"], checked["checked"]) == (True, 2)
    past = shared_studio.cli("call", "get_face_scene", json.dumps({"position": status["position"]}))
    assert json.loads(past.stdout)["mood"] == "nervous"


@pytest.mark.slow
def test_a_restart_keeps_the_mood_and_the_displays_but_repeats_no_gesture(studio):
    with StandIn() as configured, StandIn() as added:
        studio.configure(face={"displays": [configured.address, "not an address"]})
        agent = studio.agent()
        first = agent.call("set_emotion", mood="happy", intensity=1)
        assert first["delivered_to"] == [configured.address]
        agent.call("connect_display", host=configured.address)
        assert "stays" in agent.call("disconnect_display", display=configured.address)["note"]
        agent.call("connect_display", host=added.address)
        agent.call("perform_gesture", gesture="look", direction="left", seconds=100)
        studio.stop()
        assert eventually(lambda: configured.close_codes and added.close_codes) == [1001]

        added.received.clear()
        now = agent.call("get_current_emotion")
        assert now["mood"] == "happy"
        assert now["intensity"] < 1
        eventually(lambda: added.mood == "happy" and configured.connections == 2)
        assert added.shapes["mouth"]["transform"]["x"] == 0
        assert "not an address" in agent.call("get_status")["links"]["face"]["config_errors"][0]
    studio.configure(music={"browser": "none"})
    assert "not an address" in studio.cli("doctor", status=1).stdout
