"""Songs and clips through the adapter: files, refusals, drafts, outside edits and undo."""

import base64
import json
import random
from urllib.parse import unquote

import pytest

from schemas.commands import Write
from schemas.errors import Refusal
from schemas.music.tools import TOOLSET
from tests.music.edits import EDITS, FILES

SCRIPT = 'setcpm(124/4)\nkick: s("bd*4")\nhats: s("hh*8") // é\n'
SWING = {"action": "append_to_voice", "voice": "hats", "new_content": '.late("[0 .01]*4")'}
REVERB = {"action": "append_to_voice", "voice": "kick", "new_content": ".reverb(1)"}


@pytest.fixture(scope="module")
def agent(shared_studio):
    return shared_studio.agent()


@pytest.fixture
def song(agent, shared_studio, request):
    reply = agent.call("create_project", name=request.node.name[5:60], script=SCRIPT)
    return reply["project_name"], shared_studio.root / reply["path"]


def test_reading_makes_no_music_folder(shared_studio, agent):
    assert agent.call("list_projects")["projects"] == []
    assert agent.call("query_packs")["packs"]
    assert not (shared_studio.root / "music").exists()


def test_a_song_is_a_plain_file_with_a_header(shared_studio, agent):
    made = agent.call(
        "create_project", name="Night Drive", script=SCRIPT, key="Am", data={"a": "\u2028"}
    )

    first, script = (
        (shared_studio.root / "music/songs/night_drive.js").read_text("utf-8").split("\n", 1)
    )
    got = agent.call("get_song", project="night drive")
    assert made["files_written"]
    assert json.loads(first.removeprefix("// "))["name"] == "Night Drive"
    assert "\u2028" not in first
    assert script == got["script"] == SCRIPT
    assert (got["metadata"]["tempo"], got["metadata"]["line_count"]) == (124, 3)
    assert got["data"] == {"a": "\u2028"}
    address, _, shared = got["share_url"].partition("#")
    assert (address, base64.b64decode(unquote(shared)).decode()) == ("https://strudel.cc/", SCRIPT)
    assert agent.refusal("create_project", name="NIGHT-DRIVE").code == "conflict"


@pytest.mark.parametrize(
    ("name", "stem"), [("../../up", "up"), ("CON", "con_"), ("C# ?", "c_sharp"), ("夜", "夜")]
)
def test_any_name_becomes_a_safe_file_name(agent, name, stem):
    assert agent.call("create_project", name=name)["path"] == f"music/songs/{stem}.js"
    assert agent.call("get_song", project=name)["project_name"] == name


def test_a_patch_returns_its_diff_and_can_be_undone(agent, song):
    name, path = song
    before = path.read_bytes()

    reply = agent.call("update_song", project=name, patch=SWING)

    assert (reply["lines_changed"], reply["validation"]["valid"]) == (1, True)
    assert '-hats: s("hh*8") // é\n+hats: s("hh*8").late("[0 .01]*4") // é' in reply["diff"]
    assert ".late(" in path.read_text()
    agent.call("undo", command_id=reply["command_id"])
    assert path.read_bytes() == before


def test_one_bad_patch_refuses_them_all(agent, song):
    name, path = song
    before = path.read_bytes()

    broken = agent.refusal("update_song", project=name, patch=[SWING, REVERB])
    missing = agent.refusal("update_song", project=name, patch=[SWING, SWING | {"voice": "x"}])

    assert (broken.code, broken.details["line"]) == ("validation_error", 2)
    assert broken.details["suggestion"] == "room"
    assert (missing.code, missing.details["patch_index"]) == ("not_found", 1)
    assert path.read_bytes() == before


def test_a_draft_is_marked_until_it_passes(agent, song):
    name, path = song
    mend = {"action": "replace_text", "text": "reverb", "new_content": "room"}

    assert agent.call("update_song", project=name, patch=REVERB, auto_validate=False)["draft"]
    assert '"draft": true' in path.read_text()
    assert not agent.call("validate_script", project=name)["valid"]
    agent.call("update_song", project=name, patch=mend)
    assert not agent.call("get_project_metadata", project=name)["draft"]


def test_a_tempo_that_the_script_does_not_play_at_is_pointed_out(agent, song):
    name, _ = song
    assert "script_tempo" not in agent.call("get_project_metadata", project=name)

    agent.call("update_project_metadata", project=name, tempo=140)

    about = agent.call("get_song", project=name)["metadata"]
    assert (about["tempo"], about["script_tempo"]) == (140, 124)


def test_data_is_merged_or_replaced(agent, song):
    def data_after(**arguments):
        agent.call("update_project_metadata", project=song[0], **arguments)
        return agent.call("get_project_metadata", project=song[0])["data"]

    assert data_after(data={"a": 1, "b": {"c": 2}}) == {"a": 1, "b": {"c": 2}}
    assert data_after(data={"a": None, "b": {"d": 3}}) == {"b": {"c": 2, "d": 3}}
    assert data_after(data={"e": 4}, merge_data=False) == {"e": 4}
    assert agent.call("update_project_metadata", project=song[0], data={"e": 4})["changed"] is False


