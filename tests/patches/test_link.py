"""The real bridge script in V8, behind real UDP, driven through the real adapter."""

import json
import re
import socket
from itertools import count

import pytest

from daemon.domains.patches.install import install, script_with, secret_file
from handlers.patches.document import subjects_of
from handlers.patches.model import cords_in
from projections.patches import amxd
from projections.patches.osc import datagram
from schemas.errors import Refusal
from tests.harness import eventually
from tests.patches import project
from tests.patches.standin import Max, connected, create, layers, link_of, wire

_NUMBERS = count()
# A Max that cannot load our files.
BY_SCRIPT = {"loads": False}


@pytest.fixture(scope="module")
def agent(shared_studio):
    return shared_studio.agent()


@pytest.fixture
def device(shared_studio, agent):
    """A device with osc wired to gain, made with Max closed, and alone in the workspace."""
    name = f"Device{next(_NUMBERS)}"
    agent.call("init_device", deviceName=name, width=500, height=300)
    create(agent, "osc", "cycle~", args=[440])
    create(agent, "gain", "*~", y=60, args=[0.5])
    wire(agent, "osc", "gain")
    yield name
    for path in (shared_studio.root / "patches").glob("*"):
        path.unlink()
    eventually(lambda: not link_of(agent)["connected"])


@pytest.fixture
def max(shared_studio, agent, device, request):
    with Max(shared_studio, **getattr(request, "param", {})) as max:
        connected(agent)
        max.catches_up()
        yield max


def objects(agent):
    return {box["id"]: box for box in agent.call("get_patch")["objects"]}


def test_with_max_closed_an_edit_is_saved_and_says_why_it_is_not_delivered(agent, device):
    reply = create(agent, "out", "dac~")
    assert (reply["files_written"], reply["delivered"]) == (True, False)
    assert "Max is not running" in reply["reason"]
    assert agent.call("get_patch")["pending"] == 4


def test_a_port_that_never_answers_is_not_taken_for_max(shared_studio, agent, device):
    with socket.socket(type=socket.SOCK_DGRAM) as deaf:
        deaf.bind(("127.0.0.1", shared_studio.settings["max"]["port"]))
        reply = create(agent, "out", "dac~")
    assert not reply["delivered"] and "closed or busy" in reply["reason"]


def test_a_device_is_built_unasked_and_again_after_a_restart(shared_studio, agent, device):
    before = shared_studio.files()
    for _ in range(2):
        with Max(shared_studio) as max:
            max.catches_up()
            assert max.devices()[device]["size"] == [500, 300]
            assert max.devices()[device]["cords"] == [["osc", 0, "gain", 0]]
    assert shared_studio.files() == before


@pytest.mark.parametrize(
    "max", [{}, {"engine": "js"}, {"deafToSet": True} | BY_SCRIPT], indirect=True
)
def test_each_edit_is_in_max_when_its_reply_says_so(agent, device, max):
    (max.studio.root / "engine.js").write_text("outlets = 1;")
    edits = [
        lambda: create(agent, "times", "*", args=["1."]),
        lambda: create(agent, "engine", "v8"),
        lambda: create(agent, "say", "message", args=["set", 1]),
        lambda: agent.call("batch_create_ui", layers=layers(6)),
        lambda: agent.call("max_update_object", id="osc", text="saw~ 55", x=200),
        lambda: agent.call("max_update_object", id="osc", attrs={"fontsize": 20}),
        lambda: agent.call("inject_engine_code", targetId="engine", filePath="engine.js"),
        lambda: agent.call("map_live_api", parameter="Rate", objectId="37_layer1"),
        lambda: agent.call(
            "map_live_api", parameter="this_device parameters 1", objectId="37_layer1"
        ),
        lambda: agent.call("max_disconnect_objects", sourceId="osc", destId="gain"),
        lambda: agent.call("max_remove_object", id="00_layer0"),
    ]
    for edit in [*edits, *[lambda: agent.call("undo")] * len(edits)]:
        reply = edit()
        assert reply["delivered"] and "warnings" not in reply, reply
        assert max.held() == max.saved()
    assert max.do("received")[0] == [
        "engine",
        "compile",
        (max.studio.root / "engine.js").as_posix(),
    ]
    assert agent.call("get_patch")["pending"] == 0


@pytest.mark.parametrize("max", [BY_SCRIPT], indirect=True)
def test_a_message_boxs_whole_floats_are_neither_claimed_nor_lost(agent, device, max):
    texts = {"moved": "1. 100", "still": "1.0 0.50"}
    for id, text in texts.items():
        reply = create(agent, id, "message", args=[text])
        assert not reply["delivered"] and "whole floats" in reply["reason"]
    with max.closed():
        max.do("move", f"{device}/moved", 77, 88)
    eventually(lambda: objects(agent)["moved"]["x"] == 77)
    assert {id: objects(agent)[id]["text"] for id in texts} == texts


