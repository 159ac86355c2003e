"""The console in a performance: the shows screen, unrouted voices, and the face's speech."""

import statistics

import pytest
from playwright.sync_api import expect

from schemas.config import Face
from tests.harness import eventually
from tests.shows.receivers import Receiver, replace, status_of
from tests.web.steps import PHONE, press

SONG = 'setcps(1)\nbass: note("a1*4").s("sawtooth")\nlead: note("a4*4").s("square")'
SET = """setcpm(120)
const bass = note("a1*2").s("sawtooth")
const lead = note("a4*4").s("square")
const intro = stack(bass)
const drop = stack(bass, lead)
arrange([64, intro], [2, drop], [64, intro], [2, drop])"""
# Each oscillator's pitch, and the Unix time at which it leaves the loudspeakers.
_NOTE_STARTS = """const { start } = AudioScheduledSourceNode.prototype;
window.notes = [];
OscillatorNode.prototype.start = function (time) {
  const { contextTime, performanceTime } = this.context.getOutputTimestamp();
  const now = Date.now() + performanceTime - performance.now();
  notes.push([this.frequency.value, now / 1000 + time - contextTime]);
  start.call(this, time);
}; null"""
_PEAK = """() => {
  const { destinationGain } = getSuperdoughAudioController().output;
  window.ear ??= destinationGain.connect(new AnalyserNode(getAudioContext()));
  const wave = new Float32Array(ear.fftSize);
  ear.getFloatTimeDomainData(wave);
  return Math.max(...wave);
}"""
_MOUTHS = """new Promise((resolve) => {
  const [seen, caption] = [new Set(), document.querySelector(".subtitle")];
  const look = () => {
    seen.add(document.querySelector("[data-id=mouth]").getAttribute("d"));
    seen.size > 30 || !caption.textContent ? resolve(seen.size) : requestAnimationFrame(look);
  };
  look();
})"""


@pytest.fixture(scope="module")
def shared_studio(shared_studio):
    shared_studio.configure(face={"voice": Face().voice})
    return shared_studio


def test_a_show_is_played_from_a_section_and_its_routes_and_cues_are_counted(visit, agent):
    agent.call("create_project", name="Set", script=SET)
    page = visit("shows", **PHONE)
    expect(page.get_by_text("No shows yet")).to_be_visible()
    with Receiver() as synth:
        routes = [{"voice": "bass", "osc": f"127.0.0.1:{synth.port}/bass"}]
        routes.append({"voice": "lead", "midi": "No such port"})
        cue = {"at": "drop", "tool": "set_emotion", "arguments": {"mood": "happy"}}
        agent.call("save_show", name="<b>Set</b>", song="Set", routes=routes, cues=[cue])
        expect(page.locator(".show h2")).to_have_text("<b>Set</b>")

        press(page, "Play drop#2")
        expect(page.locator(".position")).to_contain_text("bar 132")
        bass, lead = (page.get_by_role("row", name=voice) for voice in ("bass", "lead"))
        expect(bass.locator(".health")).to_have_text("Sending")
        expect(lead.locator("[data-state=lost]")).to_contain_text("MIDI")
        expect(bass.locator(".health")).to_be_in_viewport(ratio=1)
        expect(page.get_by_role("row", name="set_emotion").locator(".count")).not_to_have_text("0")

        press(page, "Stop")
        eventually(lambda: not agent.call("get_show")["playing"])
        sent = agent.call("get_status")["links"]["shows"]["routes"][0]["sent"]
        expect(bass.locator(".count").first).to_have_text(str(sent))
        assert sent > 0


@pytest.mark.slow
def test_the_console_joins_after_a_click_and_plays_what_is_not_routed_in_step(visit, agent):
    agent.call("create_project", name="Duo", script=SONG)
    with Receiver() as synth:
        agent.call("save_show", name="Duo", song="Duo", routes=[synth.route("bass")])
        assert "No console" in agent.call("play_show", name="Duo")["console"]["problem"]
        page = visit("timeline")
        eventually(lambda: "click" in status_of(agent)["console"]["problem"])
        page.get_by_text("wants a click before it joins in").click()
        eventually(lambda: status_of(agent)["console"] == {"voices": ["lead"], "problem": None})

        (frame,) = page.main_frame.child_frames
        frame.evaluate(_NOTE_STARTS)
        eventually(lambda: len(frame.evaluate("notes")) > 3)
        replace(agent, "Duo", SONG.replace("a4", "a5"))
        eventually(lambda: frame.evaluate("notes")[-1][0] == 880)
        notes = frame.evaluate("notes")
        agent.call("stop_show")
        expect(page.locator("iframe")).to_have_count(0)
    assert {pitch for pitch, _ in notes} == {440, 880}
    tags = [each.tag for each in synth.heard()]
    assert statistics.median(min(abs(at - tag) for tag in tags) for _, at in notes) < 0.03


@pytest.mark.slow
def test_a_shows_last_echoes_ring_out_until_the_next_begins(visit, agent):
    script = 'setcps(1)\narrange([200, note("a4").s("square").delay(0.9).delayfeedback(0.9)])'
    agent.call("create_project", name="Echo", script=script)
    agent.call("save_show", name="Echo", song="Echo")
    page = visit("shows?show=Echo")
    page.get_by_label("Loop").uncheck()
    press(page, "Play")
    expect(page.locator(".health")).to_have_text("Sending")
    (frame,) = page.main_frame.child_frames
    eventually(lambda: frame.evaluate(_PEAK) > 0.01)
    replace(agent, "Echo", script.replace("200", "2"))
    expect(page.locator(".health")).to_have_text("Stopped")
    eventually(lambda: frame.evaluate(_PEAK) > 0.01)
    with page.expect_event("framedetached"):
        agent.call("play_show", name="Echo")
    agent.call("stop_show")


def test_a_line_is_heard_in_the_console_with_lips_and_captions(visit, agent):
    pytest.importorskip("piper")
    text = "Papa bought a map of the moon, and a <b>very</b> big book about the stars."
    page = visit("face")
    eventually(lambda: agent.call("list_displays"))
    assert "wants a click" in agent.call("say", text=text)["note"]
    expect(page.locator(".subtitle")).to_have_text(text)

    page.get_by_role("button", name="thinking").click()
    reply = agent.call("say", text=text, interrupt=True)
    assert (reply["sound"], reply["silent"]) == ("console", False)
    assert page.evaluate(_MOUTHS) > 10
    agent.call("say", interrupt=True)
    expect(page.locator(".subtitle")).to_be_empty()
