"""One round of each kind of kill. `just faults` runs 200."""

import pytest

from tests.faults.kills import run_trial
from tests.faults.soak import soak


@pytest.mark.slow
def test_no_acknowledged_command_is_lost_or_applied_twice(tmp_path):
    trial = run_trial(tmp_path / "a studio, à l'écart", rounds=6, seed=1)
    assert trial.felt == []
    assert trial.kills.keys() == trial.faults.keys()
    assert all(session.acknowledged for session in trial.sessions()[:2])


@pytest.mark.needs("git")
def test_saves_and_writes_survive_two_agents_an_editor_git_and_kills(tmp_path):
    assert soak(tmp_path, rounds=2, seed=1).lost == []