def test_a_message_is_sent_once_and_never_on_catching_up(agent, device, shared_studio):
    missed = agent.call("max_send_message", id="osc", message="reset")
    assert not missed["delivered"] and "not be sent later" in missed["reason"]
    with Max(shared_studio) as max:
        connected(agent)
        for message in (220.5, "set table 1", [1, 2]):
            assert agent.call("max_send_message", id="osc", message=message)["delivered"]
        sent = [["osc", "float", 220.5], ["osc", "set", "table", 1], ["osc", "list", 1, 2]]
        assert max.do("received") == sent


@pytest.mark.parametrize("max", [BY_SCRIPT], indirect=True)
def test_a_batch_is_one_message_if_it_fits_and_else_parts_applied_in_slices(agent, device, max):
    def sent_for(batch):
        max.heard.clear()
        assert agent.call("batch_create_ui", layers=batch)["delivered"]
        texts = {text for address, text in max.heard if address == "/lofi/apply"}
        assert all(len(datagram("/lofi/apply", text)) <= 4000 for text in texts)
        return texts

    assert len(sent_for(layers(5, "few"))) == 1
    assert len(sent_for(layers(900))) > 50
    assert max.held() == max.saved()
    assert max.do("stats")["made"] == 908
    assert max.do("stats")["mostInOneTurn"] <= 400


def test_what_max_rejects_is_taken_back_alone(agent, device, max):
    create(agent, "engine", "v8")
    before = max.studio.files()
    good_and_bad = [
        {"id": "fine", "class": "print"},
        {"id": "no", "class": "x.y~", "external": True},
    ]
    for reason, edit in {
        "no object called vb.stretch~": lambda: create(agent, "x", "vb.stretch~", external=True),
        "did not form": lambda: wire(agent, "engine", "gain", outlet=3),
        "no object called x.y~": lambda: agent.call("build_patch", objects=good_and_bad),
        "no object called z~": lambda: agent.call(
            "max_update_object", id="osc", text="z~", external=True
        ),
    }.items():
        with pytest.raises(Refusal, match=reason):
            edit()
        assert max.studio.files() == before
        assert max.held() == max.saved()
    agent.call("undo")
    assert list(objects(agent)) == ["osc", "gain"]


def test_a_failure_while_rebuilding_marks_the_object_and_changes_no_file(
    agent, device, shared_studio
):
    create(agent, "fx", "vb.stretch~", external=True)
    wire(agent, "gain", "fx")
    before = shared_studio.files()
    with Max(shared_studio) as max:
        eventually(lambda: link_of(agent).get("pending") == 2)
        assert list(max.boxes(device)) == ["osc", "gain"]
        assert objects(agent)["fx"]["reason"] == "Max has no object called vb.stretch~."
        assert shared_studio.files() == before
        assert not agent.call("max_update_object", id="fx", x=300)["delivered"]
        assert not wire(agent, "osc", "fx")["delivered"]
        assert agent.call("max_update_object", id="fx", text="lores~ 500")["delivered"]
        assert max.held() == max.saved()


@pytest.mark.parametrize("max", [{"anyClass": True, "missing": ["poly~"]}], indirect=True)
def test_a_project_runs_only_once_opened_and_is_loaded_whole(agent, device, max):
    for path in ("fx/echo/Echo.amxd", "shared/trim.maxpat"):
        (max.studio.root / "patches" / path.rpartition("/")[2]).write_bytes(project.FILES[path])
    edit = {"deviceName": "Echo.amxd", "id": "obj-2/obj-3"}
    assert agent.call("get_patch", **edit)["pending"] == 0
    assert "init_device opens it" in agent.call("max_update_object", **edit, text="abs")["reason"]
    assert list(max.devices()) == [device]

    saved = max.studio.files()
    agent.call("init_device", deviceName="Echo.amxd")
    assert objects(agent)["obj-10"]["reason"] == "Max has no object called poly~."
    assert max.boxes("Echo.amxd")["obj-9"]["text"] == "0, 1 500"
    assert max.do("searched") == [(max.studio.root / "patches").as_posix()]
    assert max.studio.files() == saved

    loaded = max.do("stats")["loaded"]
    assert agent.call("max_update_object", id="obj-2", x=300)["delivered"]
    assert max.do("stats")["loaded"] == loaded
    # What a script cannot do is loaded, but only after a hand edit has been logged.
    max.do("add", "Echo.amxd", "metro 7", 300, 5)
    assert agent.call("max_update_object", **edit, text="tanh")["delivered"]
    assert '"tanh"' in json.dumps(max.boxes("Echo.amxd")["obj-2"]["contents"])
    assert "metro 7" in [box["text"] for box in max.boxes("Echo.amxd").values()]
    assert agent.call("max_update_object", deviceName="trim", id="obj-3", text="*~ 2.")["delivered"]
    assert "*~ 2." in json.dumps(max.boxes("Echo.amxd")["obj-3"]["loaded"])
    assert "trim" not in max.devices()


