"""Pictures of every view: `python -m tests.web.screenshots FOLDER`. docs/images has the best."""

import io
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect
from rich.console import Console

from daemon.cli.demo import TerminalDemo
from daemon.domains import domains
from tests.harness import Studio
from tests.shows.receivers import Receiver
from tests.web.browser import add_ember, browser

VIEWS = ("timeline", "characters", "music", "patches", "face", "shows", "review")
SCREENS = {
    "dark": {"color_scheme": "dark", "viewport": {"width": 1280, "height": 760}},
    "light": {"color_scheme": "light", "viewport": {"width": 1280, "height": 760}},
    "phone": {"color_scheme": "dark", "viewport": {"width": 390, "height": 780}, "has_touch": True},
    "short": {"color_scheme": "light", "viewport": {"width": 1000, "height": 420}},
}
SONG = """\
// A slow dub track, on synths alone.
setcpm(118/4)

const kick = note("a1*4").s("sine").decay(.18).sustain(0).penv(24).pdecay(.04)
const hats = s("[~ white]*4").decay(.04).sustain(0).hpf(7000).gain(.35)
const bass = note("<[a1 ~ a1 c2] [g1 ~ e2 g1]>").s("sawtooth").lpf(320).gain(.6)
const stab = note("<[a3,c4,e4] [g3,b3,e4]>").struct("~ x ~ [~ x]")
  .s("square").lpf(sine.range(500, 1800).slow(8))
  .decay(.15).sustain(0).delay(.5).room(.4).gain(.3)

const intro = stack(stab, hats)
const groove = stack(kick, hats, bass, stab)
const breakdown = stack(bass, stab)

arrange([8, intro], [8, groove], [8, breakdown], [16, groove])
"""
_NEXT_LOUD_MOMENT = """new Promise((resolve) => addEventListener("message", (event) => {
  if (window.isHeld) event.stopImmediatePropagation();
  else if (Math.max(...(event.data.pulse?.wave ?? [])) > 0.2) resolve((window.isHeld = true));
}, true))"""


def furnish(studio):
    add_ember(studio.root)
    patcher, agent = studio.agent(name="cursor"), studio.agent(name="claude-code")
    domains()["patches"].demo(TerminalDemo(studio.root, patcher, Console(file=io.StringIO())))
    agent.call("create_checkpoint", name="before the balance pass")
    ember = {"character_id": "ember"}
    agent.call("duplicate_character", **ember, new_id="ember_ex", name="Ember EX")
    agent.call("update_move", **ember, move_input="5H", adjust={"startup": -1, "damage": 10})
    agent.refusal("update_move", **ember, move_input="5L", move_data={"startup": -5})
    agent.call("update_move", **ember, move_input="236P", adjust={"recovery": 3})
    agent.call("undo")
    agent.call("create_project", name="Low Tide", script=SONG, key="Am", genre="dub techno")
    agent.call("create_project", name="Sketch", script='note("c e g b").s("triangle")')
    edit = {"action": "replace_text", "text": "lpf(320)", "new_content": "lpf(420).lpq(6)"}
    agent.call("update_song", project="Low Tide", patch=[edit])
    agent.call("set_emotion", mood="happy", intensity=1)
    rule = {"name": "No plus lights", "where": 'button == "L"', "require": "advantage_on_block < 0"}
    agent.call("update_game_rules", balance=[rule])
    return agent


def _arrange(agent, synth):
    routes = [{"voice": "bass", "osc": f"127.0.0.1:{synth.port}/bass", "latency_ms": 12}]
    routes.append({"voice": "kick", "gesture": "nod"})
    moods = {"groove": "happy", "breakdown": "calm"}
    cues = [{"at": at, "tool": "set_emotion", "arguments": {"mood": m}} for at, m in moods.items()]
    agent.call("save_show", name="Friday", song="Low Tide", routes=routes, cues=cues)


def _propose(agent):
    within = {"proposal": "tighter"}
    change = {"character_id": "ember", "move_input": "5M", "adjust": {"recovery": 3, "damage": -5}}
    agent.call("update_move", **change, **within)
    edit = {"action": "replace_text", "text": "[~ white]*4", "new_content": "[~ white]*8"}
    agent.call("update_song", project="Low Tide", patch=[edit], **within)
    meter = {"id": "level", "class": "meter~"}
    device = agent.call("get_patch")["device"]
    agent.call("build_patch", deviceName=device, objects=[meter], **within)


def _pose(page, view, agent):
    if view == "timeline":
        agent.call("update_move", character_id="ember", move_input="5H", adjust={"startup": 1})
        page.get_by_role("option").filter(has_text="5H:").first.click()
        expect(page.locator(".toast")).to_have_count(0)
    elif view == "characters":
        agent.call("update_move", character_id="ember", move_input="5M", adjust={"blockstun": 1})
        page.get_by_role("rowheader", name="5M").click()
        page.get_by_role("button", name="Sequence").click()
        page.get_by_label("Sequence", exact=True).fill("5L > 5M > 236P")
        page.locator(".steps button").nth(1).click()
        expect(page.locator(".toast")).to_have_count(0)
    elif view == "music":
        page.get_by_role("button", name="Low Tide").click()
        page.get_by_role("button", name="Loop groove", exact=True).click()
        page.get_by_role("button", name="Measure levels").click()
        page.get_by_text("LUFS").wait_for(timeout=300_000)
        page.get_by_role("button", name="Play", exact=True).click()
        page.locator(".lit").first.wait_for()
        expect(page.locator(".toast")).to_have_count(0)
        page.wait_for_timeout(2000)
        # On the beat, the scope has something to show.
        page.evaluate(_NEXT_LOUD_MOMENT)
        return
    elif view == "patches":
        page.reload()
        page.locator(".patch .box").first.wait_for()
    elif view == "shows":
        page.get_by_role("button", name="Play groove", exact=True).click()
        page.locator(".position", has_text="bar 1").wait_for()
        expect(page.locator(".toast")).to_have_count(0)
    elif view == "review":
        agent.call("stop_show")
        _propose(agent)
        page.locator(".part .cm-editor").wait_for()
        expect(page.locator(".toast")).to_have_count(0)
    page.wait_for_timeout(1800)


def main(folder, screens):
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name, Studio(Path(name, "Studio")) as studio:
        agent = furnish(studio)
        with browser() as chromium, Receiver() as synth:
            _arrange(agent, synth)
            for screen in screens:
                page = chromium.new_page(**SCREENS[screen])
                page.on("pageerror", lambda error: print(error.stack))
                for view in VIEWS:
                    page.goto(f"{agent.call('get_status')['http_url']}/#{view}")
                    _pose(page, view, agent)
                    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
                    picture = picture.quantize(256, Image.Quantize.FASTOCTREE)
                    picture.save(folder / f"console-{view}-{screen}.png", optimize=True)
                agent.call("discard_proposal", name="tighter")
                page.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or SCREENS)
