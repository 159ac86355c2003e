"""A log of a million records against one of a thousand."""

import time

import msgspec

from benchmarks.bench import Timing
from daemon.log import synced_files
from daemon.log.states import Snapshot, fold
from daemon.log.store import Entry, LogStore
from schemas.changes import Change

_BATCH = 10_000
_MOVE = {"character_id": "ash", "move_input": "5L"}


def run(bench):
    small, large = studio_with(bench, 1_000), studio_with(bench, 1_000_000)

    store = LogStore(large.workspace.log_file, read_only=True)
    started = time.perf_counter()
    fold(store, Snapshot(), store.head)
    rate = store.head / (time.perf_counter() - started)
    store.close()
    bench.figure("Folding the log, checksums included", rate, " events/s", at_least=100_000)

    agents = [studio.agent() for studio in (small, large)]
    for agent in agents:
        agent.call("get_status")
        started = time.perf_counter()
        agent.call("get_history")
    work = "With a million records: the first get_history"
    bench.figure(work, time.perf_counter() - started, " s", at_most=2)

    starts = [[], []]
    for _ in range(5):
        for studio, samples in zip((small, large), starts, strict=True):
            studio.stop()
            started = time.perf_counter()
            studio.cli("start")
            samples.append((time.perf_counter() - started) * 1000)
    _compare(bench, "start-up", *map(Timing.of, starts))

    def both(call, rounds):
        return bench.time(*(lambda n, a=agent: call(a, n) for agent in agents), rounds=rounds)

    def write(agent, number):
        agent.call("update_move", **_MOVE, move_data={"damage": 5000 + number})

    _compare(bench, "a write", *both(write, 300))
    _compare(bench, "an undo", *both(lambda agent, _: agent.call("undo"), 200))
    _compare(bench, "a page of history", *both(lambda agent, _: agent.call("get_history"), 100))


def _compare(bench, work, small, large):
    bench.ratio(f"With a million records: {work}", large.p50, small.p50, "a thousand", at_most=2)


def studio_with(bench, records):
    """A real update_move's record, repeated with new values, which is quicker than calling."""
    studio = bench.studio()
    with studio.agent() as agent:
        agent.call("create_character", character_id="ash")
        timing = {"input": "5L", "startup": 4, "active": 2, "recovery": 8}
        agent.call("create_move", character_id="ash", move_data=timing, default_boxes=True)
        agent.call("update_move", **_MOVE, move_data={"damage": 1})
    studio.stop()

    store = LogStore(studio.workspace.log_file)
    model = store.record(store.head)
    (event,) = model.events
    (change,) = event.changes
    replace, value = msgspec.structs.replace, change.after
    while store.head < records:
        entries = []
        for position in range(store.head + 1, min(records, store.head + _BATCH) + 1):
            # The last value is the one that the file holds.
            damage = 1 if position == records else 2 + position % 1000
            before, value = value, value | {"damage": damage}
            record = replace(
                model,
                position=position,
                command=replace(
                    model.command, id=f"{position:021x}", session=f"s{position // 500}"
                ),
                events=(replace(event, changes=(Change(change.subject, before, value),)),),
            )
            entries.append(Entry(record, msgspec.json.encode(record), {}))
        store.append(entries)
    for domain in ("characters", "patches", "music", "exports"):
        synced_files.save(store, domain, store.head, [])
    store.close()
    return studio