@pytest.mark.parametrize("max", [{"noWholePaths": True}], indirect=True)
def test_escapes_reach_max_as_max_saves_them(agent, device, max):
    assert create(agent, "note", "comment", args=[r"one\, two"])["delivered"]
    assert create(agent, "say", "message", args=[r"a\, b, 1."])["delivered"]
    assert max.held() == max.saved()
    create(agent, "typed", "comment", args=[r"three\; four"])
    assert max.boxes(device)["typed"]["text"] == "three; four"


@pytest.mark.parametrize("max", [{"compileError": "no function bang"}], indirect=True)
def test_the_console_a_value_and_the_selection_come_back(agent, device, max, tmp_path):
    (script := max.studio.root / "engine.js").write_text("bang();")
    create(agent, "engine", "v8")
    reply = agent.call("inject_engine_code", targetId="engine", filePath=str(script))
    assert reply["console"] == ["error: v8: no function bang"]
    create(agent, "level", "flonum")
    agent.call("max_send_message", id="level", message=0.5)
    max.do("select", f"{device}/gain")
    seen = agent.call("inspect_max", id="level")
    assert (seen["value"], seen["console"][-1]) == (0.5, "error: v8: no function bang")
    assert (seen["front"]["deviceName"], seen["front"]["selection"]) == (device, ["gain"])

    own = max.studio.root / "patches/trim.maxpat"
    for path in (own, tmp_path / "trim.maxpat"):
        path.write_bytes(project.FILES["shared/trim.maxpat"])
        max.look_at_disk(path.parent)
        max.do("openFile", path.as_posix(), ["*~ 1."], False)
        front = agent.call("inspect_max")["front"]
        if path == own:
            assert (front["deviceName"], front["selection"]) == ("trim", ["obj-3"])
    assert (front["selection"][0]["text"], len(front["cords"])) == ("*~ 1.", 3)


def test_each_host_in_live_passes_nothing_of_its_own(shared_studio):
    paths = install(shared_studio.workspace, shared_studio.root / ".backline/b", "v8")
    devices = [amxd.read(path.read_bytes()) for path in paths if path.suffix == ".amxd"]
    assert [device.type for device in devices] == [b"aaaa", b"iiii", b"mmmm"]
    for device in devices:
        cords = cords_in(subjects_of(json.loads(device.patch), {}))
        assert not [cord for cord in cords if cord.dest in ("plugout~", "midiout")]


def test_an_attribute_that_max_does_not_take_is_reported(agent, device, max):
    reply = create(agent, "back", "panel", attrs={"border": 2})
    assert reply["warnings"] == ["back: Max did not take border as given."]


def test_a_subpatchers_cords_follow_its_ports(agent, device, max):
    create(agent, "sub", "p voice")
    create(agent, "sub/right", "inlet", x=200)
    wire(agent, "gain", "sub")
    assert create(agent, "sub/left", "inlet", x=20)["delivered"]
    assert ["gain", 0, "sub", 1] in max.devices()[device]["cords"]
    for edit in ({"text": "p other"}, {"x": 90}):
        assert agent.call("max_update_object", id="sub", **edit)["delivered"]
        assert max.held() == max.saved()
    assert agent.call("max_remove_object", id="sub/left")["delivered"]
    assert ["gain", 0, "sub", 0] in max.devices()[device]["cords"]


def test_hand_edits_are_logged_unasked_and_can_be_undone(agent, device, max):
    create(agent, "spare", "print")
    before = max.held()
    with max.together():
        max.do("move", f"{device}/gain", 111, 222)
        max.do("retype", f"{device}/osc", "saw~ 55.")
        max.do("add", device, "metro 250", 300, 5, f"{device}/gain")
        max.do("remove", f"{device}/spare")
        max.do("disconnect", f"{device}/osc", 0, f"{device}/gain", 0)
    made = max.do("stats")["made"]
    eventually(lambda: (file := max.saved().get(device)) and "spare" not in file["boxes"])
    saved = objects(agent)
    assert (saved["gain"]["x"], saved["osc"]["text"]) == (111, "saw~ 55.")
    (cord,) = agent.call("get_patch")["cords"]
    assert saved[cord["sourceId"]]["text"] == "metro 250"
    assert max.do("stats")["made"] == made

    (edit, *_) = [e for e in agent.call("get_history", client="Max")["entries"] if device in str(e)]
    assert agent.call("undo", command_id=edit["command_id"])["delivered"]
    assert max.held() == before