def test_deleting_needs_confirmation(agent, song):
    name, path = song

    assert agent.refusal("delete_project", project=name).details["field"] == "confirm"
    agent.call("delete_project", project=name, confirm=True)
    assert not path.exists()


def test_a_file_from_an_editor_keeps_its_style_and_unknown_keys(shared_studio, agent, song):
    path = song[1].with_name("From Windows.js")
    text = '// {"tags":"dark, slow","tempo":"124 BPM","mine":1}\n' + SCRIPT
    original = b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()
    path.write_bytes(original)

    got = agent.call("get_song", project="from windows")
    edit = agent.call("update_song", project="From Windows", patch=SWING)

    assert (got["script"], got["metadata"]["tags"]) == (SCRIPT, ["dark", "slow"])
    assert path.read_bytes().startswith(b'\xef\xbb\xbf// {"tags": "dark, slow"')
    assert (path.read_bytes().count(b"\r\n"), b'"mine": 1' in path.read_bytes()) == (4, True)
    agent.call("undo", command_id=edit["command_id"])
    assert path.read_bytes() == original


def test_a_broken_header_is_kept_as_a_comment(agent, song):
    name, path = song
    path.write_text('// {"name": oops}\n' + SCRIPT)

    assert "not JSON" in agent.call("get_song", project=name)["warning"]
    agent.call("update_project_metadata", project=name, key="C")
    assert agent.call("get_song", project=name)["script"] == '// {"name": oops}\n' + SCRIPT


def test_a_long_song_comes_in_pages(agent):
    script = '// "\\\n' * 12_000
    agent.call("create_project", name="long", script=script, auto_validate=False)

    pages = [agent.call("get_song", project="long")]
    while "next_cursor" in pages[-1]:
        pages.append(agent.call("get_song", project="long", cursor=pages[-1]["next_cursor"]))

    assert len(pages) > 1
    assert "".join(page["script"] for page in pages) == script


def test_projects_are_filtered_and_sorted(agent):
    for name, tempo in [("l1", 140), ("l2", 90), ("l3", 120)]:
        agent.call("create_project", name=name, tempo=tempo, tags=["listed"], data={"n": name})

    def names(**arguments):
        return [project["name"] for project in agent.call("list_projects", **arguments)["projects"]]

    assert names(filters={"tags": "listed"}) == ["l3", "l2", "l1"]
    assert names(filters={"tags": ["listed"], "tempo_min": 100}, sort_by="tempo") == ["l3", "l1"]
    assert names(filters={"data.n": "l[12]"}, sort_by="name") == ["l1", "l2"]
    assert names(filters={"name_pattern": "^l\\d", "created_before": "2001-01-01"}) == []
    assert (
        agent.refusal("list_projects", filters={"tempo_mn": 1}).details["suggestion"] == "tempo_min"
    )


def test_a_clip_is_saved_updated_and_deleted(shared_studio, agent):
    tags = {"feeling": ["dark"], "instrument": "bass"}
    agent.call("save_clip", name="Low One", code='note("a1*4")', tags=tags, tempo_range=[130, 120])
    agent.call("update_clip", clip_id="low_one", tags={"feeling": "warm"}, data={"key": "Am"})

    clip = agent.call("get_clip", clip_id="Low One")
    assert clip["tags"] == {"feeling": ["warm"], "instrument": ["bass"]}
    assert (clip["metadata"]["tempo_range"], clip["metadata"]["key"]) == ([120, 130], "Am")
    assert clip["source"] == "music/clips/low_one.js"
    assert agent.refusal("update_clip", clip_id="low_one", code='note("h")').details["column"] == 7
    agent.call("delete_clip", clip_id="low_one", confirm=True)
    assert agent.refusal("get_clip", clip_id="low_one").code == "not_found"


@pytest.mark.slow
def test_random_writes_replay_and_undo_to_the_same_bytes(studio, tmp_path):
    assert set(EDITS) == {c.tool() for c in TOOLSET.commands if issubclass(c, Write)}
    for path, data in FILES.items():
        (studio.root / path).parent.mkdir(parents=True, exist_ok=True)
        (studio.root / path).write_bytes(data)
    agent, chance, landed = studio.agent(), random.Random(1), []

    for tool in sorted(EDITS) * 5:
        try:
            reply = agent.call(tool, **EDITS[tool](chance))
        except Refusal as refusal:
            assert refusal.code in ("not_found", "conflict", "validation_error")
        else:
            landed += [reply["command_id"]] * ("files_written" in reply)
    studio.cli("log", "--export", tmp_path / "session.jsonl")
    studio.cli("replay", tmp_path / "session.jsonl", "--check")
    for command_id in reversed(landed):
        agent.call("undo", command_id=command_id)

    assert len(landed) > 10
    assert studio.files() == FILES
