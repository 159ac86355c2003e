"""Listing, rendering, exchanging and editing, through the adapter and a real browser."""

import http.server
import io
import socket
import sys
import threading
import wave
from functools import partial

import mido
import numpy as np
import pytest
from PIL import Image

from daemon.domains.music.samples.source import SampleSource
from projections.audio.sound import Sound
from schemas.config import Music
from tests.harness import free_port
from tests.web.tools import chromium

SONG = """\
setcpm(240/4)
const kick = s("bd*4")
const hats = s("hh*8")
const bass = note("d3").s("sine")
const verse = stack(kick, hats)
const drop = stack(kick, hats, bass)
arrange([1, verse], [1, drop])
"""


def tone(hertz):
    samples = np.sin(2 * np.pi * hertz * np.arange(22_050) / 44_100, dtype=np.float32) / 2
    return Sound(samples[:, None], 44_100).wav()


def patch(agent, project, **given):
    return agent.call("update_song", project=project, patch=[given])


@pytest.fixture(scope="module")
def agent(shared_studio):
    chromium()
    agent = shared_studio.agent()
    agent.call("create_project", name="song", script=SONG)
    return agent


def test_events_are_listed_in_time_order_and_drawn(agent):
    reply, png = agent.picture(
        "get_song_events", project="song", section="drop", limit=3, picture=True
    )
    (bass,) = agent.call("get_song_events", project="song", voice="bass")["events"]
    late = agent.call("get_song_events", project="song", from_bar=100, to_bar=100, voice="bass")

    assert (reply["total"], reply["next_cursor"], reply["bars"]) == (13, "3", [2, 2])
    assert bass == {
        "begin": 1,
        "duration": 1,
        "voice": "bass",
        "sound": "sine",
        "midi": 50,
        "note": "d3",
    }
    assert [event["begin"] for event in late["events"]] == [99]
    assert (late["tempos"], late["song_bars"]) == ([{"begin": 99, "cps": 1}], 2)
    assert Image.open(io.BytesIO(png)).width > 800
    assert (
        agent.refusal("get_song_events", project="song", section="dorp").details["suggestion"]
        == "drop"
    )


@pytest.mark.needs("browser")
def test_a_render_is_measured_by_voice_and_section_and_kept(agent, shared_studio):
    asked = {"project": "song", "by_voice": True, "by_section": True}

    reply, png = agent.picture("render_song", **asked)
    again = agent.call("render_song", **asked, output_path="out/song.wav")

    voices = {voice["name"]: voice["audio"] for voice in reply["voices"]}
    assert voices["bass"]["frequencies"][0]["hz"] == pytest.approx(146.8, abs=1)
    assert voices["hats"]["bands"]["8000-20000"] > voices["kick"]["bands"]["8000-20000"] + 20
    assert [(s["name"], s["audio"]["seconds"]) for s in reply["sections"]] == [
        ("verse", 1),
        ("drop", 1),
    ]
    assert "built-in kit" in reply["warnings"][0]
    assert (reply["cached"], again["cached"], again["audio"]) == (False, True, reply["audio"])
    assert png.startswith(b"\x89PNG")
    with wave.open(str(shared_studio.root / "out/song.wav")) as file:
        assert file.getnframes() == 2 * file.getframerate()


@pytest.mark.slow
@pytest.mark.needs("browser")
def test_a_proposal_is_compared_by_ear_and_by_its_notes(agent):
    quieter = {"action": "append_to_voice", "voice": "bass", "new_content": ".postgain(.63)"}
    made = agent.call("update_song", project="song", patch=[quieter], proposal="mix")

    compared = agent.call("render_song", project="song", proposal="mix", against="now")[
        "comparison"
    ]
    (change,) = agent.call("diff", **{"from": "now", "to": "proposal:mix"}, domain="music")[
        "changes"
    ]

    assert "bass 4 dB lower overall" in compared["differences"]
    assert (
        made["music"]
        == change["music"]
        == "bass: postgain 0.63 added in bar 2; nothing else changed"
    )