def test_a_hand_edit_is_logged_before_the_agents_edit_of_the_same_object(agent, device, max):
    max.do("retype", f"{device}/osc", "cycle~ 99")
    assert agent.call("max_update_object", id="osc", text="cycle~ 1")["delivered"]
    agent.call("undo")
    assert max.boxes(device)["osc"]["text"] == "cycle~ 99"
    max.do("remove", f"{device}/gain")
    assert agent.refusal("max_update_object", id="gain", x=5).code == "not_found"


def test_a_subpatcher_made_by_hand_is_logged_and_rebuilt(shared_studio, agent, device):
    with Max(shared_studio) as max:
        max.catches_up()
        max.do("add", device, "p mine", 200, 20)
        (sub,) = objects(agent).keys() - {"osc", "gain"}
        with max.together():
            max.do("add", f"{device}/{sub}", "inlet", 10, 10)
            max.do("add", f"{device}/{sub}", "live.dial", 90, 10)
            max.do("connect", f"{device}/gain", 0, f"{device}/{sub}", 0)
        assert len(agent.call("get_patch")["cords"]) == 2
    with Max(shared_studio) as max:
        max.catches_up()
        inside = max.boxes(device)[sub]["inside"]["boxes"]
        assert [box["name"] for box in inside] == ["inlet", "live.dial"]


def test_a_hand_edit_waits_in_max_while_its_file_does_not_parse(agent, device, max):
    path = max.studio.root / f"patches/{device}.maxpat"
    good = path.read_bytes()
    path.write_bytes(good[:-9])
    agent.call("get_patch")
    max.do("move", f"{device}/gain", 111, 222)
    eventually(lambda: "parses again" in link_of(agent).get("reason", ""))
    path.write_bytes(good)
    eventually(lambda: objects(agent)["gain"]["x"] == 111)


def test_what_a_running_patch_displays_is_no_edit(agent, device, max):
    create(agent, "shown", "message")
    wire(agent, "osc", "shown", inlet=1)
    before = max.studio.files()
    max.do("retype", f"{device}/shown", "0.731")
    agent.call("get_patch")
    assert max.studio.files() == before


@pytest.mark.parametrize("max", [{}, {"engine": "js"}], indirect=True)
def test_a_saved_bridge_is_brought_up_to_date_and_its_hand_edits_kept(agent, device, max):
    create(agent, "old", "print")
    with max.closed():
        agent.call("max_remove_object", id="old")
        agent.call("max_update_object", id="osc", text="cycle~ 220")
        create(agent, "new", "metro")
        max.do("move", f"{device}/gain", 77, 88)
        max.do("add", device, "print", 300, 5)
    connected(agent)
    saved = objects(agent)
    assert {id.split("_")[0] for id in saved} == {"osc", "gain", "new", "print"}
    assert (saved["gain"]["x"], saved["gain"]["text"]) == (77, "*~ 0.5")
    assert max.boxes(device)["osc"]["text"] == "cycle~ 220"
    assert max.boxes(device).keys() == saved.keys()
    assert max.devices()[device]["cords"] == [["osc", 0, "gain", 0]]


def test_a_device_deleted_in_max_is_built_again(agent, device, max):
    before = max.studio.files()
    max.do("remove", device)
    max.catches_up()
    max.do("remove", device)
    assert create(agent, "out", "dac~")["delivered"]
    agent.call("undo")
    assert max.held() == max.saved() and max.studio.files() == before


def test_a_restarted_daemon_rebuilds_nothing_and_finds_hand_edits(agent, device, max):
    max.studio.stop()
    max.do("remove", f"{device}/gain")
    made = max.do("stats")["made"]
    connected(agent)
    assert list(objects(agent)) == ["osc"]
    assert max.do("stats")["made"] == made


def test_an_edit_of_the_file_reaches_max(agent, device, max):
    path = max.studio.root / f"patches/{device}.maxpat"
    path.write_text(path.read_text().replace("cycle~ 440", "cycle~ 330"))
    max.catches_up()
    assert max.boxes(device)["osc"]["text"] == "cycle~ 330"
    assert max.devices()[device]["cords"] == [["osc", 0, "gain", 0]]


