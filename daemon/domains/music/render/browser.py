"""A headless Chrome, Edge or Chromium that renders one job in each fresh page.

The page has no network. All that it can ask for is what the SampleSource gives out.
"""

import base64
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from importlib import resources
from typing import IO, Any

import msgspec
from playwright.sync_api import Browser, Error, Playwright, Route

from daemon.api import platform
from daemon.domains.music.engine.bundle import bundle_path
from daemon.domains.music.samples.source import SampleSource
from schemas.errors import Refusal, shortened
from schemas.music.rendering import NO_BROWSER, Job, Outcome

_PROGRAMS = (
    "chromium-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "microsoft-edge",
)
# Audio worklets need a secure origin. Nothing is fetched from this one.
_ADDRESS = "https://player.invalid/"
_POLICY = (
    "sandbox allow-scripts; default-src 'none'; style-src 'unsafe-inline'; "
    "script-src 'unsafe-inline' 'unsafe-eval' blob: data:; worker-src blob: data:; "
    "connect-src blob: data:"
)
_FLAGS = (
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
)
_NOT_INSTALLED = re.compile("doesn't exist|is not found|is not supported")
_FATAL = re.compile(r":FATAL:.*?\] (.+)")
_COMPLAINT = re.compile(r"\]\[err\] (.+)")
_EXIT = re.compile(r"<(process did exit: .*)>")
_RENDER = """async ([sounds, job]) => {
  const errors = new Set();
  const complain = (message) => errors.size < 20 && errors.add(message.slice(0, 400));
  let told = 0;
  const progress = (seconds) => seconds >= told + 1 && __progress((told = seconds));
  await engine.boot(sounds, __load, complain);
  const outcome = await renderSong(job, { send: __send, progress, complain });
  return { ...outcome, errors: [...errors] };
}"""


def launch(playwright: Playwright, chosen: str | None) -> Browser:
    faults = {}
    for options in _candidates(chosen):
        # Chromium's own sandbox cannot start as root, or on a Linux without user namespaces.
        for sandbox in (True, False) if sys.platform == "linux" else (True,):
            try:
                return playwright.chromium.launch(args=_FLAGS, chromium_sandbox=sandbox, **options)
            except Error as error:
                if not _NOT_INSTALLED.search(error.message.partition("\n")[0]):
                    name = options.get("executable_path") or options.get("channel", "Chromium")
                    faults[name] = _cause(error.message)
    for name, cause in faults.items():
        raise Refusal("unavailable", f"The browser ({name}) was found but does not start: {cause}")
    if chosen:
        raise Refusal("unavailable", f"[music] browser names {chosen}, which does not exist.")
    raise Refusal("unavailable", NO_BROWSER)


def _cause(log: str) -> str:
    """The browser's own last words, which Playwright puts among much else."""
    said = _FATAL.findall(log) or _COMPLAINT.findall(log) or _EXIT.findall(log)
    cause = said[-1] if said else log.partition("\n")[0].removeprefix("BrowserType.launch: ")
    advice = " Set TMPDIR to a shorter path." if "Socket path too long" in cause else ""
    return f"{shortened(cause).rstrip('.')}.{advice}"


def _candidates(chosen: str | None) -> Iterator[dict[str, Any]]:
    if chosen:
        yield {"executable_path": platform.find_program(chosen) or chosen}
        return
    # The one that `backline setup` fetched, which starts soonest.
    yield {}
    yield from ({"executable_path": path} for path in map(platform.find_program, _PROGRAMS) if path)
    yield from ({"channel": channel} for channel in ("chrome", "msedge"))
    if os.path.exists(app := "/Applications/Chromium.app/Contents/MacOS/Chromium"):  # noqa: PTH110
        yield {"executable_path": app}


def fetch_browser() -> str | None:
    """Download a headless Chromium. Returns why that failed, if it did."""
    command = platform.python_module("playwright", "install", "--only-shell", "chromium")
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace"
    )
    return shortened(" ".join((done.stderr or done.stdout).split())) if done.returncode else None


def render(
    browser: Browser,
    source: SampleSource,
    job: Job,
    file: IO[bytes],
    progress: Callable[[float], None],
) -> Outcome:
    """The samples go to `file`, as interleaved stereo floats."""

    def load(url: str) -> str | None:
        data = source.load(str(url))
        return None if data is None else base64.b64encode(data).decode()

    def send(piece: str) -> None:
        if file.tell() < job.frames * 8:
            file.write(base64.b64decode(piece))

    with browser.new_context(offline=True, accept_downloads=False) as context:
        context.route("**/*", _serve)
        for name, function in (("__load", load), ("__send", send), ("__progress", progress)):
            context.expose_function(name, function)
        page = context.new_page()
        page.goto(_ADDRESS)
        sounds = source.sounds() | {"bundle": bundle_path().read_text("utf-8")}
        try:
            answer = page.evaluate(_RENDER, msgspec.json.decode(msgspec.json.encode([sounds, job])))
            return msgspec.convert(answer, Outcome)
        except (Error, msgspec.ValidationError) as error:
            said = str(error).removeprefix("Page.evaluate: ").partition("\n")[0]
            return Outcome(failure=shortened(said))


def _serve(route: Route) -> None:
    if route.request.url != _ADDRESS:
        route.abort()
        return
    folder = resources.files("daemon") / "web/static/music"
    script = "".join((folder / name).read_text("utf-8") for name in ("engine.js", "render.js"))
    headers = {"Content-Security-Policy": _POLICY, "Content-Type": "text/html; charset=utf-8"}
    route.fulfill(body=f"<!doctype html><body><script>{script}</script>", headers=headers)
