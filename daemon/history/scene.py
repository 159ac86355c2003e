"""The tour's last scene: all that came before is taken back, and put back."""

from daemon.tour import Tour
from daemon.workspace import PRIVATE
from schemas.errors import shortened


def scene(tour: Tour) -> None:
    tour.heading("History")
    tour.say('"What have you done so far?"')
    entries = tour.call("get_history", limit=6)["entries"]
    tour.show(*(shortened(f"{e['tool']:20}{e['line']}", 110) for e in reversed(entries)))
    if not tour.client.call("get_history", session="current", outcome="ok")["entries"]:
        return

    tour.say('"Take all of it back."')
    before = _files(tour)
    undone = tour.call("undo", session="current")
    after = _files(tour)
    changed = sum(data != after.get(path) for path, data in before.items())
    tour.show(f"commands undone: {undone['commands']}; files changed back or removed: {changed}")
    tour.say('"No, I liked it."')
    tour.call("redo")
    same = sum(data == before.get(path) for path, data in _files(tour).items())
    tour.show(f"{same} of {len(before)} files are back, byte for byte")


def _files(tour: Tour) -> dict[str, bytes]:
    paths = (path for path in tour.workspace.glob("*/**/*") if path.is_file())
    return {str(path): path.read_bytes() for path in paths if PRIVATE not in path.parts}
