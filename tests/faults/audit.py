"""What must hold after every fault, judged from the log and the disk without the daemon."""

from collections import defaultdict
from contextlib import closing

from daemon.domains import domains
from daemon.log.store import LogStore
from handlers.state import EMPTY
from projections.files import all_paths, contents
from schemas.changes import same


class Audit:
    def __init__(self, studio):
        self._studio = studio
        self._states = defaultdict(lambda: EMPTY)
        self._logged = defaultdict(list)
        self._from_the_log = {}
        self.position = 0
        self._read_log()
        # Such as the spreadsheets that are there to be imported.
        self._bystanders = {
            path: data for path, data in studio.files().items() if path not in self._from_the_log
        }
        self._outside_edits = len(self._logged["outside"])

    def _read_log(self):
        with closing(LogStore(self._studio.workspace.log_file, read_only=True)) as store:
            for record in store.records(self.position, store.head):
                self._logged[record.command.client].append(record.command)
                for event in record.events:
                    for change in event.changes:
                        state = self._states[event.domain]
                        assert same(state.get(change.subject), change.before), (
                            f"record {record.position} builds on a value that the log never held"
                        )
                        self._states[event.domain] = state.after([change])
            self.position = store.head
            self._from_the_log = dict(self._render(store))

    def _render(self, store):
        for name, domain in domains().items():
            if domain.files:
                files, state = domain.files.format, self._states[name]
                for path in all_paths(files, state):
                    if (data := contents(files, state, path, store.blob)) is not None:
                        yield path, data

    def check(self, sessions):
        self._read_log()
        for session in sessions:
            logged, told = self._logged[session.client], session.acknowledged
            assert [sent.id for sent in logged[: len(told)]] == told, (
                f"{session.client}: the log does not hold what was acknowledged, once and in order"
            )
            assert [sent.tool for sent in logged[len(told) :]] in ([], [session.cut_off]), (
                f"{session.client}: the log holds a command that was refused, or applied twice"
            )
        mistaken = self._logged["outside"][self._outside_edits :]
        assert not mistaken, f"our own writing was taken for a user's edit: {mistaken}"

    def differing_files(self):
        self._read_log()
        expected, found = self._bystanders | self._from_the_log, self._studio.files()
        paths = (path for path in expected | found if not path.startswith(".git/"))
        return sorted(path for path in paths if expected.get(path) != found.get(path))
