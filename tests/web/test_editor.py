"""The music screen: a song is typed in, heard and bounced while an agent edits it."""

import wave

import mido
import pytest
from playwright.sync_api import expect

from tests.harness import eventually
from tests.web.steps import PHONE, SYNTH, heard, hold, place, press

DUET = 'setcpm(60)\n\nlead: note("c4*4").s("sawtooth")\n\nbass: note("c2").s("square")\n'
# How far ahead of the audio clock the next few notes are handed over, at most.
_SECONDS_AHEAD = """new Promise((resolve) => {
  const leads = [];
  const { onTrigger, data } = getSound("supersaw");
  registerSound("supersaw", (time, ...rest) => {
    if (leads.push(time - getAudioContext().currentTime) === 4) resolve(Math.max(...leads));
    return onTrigger(time, ...rest);
  }, data);
})"""


@pytest.fixture
def song(agent, visit, request):
    """Makes a song of the test's own, and opens it."""
    name = request.node.originalname[5:25].strip("_")

    def open_song(script, **options):
        agent.call("create_project", name=name, script=script)
        page = visit(f"music?song={name}", **options)
        expect(page.locator(".cm-line").first).to_have_text(script.splitlines()[0])
        return page, name

    return open_song


def replace(agent, name, old, new):
    edit = {"action": "replace_text", "text": old, "new_content": new}
    agent.call("update_song", project=name, patch=[edit])


def script_of(agent, name):
    return agent.call("get_song", project=name)["script"]


def type_after(page, words, text):
    page.locator(".cm-line", has_text=words).click()
    page.keyboard.press("End")
    page.keyboard.type(text)


def test_an_agents_edit_is_merged_around_the_caret_and_one_key_plays(song, agent):
    page, name = song(DUET)
    type_after(page, "bass:", ".lp")
    replace(agent, name, "setcpm(60)", "// Faster\nsetcpm(90)")
    expect(page.locator(".cm-line").nth(1)).to_have_text("setcpm(90)")
    page.keyboard.type("ff(400)")
    expect(page.locator(".remarks")).to_contain_text("Line 6")
    page.keyboard.press("Control+s")
    expect(page.locator(".piece .problem")).to_contain_text("lpff")
    for key in ["ArrowLeft"] * 5 + ["Backspace", "Control+Enter"]:
        page.keyboard.press(key)
    heard(page, lambda now: now["peak"] > 0.02)
    expect(page.locator(".remarks li")).to_have_count(0)
    assert script_of(agent, name) == "// Faster\n" + DUET.replace("60", "90")[:-1] + ".lpf(400)\n"


def test_the_same_line_asks_and_the_typing_outlives_a_reload(song, agent):
    page, name = song(DUET)
    type_after(page, "lead:", ".gain(0.3)")
    replace(agent, name, '"sawtooth")', '"sawtooth").room(0.5)')
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    expect(page.locator(".piece .question")).to_contain_text("claude changed line 3")
    press(page, "Keep mine")
    press(page, "Save")
    eventually(lambda: '"sawtooth").gain(0.3)\n' in script_of(agent, name))


def test_typing_outlives_its_song(song, agent):
    agent.call("create_project", name="Another", script=SYNTH)
    page, name = song(DUET)
    type_after(page, "bass:", ".lpf")
    agent.call("delete_project", project=name, confirm=True)
    expect(page.locator(".piece .problem")).to_contain_text("has been deleted")
    page.keyboard.type("(400)")
    page.keyboard.press("Control+s")
    expect(page.locator(".piece .problem")).to_be_empty()
    assert script_of(agent, name) == DUET[:-1] + ".lpf(400)\n"


@pytest.mark.slow
def test_sections_loop_and_voices_are_muted_drawn_and_measured(song, agent):
    page, _ = song("""setcpm(120)
const lead = note("c3*4").s("sawtooth")
const rest = note("c5").gain(0)
const drop = stack(lead, rest)
arrange([64, rest], [2, drop])""")
    press(page, "Loop drop")
    expect(page.locator(".roll")).to_contain_text("Bars 65\N{EN DASH}66")
    assert page.locator("[data-voice=lead]").get_attribute("d").count("M") == 8
    press(page, "Play")
    assert heard(page, lambda now: now["peak"] > 0.02 and now["bar"])["bar"] >= 64
    press(page, "Mute lead")
    heard(page, lambda now: now["peak"] < 1e-4)
    press(page, "Solo lead")
    heard(page, lambda now: now["peak"] > 0.02)
    press(page, "Stop")
    press(page, "Measure levels")
    expect(page.locator(".voices li", has_text="rest")).to_contain_text("silent")
    expect(page.locator(".voices li", has_text="lead")).to_contain_text("dB")


