"""The domain's part in `backline setup` and `backline doctor`."""

from collections.abc import Iterator

from daemon.api import Finding, Workspace, load_failure
from daemon.domains.music.engine.bundle import PACKAGE, bundle_path, cached_bundle
from daemon.domains.music.search import models
from schemas.config import Config
from schemas.errors import Refusal


def setup() -> Iterator[Finding]:
    """The model is left to the first search, so that nothing else waits for its download."""
    try:
        yield Finding("ok", "strudel", f"{PACKAGE} at {bundle_path()}")
    except Refusal as refusal:
        yield Finding("warning", "strudel", f"{refusal.message} Until then only syntax is checked.")


def fetch_browser() -> Iterator[Finding]:
    from daemon.domains.music.render import browser

    if why := browser.fetch_browser():
        yield Finding("problem", "browser", f"Chromium could not be fetched: {why}")
    else:
        yield Finding("ok", "browser", "a headless Chromium, for rendering songs")


def diagnose(workspace: Workspace, config: Config) -> Iterator[Finding]:
    if path := cached_bundle():
        yield Finding("ok", "strudel", f"{PACKAGE} at {path}")
    else:
        yield Finding("warning", "strudel", "not fetched yet: run `backline setup` while online")
    yield _v8()
    yield _browser(config.music.browser)
    yield _model(models.resolved(config.music.model, workspace.root))
    if stray := sorted(path.name for path in (workspace.root / "music").glob("*.js")):
        advice = "are not read: move them into music/songs/ or music/clips/"
        yield Finding("warning", "music", f"{', '.join(stray[:5])} {advice}")


def _v8() -> Finding:
    if not (cause := load_failure("import py_mini_racer; py_mini_racer.MiniRacer().eval('1+1')")):
        return Finding("ok", "v8", "it starts, so songs are checked and patches can be run")
    lost = "Songs are saved unchecked, and patches cannot be run"
    return Finding("warning", "v8", f"it does not start ({cause}). {lost}")


def _browser(chosen: str | None) -> Finding:
    if chosen == "none":
        return Finding("ok", "browser", "off, so songs are rendered in an open console")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError as error:
        lost = 'With [music] browser = "none", songs are rendered in an open console'
        return Finding("warning", "browser", f"Playwright does not load ({error}). {lost}")
    from daemon.domains.music.render.browser import launch

    with sync_playwright() as playwright:
        try:
            version = launch(playwright, chosen).version
        except Refusal as refusal:
            return Finding("warning", "browser", refusal.message)
    return Finding("ok", "browser", f"Chromium {version} starts, so songs can be rendered")


def _broken_runtime() -> str | None:
    cause = load_failure("import onnxruntime")
    return cause and f"onnxruntime does not load ({cause})"


def _model(model: str) -> Finding:
    if model == models.NO_MODEL:
        said = "off, so clips are found by their words"
    elif lacking := models.lacking() or _broken_runtime():
        return Finding("warning", "embedding model", f"{lacking}. Clips are found by their words")
    elif models.is_fetched(model):
        said = f"{model} at {models.folder_of(model)}"
    else:
        said = f"{model}, fetched by the first search; until then clips are found by their words"
    return Finding("ok", "embedding model", said)
