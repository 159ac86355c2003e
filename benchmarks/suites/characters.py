"""Reading and editing characters, in a small roster and a large one, and the analyses."""

import json
import random
import time

from benchmarks.bench import Timing
from tests.characters.project import attack, character_files

_MOVES = 100
_ROSTER = 100
_SHEET_ROWS = 200
_ROUNDS = 5


def run(bench):
    small, large = agent_with(bench, characters=1), agent_with(bench, characters=_ROSTER)
    move = {"character_id": "c0", "move_input": "m7"}

    def edit(agent):
        return lambda n: agent.call("update_move", **move, move_data={"damage": n + 100})

    echo, read = bench.time(bench.echo, lambda n: small.call("get_move", **move))
    bench.ratio("get_move", read.p50, echo.p50, "echo", at_most=1.2)
    echo, table = bench.time(
        bench.echo, lambda n: small.call("get_frame_data_table", character_id="c0"), rounds=100
    )
    bench.ratio(f"get_frame_data_table of {_MOVES} moves", table.p50, echo.p50, "echo")
    echo, floor, write, crowded = bench.time(bench.echo, bench.floor, edit(small), edit(large))
    bench.ratio("Durable update_move", write.p50, echo.p50, "echo", at_most=2.5)
    bench.ratio("Durable update_move", write.p50, floor.p50, "the floor", at_most=1.4)
    bench.ratio("Durable update_move, p99", write.p99, floor.p99, "the floor's", at_most=3)
    work = f"update_move among {_ROSTER} characters of {_MOVES} moves"
    bench.ratio(work, crowded.p50, write.p50, "that with one", at_most=1.15)
    _timed(
        bench,
        f"search_moves over {_ROSTER * _MOVES:,} moves",
        large,
        "search_moves",
        where="startup < 5",
    )
    _analyses(bench, small)


def agent_with(bench, characters):
    studio, box = bench.studio(), {"x": 0, "y": -50, "w": 40, "h": 20}
    moves = [
        attack(
            f"m{n}", 3 + n % 20, 3, 12, hitboxes=[{"frames": [3 + n % 20, 5 + n % 20], "box": box}]
        )
        for n in range(_MOVES)
    ]
    for number in range(characters):
        for name, value in character_files(f"c{number}", moves, [("normal", "special")]).items():
            (studio.root / name).parent.mkdir(parents=True, exist_ok=True)
            (studio.root / name).write_text(json.dumps(value, indent=2))
    agent = studio.agent()
    agent.call("list_characters")
    return agent


def _analyses(bench, agent):
    pick, sheet = random.Random(1).randrange, bench.folder() / "moves.csv"
    rows = [
        f"m{n},{'normal' if n % 2 else 'special'},{pick(4, 25)},{pick(2, 6)},{pick(8, 30)},"
        f"{pick(20, 200)},{pick(-2, 10):+},{pick(-8, 4):+}"
        for n in range(_SHEET_ROWS)
    ]
    sheet.write_text(
        "\n".join(["Input,Type,Startup,Active,Recovery,Damage,On hit,On block", *rows])
    )
    (taken,) = bench.time(
        lambda n: agent.call("import_frame_data", character_id=f"big{n}", path=str(sheet)),
        rounds=_ROUNDS,
        warm_up=0,
    )
    bench.figure(f"Importing {_SHEET_ROWS} moves", taken.p50, " ms", at_most=1000)

    big, size = {"character_id": "big0"}, f"on {_SHEET_ROWS} moves"
    agent.call("create_checkpoint", name="imported")
    agent.call(
        "update_cancel_table", **big, add={"tag_rules": [{"from": "normal", "to": "special"}]}
    )
    slower = {**big, "move_input": "m7", "adjust": {"recovery": 2}, "dry_run": True}
    for tool, arguments in {
        "find_combos": big,
        "analyze_blockstrings": big,
        "get_punishes": {"attacker": "big0", "defender": "big1"},
        "get_summary": big,
        "get_patch_notes": {"from": "imported"},
        "render_move": {**big, "move_input": "m7"},
    }.items():
        _timed(bench, f"{tool} {size}", agent, tool, **arguments)
    _timed(bench, f"A dry run's consequences {size}", agent, "update_move", **slower)

    agent.call("update_cancel_table", **big, add={"tag_rules": [{"from": "any", "to": "any"}]})
    agent.call("batch_update_moves", **big, where="true", move_data={"hitstun": 60})
    work = f"find_combos {size} that all cancel into each other (cut short)"
    assert _timed(bench, work, agent, "find_combos", **big, max_length=12)["cut_short"]


def _timed(bench, work, agent, tool, **arguments):
    samples = []
    for _ in range(_ROUNDS):
        started = time.perf_counter()
        reply = agent.call(tool, **arguments)
        samples.append((time.perf_counter() - started) * 1000)
    detail = f" (the first: {samples[0]:,.0f} ms)"
    bench.figure(work, Timing.of(samples).p50, " ms", at_most=1000, detail=detail)
    return reply
