"""Many clients at once, and a long day's calls."""

import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from benchmarks.bench import Timing
from schemas.errors import Refusal

_CLIENTS = 8
_WRITES = 800
_MIXED_CALLS = 100_000
_MOVE = {"input": "5L", "startup": 4, "active": 2, "recovery": 8}


def run(bench):
    studio = bench.studio()
    agents = [studio.agent() for _ in range(_CLIENTS)]
    for seat, agent in enumerate(agents):
        agent.call("create_character", character_id=f"c{seat}")
        agent.call("create_move", character_id=f"c{seat}", move_data=_MOVE, default_boxes=True)

    alone, together = [], []
    for _ in range(3):
        alone.append(_WRITES / _seconds(agents[:1], _write, _WRITES))
        together.append(_WRITES / _seconds(agents, _write, _WRITES))
    one, many = Timing.of(alone).p50, Timing.of(together).p50
    detail = f" one client's rate ({many:,.0f} a second against {one:,.0f})"
    bench.figure("Eight clients writing at once", many / one, "x", at_least=2, detail=detail)

    daemon = psutil.Process(agents[0].call("get_status")["pid"])
    _seconds(agents, _mixed, _MIXED_CALLS // 5)
    warm = daemon.memory_info().rss / 1e6
    _seconds(agents, _mixed, _MIXED_CALLS * 4 // 5)
    end = daemon.memory_info().rss / 1e6
    work = f"Daemon's memory after {_MIXED_CALLS:,} mixed calls"
    bench.ratio(work, end, warm, "that after the first fifth", at_most=1.1, unit="MB")


def _seconds(agents, call, calls):
    def work(seat):
        for number in range(calls // len(agents)):
            call(agents[seat], f"c{seat}", number)

    started = time.perf_counter()
    with ThreadPoolExecutor(len(agents)) as pool:
        list(pool.map(work, range(len(agents))))
    return time.perf_counter() - started


def _write(agent, character, number):
    agent.call(
        "update_move", character_id=character, move_input="5L", move_data={"damage": number + 1}
    )


def _mixed(agent, character, number):
    """Of every twenty: three writes, an undo, a refusal and fifteen reads."""
    turn = number % 20
    if turn < 3:
        _write(agent, character, number)
    elif turn == 3:
        agent.call("undo")
    elif turn == 4:
        try:
            agent.call("get_move", character_id=character, move_input=f"{number}X")
        except Refusal:
            return
    elif turn < 8:
        agent.call("get_current_emotion")
    else:
        agent.call("get_move", character_id=character, move_input="5L")