@pytest.mark.needs("browser")
def test_what_only_playing_shows_is_reported(agent):
    script = (
        'arrange([1, note("c3").s("saw").velocity(100).duckorbit(2)], [2, s("gm_flute")]).cpm(120)'
    )

    reply = agent.call("render_song", script=script)

    assert reply["audio"]["peak_db"] > 20 and reply["audio"]["clipped"] > 0.1
    assert reply["missing_sounds"] == ["gm_flute"]
    assert "orbit 2 does not exist" in reply["errors"][0]
    assert "clips in bar" in reply["warnings"][0] and "silent in bar" in reply["warnings"][1]
    assert agent.refusal("render_song", script='s("bd").slow(400)').code == "limit_exceeded"


@pytest.mark.needs("browser", "links")
def test_own_samples_play_and_nothing_else_is_reached(agent, shared_studio):
    folder, url = shared_studio.root / "music/samples/Ping", agent.call("get_status")["http_url"]
    folder.mkdir(parents=True)
    for number, hertz in ((2, 500), (10, 900)):
        (folder / f"take #{number}.wav").write_bytes(tone(hertz))
    (shared_studio.root / "secret.wav").write_bytes(tone(100))
    (folder / "z.wav").symlink_to(shared_studio.root / "secret.wav")
    places = ["secret.wav", "music/samples/../../secret.wav", "music/samples/Ping/z.wav", f"{url}/"]
    places.append((shared_studio.root / "secret.wav").as_uri())
    prying = {f"p{number}": place for number, place in enumerate(places)}
    script = f'samples({prying!r})\ns("ping:1 [{" ".join(prying)}]")'

    reply = agent.call("render_song", script=script)

    assert agent.call("query_packs", query="ping")["packs"][0]["categories"] == ["ping"]
    assert agent.call("validate_script", script='s("ping")')["warnings"] == []
    assert reply["audio"]["frequencies"][0]["hz"] == pytest.approx(900, abs=2)
    assert reply["missing_sounds"] == list(prying)


