"""Framesmith's way of naming a project: by its characters folder."""

import json
import subprocess

import pytest

from daemon.domains.characters.sample import sample_files
from daemon.system import platform
from tests.harness import Agent


def _mcp(*options):
    return platform.python_module("daemon.cli", "mcp", *map(str, options))


def _refused(studio, *options):
    done = subprocess.run(
        _mcp(*options), capture_output=True, text=True, input="", env=studio.environment
    )
    assert done.returncode == 1
    return " ".join(done.stderr.split())


@pytest.mark.slow
def test_a_folder_of_another_name_is_remembered_and_never_mixed_up(studio):
    for name, data in sample_files("fighters/ember").items():
        (studio.root / name).parent.mkdir(parents=True, exist_ok=True)
        (studio.root / name).write_bytes(data)
    fighters, jab = studio.root / "fighters", {"character_id": "ember", "move_input": "5L"}
    with Agent(_mcp("--characters", fighters), "test", studio.environment) as agent:
        agent.call("update_move", **jab, move_data={"damage": 31})
    by_variable = studio.environment | {"FRAMESMITH_CHARACTERS_DIR": str(fighters)}
    with Agent(_mcp(), "test", by_variable) as agent:
        assert agent.call("get_move", **jab)["damage"] == 31
    assert "is serving the characters in" in _refused(
        studio, "--characters-dir", studio.root / "others"
    )

    studio.stop()
    studio.cli("call", "update_move", json.dumps(jab | {"move_data": {"damage": 32}}))
    assert json.loads((fighters / "ember/states/5L.json").read_text())["damage"] == 32
    assert not (studio.root / "characters").exists()


def test_the_option_cannot_contradict_the_config(studio):
    studio.configure(characters={"path": "roster"})
    assert "config file keeps the characters in" in _refused(studio, "-c", studio.root / "others")
