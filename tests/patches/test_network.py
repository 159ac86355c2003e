"""A bad network, taken ports, the wrong bridge, and the original daemon."""

import contextlib
import json
import os
import random
import socket
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count, islice

import pytest

from schemas.errors import Refusal
from tests.harness import eventually, free_port
from tests.patches.edits import EDITS, FILES
from tests.patches.standin import Max, OriginalDaemon, connected, create, layers, link_of, wire

_CLIENTS = 4
_TEXTS = ["cycle~ 220", "*~ 0.5", "* 1.", "saw~ 55."]
_VERBS = [*["create", "wire", "update"] * 3, "remove", "cut", "layers", "subpatcher", "history"]


def mixed_edits(agent, client):
    """Endless edits of the client's own objects, in two devices that all the clients share."""
    rng, names = random.Random(client), (f"c{client}_{number}" for number in count())
    own, cords = {"Drone": [], "Echo": []}, {"Drone": [], "Echo": []}
    yield agent.call("batch_create_ui", deviceName="Echo", layers=layers(40, next(names)))
    while True:
        device = rng.choice(list(own))
        call, ids = partial(agent.call, deviceName=device), own[device]
        place = {"x": rng.randrange(500), "y": rng.randrange(500)}
        verb = rng.choice(_VERBS) if len(ids) > 1 else "create"
        with contextlib.suppress(Refusal):
            if verb == "create" and len(ids) < 12:
                ids.append(next(names))
                yield create(agent, ids[-1], rng.choice(_TEXTS), deviceName=device, **place)
            elif verb in ("create", "remove"):
                yield call("max_remove_object", id=ids.pop(rng.randrange(len(ids))))
            elif verb == "wire" or (verb == "cut" and not cords[device]):
                cords[device].append({"sourceId": rng.choice(ids), "destId": rng.choice(ids)})
                yield call(
                    "max_wire_objects", outlet=0, inlet=rng.randrange(2), **cords[device][-1]
                )
            elif verb == "cut":
                yield call("max_disconnect_objects", **cords[device].pop())
            elif verb == "update":
                change = rng.choice([place, {"text": rng.choice(_TEXTS)}, {"attrs": {"hidden": 1}}])
                yield call("max_update_object", id=rng.choice(ids), **change)
            elif verb == "layers":
                yield call("batch_create_ui", layers=layers(2, next(names)))
                yield agent.call("undo")
            elif verb == "subpatcher":
                sub = next(names)
                made = [{"id": sub, "class": "p"}, {"id": f"{sub}/in", "class": "inlet"}]
                yield call("build_patch", objects=made, cords=[{"sourceId": ids[0], "destId": sub}])
                ids.append(sub)
            else:
                yield agent.call("undo")
                yield agent.call("redo")


