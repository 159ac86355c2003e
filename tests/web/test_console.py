"""The console in Chromium, beside an agent on the real adapter. One daemon serves every test."""

import array
import json
import re
import wave

import pytest
from playwright.sync_api import expect

from tests.harness import eventually
from tests.patches.standin import Max
from tests.web.browser import add_ember
from tests.web.steps import SYNTH, cell, edit, heard, hold, press, stored

HOSTILE = "<img src=x onerror=document.title=1>'\"&amp;"


@pytest.mark.slow
def test_empty_views_say_what_to_do_and_fit_a_phone(visit):
    page = visit("music", viewport={"width": 360, "height": 700})
    expect(page.get_by_text("No songs yet")).to_be_visible()
    page.keyboard.press("4")
    expect(page.get_by_text("No devices here")).to_be_visible()
    for key, sign in (("1", ".entry"), ("2", ".stage"), ("5", ".scene circle")):
        page.keyboard.press(key)
        expect(page.locator(sign).first).to_be_attached()
        assert page.evaluate("document.body.scrollWidth") <= 360


def test_an_agents_edit_appears_with_its_name_and_can_be_undone(visit, agent):
    page = visit("characters")
    expect(cell(page, "5L damage")).to_have_value("30")
    edit(agent, "5L", damage=35)
    expect(cell(page, "5L damage")).to_have_value("35")
    toast = page.locator(".toast", has_text="damage 30 → 35")
    expect(toast).to_contain_text("claude")
    toast.get_by_role("button", name="Undo").click()
    expect(cell(page, "5L damage")).to_have_value("30")
    assert stored(agent, "5L")["damage"] == 30

    for _ in range(2):
        page.get_by_role("button", name="Startup").click()
    expect(page.get_by_role("rowheader").first).to_have_text("236P")
    expect(page.get_by_role("rowheader").last).to_have_text("5L")
    expect(page.locator(".node.next")).to_have_count(0)
    page.get_by_role("rowheader", name="5L").click()
    expect(page.locator(".node.next text")).to_have_text(["5M", "236P"])


@pytest.mark.slow
def test_the_timeline_follows_explains_undoes_and_rewinds(visit, agent):
    page = visit("timeline")
    page.get_by_label("Checkpoint name").fill("calm")
    page.keyboard.press("Enter")
    expect(page.locator(".entry").first).to_contain_text("checkpoint calm")
    edit(agent, "5H", damage=111)
    agent.refusal("get_move", character_id="ember", move_input="9Z")
    expect(page.locator(".entry").first).to_contain_text("not found")

    page.get_by_label("outcome").select_option("ok")
    expect(page.locator(".entry").first).to_contain_text("damage 100 → 111")
    page.get_by_role("listbox").press("ArrowDown")
    expect(page.locator(".detail .field")).to_have_text("damage100111")
    page.locator(".detail").get_by_role("button", name="Undo", exact=True).click()
    expect(page.locator("[aria-selected]")).to_contain_text("undone")
    assert stored(agent, "5H")["damage"] == 100
    page.keyboard.press("Control+Shift+Z")
    expect(page.locator("[aria-selected]")).not_to_contain_text("undone")

    page.keyboard.press("2")
    expect(cell(page, "5H damage")).to_have_value("111")
    page.keyboard.press("[")
    expect(cell(page, "5H damage")).to_have_value("100")
    expect(cell(page, "5H damage")).not_to_be_editable()
    page.get_by_label("Position in history").fill("0")
    expect(page.get_by_text("No characters here")).to_be_visible()
    page.keyboard.press("1")
    press(page, "Restore")
    page.get_by_role("dialog").get_by_role("button", name="Restore").click()
    eventually(lambda: stored(agent, "5H")["damage"] == 100)


