"""`just faults`: the full run of kills, with its figures."""

import argparse
import shutil
import statistics
import sys
import tempfile
import time

from tests.faults.clients import DOMAINS
from tests.faults.kills import run_trial

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--rounds", type=int, default=200)
parser.add_argument("--seed", type=int, default=1)
options = parser.parse_args()


def report(done):
    if done % 10 == 0:
        print(f"{done} of {options.rounds} rounds", file=sys.stderr)


root, started = tempfile.mkdtemp(prefix="backline-faults-"), time.monotonic()
print(f"If a check fails, the workspace stays in {root}", file=sys.stderr)
trial = run_trial(root, options.rounds, options.seed, report)
shutil.rmtree(root)

acknowledged = sum(len(session.acknowledged) for session in trial.sessions())
print(f"{options.rounds} rounds, seed {options.seed}, {time.monotonic() - started:.0f} s")
print(f"Domains: {', '.join(DOMAINS)}")
for fault, count in trial.kills.items():
    print(f"  {count:4} x {fault}")
print(f"Batches caught with only some of their files written: {trial.torn_batches}")
print(f"Writes acknowledged: {acknowledged:,}; refused by a rule: {trial.refusals():,}")
print(f"Records verified: {trial.records:,}")
print(
    "From the kill until every client had been answered again: "
    f"median {statistics.median(trial.recoveries):.1f} s, longest {max(trial.recoveries):.1f} s"
)
print("None was lost or applied twice, and the files matched the log after every round.")
print(f"Errors that reached a client: {len(trial.felt)}", *trial.felt, sep="\n  ")
sys.exit(bool(trial.felt))
