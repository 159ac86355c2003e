"""What a suite is given: workspaces, the two baselines, a stopwatch and the table of results."""

import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from daemon.mcp.client import StdioClient
from tests.harness import Studio

ECHO = [sys.executable, "-m", "benchmarks.baseline"]


class Timing(NamedTuple):
    """In milliseconds."""

    p50: float
    p99: float

    @classmethod
    def of(cls, samples):
        ordered = sorted(samples)
        return cls(statistics.median(ordered), ordered[int((len(ordered) - 1) * 0.99)])


class Bench(ExitStack):
    def __init__(self):
        super().__init__()
        self.missed = []
        self._echo = self.enter_context(StdioClient(ECHO, "bench"))
        floor = [sys.executable, "-m", "benchmarks.floor", "adapter", str(self.folder())]
        self._floor = self.enter_context(StdioClient(floor, "bench"))

    def folder(self):
        return Path(self.enter_context(tempfile.TemporaryDirectory(prefix="backline-bench-")))

    def studio(self):
        return self.enter_context(Studio(self.folder()))

    def echo(self, number):
        self._echo.call("echo", number=number)

    def floor(self, number):
        self._floor.call("echo", number=number)

    def time(self, *calls, rounds=500, warm_up=20):
        """Time the calls in turn, so that all meet the same noise. Each is given the round."""
        samples = [[] for _ in calls]
        for number in range(warm_up + rounds):
            for call, taken in zip(calls, samples, strict=True):
                started = time.perf_counter()
                call(number)
                taken.append((time.perf_counter() - started) * 1000)
        return [Timing.of(taken[warm_up:]) for taken in samples]

    def ratio(self, work, measured, baseline, of, at_most=None, unit="ms"):
        detail = f" {of} ({measured:,.2f} {unit} against {baseline:,.2f})"
        self.figure(work, measured / baseline, "x", at_most, detail=detail)

    def figure(self, work, value, unit, at_most=None, at_least=None, detail=""):
        target = ""
        if at_most is not None or at_least is not None:
            met = value <= at_most if at_most is not None else value >= at_least
            bound = f"at most {at_most:,}" if at_most is not None else f"at least {at_least:,}"
            target = f"{bound}{unit}" + ("" if met else ": **missed**")
            self.missed += [] if met else [work]
        shown = f"{value:,.0f}" if value >= 100 else f"{value:.2f}"
        print(f"| {work} | {shown}{unit}{detail} | {target} |", flush=True)
