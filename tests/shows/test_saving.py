"""Shows as files: checked when saved, undone, proposed and edited from outside."""

import json

import pytest

from tests.harness import eventually
from tests.patches.standin import create

SONG = """\
const kick = s("bd*4")
const bass = note("a1 c2").s("sawtooth").lpf("400 800")
const intro = stack(kick)
const drop = stack(kick, bass)
$: arrange([2, intro], [2, drop])
"""
NOD = {"voice": "kick", "gesture": "nod"}
BOX = {"voice": "bass", "deviceName": "Synth", "id": "notes"}
GRIN = {"at": "drop", "tool": "set_emotion", "arguments": {"mood": "happy"}}
SAY = {"at": 1, "tool": "say"}
AGAIN = {"at": 5, "tool": "play_show", "arguments": {"name": "Wrong", "section": "dorp"}}
WRITTEN = {"text": "Go", "output_path": "exports/go.wav"}


@pytest.fixture(scope="module", autouse=True)
def project(agent):
    agent.call("create_project", name="Night", script=SONG)
    agent.call("init_device", deviceName="Synth")
    create(agent, "notes", "unpack 0 0")


@pytest.fixture
def show(agent, shared_studio):
    path = agent.call("save_show", name="Gig", song="Night", routes=[NOD, BOX], cues=[GRIN])["path"]
    yield shared_studio.root / path
    (shared_studio.root / path).unlink(missing_ok=True)


@pytest.mark.parametrize(
    ("given", "field", "suggestion"),
    [
        ({"song": "Nihgt"}, "song", "night"),
        ({"routes": [NOD | {"voice": "kik"}]}, "routes[0].voice", "kick"),
        ({"routes": [NOD, NOD | {"gesture": "nodd"}]}, "routes[1].gesture", "nod"),
        ({"routes": [BOX | {"deviceName": "Synht"}]}, "routes[0].deviceName", "Synth"),
        ({"routes": [BOX | {"id": "ntoes"}]}, "routes[0].id", "notes"),
        ({"routes": [BOX | {"control": "lfp"}]}, "routes[0].control", "lpf"),
        ({"cues": [GRIN | {"at": "dorp"}]}, "cues[0].at", "drop"),
        ({"cues": [GRIN | {"at": 9}]}, "cues[0].at", None),
        ({"cues": [GRIN | {"at": 0}]}, "cues[0].at", None),
        ({"cues": [GRIN | {"tool": "set_emoton"}]}, "cues[0].tool", "set_emotion"),
        ({"cues": [GRIN | {"tool": "delete_project"}]}, "cues[0].tool", None),
        ({"cues": [GRIN | {"arguments": {"mood": "hapy"}}]}, "cues[0].arguments.mood", "happy"),
        ({"cues": [GRIN | {"arguments": {"modo": "sad"}}]}, "cues[0].arguments.modo", "mood"),
        ({"cues": [SAY | {"arguments": {"txet": "Go"}}]}, "cues[0].arguments.txet", "text"),
        ({"cues": [SAY | {"arguments": {"text": "Go " * 400}}]}, "cues[0].arguments.text", None),
        ({"cues": [AGAIN]}, "cues[0].arguments.section", "drop"),
        ({"cues": [SAY | {"arguments": WRITTEN}]}, "cues[0].arguments.output_path", None),
    ],
)
def test_a_mistake_is_refused_with_the_nearest_right_name(
    agent, shared_studio, given, field, suggestion
):
    refusal = agent.refusal("save_show", **{"name": "Wrong", "song": "Night"} | given)
    assert (refusal.details["field"], refusal.details.get("suggestion")) == (field, suggestion)
    assert "shows/wrong.json" not in shared_studio.files()


def test_a_cue_must_name_the_device_if_several_have_its_box(agent):
    cue = {"at": 1, "tool": "max_send_message", "arguments": {"id": "notes", "message": 1}}
    save = {"tool": "save_show", "arguments": {"name": "Two", "song": "Night", "cues": [cue]}}
    assert agent.call("batch", steps=[save], dry_run=True)["results"][0]["cues"] == 1
    twin = [
        {"tool": "init_device", "arguments": {"deviceName": "Twin"}},
        {"tool": "build_patch", "arguments": {"objects": [{"id": "notes", "class": "print"}]}},
    ]
    refusal = agent.refusal("batch", steps=[*twin, save])
    assert refusal.details["field"] == "cues[0].arguments.deviceName"


