"""`replay --into`: builds a past workspace in a new folder. The live one is only read."""

from collections.abc import Callable, Mapping
from pathlib import Path

from daemon.core.domain import Domain
from daemon.core.points import position_of
from daemon.files.disk import Disk
from daemon.log import synced_files
from daemon.log.rewrite import append_all
from daemon.log.states import Snapshot, fold, load_snapshot, nearest_fold
from daemon.log.store import LogStore
from daemon.system.workspace import Workspace
from handlers.history.recording import LeftOut, Recording
from handlers.state import EMPTY, States
from projections.files import all_paths, contents, sha256
from schemas.changes import JsonObject
from schemas.config import Config
from schemas.errors import Refusal


def build_past(
    live: Workspace,
    domains: Mapping[str, Domain],
    until: str,
    folder: Path,
    report: Callable[[str], None],
) -> JsonObject:
    """The files as they stood, with the log up to then, so that the copy has its history too."""
    if not live.log_file.exists():
        raise Refusal("not_found", f"{live.root} has no log yet.")
    source = LogStore(live.log_file, read_only=True)
    snapshot = load_snapshot(live.tables / "snapshot", source)
    present = Snapshot(source.head, states=fold(source, snapshot, source.head))
    position = position_of(source, present, until, "until")
    states = nearest_fold(source, [present], position)

    target = _new_workspace(folder, live, domains)
    log = LogStore(target.log_file)
    append_all(
        log, source.entries(0, position), lambda n: report(f"Copying the log {n / position:.0%}")
    )
    written = _write_files(target, domains, states, source.blob)
    for domain, files in written.items():
        synced_files.save(log, domain, position, files.items())
    log.close()
    source.close()
    return {
        "into": str(target.root),
        "position": position,
        "files": sum(map(len, written.values())),
    }


def build_recorded(
    live: Workspace, domains: Mapping[str, Domain], recording: Recording, until: str, folder: Path
) -> JsonObject:
    """The files as they stood at the "start" of a recording, at one of its positions, or "now"."""
    positions = {str(record.position): record.position for record in recording.records}
    positions |= {record.command.id: record.position for record in recording.records}
    positions |= {"start": 0, "now": max(positions.values(), default=0)}
    if until not in positions:
        message = (
            f"The recording has no {until!r}: give start, or one of its positions or commands."
        )
        raise Refusal("not_found", message, field="until", value=until)
    kept = [record for record in recording.records if record.position <= positions[until]]
    states = Recording(recording.session, recording.start, kept, []).end()
    target = _new_workspace(folder, live, domains)
    written = _write_files(target, domains, states, recording.blob)
    count = sum(map(len, written.values()))
    return {"into": str(target.root), "position": positions[until], "files": count}


def _new_workspace(folder: Path, live: Workspace, domains: Mapping[str, Domain]) -> Workspace:
    root = folder.expanduser().resolve()
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise Refusal("conflict", f"{root} is not an empty folder.", field="into", value=str(root))
    config = live.config()
    roots = [path for d in domains.values() if d.files for path in d.files.roots(config).values()]
    if any(root.is_relative_to(place) for place in (live.private, *map(live.resolve, roots))):
        message = f"{root} is among the live workspace's own files. Choose a folder elsewhere."
        raise Refusal("validation_error", message, field="into", value=str(root))
    workspace = Workspace(root)
    workspace.prepare()
    return workspace


def _write_files(
    target: Workspace, domains: Mapping[str, Domain], states: States, blob: Callable[[str], bytes]
) -> dict[str, dict[str, tuple[str, str]]]:
    """Each domain's files, with their hashes and stamps."""
    written: dict[str, dict[str, tuple[str, str]]] = {}
    for name, domain in domains.items():
        if domain.files is None:
            continue
        state, files = states.get(name, EMPTY), domain.files.format
        disk = Disk(target, {root: target.root / root for root in domain.files.roots(Config())})
        written[name] = {}
        for path in all_paths(files, state):
            try:
                if (data := contents(files, state, path, blob)) is None:
                    continue
            except LeftOut:
                continue
            try:
                (place := Path(disk.prepare(path)[0])).write_bytes(data)
                if (source := state.source(path)) and source.mode:
                    place.chmod(source.mode)
            except OSError as error:
                raise Refusal("io_error", f"{path} cannot be written: {error.strerror}.") from None
            written[name][path] = (sha256(data), disk.stamp(path) or "")
        disk.flush(written[name])
    return written