def test_undoing_the_users_own_files_asks_first(visit, agent, shared_studio):
    page = visit("timeline")
    expect(page.locator(".entry").first).to_be_visible()
    add_ember(shared_studio.root, "characters/guest")
    page.locator(".entry", has_text="guest").first.click()
    undo = page.locator(".detail").get_by_role("button", name="Undo", exact=True)
    dialog = page.get_by_role("dialog")
    undo.click()
    expect(dialog).to_contain_text("Files that it deletescharacters/guest/")
    press(dialog, "Cancel")
    assert any((shared_studio.root / "characters/guest").rglob("*.json"))
    undo.click()
    press(dialog, "Undo")
    expect(page.locator("[aria-selected]")).to_contain_text("undone")


@pytest.mark.slow
def test_a_long_timeline_draws_only_what_is_in_sight(visit, agent):
    for number in range(260):
        agent.refusal("get_move", character_id="ember", move_input=f"long{number}")
    page = visit("timeline")
    expect(page.locator(".entry").first).to_contain_text("long259")
    oldest = page.locator(".entry", has_text="outside edit")
    eventually(lambda: page.get_by_role("listbox").press("End") or oldest.count())
    assert page.locator(".entry").count() < 40


def test_the_page_is_a_display_and_the_face_moves(visit, agent):
    page = visit("face")
    mouth = page.locator(".scene [data-id=mouth]")
    expect(page.locator(".displays")).to_contain_text("this page")
    (display,) = agent.call("list_displays")
    assert agent.call("set_emotion", mood="happy", intensity=1)["delivered_to"] == [display["name"]]
    expect(page.locator(".mood")).to_have_text("happy")
    expect(mouth).to_have_attribute("d", re.compile("A"))
    expect(mouth).not_to_have_attribute("transform", mouth.get_attribute("transform"))

    page.keyboard.press("[")
    expect(page.locator(".mood")).to_have_text("neutral")
    eventually(lambda: not agent.call("list_displays"))
    page.keyboard.press("Escape")
    page.keyboard.press("1")
    page.locator(".entry", has_text="happy").click()
    expect(page.locator(".traffic").first).to_contain_text("set_scene")


def test_a_device_is_drawn_as_it_is_built_and_as_it_was(visit, agent, shared_studio):
    page = visit("patches")
    agent.call("init_device", deviceName="Hum")
    objects = [{"id": "tone", "class": "cycle~ 440"}, {"id": "out", "class": "plugout~"}]
    agent.call("build_patch", objects=objects)
    agent.call("max_wire_objects", sourceId="tone", outlet=0, destId="out", inlet=0)
    expect(page.locator(".patch .cord.signal[data-standing=pending]")).to_have_count(1)
    expect(page.locator(".link")).to_contain_text("Max is not connected")
    agent.call("build_patch", objects=[{"id": "rare", "class": "vb.stretch~", "external": True}])
    with Max(shared_studio):
        expect(page.locator(".link")).to_contain_text("Max is connected1 pending")
        expect(page.locator(".patch [data-standing]")).to_have_count(1)
        expect(page.locator("[data-standing=problem]")).to_contain_text("Max has no object called")

    page.keyboard.type("[[")
    expect(page.locator(".patch .cord")).to_have_count(0)
    expect(page.locator("[data-id=tone] .words")).to_have_text("cycle~ 440")
    page.get_by_role("button", name="Presentation").click()
    expect(page.get_by_text("Nothing is in the presentation")).to_be_visible()


