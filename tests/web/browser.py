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


def add_ember(root, folder="characters/ember"):
    for path, data in sample_files(folder).items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(data)
