"""What happens to a laptop: sleep, a clock that is set, and git."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from daemon.system.processes import daemon_process
from tests.characters.edits import FILES
from tests.faults.audit import Audit
from tests.harness import Studio, eventually
from tests.spine.git import git
from tests.spine.looking import records
from tests.spine.roster import MOVE, call, damage_on_disk, damage_to, lay_out

# Python reads this at start-up, so the daemon and the adapter see the clock that the test sets.
_MOVABLE_CLOCK = """
import os, time
from pathlib import Path

real_ns = time.time_ns
time.time_ns = lambda: real_ns() + int(Path(os.environ["CLOCK_STEP"]).read_text() or 0) * 10**9
time.time = lambda: time.time_ns() / 1e9
"""


@pytest.mark.slow
def test_sleep_and_a_clock_that_steps_back_disturb_neither_order_nor_undo(tmp_path):
    step = tmp_path / "step"
    step.write_text("0")
    (tmp_path / "sitecustomize.py").write_text(_MOVABLE_CLOCK)
    with Studio(tmp_path / "studio") as studio:
        studio.environment |= {"PYTHONPATH": str(tmp_path), "CLOCK_STEP": str(step)}
        agent = lay_out(studio).agent()
        agent.call("update_move", **damage_to(51))

        # The adapter wakes first, and asks again and again for a call that is still on its way.
        daemon = psutil.Process(daemon_process(studio.workspace).pid)
        daemon.suspend()
        with ThreadPoolExecutor(1) as pool:
            asleep = pool.submit(agent.call, "update_move", **damage_to(52))
            time.sleep(1.2)
            step.write_text(str(8 * 3600))
            daemon.resume()
            assert asleep.result()["files_written"]

        step.write_text(str(-24 * 3600))
        agent.call("update_move", **damage_to(53))
        first, _, last = (record.command.time for record in records(studio)[1:])
        assert last < first - 3600
        lines = [
            entry["line"] for entry in agent.call("get_history", tool="update_move")["entries"]
        ]
        assert [line[-2:] for line in lines] == ["53", "52", "51"]
        agent.call("undo")
        assert damage_on_disk(studio) == 52
        assert agent.call("get_status")["pid"] == daemon.pid


@pytest.mark.slow
@pytest.mark.needs("git")
def test_a_checkout_that_swaps_a_thousand_files_is_taken_in_and_left_as_it_is(studio):
    def commit_moves(numbers, damage):
        move = json.loads(FILES[MOVE]) | {"damage": damage}
        git(studio.root, "rm", "-rq", "--ignore-unmatch", "characters/moss/moves/m*")
        paths = {f"characters/moss/moves/m{n}.json": move | {"input": f"m{n}"} for n in numbers}
        lay_out(studio, {path: json.dumps(value).encode() for path, value in paths.items()})
        git(studio.root, "add", "-A")
        git(studio.root, "commit", "-qm", f"Set damage to {damage}")

    lay_out(studio)
    git(studio.root, "init", "-q")
    commit_moves(range(1000), 10)
    commit_moves(range(100, 1100), 20)
    call(studio, "get_status")
    audit = Audit(studio)

    git(studio.root, "checkout", "-q", "HEAD~")
    eventually(lambda: not audit.differing_files())
    assert git(studio.root, "status", "--porcelain") == ""
    assert call(studio, "get_status")["files"]["unparsed"] == []
    assert {record.command.origin for record in records(studio)} == {"outside"}