@pytest.mark.slow
def test_the_agent_plays_edits_and_stops_a_song(visit, agent):
    agent.call("create_project", name="Hum", script=SYNTH)
    assert "No console is open" in agent.call("play_song", project="Hum")["reason"]

    # To Chromium, anything that the test asks of a page is a click. So nothing is, yet.
    page = visit("music")
    eventually(lambda: agent.call("play_song", project="Hum").get("needs_click"))
    page.frame_locator("iframe").get_by_role("button", name="Turn on sound").click()
    before = heard(page, lambda now: now["peak"] > 0.02 and now["cycle"] > 1)
    expect(page.locator(".script .lit").first).to_be_visible()
    assert agent.call("play_song", project="Hum")["playing"] is True

    page.keyboard.press("1")
    agent.call("update_song", project="Hum", patch=[{"action": "mute_voice", "voice": "lead"}])
    assert heard(page, lambda now: now["peak"] < 1e-4)["cycle"] > before["cycle"]
    agent.call("undo")
    heard(page, lambda now: now["peak"] > 0.02)

    assert agent.call("stop_song")["was_playing"] == ["Hum"]
    expect(page.locator("iframe")).to_have_count(0)
    assert agent.call("stop_song")["stopped"] is False

    agent.call("create_project", name="Drums", script='s("bd gong sine")')
    offline = agent.call("play_song", project="Drums")
    assert (offline["playing"], offline["missing_sounds"]) == (True, ["gong"])


@pytest.mark.slow
def test_a_section_is_looped_soloed_and_compared_with_a_proposal(visit, agent):
    script = """setcpm(120)
const lead = note("c3*4").s("sawtooth")
const rest = note("c3").gain(0)
const drop = stack(lead, rest)
arrange([64, rest], [2, drop])"""
    agent.call("create_project", name="Parts", script=script)
    page = visit("music")
    page.get_by_role("button", name="Parts").click()

    def playhead():
        return agent.call("get_status")["links"]["music"].get("playhead", {})

    assert agent.call("play_song", project="Parts", section="drop")["bars"] == [65, 66]
    assert heard(page, lambda now: now["peak"] > 0.02 and now["cycle"] > 3)["bar"] >= 64
    assert (playhead()["section"], playhead()["bar"] in (65, 66)) == ("drop", True)

    agent.call("play_song", project="Parts", section="drop", voices=["rest"])
    heard(page, lambda now: now["peak"] < 1e-4)

    slip = {"action": "append_to_voice", "voice": "lead", "new_content": ".gain(90).duckorbit(7)"}
    agent.call("update_song", project="Parts", patch=[slip], proposal="loud")
    assert agent.call("play_song", project="Parts", section="drop", proposal="loud")["playing"]
    assert heard(page, lambda now: now["peak"] > 0.5)["peak"] <= 1
    assert "orbit 7 does not exist" in eventually(lambda: playhead().get("error"))
    assert playhead()["proposal"] == "loud"
    assert "orbit 7" in agent.call("stop_song")["playback_error"]


@pytest.mark.slow
def test_the_console_renders_where_there_is_no_other_browser(visit, agent):
    # The last test's page may still be closing.
    eventually(lambda: "setup --browser" in agent.refusal("render_song", script=SYNTH).message)
    page = visit("music")
    expect(page.locator(".clips button").first).to_be_visible()

    audio = agent.call("render_song", script='note("a4").s("sine")')["audio"]

    assert (audio["seconds"], round(audio["frequencies"][0]["hz"])) == (2, 440)


def test_a_script_cannot_reach_the_page_or_the_daemon(visit, agent):
    url = agent.call("get_status")["http_url"]
    script = f"""
    const opens = (s) => new Promise((yes, no) => Object.assign(s, {{ onopen: yes, onerror: no }}))
    const tries = [
      async () => parent.document.title,
      async () => fetch('{url}/access', {{ mode: 'no-cors' }}),
      async () => opens(new WebSocket('{url.replace("http", "ws")}/ws')),
    ]
    const results = await Promise.allSettled(tries.map((attempt) => attempt()))
    throw new Error(results.map((result) => result.status).join(' '))
    silence
    """
    agent.call("create_project", name="Prying", script=script, auto_validate=False)
    page = visit("music")
    page.get_by_role("button", name="Prying").click()
    reply = agent.call("play_song", project="Prying")
    assert reply["playing"] is False
    assert reply["reason"] == "rejected rejected rejected"


