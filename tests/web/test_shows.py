"""The shows' screen."""

from playwright.sync_api import expect

from tests.harness import eventually
from tests.shows.receivers import Receiver
from tests.web.steps import PHONE, press

SONG = """setcpm(120)
const bass = note("a1*2").s("sawtooth")
const lead = note("a4*4").s("square")
const intro = stack(bass)
const drop = stack(bass, lead)
arrange([64, intro], [2, drop], [64, intro], [2, drop])"""


def test_a_show_is_played_from_a_section_and_its_routes_and_cues_are_counted(visit, agent):
    agent.call("create_project", name="Set", script=SONG)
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