@pytest.mark.slow
@pytest.mark.parametrize("edits", [160, 1000])
def test_edits_from_four_clients_over_a_bad_network(studio, edits):
    def work(agent, client):
        landed = (reply for reply in mixed_edits(agent, client) if "delivered" in reply)
        return list(islice(landed, edits // _CLIENTS))

    with Max(studio, trouble=0.2) as max, ThreadPoolExecutor(_CLIENTS) as clients:
        agents = list(clients.map(lambda _: studio.agent(), range(_CLIENTS)))
        for device in ("Drone", "Echo"):
            agents[0].call("init_device", deviceName=device)
        connected(agents[0])
        replies = [reply for own in clients.map(work, agents, count()) for reply in own]
        assert max.held() == max.saved()
        assert min(max.mishaps.values()) > edits // 10

        # A new daemon reads all of Max back, in many parts, and finds nothing to build.
        made = max.do("stats")["made"]
        studio.stop()
        eventually(lambda: (link := link_of(agents[0]))["connected"] and not link["pending"])
        assert "/lofi/more" in dict(max.heard) and max.do("stats")["made"] == made
    assert [reply["delivered"] for reply in replies] == [True] * edits
    # Nothing was rejected, and nothing was mistaken for a hand edit.
    assert not agents[0].call("get_history", client="Max")["entries"]


def test_every_tool_leaves_max_equal_to_the_files(studio):
    for path, data in FILES.items():
        (studio.root / path).parent.mkdir(exist_ok=True)
        (studio.root / path).write_bytes(data)
    agent, rng = studio.agent(), random.Random(1)
    with Max(studio, engine="js") as max:
        connected(agent)
        agent.call("init_device", deviceName="Drone")
        for _ in range(120):
            tool = rng.choice([*EDITS, "undo", "redo", "max_create_object", "max_wire_objects"])
            try:
                agent.call(tool, **EDITS[tool](rng) if tool in EDITS else {})
            except Refusal as refusal:
                assert refusal.code != "internal_error", refusal.message
            held, saved = max.held(), max.saved()
            assert held == {name: saved[name] for name in held}, tool
        assert "Drone" in held


@pytest.mark.slow
def test_a_taken_reply_port_disables_only_the_link_until_it_is_free(studio):
    with socket.socket(type=socket.SOCK_DGRAM) as squatter:
        squatter.bind(("127.0.0.1", 0))
        port = squatter.getsockname()[1]
        studio.configure(max={"reply_port": port})
        agent = studio.agent()
        reply = agent.call("init_device", deviceName="Drone")
        assert reply["files_written"] and not reply["delivered"]
        assert f"reply_port {port} is taken" in eventually(lambda: link_of(agent))["reason"]

    installed = studio.json("max", "install", studio.root / "for max", "--engine", "js")["files"]
    assert "js backline-bridge.js" in json.dumps(
        json.loads((studio.root / installed[0]).read_text())
    )
    if os.name == "posix":
        assert (studio.root / installed[2]).stat().st_mode & 0o077 == 0
    with Max(studio, folder=studio.root / "for max") as max:
        max.catches_up()

    script = studio.root / installed[2]
    script.write_text(script.read_text().replace('SECRET = "', 'SECRET = "other'))
    with Max(studio, folder=script.parent) as max:
        eventually(lambda: "from another workspace" in link_of(agent).get("reason", ""))
        assert not create(agent, "osc", "cycle~")["delivered"]
        assert max.devices() == {}


@pytest.fixture(scope="module")
def agent(shared_studio):
    shared_studio.configure(max={"reply_port": free_port()})
    agent = shared_studio.agent()
    agent.call("init_device", deviceName="Earlier")
    create(agent, "unseen", "print")
    return agent


@pytest.fixture
def original(shared_studio, agent):
    with OriginalDaemon(shared_studio) as original:
        connected(agent)
        yield original


def test_the_seven_tools_reach_the_original_daemon_once_each(shared_studio, agent, original):
    script = shared_studio.root / "engine.js"
    script.write_text("post('hi');")
    replies = [
        agent.call("init_device", deviceName="Flutter"),
        create(agent, "engine", "v8"),
        create(agent, "times", "*", args=[1.0]),
        wire(agent, "engine", "times"),
        agent.call("inject_engine_code", targetId="engine", filePath=str(script)),
        agent.call("max_remove_object", id="times"),
        agent.call("batch_create_ui", layers=layers(100)),
    ]
    assert all(reply["delivered"] and reply["bridge"] == "original" for reply in replies)
    mapped = agent.call("map_live_api", parameter="Rate", objectId="37_layer1", property="value")
    assert not mapped["delivered"] and "maps nothing" in mapped["reason"]

    sent = original.commands()
    assert sent[:6] == [
        ("/lofi/init", {"deviceName": "Flutter", "width": 600, "height": 400}),
        ("/lofi/create", {"id": "engine", "class": "v8", "args": [], "x": 10, "y": 10}),
        ("/lofi/create", {"id": "times", "class": "* 1.", "args": [], "x": 10, "y": 10}),
        ("/lofi/wire", {"sourceId": "engine", "outlet": 0, "destId": "times", "inlet": 0}),
        ("/lofi/inject", {"targetId": "engine", "filePath": script.as_posix()}),
        ("/lofi/remove", {"id": "times"}),
    ]
    names = [layer["name"] for _, batch in sent[6:-1] for layer in batch["layers"]]
    assert names == sorted(layer["name"] for layer in layers(100))
    assert sent[-1][0] == "/lofi/map"


def test_what_the_original_cannot_do_is_recorded_and_reported(agent, original):
    agent.call("init_device", deviceName="Second")
    create(agent, "osc", "cycle~")
    before = original.commands()
    for reply in (
        agent.call("max_update_object", id="osc", x=99),
        agent.call("undo"),
        create(agent, "more", "print", deviceName="Earlier"),
    ):
        assert reply["files_written"] and not reply["delivered"]
        assert "original LOFI_Daemon" in reply["reason"]
    assert original.commands() == before


def test_the_originals_error_takes_the_command_back(agent, original):
    agent.call("init_device", deviceName="Earlier")
    create(agent, "clock", "metro")
    with pytest.raises(Refusal, match="Object not found"):
        wire(agent, "clock", "unseen")
    assert agent.call("get_patch")["cords"] == []


@pytest.mark.slow
def test_a_lost_reply_from_the_original_is_not_retried(agent, original):
    agent.call("init_device", deviceName="Third")
    original.loses_replies = True
    reply = create(agent, "once", "print")
    assert not reply["delivered"] and "sent once" in reply["reason"]
    assert [address for address, _ in original.commands()] == ["/lofi/init", "/lofi/create"]