def test_undoing_a_tempo_line_brings_the_old_tempo_back(song, agent):
    page, name = song('lead: note("c3*4").s("sawtooth")\n')
    press(page, "Play")
    heard(page, lambda now: now["cps"] == 0.5)
    replace(agent, name, "lead:", "setcps(2)\nlead:")
    heard(page, lambda now: now["cps"] == 2)
    agent.call("undo")
    heard(page, lambda now: now["cps"] == 0.5)


@pytest.mark.slow
def test_notes_are_scheduled_well_ahead_of_any_pause(song):
    page, _ = song(SYNTH)
    press(page, "Play")
    heard(page, lambda now: now["cycle"] > 0.3 and now["places"])
    ahead = page.frames[-1].evaluate(_SECONDS_AHEAD)
    assert ahead > 0.5


@pytest.mark.slow
def test_a_past_version_is_labelled_and_gives_way_to_todays(song, agent):
    page, name = song(SYNTH)
    replace(agent, name, '"supersaw")', '"supersaw").gain(0)')
    agent.call("create_project", name="A first in the list", script=SYNTH)
    expect(page.locator(".songs")).to_contain_text("A first")
    page.keyboard.type("[[")
    expect(page.locator(".script")).not_to_contain_text("gain")
    press(page, "Play")
    heard(page, lambda now: now["peak"] > 0.02)
    expect(page.locator("header .playing")).to_contain_text("as at")
    press(page, "Back to now")
    heard(page, lambda now: now["peak"] < 1e-4)

    page.get_by_role("button", name="A first").click()
    page.locator("header .playing a").click()
    expect(page.get_by_role("heading", name=name)).to_be_visible()
    assert place(page) == f"music?song={name}"


@pytest.mark.slow
def test_a_song_starts_before_its_plan_and_sounds_that_cannot_be_fetched_are_named(song, agent):
    page, name = song("""setcps(1)
samples({gone: 'music/samples/gone.wav'})
arrange([8, note("c3").s("gm_flute")], [1, s("gone")])""")
    page.locator("h2", has_text=name).click()
    hold(page, '"plan"')
    assert agent.call("play_song", project=name)["missing_sounds"] == ["gm_flute"]
    page.evaluate("release()")
    expect(page.locator(".piece .problem")).to_contain_text("Not heard: gm_flute, gone")
    press(page, "Stop")
    press(page, "Bounce WAV")
    expect(page.locator(".toast", has_text="with a warning")).to_contain_text("gm_flute, gone")


def bounced(page, label):
    with page.expect_download() as download:
        press(page, label)
    return str(download.value.path())


def seconds_in(path):
    with wave.open(path) as sound:
        return sound.getnframes() / sound.getframerate()


@pytest.mark.slow
def test_a_bounce_has_the_songs_own_tempo_and_all_its_cycles(song, agent):
    page, name = song('note("c3").s("sine").cps(1)\n')
    page.get_by_label("Length of the bounce").select_option("4")
    assert seconds_in(bounced(page, "Bounce WAV")) == 4

    long = 'setcps(4)\narrange([399, silence], [1, note("c3 e3").s("sine")])'
    replace(agent, name, 'note("c3").s("sine").cps(1)', long)
    expect(page.locator(".script")).to_contain_text("399")
    page.get_by_label("Length of the bounce").select_option("all")
    assert seconds_in(bounced(page, "Bounce WAV")) == 100
    played = mido.MidiFile(bounced(page, "MIDI"))
    assert [note.note for note in played if note.type == "note_on"] == [48, 52]


def test_a_broken_files_error_is_at_its_line_until_it_is_mended(song, agent, shared_studio):
    page, name = song(DUET)
    path = shared_studio.root / f"music/songs/{name}.js"
    whole = path.read_text()
    path.write_text(whole.replace('"sawtooth")', '"sawtooth"'))
    expect(page.locator(".remarks")).to_contain_text("Line 3")
    press(page, "Play")
    expect(page.locator(".piece .problem")).to_contain_text("Line 3")
    path.write_text(whole)
    expect(page.locator(".piece .problem")).to_be_empty()
    expect(page.locator(".remarks li")).to_have_count(0)


@pytest.mark.slow
def test_a_full_screen_face_leaves_the_playing_to_the_console(song, agent, visit):
    page, name = song(SYNTH, user_agent="Firefox Mac")
    page.get_by_label("Search songs").fill("nothing like it")
    expect(page.locator(".songs")).to_have_text("None with those words")
    page.get_by_label("Search songs").press("Enter")
    phone = visit("face", **PHONE)
    press(phone, "Full screen")
    expect(phone.locator(".screen.full")).to_be_visible()
    assert "Firefox on Mac" in agent.call("play_song", project=name)["where"]
    heard(page, lambda now: now["peak"] > 0.02)

    page.set_viewport_size(PHONE["viewport"])
    assert page.locator(".piece .script").bounding_box()["height"] > 250
    assert page.evaluate("document.body.scrollWidth") <= 360
