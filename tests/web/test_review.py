"""Proposals, and the patches' screen."""

import json

import pytest
from playwright.sync_api import expect

from tests.harness import eventually
from tests.web.steps import PHONE, SYNTH, cell, edit, heard, place, press, stored


def test_a_proposal_is_previewed_heard_and_accepted_in_part(visit, agent):
    agent.call("create_project", name="Hum", script=SYNTH)
    agent.call("init_device", deviceName="Hum")
    agent.call("build_patch", objects=[{"id": "out", "class": "plugout~"}])
    page = visit("characters")
    within = {"proposal": "tighter"}
    for move in ("5L", "5M"):
        change = {"character_id": "ember", "move_input": move, "adjust": {"damage": 1}}
        agent.call("update_move", **change, **within)
    mute = [{"action": "mute_voice", "voice": "lead"}]
    agent.call("update_song", project="Hum", patch=mute, **within)
    agent.call("build_patch", objects=[{"id": "tone", "class": "cycle~ 440"}], **within)

    press(page, "Preview")
    expect(cell(page, "5L damage")).to_have_value("31")
    expect(cell(page, "5L damage")).not_to_be_editable()
    page.keyboard.press("4")
    expect(page.locator(".canvas [data-id=tone]")).to_be_visible()
    page.get_by_role("link", name="Review it").click()
    expect(page.locator(".part tr", has_text="5M")).to_contain_text("6061")
    expect(page.locator(".part .cm-changedLine")).to_contain_text("_lead")
    expect(page.locator(".part [data-id=tone]")).to_have_count(1)
    press(page, "A: now")
    heard(page, lambda now: now["peak"] > 0.02)
    press(page, "B: proposed")
    heard(page, lambda now: now["peak"] < 1e-4)

    for part in ("ember 5M", "music/songs/hum.js"):
        cell(page, f"Include {part}").uncheck()
    page.set_viewport_size(PHONE["viewport"])
    expect(page.locator(".part .frames ins").first).to_be_in_viewport(ratio=1)
    press(page, "Accept 2 of 4")
    expect(page.locator(".toast", has_text="You accepted")).to_contain_text("accepted from tighter")
    line = agent.call("get_history", tool="accept_proposal")["entries"][0]["line"]
    assert (line.startswith("accepted proposal tighter"), line.count("tighter")) == (True, 1)
    expect(page.locator(".proposal h2")).to_contain_text("2 parts")
    assert (stored(agent, "5L")["damage"], stored(agent, "5M")["damage"]) == (31, 60)
    cell(page, "Include ember 5M").check()
    cell(page, "Include music/songs/hum.js").check()
    press(page, "Discard all")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    expect(page.locator(".toast").last).to_contain_text("discarded from tighter")
    heard(page, lambda now: now["peak"] > 0.02)


def test_a_clash_is_shown_on_its_move(visit, agent):
    change = {"character_id": "ember", "move_input": "5H", "move_data": {"damage": 90}}
    agent.call("update_move", **change, proposal="softer")
    page = visit("review")
    expect(page.locator(".part")).to_contain_text("10090")
    edit(agent, "5H", damage=95)
    expect(page.locator(".part .problem")).to_contain_text("It is now 95")
    expect(page.locator(".review .listing")).to_contain_text("clashes")
    agent.call("discard_proposal", name="softer")


def box(key, kind, rect, **more):
    return {"box": {"id": key, "maxclass": kind, "patching_rect": rect, **more}}


def patcher(*boxes, lines=(), **more):
    return {"fileversion": 1, "boxes": list(boxes), "lines": list(lines), **more}


def test_a_project_is_searched_and_entered_down_to_gen(visit, agent, shared_studio):
    ports, black = {"numinlets": 1, "numoutlets": 1}, [0, 0, 0, 1]
    gen = patcher(box("bend", "newobj", [9, 9, 60, 22], text="tanh"), classnamespace="dsp.gen")
    panel = patcher(box("core", "newobj", [9, 9, 60, 22], text="gen~", patcher=gen, **ports))
    bent = {"source": ["lost", 0], "destination": ["far", 0], "midpoints": [-300, 50, -300, 900]}
    rig = patcher(
        box("said", "comment", [10, 10, 200, 20], text="Read me", textcolor=black),
        box("face", "bpatcher", [1400, 1000, 100, 60], name="panel.maxpat"),
        box("lost", "newobj", [10, 40, 90, 22], text="receive nowhere", **ports),
        box("far", "newobj", [3000, 2000, 60, 22], text="print", **ports),
        lines=[{"patchline": bent}],
    )
    folder = shared_studio.root / "patches/live"
    folder.mkdir(parents=True)
    for name, content in (("rig", rig), ("panel", panel)):
        (folder / f"{name}.maxpat").write_text(json.dumps({"patcher": content}))
    agent.call("get_patch", deviceName="live/rig")

    page = visit("patches?device=live/panel", color_scheme="dark")
    press(page, "rig")
    words, canvas = page.locator("[data-id=said] .words"), page.locator(".canvas")
    expect(words).to_have_css("color", "rgb(236, 235, 232)")
    assert words.bounding_box()["height"] > 17
    assert page.locator(".cord").bounding_box()["x"] >= page.locator(".patch").bounding_box()["x"]
    expect(page.locator("[data-finding]")).to_have_attribute("data-id", "lost")

    door = page.get_by_role("button", name="Open live/panel")
    door.evaluate("(box) => box.scrollIntoView({block: 'center', inline: 'center'})")
    before = door.bounding_box()
    press(page, "Zoom in")
    after = door.bounding_box()
    assert abs(after["x"] + after["width"] / 2 - before["x"] - before["width"] / 2) < 9
    door.click()
    press(page, "Open core")
    expect(canvas).to_contain_text("tanh")
    press(page, "Leave core")
    press(page, "Leave live/panel")
    eventually(lambda: door.bounding_box() == after)

    page.get_by_label("Search boxes and files").fill("tanh")
    page.locator(".match").click()
    page.reload()
    expect(page.locator(".chosen")).to_contain_text("tanh")
    assert place(page).startswith("patches?device=live%2Fpanel&in=core")


@pytest.mark.slow
def test_a_run_is_heard_and_says_what_it_skipped(visit, agent):
    agent.call("init_device", deviceName="Quieter")
    classes = {"in": "plugin~", "half": "*~ 0.5", "out": "plugout~"}
    cords = [{"sourceId": "in", "destId": "half"}, {"sourceId": "half", "destId": "out"}]
    objects = [{"id": key, "class": text} for key, text in classes.items()]
    agent.call("build_patch", objects=objects, cords=cords)
    page = visit("patches?device=Quieter")
    expect(page.locator(".canvas [data-id=half]")).to_be_visible()
    cell(page, "What the run is given").select_option("A sine")
    press(page, "Run")
    expect(page.locator(".run")).to_contain_text("Peak \N{MINUS SIGN}18.0 dB")
    eventually(lambda: page.locator("audio").evaluate("(sound) => sound.currentTime") > 0)

    plugin = {"id": "amp", "class": "vst~"}
    agent.call("build_patch", objects=[plugin], cords=[{"sourceId": "amp", "destId": "out"}])
    expect(page.locator(".run audio")).to_be_hidden()
    press(page, "Run")
    expect(page.locator(".run")).to_contain_text("without what is skipped")
    page.locator(".run .pick", has_text="vst~").click()
    expect(page.locator(".chosen")).to_have_attribute("data-id", "amp")
