"""The face: a call to its frame, many displays, the tick's punctuality and idle traffic.

The displays run in a process of their own, as `python -m benchmarks.suites.face COUNT`.
"""

import json
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import psutil

from benchmarks.bench import Timing
from schemas.face.values import TICK_MS
from tests.face.stand_ins import StandIn
from tests.harness import eventually

_ROUNDS = 300
_STALLED_CALLS = 1000
_TICK_SECONDS = 15
_IDLE_SECONDS = 6
_SONG = 'stack(s("bd*4, ~ sd, hh*8"), note("<c2 eb2 g2 bb1>*8").s("sawtooth").lpf({}))'


def run(bench):
    alone, few, many = (bench.studio() for _ in range(3))
    with _crowd(alone, 1) as (agent, ask):
        _calls(bench, agent, ask)
        _stall(bench, agent, ask)
        _returns(bench, agent)
    alone.stop()
    with _crowd(many, 50) as (agent, ask):
        with _crowd(few, 5) as (other, _):
            five, fifty = bench.time(_intents(other), _intents(agent), rounds=_ROUNDS)
        few.stop()
        bench.ratio("A mood to 50 displays", fifty.p50, five.p50, "one to 5", at_most=2)
        _ticks(bench, many, agent, ask)


def _intents(agent):
    def push(number):
        # Rising confidence in one mood passes the cooldown and the budget, so each call commits.
        reply = agent.call(
            "push_emotion_intent",
            source="INLINE",
            mood="happy",
            intensity=0.5 + number % 2 * 0.4,
            confidence=0.2 + number / 10_000,
        )
        assert reply["outcome"] == "applied", reply
        assert reply["delivered_to"], reply

    return push


def _calls(bench, agent, ask):
    push, called = _intents(agent), []

    def timed_push(number):
        called.append(time.time())
        push(number)

    echo, floor, write = bench.time(bench.echo, bench.floor, timed_push, rounds=_ROUNDS)
    # The last frame may still be on its way.
    time.sleep(0.5)
    scenes = [at for at, _, kind, _ in ask("frames") if kind == "set_scene"][-_ROUNDS:]
    waits = [(shown - at) * 1000 for at, shown in zip(called[-_ROUNDS:], scenes, strict=True)]
    assert min(waits) > 0, "calls and frames are out of step"
    to_frame = Timing.of(waits)
    bench.ratio("A mood, from call to frame", to_frame.p50, echo.p50, "the bare echo", at_most=4)
    bench.ratio("A mood on a display, p50", write.p50, floor.p50, "the floor", at_most=1.5)
    bench.ratio("A mood on a display, p99", write.p99, floor.p99, "the floor", at_most=3)

    ask("frames")
    time.sleep(_IDLE_SECONDS)
    traffic = sum(size for _, size, _, _ in ask("frames")) / _IDLE_SECONDS / 1000
    bench.figure("Idle traffic to a display", traffic, " kB/s", at_most=6.7)


def _stall(bench, agent, ask):
    daemon = psutil.Process(agent.call("get_status")["pid"])

    def memory_after(calls):
        for number in range(calls):
            agent.call("set_face_theme", background=f"#{number:06X}")
        return daemon.memory_info().rss

    ask("stall")
    # The first calls fill the daemon's bounded caches.
    before = memory_after(4 * _STALLED_CALLS)
    growth = (memory_after(_STALLED_CALLS) - before) / 1e6
    bench.figure(f"Memory added by {_STALLED_CALLS:,} calls to a stalled display", growth, " MB")


def _returns(bench, agent):
    display, waits = StandIn(), []
    agent.call("connect_display", host=display.address)
    for seconds_away in (0.5, 1.6, 2.6):
        display.vanish()
        time.sleep(seconds_away)
        display, back = StandIn(port=display.port), time.perf_counter()
        eventually(lambda: display.mood)  # noqa: B023
        waits.append(time.perf_counter() - back)
    display.vanish()
    bench.figure("A restarted display to its scene, worst of 3", max(waits), " s", at_most=3)


def _ticks(bench, studio, agent, ask):
    composer, done, validated = studio.agent(), threading.Event(), []

    def validate():
        assert composer.call("validate_script", script=_SONG.format(len(validated)))["valid"]
        validated.append(True)

    def keep_validating():
        while not done.is_set():
            validate()

    validate()
    ask("stall")
    working = threading.Thread(target=keep_validating)
    working.start()
    ask("frames")
    time.sleep(_TICK_SECONDS)
    frames = ask("frames")
    stalled = sum(display["stalled"] for display in agent.call("list_displays"))
    done.set()
    working.join()
    assert stalled == 1
    stamps = {stamp for *_, stamp in frames}
    assert len(stamps) >= _TICK_SECONDS * 1000 / TICK_MS - 1, "a tick was missed altogether"
    ticks = Timing.of([stamp % TICK_MS for stamp in stamps])
    arrivals = Timing.of([at * 1000 - stamp // TICK_MS * TICK_MS for at, *_, stamp in frames])
    work = f"A tick's lateness with 50 displays, one stalled, and {len(validated)} songs validated"
    bench.figure(f"{work}, p99", ticks.p99, " ms", at_most=10)
    detail = f" (p50 {arrivals.p50:.1f} ms)"
    work = "The same until each stand-in has read it, all in one process, p99"
    bench.figure(work, arrivals.p99, " ms", detail=detail)

    daemon = psutil.Process(agent.call("get_status")["pid"])
    before = sum(daemon.cpu_times()[:2])
    time.sleep(_IDLE_SECONDS)
    share = (sum(daemon.cpu_times()[:2]) - before) / _IDLE_SECONDS
    bench.figure("Ticking for 50 displays", share * 100, "% of a core")


@contextmanager
def _crowd(studio, count):
    pipe = subprocess.PIPE
    command = [sys.executable, "-m", "benchmarks.suites.face", str(count)]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:

        def ask(what):
            print(what, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        studio.configure(face={"displays": ask("addresses")})
        agent = studio.agent()
        while sum(display["connected"] for display in agent.call("list_displays")) < count:
            time.sleep(0.1)
        yield agent, ask


def _serve(count):
    displays = [StandIn() for _ in range(count)]
    for line in sys.stdin:
        answer = None
        match line.strip():
            case "addresses":
                answer = [display.address for display in displays]
            case "stall":
                displays[0].stall()
            case "frames":
                answer = []
                for display in displays:
                    taken, display.received = display.received, []
                    for at, text in taken:
                        message = json.loads(text)
                        answer.append((at, len(text), message["type"], message["ts"]))
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