def test_a_pack_is_cached_for_when_its_host_is_gone(tmp_path, monkeypatch):
    monkeypatch.setenv("BACKLINE_CACHE", str(tmp_path / "cache"))
    (tmp_path / "a b.wav").write_bytes(tone(100))
    host = f"127.0.0.1:{free_port(socket.SOCK_STREAM)}"
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)

    def load(*hosts):
        return SampleSource(tmp_path, Music(sample_hosts=hosts)).load(f"http://{host}/a b.wav")

    with http.server.HTTPServer(("127.0.0.1", int(host.split(":")[1])), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        unlisted, listed = load(), load(host)
        server.shutdown()

    assert (unlisted, listed, load(host)) == (None, tone(100), tone(100))


@pytest.mark.needs("browser")
@pytest.mark.slow
def test_a_song_goes_out_as_stems_and_comes_back_from_midi(agent, shared_studio):
    stems = agent.call("export_song", project="song", output_path="x/s.wav", stems=True)
    agent.call("export_song", project="song", output_path="x/s.mid")
    steps = [
        {"tool": "import_midi", "arguments": {"path": "x/s.mid", "name": "back"}},
        {
            "tool": "update_song",
            "arguments": {"project": "back", "patch": {"action": "transpose", "semitones": 2}},
        },
    ]
    agent.call("batch", steps=steps)

    assert [path.rpartition("-")[2] for path in stems["beside"]] == [
        "kick.wav",
        "hats.wav",
        "bass.wav",
    ]
    assert [t.name for t in mido.MidiFile(shared_studio.root / "x/s.mid").tracks][1:] == [
        "kick",
        "hats",
        "bass",
    ]
    assert agent.call("get_song_events", project="back", voice="bass")["events"][0]["midi"] == 52
    assert agent.refusal("export_song", project="song", output_path="x/s.mid").code == "conflict"
    too_long = agent.refusal("export_song", project="song", to_bar=400, output_path="x/l.wav")
    assert "380 seconds" in too_long.message


def test_transposing_rewrites_what_it_can_and_leaves_drums(agent):
    script = """\
const roots = "<a1 f1>"
tom: s("lt").note("c2")
bass: note(roots).s("sawtooth")
tune: n("0 2").scale("A4:minor")
high: note("b@3 60(3,8)")
keys: chord("<Am F>").voicing()
"""
    agent.call("create_project", name="moved", script=script, key="A minor")

    reply = patch(agent, "moved", action="transpose", semitones=3)

    song = agent.call("get_song", project="moved", share_url=False)
    assert song["script"].splitlines() == [
        'const roots = "<c2 ab1>"',
        'tom: s("lt").note("c2")',
        'bass: note(roots).s("sawtooth")',
        'tune: n("0 2").scale("C5:minor")',
        'high: note("d4@3 63(3,8)")',
        'keys: chord("<Am F>").voicing().transpose(3)',
    ]
    assert (song["metadata"]["key"], "share_url" in song) == ("C minor", False)
    assert reply["music"].count("up 3 semitones") == 4


def test_a_voice_patch_keeps_to_its_section_or_is_refused(agent):
    agent.call("create_project", name="parts", script=SONG)
    thinner = {"action": "append_to_voice", "new_content": '.struct("x*4")', "section": "drop"}

    reply = patch(agent, "parts", **thinner, voice="hats")

    assert reply["music"] == "hats: 8 to 4 a bar in bar 2; nothing else changed"
    elsewhere = thinner | {"voice": "bass", "section": "verse"}
    assert (
        "does not apply" in agent.refusal("update_song", project="parts", patch=[elsewhere]).message
    )


def test_a_voice_that_is_replaced_in_a_section_keeps_its_name(agent):
    agent.call("create_project", name="swap", script=SONG)
    swap = {"action": "replace_voice", "voice": "hats", "section": "drop"}

    first = patch(agent, "swap", **swap, new_content='s("oh*4")')
    again = patch(agent, "swap", **swap, new_content='s("oh*2")')
    defined = patch(agent, "swap", action="replace_voice", voice="hats", new_content='s("hh")')

    assert [reply["music"] for reply in (first, again, defined)] == [
        "hats: 8 to 4 a bar in bar 2; nothing else changed",
        "hats: 4 to 2 a bar in bar 2; nothing else changed",
        "hats: 8 to 1 a bar in bar 1; nothing else changed",
    ]
    events = agent.call("get_song_events", project="swap", voice="hats")["events"]
    assert [event["sound"] for event in events] == ["hh", "oh", "oh"]


def test_a_lettered_section_is_refused_with_code_that_reaches_its_bars(agent):
    script = 'const b = s("bd")\nkick: b\nhats: s("hh").mask("<0@8 1@4 0@4>")'
    agent.call("create_project", name="letters", script=script)
    whole = {"action": "replace_section", "section": "B", "new_content": "silence"}

    refusal = agent.refusal("update_song", project="letters", patch=whole)
    code = refusal.details["suggestion"].partition(": ")[2]
    reply = patch(agent, "letters", action="append_to_voice", voice="kick", new_content=code)

    assert "Section B is bars 9-12" in refusal.message
    assert reply["music"] == "kick: gain 0.5 added in bars 9-12; nothing else changed"


def test_a_section_that_each_voice_picks_for_itself_is_patched_in_all_of_them(agent):
    form = '"<intro drop>".pickRestart'
    script = f"""\
hats: {form}({{intro: s("hh*4"), drop: s("hh*8")}})
bass: {form}({{intro: note("c2"), drop: note("e2")}})
lead: {form}({{intro: note("c4"), drop: note("e4")}})
"""
    agent.call("create_project", name="picks", script=script)

    def said(**given):
        return patch(agent, "picks", section="drop", **given)["music"].split("; ")[:-1]

    assert said(action="transpose", semitones=2) == [
        "bass: up 2 semitones in bar 2",
        "lead: up 2 semitones in bar 2",
    ]
    assert said(action="mute_voice", voice="bass") == ["bass: 1 to 0 a bar in bar 2"]
    assert said(action="replace_text", text="hh*8", new_content="hh") == [
        "hats: 8 to 1 a bar in bar 2"
    ]
    whole = {"action": "replace_section", "section": "drop", "new_content": "silence"}
    assert agent.refusal("update_song", project="picks", patch=whole).details["lines"] == [1, 2, 3]


def test_notes_with_no_octave_are_transposed_in_a_section(agent):
    script = 'const tune = note("a b")\nconst verse = stack(tune)\nconst drop = stack(tune)\n'
    agent.call("create_project", name="bare", script=script + "arrange([1, verse], [1, drop])")

    patch(agent, "bare", action="transpose", semitones=2, section="drop")

    events = agent.call("get_song_events", project="bare")["events"]
    assert [event["midi"] for event in events] == [57, 59, 59, 61]


def test_a_patch_that_would_be_heard_in_another_section_is_refused(agent):
    script = SONG.replace("drop = stack(kick, hats,", "drop = stack(verse,")
    agent.call("create_project", name="nested", script=script)
    muted = {"action": "mute_voice", "voice": "hats", "section": "verse"}

    assert (
        "also plays in bar 2" in agent.refusal("update_song", project="nested", patch=muted).message
    )


@pytest.mark.parametrize(
    ("by", "key", "notes"),
    [(4, "E major", "e3 g#3 b3 d#4"), (1, "Db major", "db3 f3 ab3 c4")],
)
def test_transposed_notes_are_spelt_in_the_new_key(agent, by, key, notes):
    agent.call("create_project", name=key, script='note("c3 e3 g3 b3")', key="C major")

    patch(agent, key, action="transpose", semitones=by)

    song = agent.call("get_song", project=key)
    assert (song["metadata"]["key"], song["script"].strip()) == (key, f'note("{notes}")')


def test_line_numbers_follow_a_persons_edit_or_conflict(agent, shared_studio):
    lines = [f'v{number}: s("bd*{number}")' for number in range(1, 7)]
    path = (
        shared_studio.root
        / agent.call("create_project", name="two", script="\n".join(lines))["path"]
    )

    def insert_above(label, line):
        path.write_text(path.read_text().replace(f"{label}:", f"{line}\n{label}:"))

    insert_above("v1", 'clap: s("cp")')
    patch(agent, "two", action="delete_line", line_number=4)
    insert_above("v5", 'rim: s("rim")')
    stale = {"action": "delete_line", "line_number": 5}

    assert agent.refusal("update_song", project="two", patch=[stale]).code == "conflict"
    script = agent.call("get_song", project="two")["script"]
    assert [line.partition(":")[0] for line in script.splitlines()] == [
        "clap",
        "v1",
        "v2",
        "v3",
        "rim",
        "v5",
        "v6",
    ]
    assert "-rim:" in patch(agent, "two", **stale)["diff"]


def test_a_line_from_a_check_of_a_newer_version_is_not_followed(agent, shared_studio):
    script = "\n".join(f'v{number}: s("bd*{number}")' for number in range(1, 7))
    path = shared_studio.root / agent.call("create_project", name="newer", script=script)["path"]
    path.write_text(path.read_text().replace("v1:", 'a: s("hh")\nb: s("hh")\nc: note("h")\nv1:'))

    (error,) = agent.call("validate_script", project="newer")["errors"]

    mend = {"action": "delete_line", "line_number": error["line"]}
    assert agent.refusal("update_song", project="newer", patch=mend).code == "conflict"
    agent.call("delete_project", project="newer", confirm=True)


def test_check_gives_a_late_fault_by_its_line_in_the_file(agent, shared_studio):
    script = '// late\narrange([64, s("bd")], [1, note("h")])'
    agent.call("create_project", name="late", script=script, auto_validate=False)

    (error,) = shared_studio.json("check", status=1)["errors"]

    assert (error["path"], error["place"]) == ("music/songs/late.js", "line 3")


def test_an_old_fault_does_not_block_an_edit_elsewhere(agent, shared_studio):
    (shared_studio.root / "music/songs/old.js").write_text('a: note("h2")\nb: s("hh")\n')

    reply = patch(agent, "old", action="append_to_voice", voice="b", new_content=".gain(.5)")

    assert "still has a fault" in reply["warning"]
    worse = {"action": "append", "new_content": 'c: note("h2")'}
    assert agent.refusal("update_song", project="old", patch=[worse]).details["line"] == 3
    assert "draft" not in (shared_studio.root / "music/songs/old.js").read_text()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="The browser here is a shell script.")
def test_a_browser_that_does_not_start_is_not_called_missing(studio, tmp_path):
    broken = tmp_path / "browser"
    broken.write_text("#!/bin/sh\necho 'libnss3.so: cannot open shared object' >&2\nexit 127\n")
    broken.chmod(0o755)
    studio.configure(music={"browser": str(broken)})
    cause = "was found but does not start: libnss3.so"

    assert cause in studio.agent().refusal("render_song", script='s("sine")').message
    assert cause in studio.cli("doctor").stdout
    broken.unlink()
    assert "does not exist" in studio.cli("doctor").stdout
