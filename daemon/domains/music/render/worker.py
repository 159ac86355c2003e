"""The child process that keeps a headless browser. Ending it ends the browser too."""

import sys
from pathlib import Path

import msgspec
from playwright.sync_api import sync_playwright

from daemon.api import answer, requests
from daemon.domains.music.render.browser import launch, render
from daemon.domains.music.samples.source import SampleSource
from schemas.config import Music
from schemas.errors import Refusal
from schemas.music.rendering import News, Order


def main(root: Path, settings: Music) -> None:
    lines = requests()
    source = SampleSource(root, settings)
    with sync_playwright() as playwright:
        try:
            browser = launch(playwright, settings.browser)
        except Refusal as refusal:
            answer(News(no_browser=refusal.message))
            return
        for line in lines:
            order = msgspec.json.decode(line, type=Order)
            with Path(order.path).open("wb") as file:
                outcome = render(browser, source, order.job, file, lambda at: answer(News(at)))
            answer(News(outcome=outcome))


if __name__ == "__main__":
    main(Path(sys.argv[1]), msgspec.json.decode(sys.argv[2], type=Music))
