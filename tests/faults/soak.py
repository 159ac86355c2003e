"""Two agents, an editor, git and `kill -9` on one workspace. The seed fixes what each does; the
scheduler decides when.

Each agent and the editor own different fields of the same files. The editor reads a file, changes
its own field and saves, so like any editor it can write back a value that an agent has since
changed. Then the save stands, and the log must show that it was the save that changed the value.
"""

import json
import random
import threading
import time
from contextlib import closing, suppress
from itertools import product
from typing import NamedTuple

from daemon.log.store import LogStore
from daemon.system.processes import daemon_process
from projections.files import sha256
from schemas.errors import Refusal
from tests.faults.audit import Audit
from tests.harness import Studio, eventually
from tests.spine.git import commit_all, git
from tests.spine.roster import MOVE, damage_to, lay_out

_MOVES = ("5L", "5M")
_FIELDS = ("damage", "meter")
_SECONDS_TO_COME_BACK = 20


class Raced(NamedTuple):
    lost: list[str]
    writes: int
    merged: int
    conflicts: int


class Editor:
    def __init__(self):
        self.saves = {}

    def save(self, path, way):
        name = f"Save {len(self.saves)}"
        data = json.dumps(eventually(lambda: _move_in(path)) | {"name": name}, indent=2).encode()
        # On Windows a save fails while the daemon reads the file, and an editor tries again.
        if way == "in place":
            eventually(lambda: path.write_bytes(data))
        else:
            (temporary := path.with_name(".saving")).write_bytes(data)
            eventually(lambda: temporary.replace(path))
        self.saves[name] = sha256(data)
        return name

    def stays(self, path, name, store):
        """Whether it has reached the log, and is then in the file."""

        def has_arrived():
            return store.has_blob(self.saves[name]) and (_move_in(path) or {}).get("name") == name

        deadline = time.monotonic() + _SECONDS_TO_COME_BACK
        while not has_arrived():
            if time.monotonic() > deadline:
                return False
            time.sleep(0.001)
        return True


def _move_in(path):
    with suppress(OSError, ValueError):
        return json.loads(path.read_bytes())


def _value(move, field):
    return move["damage"] if field == "damage" else move.get("meter_gain", {}).get("hit")


class Agent(threading.Thread):
    """Sets its own field of some moves to ever new values, without a pause."""

    def __init__(self, studio, field, moves, seed):
        super().__init__()
        self._client, self._field, self._moves = studio.agent(name=field), field, moves
        self._folder = (studio.root / MOVE).parent
        # Writes that were said to be in the file, and were not there a moment later.
        self.missed = set()
        self._random = random.Random(f"{seed} {field}")
        self.may_go, self.is_over, self.turn = threading.Event(), False, threading.Lock()
        self.acknowledged, self.conflicts, self.failures = {}, 0, []
        self._client.call("get_status")
        self.may_go.set()

    def run(self):
        while self.may_go.wait() and not self.is_over:
            with self.turn:
                self._write(self._random.choice(self._moves), 100 + len(self.acknowledged) % 60_000)

    def _write(self, move, value):
        fields = {"damage": value} if self._field == "damage" else {"meter_gain": {"hit": value}}
        try:
            reply = self._client.call(
                "update_move", **damage_to(0) | {"move_input": move, "move_data": fields}
            )
        except Refusal as refusal:
            self.failures += [refusal.message] * (refusal.code != "conflict")
            return
        self.acknowledged[reply["command_id"]] = reply
        self.conflicts += "conflict" in reply
        stored = _move_in(self._folder / f"{move}.json")
        if reply.get("files_written") and stored and _value(stored, self._field) != value:
            self.missed.add((reply["command_id"], self._field))

    def finish(self):
        self.is_over = True
        self.may_go.set()
        self.join()
        assert self.failures == []


