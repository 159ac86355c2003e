"""`replay --emit`, watched from a display."""

import json
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

from tests.face.stand_ins import StandIn
from tests.harness import eventually

START, FIRST, SECOND, PRESENT = "#FFFFFF", "#000001", "#000002", "#000003"


@pytest.fixture(scope="module")
def stage(shared_studio):
    """A performance that is over, and a display that shows the present."""
    with StandIn() as shared_studio.display:
        performer, host = shared_studio.agent(), shared_studio.agent()
        host.call("connect_display", host=shared_studio.display.address)
        performer.call("set_face_theme", background=FIRST)
        performer.call("create_character", character_id="unseen")
        performer.call("set_face_theme", background=SECOND)
        performer.call("perform_gesture", gesture="speak", seconds=120)
        shared_studio.session = performer.call("get_status")["session"]
        host.call("set_face_theme", background=PRESENT)
        shared_studio.host = host
        yield shared_studio


def shows(stage, colour):
    return stage.display.shapes["background"]["style"]["fill"] == colour


@contextmanager
def stepping(stage):
    command = stage.command("replay", "--session", stage.session, "--emit", "--step")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, env=stage.environment, **pipes) as player:
        try:
            assert "Press Enter" in player.stderr.readline()
            eventually(lambda: shows(stage, START))
            yield player
        finally:
            player.kill()


@pytest.mark.slow
def test_an_exported_file_plays_at_its_pace_to_the_end_of_its_last_gesture(stage, tmp_path):
    report = tmp_path / "bug.report"
    stage.cli("log", "--session", stage.session, "--export", report)
    lines = [json.loads(line) for line in report.read_text().splitlines()]
    for record in [line["record"] for line in lines if line["type"] == "record"][2:]:
        record["command"]["time"] += 100
    report.write_text("\n".join(map(json.dumps, lines)))
    eventually(lambda: shows(stage, PRESENT))
    began, head = time.time(), stage.host.call("get_status")["position"]

    assert stage.json("replay", report, "--emit", "--speed", 200)["played"] == 3
    eventually(lambda: shows(stage, PRESENT))
    shown = {}
    for at, text in stage.display.received:
        if at > began and (scene := json.loads(text)["payload"].get("scene")):
            shown.setdefault(scene["scene"][0]["style"]["fill"], at)
    assert list(shown) == [START, FIRST, SECOND, PRESENT]
    # A busy machine can make a frame late, the first included, so these leave room.
    assert shown[SECOND] - shown[START] > 100 / 200 / 2
    assert shown[PRESENT] - shown[START] > (100 + 120 * 0.75) / 200 * 0.8
    assert stage.host.call("get_status")["position"] == head


def test_enter_plays_each_step_that_hardware_shows(stage):
    with stepping(stage) as player:
        for colour in (FIRST, SECOND):
            print(file=player.stdin, flush=True)
            eventually(lambda colour=colour: shows(stage, colour))
        second = stage.cli("replay", "--session", stage.session, "--emit", status=1)
        assert "Another replay" in second.stderr
        printed, _ = player.communicate("\n\n")
    assert "3/3" in printed and "face: speak for 120 s" in printed
    eventually(lambda: shows(stage, PRESENT))


@pytest.mark.needs("signals")
def test_an_interrupted_replay_returns_to_the_present(stage):
    with stepping(stage) as player:
        player.send_signal(signal.SIGINT)
        player.wait()
    assert "history" not in stage.host.call("get_status")["links"]
    eventually(lambda: shows(stage, PRESENT))


@pytest.mark.slow
def test_a_killed_replay_returns_to_the_present(stage):
    with stepping(stage) as player:
        player.kill()
    assert stage.host.call("get_status")["links"]["history"] == {"replaying": True}
    eventually(lambda: shows(stage, PRESENT))


def test_stopping_the_daemon_returns_to_the_present_and_it_stays_stopped(stage):
    with stepping(stage) as player:
        stage.stop()
        eventually(lambda: shows(stage, PRESENT))
        assert "has stopped" in player.stderr.readline()
    assert not stage.json("status", status=1)["running"]
