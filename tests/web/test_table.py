"""The characters' screen, typed in while an agent works."""

import json

import pytest
from playwright.sync_api import expect

from tests.harness import eventually
from tests.web.browser import add_ember, visiting
from tests.web.steps import PHONE, cell, edit, place, press, stored


@pytest.fixture(autouse=True)
def as_at_first(agent):
    agent.call("create_checkpoint", name="first", overwrite=True)
    yield
    agent.call("restore_checkpoint", name="first")


@pytest.fixture(scope="module")
def table(chromium, agent):
    with visiting(chromium, agent) as visit:
        yield visit("characters")


@pytest.fixture
def page(table):
    """Shared, since a page is slow to open. Each test leaves it with no typing or search."""
    expect(cell(table, "5L damage")).to_have_value("30")
    expect(cell(table, "5M damage")).to_have_value("60")
    return table


def test_edits_to_different_fields_merge(page, agent):
    cell(page, "2L startup").fill("8")
    edit(agent, "2L", damage=27)
    expect(cell(page, "2L damage")).to_have_value("27")
    expect(cell(page, "2L startup")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".toast", has_text="You")).to_contain_text("startup 5 → 8")
    move = stored(agent, "2L")
    assert (move["startup"], move["damage"], move["hitboxes"][0]["frames"]) == (8, 27, [8, 9])


@pytest.mark.parametrize(("answer", "kept"), [("Keep mine", 75), ("Take theirs", 66)])
def test_the_same_field_asks_and_typing_is_never_lost(page, agent, answer, kept):
    cell(page, "5M damage").fill("7")
    edit(agent, "5M", damage=66)
    expect(page.locator(".question")).to_contain_text("claude changed it")
    page.keyboard.type("5\n")
    if answer == "Take theirs":
        page.reload()
    expect(cell(page, "5M damage")).to_have_value("75")
    assert stored(agent, "5M")["damage"] == 66
    page.get_by_role("button", name=answer).click()
    expect(page.locator("[data-draft]")).to_have_count(0)
    expect(cell(page, "5M damage")).to_have_value(str(kept))
    assert stored(agent, "5M")["damage"] == kept


def test_a_refused_edit_stays_in_its_cell_with_the_reason(page):
    cell(page, "236P active").fill("-4")
    page.keyboard.press("Tab")
    expect(page.locator(".question")).to_contain_text("active must be")
    expect(cell(page, "236P active")).to_have_value("-4")
    cell(page, "236P active").press("Escape")
    expect(cell(page, "236P active")).to_have_value("3")


def test_typing_replaces_a_value_that_an_agent_put_under_the_caret(page, agent):
    cell(page, "5L recovery").click()
    page.keyboard.press("End")
    page.keyboard.press("ArrowRight")
    edit(agent, "5L", damage=40)
    expect(cell(page, "5L damage")).to_have_value("40")
    page.keyboard.type("35\n")
    eventually(lambda: stored(agent, "5L")["damage"] != 40)
    assert stored(agent, "5L")["damage"] == 35

    page.keyboard.press("Control+z")
    expect(cell(page, "5L damage")).to_have_value("40")
    expect(cell(page, "5L damage")).to_be_focused()
    assert stored(agent, "5L")["damage"] == 40


def test_the_headers_undo_takes_back_typing_before_an_agents_edit(page, agent):
    edit(agent, "5M", damage=61)
    cell(page, "5L damage").fill("99")
    press(page, "Undo the last change")
    expect(cell(page, "5L damage")).to_have_value("30")
    expect(cell(page, "5L damage")).to_be_focused()
    assert (stored(agent, "5L")["damage"], stored(agent, "5M")["damage"]) == (30, 61)


def test_an_unsaved_value_is_named_on_other_screens_and_after_a_reload(visit, agent):
    page = visit("characters")

    def refusals():
        return agent.call("get_history", outcome="refused", tool="update_move")["entries"]

    earlier = len(refusals())
    cell(page, "236P active").fill("-4")
    page.get_by_role("link", name="Music").click()
    expect(page.locator(".unsaved")).to_contain_text("“-4” in ember 236P active")
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    page.locator(".unsaved a").click()
    expect(page.locator(".question")).to_contain_text("“-4” was not saved. ")
    assert len(refusals()) == earlier + 1
    press(page, "Discard")
    expect(cell(page, "236P active")).to_have_value("3")


