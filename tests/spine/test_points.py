"""Reading the past from several threads."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait

from daemon.core import points
from daemon.log.states import nearest_fold
from schemas.changes import Subject
from tests.spine.notes import Desk, asynchronous


@asynchronous
async def test_reads_of_one_position_share_a_fold_that_holds_up_no_other(tmp_path, monkeypatch):
    desk = await Desk(tmp_path).start()
    for word in ("one", "two", "three"):
        await desk.set(note=word)
    held, other = desk.journal.head - 2, desk.journal.head - 1
    folded, may_finish = [], threading.Event()

    def fold(store, known, position):
        folded.append(position)
        if position == held:
            assert may_finish.wait(30)
        return nearest_fold(store, known, position)

    def word_at(position):
        return desk.core.timeline.states_at(position)["notes"].get(Subject("note", "word"))

    monkeypatch.setattr(points, "nearest_fold", fold)
    with ThreadPoolExecutor() as pool:
        reads = [pool.submit(word_at, held) for _ in range(3)]
        wait(reads, timeout=0.1)
        assert word_at(other) == "two"
        may_finish.set()
    assert [read.result() for read in reads] == ["one"] * 3
    assert sorted(folded) == [held, other]
    await desk.stop()