@pytest.mark.parametrize("max", [BY_SCRIPT], indirect=True)
def test_a_replay_builds_in_a_scratch_subpatcher_with_live_cut_off(shared_studio, device, max):
    player = shared_studio.agent()
    create(player, "dial", "live.dial", deviceName=device)
    player.call("map_live_api", parameter="live_set tracks 0 mixer_device volume", objectId="dial")
    player.call("max_send_message", id="dial", message=64)
    session, present = player.call("get_status")["session"], max.held()
    files = shared_studio.files()
    max.heard.clear()
    shared_studio.cli("replay", "--session", session, "--emit", "--speed", "1000")

    bodies = [json.loads(text)["body"] for address, text in max.heard if address == "/lofi/apply"]
    assert {body["device"] for body in bodies} == {f"replay: {device}"}
    ops = [op for body in bodies for op in body["ops"]]
    made = {op["class"] for op in ops if op["op"] == "make"}
    assert made == {"cycle~", "*~", "live.dial", "live.thisdevice", "scale"}
    assert {"op": "send", "id": "dial", "message": ["int", 64]} in ops
    assert (max.held(), shared_studio.files()) == (present, files)
    assert shared_studio.json("replay", "--session", session, "--check")["checked"] == 3


def test_the_secret_is_needed_and_is_written_nowhere_else(agent, device, max):
    _, text = next((a, t) for a, t in reversed(max.heard) if a == "/lofi/apply")
    forged = json.loads(text) | {"key": "0" * 32, "id": 10**6}
    forged["body"] = {"device": device, "ops": [{"op": "close"}]}
    assert json.loads(max.do("deliver", "/lofi/apply", json.dumps(forged)))[0] == []
    assert device in max.devices()
    script = ".backline/b/backline-bridge.js"
    create(agent, "engine", "v8")
    refusal = agent.refusal("inject_engine_code", targetId="engine", filePath=script)
    assert "secret" in refusal.message

    session = agent.call("get_status")["session"]
    shown = max.studio.cli("log", "--session", session).stdout
    assert "[OSC→] /lofi/apply" in shown and "[OSC←]" in shown
    logged = max.studio.workspace.private / "daemon.log"
    eventually(lambda: re.search(r"\d\d:\d\d:\d\d\S* \[OSC→\]", logged.read_text("utf-8")))
    kept = secret_file(max.studio.workspace)
    files = (path for path in max.studio.root.rglob("*") if path.is_file())
    holders = {path.name for path in files if kept.read_bytes() in path.read_bytes()}
    assert holders == {kept.name, "backline-bridge.js"}


def doctor(max, status=0):
    max.studio.configure(music={"browser": "none"})
    return max.studio.json("doctor", "--max", status=status)["findings"]


def test_doctor_tries_the_open_max_and_leaves_nothing_behind(device, max):
    findings = doctor(max)
    tried = {f["topic"]: f["verdict"] for f in findings if f["topic"].startswith("max ")}
    # The stand-in runs no patches.
    assert tried.pop("max runs") == "warning"
    assert len(tried) == 20 and set(tried.values()) == {"ok"}
    assert list(max.devices()) == [device]


_PRINTS = {"audio": "1 48000.", "integers": "1 -1", "pow~": "9.", "lores~": "1.1"}


@pytest.mark.parametrize(
    "max",
    [{"anyClass": True, "prints": {f"backline-{k}": v for k, v in _PRINTS.items()}}],
    indirect=True,
)
@pytest.mark.slow
def test_doctor_tells_where_a_run_differs_from_max(max):
    findings = doctor(max, status=1)
    said = [f["text"] for f in findings if f["topic"] == "max runs"]
    assert "[sig~ 3] to [pow~ 2] gives 9. in Max, 8. in a run" in said
    assert not any("[/ 2]" in text or "nothing in a run" in text for text in said)


@pytest.mark.parametrize("max", [{"anyClass": True}], indirect=True)
def test_doctor_fails_on_a_max_that_breaks_an_assumption(max):
    findings = doctor(max, status=1)
    assert {f["topic"] for f in findings if f["verdict"] == "problem"} == {
        "max ports",
        "max classes",
    }


def test_the_script_keeps_to_what_the_js_object_can_read():
    code = re.sub(r"//.*", "", script_with("0"))
    assert not re.search(
        r"=>|`|\.\.\.|\b(let|const|of|Map|Set|Promise|includes|startsWith)\b[ (]",
        re.sub(r'"[^"]*"', "", code),
    )