@pytest.mark.slow
def test_a_clip_is_found_and_bounced(visit, agent):
    agent.call("save_clip", name="Quartz pulse", code=SYNTH)
    page = visit("music")
    expect(page.locator(".clips button").nth(9)).to_be_visible()
    page.get_by_label("Search clips").fill("quartz")
    expect(page.locator(".clips button")).to_have_count(1)
    page.get_by_role("button", name="Quartz pulse").click()
    expect(page.get_by_role("heading", name="Quartz pulse")).to_be_visible()
    page.get_by_label("Length of the bounce").select_option("4")
    with page.expect_download() as download:
        page.get_by_role("button", name="Bounce WAV").click()
    assert download.value.suggested_filename == "quartz_pulse.wav"
    with wave.open(str(download.value.path())) as sound:
        assert sound.getnframes() == 4 * sound.getframerate()
        assert max(array.array("h", sound.readframes(sound.getnframes()))) > 1000
    page.get_by_label("One change earlier").click()
    expect(page.locator(".clips")).to_contain_text("None of your own")


@pytest.mark.slow
def test_every_clip_can_be_reached_and_a_search_says_how_it_stands(visit, agent):
    page = visit("music")
    clips, query = page.locator(".clips button"), page.get_by_label("Search clips")
    for shown in (60, 120):
        expect(clips).to_have_count(shown)
        page.get_by_role("button", name="Show more").click()
    expect(clips).to_have_count(agent.call("search_clips")["total"])
    expect(page.get_by_role("button", name="Show more")).to_be_hidden()

    hold(page, '"auto"')
    query.fill("zzz(")
    query.press("Enter")
    expect(page.locator(".remark")).to_have_text("Searching by meaning…")
    query.fill("lulla")
    expect(clips).to_have_text(["Music box lullaby"])
    page.evaluate("release()")
    query.fill("zzz(")
    query.press("Enter")
    expect(page.locator(".remark")).to_contain_text("The model is off")
    expect(page.locator(".clips")).to_have_text("None with those words.")


def test_a_hostile_name_is_shown_as_text(visit, shared_studio):
    page = visit("characters")
    expect(cell(page, "5L name")).to_be_visible()
    agent = shared_studio.agent(name=HOSTILE)
    agent.call("update_character", character_id="ember", character_data={"name": HOSTILE})
    expect(page.locator(".toast b")).to_have_text(HOSTILE)
    edit(agent, "236P", name=HOSTILE)
    agent.call("create_checkpoint", name=HOSTILE)
    agent.call("create_project", name=HOSTILE, script=f"// {HOSTILE}\nsilence", auto_validate=False)
    agent.call("init_device", deviceName="Hum")
    note = {"name": "note", "class": "comment", "x": 0, "y": 0, "width": 300, "height": 20}
    agent.call("batch_create_ui", layers=[note | {"args": [HOSTILE]}])
    for key, place in (("2", ".move h2"), ("1", ".checkpoints"), ("3", ".songs"), ("4", ".patch")):
        page.keyboard.press(key)
        expect(page.locator(place)).to_contain_text("<img src=x onerror=document.title=1>")
    assert page.locator("img").count() == 1


@pytest.mark.slow
def test_the_page_comes_back_with_the_daemon_and_asks_for_a_token(visit, agent, shared_studio):
    page = visit("characters")
    cell(page, "5L hitstun").fill("14")
    shared_studio.stop()
    expect(page.get_by_text("The daemon is not running")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.locator(".question")).to_contain_text("not connected")

    path = shared_studio.root / "characters/ember/states/5L.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"damage": 44}))
    agent.call("get_status")
    expect(cell(page, "5L damage")).to_have_value("44")
    page.get_by_role("button", name="Try again").click()
    eventually(lambda: stored(agent, "5L")["hitstun"] == 14)

    token = "a-(token)/with=signs"
    shared_studio.stop()
    shared_studio.configure(http={"token": token})
    agent.call("get_status")
    expect(page.get_by_role("alert").first).to_contain_text("backline.toml")
    page.get_by_label("Token").fill(f"{token} ")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Live", exact=True)).to_be_visible()