def test_a_show_is_read_back_with_its_songs_voices_and_sections(agent, show):
    found = agent.call("get_show", name="gig")
    assert (found["routes"], found["cues"], found["problems"]) == ([NOD, BOX], [GRIN], [])
    assert found["sections"] == [
        {"name": "intro", "bars": [1, 2]},
        {"name": "drop", "bars": [3, 4]},
    ]
    assert (found["voices"], found["unrouted"]) == (["kick", "bass"], ["kick"])
    assert [each["name"] for each in agent.call("get_show")["shows"]] == ["Gig"]


def test_an_edit_and_a_deletion_are_undone_and_a_proposal_waits(agent, show):
    before = show.read_bytes()
    agent.call("save_show", name="Gig", cues=[], proposal="quiet")
    assert show.read_bytes() == before
    agent.call("accept_proposal", name="quiet")
    assert json.loads(show.read_bytes()) == json.loads(before) | {"cues": []}
    agent.call("delete_show", name="Gig")
    assert not show.exists()
    agent.call("undo")
    agent.call("undo")
    assert show.read_bytes() == before


def test_a_batch_saves_a_show_with_the_song_that_it_makes(agent):
    steps = [
        {"tool": "create_project", "arguments": {"name": "New", "script": 'kick: s("bd")'}},
        {"tool": "save_show", "arguments": {"name": "New", "song": "New", "routes": [NOD]}},
    ]
    assert agent.call("batch", steps=steps, dry_run=True)["dry_run"]


def test_an_edit_that_takes_away_what_a_show_uses_warns_of_it(agent, show):
    removed = agent.call("max_remove_object", deviceName="Synth", id="notes", dry_run=True)
    assert "the show 'Gig' uses. routes[1].id" in removed["warnings"][-1]
    renamed = {"action": "replace_script", "new_content": SONG.replace("drop", "peak")}
    edited = agent.call("update_song", project="Night", patch=[renamed])
    assert "cues[0].at" in edited["warnings"][-1]
    assert "cues[0].at" in agent.call("get_show", name="Gig")["problems"][0]
    agent.call("undo", command_id=edited["command_id"])
    assert agent.call("get_show", name="Gig")["problems"] == []


def test_the_loss_of_a_cued_shows_song_is_put_down_to_the_cue(agent, show):
    cue = {"at": 2, "tool": "play_show", "arguments": {"name": "Gig"}}
    steps = [
        {"tool": "create_project", "arguments": {"name": "Opener", "script": SONG}},
        {"tool": "delete_project", "arguments": {"project": "Night", "confirm": True}},
        {"tool": "save_show", "arguments": {"name": "Set", "song": "Opener", "cues": [cue]}},
    ]
    refusal = agent.refusal("batch", steps=steps)
    assert "cues[0].arguments.name: The show 'Gig' cannot be played" in refusal.message


def test_a_cloned_file_does_nothing_and_cannot_cue_a_write(agent, show, shared_studio):
    wipe = {"at": 1, "tool": "delete_project", "arguments": {"project": "Night", "confirm": True}}
    show.write_text(json.dumps({"song": "Night", "cues": [wipe], "autoplay": True}))
    assert "cannot be cued" in agent.call("get_show", name="Gig")["problems"][0]
    assert agent.refusal("play_show", name="Gig").details["field"] == "cues[0].tool"
    assert not agent.call("get_status")["links"]["shows"]["playing"]
    assert "cannot be cued" in shared_studio.cli("check", status=1).stdout


def test_keys_that_the_user_added_stay_and_a_broken_file_is_left_alone(agent, show):
    show.write_text(json.dumps({"venue": "Hall"} | json.loads(show.read_bytes()), indent=4))
    agent.call("save_show", name="Gig", routes=[NOD])
    assert show.read_text().startswith('{\n    "venue": "Hall"')
    show.write_text("{")
    eventually(lambda: agent.call("get_show").get("unreadable"))
    assert agent.refusal("save_show", name="Gig", routes=[]).code == "conflict"
    assert show.read_text() == "{"


def test_another_host_must_be_listed(agent, shared_studio):
    show = {"name": "Far", "song": "Night", "dry_run": True}
    routes = [{"voice": "bass", "osc": "Stage.example:7000/bass"}]
    refusal = agent.refusal("save_show", **show, routes=routes)
    assert refusal.details["suggestion"] == '[shows] hosts = ["stage.example"]'
    shared_studio.configure(shows={"hosts": ["stage.example"]})
    assert agent.call("save_show", **show, routes=routes)["routes"] == 1
