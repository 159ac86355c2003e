"""What every screen shares: the past, checkpoints, notices and the way back to the daemon."""

import shlex
import sys

import psutil
import pytest
from playwright.sync_api import expect

from tests.web.browser import add_ember
from tests.web.steps import PHONE, cell, edit, place, press, stored


def test_a_checkpoint_names_the_moment_shown_and_restoring_it_asks(visit, agent, shared_studio):
    edit(agent, "5L", damage=31)
    then = agent.call("get_status")["position"]
    edit(agent, "5L", damage=32)
    add_ember(shared_studio.root, "characters/late")
    agent.call("get_character", character_id="late")
    page = visit(f"timeline?at={then}")
    page.get_by_label("Checkpoint name").fill("earlier  ")
    page.keyboard.press("Enter")
    press(page, "Restore")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("characters/late/character.json")
    assert stored(agent, "5L")["damage"] == 32
    press(dialog, "Restore")
    expect(page.locator(".entry").first).to_contain_text("restored checkpoint earlier")
    assert stored(agent, "5L")["damage"] == 31
    assert place(page) == "timeline"


def test_a_double_click_undoes_once(visit, agent):
    edit(agent, "5M", damage=64)
    page = visit("timeline")
    page.locator(".entry", has_text="60 → 64").click()
    undo = page.locator(".detail").get_by_role("button", name="Undo", exact=True)
    undo.dblclick(delay=120)
    redo = page.locator(".detail").get_by_role("button", name="Redo", exact=True)
    expect(redo).to_be_enabled()
    expect(redo).to_be_focused()
    assert stored(agent, "5M")["damage"] == 60


def test_no_notice_lies_over_the_way_back_to_now(visit, agent):
    page = visit("characters?at=1", **PHONE)
    expect(cell(page, "5L damage")).to_have_value("30")
    back = page.get_by_role("button", name="Back to now").bounding_box()
    edit(agent, "5H", damage=105)
    toast = page.locator(".toast")
    expect(toast).to_contain_text("105")
    box = toast.bounding_box()
    assert box["y"] + box["height"] <= back["y"]
    page.touchscreen.tap(back["x"] + back["width"] / 2, back["y"] + back["height"] / 2)
    expect(cell(page, "5H damage")).to_have_value("105")


@pytest.mark.slow
def test_the_list_of_displays_follows_another_browser(visit):
    page = visit("face")
    displays = page.locator(".displays li")
    expect(displays).to_have_count(1)
    other = visit("face")
    expect(displays).to_have_count(2)
    other.close()
    expect(displays).to_have_count(1)


def test_a_broken_file_is_listed_on_its_own_screen(visit, shared_studio):
    page = visit("characters")
    broken = shared_studio.root / "characters/ember/states/6H.json"
    broken.write_text("{")
    copy = broken.with_name("5L (conflicted copy 2026-01-01).json")
    copy.write_text("{}")
    expect(page.locator(".files")).to_contain_text("states/6H.json cannot be read")
    expect(page.locator(".files")).to_contain_text(f"{copy.name} is ignored")
    # The view that is left notes its place just as the next is chosen.
    page.evaluate("""import("/static/place.js").then(({ setPlace }) => {
      location.hash = "music";
      setPlace("characters", { move: "5M" });
    })""")
    expect(page.locator(".files")).to_be_hidden()
    broken.unlink()
    copy.unlink()


@pytest.mark.slow
def test_the_empty_screen_connects_an_agent_to_this_workspace(chromium, studio):
    page = chromium.new_page()
    page.goto(studio.agent().call("get_status")["http_url"])
    command = page.locator(".timeline code", has_text="connect")
    words = shlex.split(command.inner_text(), posix=sys.platform != "win32")
    assert words[words.index("--workspace") + 1].strip('"') == str(studio.root)
    page.close()


@pytest.mark.slow
def test_a_daemon_that_is_paused_or_gone_is_not_called_live(chromium, studio):
    page = chromium.new_page()
    page.goto(studio.agent().call("get_status")["http_url"])
    expect(page.get_by_text("Live", exact=True)).to_be_visible()
    daemon = psutil.Process(studio.json("status")["pid"])
    daemon.suspend()
    try:
        expect(page.get_by_text("Not answering", exact=True)).to_be_visible()
    finally:
        daemon.resume()
    expect(page.get_by_text("Live", exact=True)).to_be_visible()
    studio.stop()
    expect(page.get_by_role("alert").first).to_contain_text("To get back, run backline open")
    page.close()


def test_advice_for_agents_is_left_out(visit):
    shown = {
        "A song has that name. Pass overwrite: true to replace it.": "A song has that name.",
        "No move '9Z'. Did you mean 5L?": "No move '9Z'. Did you mean 5L?",
        "It is missing. See list_devices for the names.": "It is missing.",
    }
    page = visit("review")
    script = "async (text) => (await import('/static/wording.js')).forPeople(text)"
    assert {message: page.evaluate(script, message) for message in shown} == shown