def test_the_question_names_whoever_changed_that_field(page, agent, shared_studio):
    cell(page, "5M damage").fill("7")
    edit(shared_studio.agent(name="cursor"), "5M", damage=66)
    edit(agent, "5M", hitstun=21)
    edit(agent, "5H", damage=101)
    expect(cell(page, "5H damage")).to_have_value("101")
    expect(page.locator(".question")).to_contain_text("cursor changed it from “60” to “66”")
    press(page, "Take theirs")


def test_the_table_is_one_tab_stop_and_keeps_the_chosen_move(visit):
    page = visit("characters")
    page.get_by_role("rowheader", name="5M").click()
    page.get_by_label("Search moves").focus()
    page.keyboard.press("Tab")
    expect(cell(page, "5M name")).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.locator(".move [type=range]")).to_be_focused()
    page.reload()
    expect(page.locator(".move h2")).to_contain_text("5M")
    assert place(page) == "characters?character=ember&move=5M"


@pytest.fixture
def crowd(shared_studio, agent):
    """Ember with 90 more moves, in files that are not named after their inputs."""
    add_ember(shared_studio.root, "characters/crowd")
    states = shared_studio.root / "characters/crowd/states"
    jab = json.loads((states / "5L.json").read_text())
    for number in range(90):
        move = jab | {"input": f"{number}Z", "damage": 200 + number}
        (states / f"extra_{number}.json").write_text(json.dumps(move))
    agent.call("get_frame_data_table", character_id="crowd")


@pytest.mark.slow
def test_a_large_character_keeps_its_inputs_cancels_and_the_edited_row(visit, crowd):
    page = visit("characters?character=crowd&move=5M")
    expect(page.get_by_role("rowheader", name="89Z", exact=True)).to_be_attached()
    expect(page.locator(".neighbours").first.get_by_text("5L", exact=True)).to_be_attached()
    expect(cell(page, "5M damage")).to_be_in_viewport()
    page.goto(page.url.replace("5M", "extra_89"))
    page.reload()
    expect(cell(page, "89Z damage")).to_be_in_viewport()
    press(page, "Damage")
    cell(page, "2L damage").fill("999")
    page.keyboard.press("Enter")
    expect(page.get_by_role("rowheader").last).to_have_text("2L")
    expect(cell(page, "2L damage")).to_be_in_viewport()


def test_moves_are_searched_and_a_broken_rule_marks_its_cell(page, agent):
    headers = page.get_by_role("rowheader")
    page.get_by_label("Search moves").fill("furnace")
    expect(headers).to_have_text(["5H", "5H~charged"])
    page.get_by_label("Search moves").fill("startup <= 5")
    expect(headers).to_have_text(["2L", "5L"])
    page.get_by_label("Search moves").fill("startpu <= 5")
    expect(page.locator(".characters .found")).to_contain_text("startup")

    rule = {"name": "No plus moves", "require": "advantage_on_block < 0"}
    agent.call("update_game_rules", balance=[rule])
    expect(page.locator("[data-breach]")).to_have_text(["+1"])
    expect(page.locator(".breaches")).to_have_text("No plus movesis broken by5L")
    cell(page, "5L blockstun").fill("7")
    page.keyboard.press("Enter")
    expect(page.locator("[data-breach]")).to_have_count(0)
    page.get_by_label("Search moves").fill("")


def test_a_sequence_is_played_frame_by_frame(page, agent):
    press(page, "Sequence")
    cell(page, "Sequence").fill("5L > 5M")
    expect(page.locator(".fight")).to_contain_text("90 damage")
    cell(page, "Frame of the sequence").fill("12")
    expect(page.locator(".fight")).to_contain_text("Frame 12 · active")
    edit(agent, "5M", damage=70)
    expect(page.locator(".fight")).to_contain_text("100 damage")
    cell(page, "Defender's action").select_option("block")
    page.reload()
    expect(page.locator(".steps")).to_contain_text("blocked")


def test_a_phone_and_a_short_window_show_whole_cells(visit):
    page = visit("characters", **PHONE)
    cell(page, "5H blockstun").focus()
    for _ in range(5):
        page.keyboard.press("Home")
        page.keyboard.press("ArrowLeft")
    long = page.get_by_role("rowheader", name="5H~charged")
    assert long.evaluate("(cell) => cell.scrollWidth <= cell.clientWidth")
    header = page.get_by_role("rowheader", name="5H", exact=True).bounding_box()
    assert cell(page, "5H startup").bounding_box()["x"] >= header["x"] + header["width"] - 1
    page.set_viewport_size({"width": 1000, "height": 420})
    assert cell(page, "5H name").bounding_box()["width"] > 90