def race_saves(studio, way, saves, seed=1):
    """One agent edits one move non-stop, and an editor keeps saving the same file."""
    agent, editor, chance = (
        Agent(lay_out(studio), "damage", ["5L"], seed),
        Editor(),
        random.Random(seed),
    )
    path, lost = studio.root / MOVE, []
    agent.start()
    with closing(LogStore(studio.workspace.log_file, read_only=True)) as store:
        try:
            for _ in range(saves):
                time.sleep(chance.uniform(0, 0.01))
                name = editor.save(path, way)
                lost += [] if editor.stays(path, name, store) else [name]
        finally:
            agent.finish()
    return Raced(lost, len(agent.acknowledged), _check_the_log(studio, [agent]), agent.conflicts)


def soak(root, rounds, seed, report=lambda done: None):
    with Studio(root) as studio:
        lay_out(studio)
        git(studio.root, "init", "-qb", "main")
        commit_all(studio.root)
        git(studio.root, "branch", "other")
        agents = [Agent(studio, field, _MOVES, seed) for field in _FIELDS]
        editor, chance, lost = Editor(), random.Random(seed), []
        for agent in agents:
            agent.start()
        try:
            for number in range(rounds):
                lost += _round(studio, agents, editor, chance, number)
                report(number + 1)
        finally:
            for agent in agents:
                agent.finish()
        merged = _check_the_log(studio, agents)
        writes = sum(len(agent.acknowledged) for agent in agents)
        return Raced(lost, writes, merged, sum(agent.conflicts for agent in agents))


def _round(studio, agents, editor, chance, number):
    lost, killing_at = [], chance.randrange(10)
    with closing(LogStore(studio.workspace.log_file, read_only=True)) as store:
        for count in range(10):
            path = (studio.root / MOVE).with_name(f"{chance.choice(_MOVES)}.json")
            time.sleep(chance.uniform(0, 0.01))
            name = editor.save(path, chance.choice(["in place", "rename-over"]))
            if count == killing_at:
                time.sleep(chance.uniform(0, 0.003))
                eventually(lambda: daemon_process(studio.workspace)).end(patience=0)
            lost += [] if editor.stays(path, name, store) else [name]
    # Git refuses to work on files that change under it, so the agents wait for it.
    for agent in agents:
        agent.may_go.clear()
    with agents[0].turn, agents[1].turn:
        if number % 2:
            git(studio.root, "stash")
            git(studio.root, "stash", "pop")
        else:
            commit_all(studio.root)
            now = git(studio.root, "branch", "--show-current")
            git(studio.root, "checkout", "-q", "other" if now == "main" else "main")
    for agent in agents:
        agent.may_go.set()
    return lost


def _check_the_log(studio, agents):
    """The files are what the log gives, it has each acknowledged write, and only a user's save has
    taken one out of its file. Returns how many saves were merged with a write."""
    audit = Audit(studio)
    eventually(lambda: not audit.differing_files())
    assert studio.json("verify")["ok"]
    assert "Traceback" not in (studio.workspace.private / "daemon.log").read_text()
    acknowledged = {
        id for a in agents for id, r in a.acknowledged.items() if r.get("changed", True)
    }
    missed, waiting, merged = dict(pair for agent in agents for pair in agent.missed), {}, 0
    with closing(LogStore(studio.workspace.log_file, read_only=True)) as store:
        for record in store.records(0, store.head):
            acknowledged.discard(record.command.id)
            merged += "rewrite" in record.events[0].details
            for change, field in product(record.changes_in("characters"), _FIELDS):
                values = (
                    _value(v, field) for v in (change.before, change.after) if v and "damage" in v
                )
                if len(set(values)) > 1:
                    lost = waiting.pop((change.subject, field), None)
                    assert not lost or record.command.origin == "outside", f"{lost} was not written"
                    if missed.get(record.command.id) == field:
                        waiting[change.subject, field] = record.command.id
    assert not acknowledged and not waiting
    return merged
