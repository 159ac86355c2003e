"""Chromium with no way off this machine, and a workspace for it to look at."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from daemon.domains.characters.sample import sample_files
from tests.needs import need
from tests.web.tools import chromium

_FLAGS = [
    # This covers every frame, worker and WebSocket, and addresses as well as names.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--autoplay-policy=document-user-activation-required",
]
# Keeps the latest that the player's frame has said of its own output.
_LISTEN = """addEventListener("message", ({ data: { pulse } }) => {
  if (pulse) window.heard = { ...pulse, wave: null, peak: Math.max(...pulse.wave) };
})"""


@contextmanager
def browser():
    need("browser")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(args=_FLAGS, **chromium())
        try:
            yield launched
        finally:
            launched.close()


@contextmanager
def visiting(chromium, agent):
    """Opens a view. The test fails if the page throws, or itself asks anything of another host."""
    url, faults, contexts = agent.call("get_status")["http_url"], [], []

    def note(request):
        if request.frame.parent_frame is None and not request.url.startswith((url, "blob:")):
            faults.append(request.url)

    def open_view(view, **options):
        contexts.append(chromium.new_context(**options))
        page = contexts[-1].new_page()
        page.add_init_script(_LISTEN)
        page.on(
            "pageerror", lambda error: "/static/" in (error.stack or "") and faults.append(error)
        )
        page.on("request", note)
        page.goto(f"{url}/#{view}")
        return page

    yield open_view
    for context in contexts:
        context.close()
    assert faults == []


def add_ember(root, folder="characters/ember"):
    for path, data in sample_files(folder).items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(data)
