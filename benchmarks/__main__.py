"""Runs the suites named, or all of them, and prints a Markdown table."""

import os
import platform
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.bench import Bench

suites = sorted(path.stem for path in (Path(__file__).parent / "suites").glob("[a-z]*.py"))
if unknown := set(sys.argv[1:]) - set(suites):
    sys.exit(f"There is no suite {', '.join(unknown)}. Choose from {', '.join(suites)}.")

machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
print(f"{machine}, Python {platform.python_version()}")
print("\n| Work | Measured | Target |\n|---|---|---|")
missed = []
for name in sys.argv[1:] or suites:
    with Bench() as bench:
        import_module(f"benchmarks.suites.{name}").run(bench)
        missed += bench.missed
print(f"\nMissed: {'; '.join(missed)}." if missed else "\nEvery target was met.")
