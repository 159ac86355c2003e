"""The log notices damage, says where, and is never altered by being looked at."""

import asyncio
import random
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from daemon.log.store import DamagedLog, LogStore
from daemon.log.tables import FORMAT_VERSION
from daemon.log.trace import Trace
from daemon.log.verify import verify
from schemas import config
from schemas.errors import Refusal
from schemas.records import Traffic
from tests.spine.notes import Desk, asynchronous
from tests.spine.roster import flip_bit_in

RECORDS = 40
_VERSION_BYTES = range(60, 64)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    async def write(desk):
        desk.file("first").write_text("from-an-editor")
        await desk.start()
        for number in range(2, RECORDS + 1):
            await desk.set(**{f"note{number % 7}": f"word-{number:03}"})
        await desk.stop()

    desk = Desk(tmp_path_factory.mktemp("written"))
    asynchronous(write)(desk)
    return desk.workspace.root


@pytest.fixture
def desk(written, tmp_path):
    return Desk(shutil.copytree(written, tmp_path / "copy"))


def flip(path, offset, bit=0):
    data = bytearray(path.read_bytes())
    data[offset] ^= 1 << bit
    path.write_bytes(data)


def damage_in(path):
    with pytest.raises(DamagedLog) as caught:
        verify(path)
    return caught.value


def contents(path):
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as db:
        # One bit makes a checksum text, and the store reads it as bytes either way.
        db.text_factory = bytes
        tables = ("records", "blobs", "touches", "undone")
        db.row_factory = sqlite3.Row
        rows = (row for table in tables for row in db.execute(f"SELECT * FROM {table}"))
        return [dict(row) | {"spent": "only a hint"} for row in rows]


def test_a_whole_log_verifies(desk):
    assert verify(desk.workspace.log_file)[1:] == (RECORDS, 1)


def test_a_flipped_bit_is_found_with_its_record(desk):
    flip_bit_in(desk.workspace.log_file, b'"after":"word-017')
    damage = damage_in(desk.workspace.log_file)
    assert damage.position == 17 and "backline restore" in damage.message


def test_a_flipped_bit_in_a_stored_file_is_found(desk):
    with closing(sqlite3.connect(desk.workspace.log_file)) as db, db:
        db.execute("UPDATE blobs SET data = CAST('from-an-editos' AS BLOB)")
    assert damage_in(desk.workspace.log_file).position == 1


def test_any_flipped_bit_is_either_found_or_in_unused_space(desk, tmp_path):
    whole = desk.workspace.log_file
    data, expected, chance, found = whole.read_bytes(), contents(whole), random.Random(1), 0
    used = [offset for offset, byte in enumerate(data) if byte]
    for number in range(300):
        damaged = tmp_path / f"{number}.sqlite"
        damaged.write_bytes(data)
        flip(damaged, offset := chance.choice(used), chance.randrange(8))
        try:
            verify(damaged)
        except Refusal as refusal:
            assert isinstance(refusal, DamagedLog) or offset in _VERSION_BYTES, offset
            found += 1
        else:
            assert contents(damaged) == expected, offset
    assert found > 200


@asynchronous
async def test_a_lost_end_of_the_write_ahead_log_is_found_and_left_as_it_is(desk, tmp_path):
    await desk.start()
    for word in ("one", "two", "three"):
        await desk.set(a=word)
    crashed = Desk(shutil.copytree(desk.workspace.root, tmp_path / "crashed")).workspace.log_file
    ahead = crashed.with_name("log.sqlite-wal")
    flip(ahead, -100)
    before = crashed.read_bytes(), ahead.read_bytes()
    assert damage_in(crashed).position == RECORDS + 3
    with pytest.raises(DamagedLog):
        LogStore(crashed)
    assert (crashed.read_bytes(), ahead.read_bytes()) == before


@pytest.mark.parametrize("kept", [None, 0, 50, 0.5])
def test_a_truncated_or_deleted_log_is_never_taken_for_a_new_one(desk, kept):
    path = desk.workspace.log_file
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2 if kept == 0.5 else kept])
    if kept is None:
        path.unlink()
    with pytest.raises(DamagedLog):
        LogStore(path)


def test_a_log_from_a_later_version_is_refused_untouched(desk):
    path = desk.workspace.log_file
    with closing(sqlite3.connect(path)) as db:
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    before = path.read_bytes()
    with pytest.raises(Refusal, match="Upgrade Backline"):
        LogStore(path)
    assert path.read_bytes() == before


@asynchronous
async def test_nothing_is_built_on_damage_that_lies_before_the_snapshot(desk):
    flip_bit_in(desk.workspace.log_file, b'"after":"word-005')
    await desk.start()
    desk.journal.check()
    with pytest.raises(Refusal, match="record 5 fails its checksum"):
        await desk.set(a="one")
    assert desk.journal.store.head == RECORDS and not desk.file("a").exists()


@pytest.mark.parametrize("left", [None, b"", b"123\n{", "flipped"])
@asynchronous
async def test_a_deleted_or_damaged_snapshot_is_rebuilt(desk, left):
    snapshot = desk.workspace.tables / "snapshot"
    whole = snapshot.read_bytes()
    if left == "flipped":
        flip_bit_in(snapshot, b"word-040")
    elif left is None:
        snapshot.unlink()
    else:
        snapshot.write_bytes(left)
    await desk.start()
    assert desk.word("note5") == "word-040"
    await desk.stop()
    assert len(snapshot.read_bytes().partition(b"\n")[2]) == len(whole.partition(b"\n")[2])


@asynchronous
async def test_writes_that_queue_behind_a_failed_commit_fail_with_it(desk):
    await desk.start()
    append = desk.journal.store.append

    def full(entries):
        raise sqlite3.OperationalError("database or disk is full")

    desk.journal.store.append = full
    refusals = await asyncio.gather(desk.set(a="one"), desk.set(a="two"), return_exceptions=True)
    assert [refusal.code for refusal in refusals] == ["io_error", "io_error"]
    desk.journal.store.append = append
    await desk.set(a="three")
    assert desk.journal.store.record(RECORDS + 1).events[0].changes[0].before is None


def traffic(age_days=0.0, text="x"):
    return Traffic(time.time() - age_days * 24 * 3600, "max", "out", text)


@asynchronous
async def test_the_trace_is_pruned_by_age(tmp_path):
    trace = Trace(tmp_path / "trace.sqlite", config.Trace(days=7))
    for age in (9, 8, 6, 0):
        trace.add(0, traffic(age, text=str(age)))
    await trace.flush()
    assert [traced.entry.text for traced in trace.after(0)] == ["6", "0"]


@asynchronous
async def test_the_trace_stays_within_its_size_and_keeps_the_newest(tmp_path):
    trace = Trace(tmp_path / "trace.sqlite", config.Trace(megabytes=0.5))
    for _ in range(10):
        for _ in range(500):
            trace.add(0, traffic(text="x" * 500))
        await trace.flush()
    numbers = [traced.number for traced in trace.after(0)]
    await trace.close()
    assert numbers == list(range(numbers[0], 5001)) and len(numbers) > 400
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 500_000


@asynchronous
async def test_a_damaged_trace_is_replaced(tmp_path):
    (tmp_path / "trace.sqlite").write_bytes(b"not a database" * 100)
    trace = Trace(tmp_path / "trace.sqlite")
    assert trace.after(0) == []
    trace.add(0, traffic())
    await trace.flush()
    assert len(trace.after(0)) == 1
