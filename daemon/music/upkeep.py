"""The domain's part in `backline setup` and `backline doctor`."""

from collections.abc import Iterator

from daemon.domain import Finding
from daemon.music.engine.bundle import PACKAGE, bundle_path, cached_bundle
from daemon.workspace import Workspace
from schemas.config import Config
from schemas.errors import Refusal


def setup() -> Iterator[Finding]:
    """The model is left to the first search, so that nothing else waits for its download."""
    try:
        yield Finding("ok", "strudel", f"{PACKAGE} at {bundle_path()}")
    except Refusal as refusal:
        yield Finding("warning", "strudel", f"{refusal.message} Until then only syntax is checked.")


def diagnose(workspace: Workspace, config: Config) -> Iterator[Finding]:
    if path := cached_bundle():
        yield Finding("ok", "strudel", f"{PACKAGE} at {path}")
    else:
        yield Finding("warning", "strudel", "not fetched yet: run `backline setup` while online")
    if stray := sorted(path.name for path in (workspace.root / "music").glob("*.js")):
        advice = "are not read: move them into music/songs/ or music/clips/"
        yield Finding("warning", "music", f"{', '.join(stray[:5])} {advice}")
