"""One daemon, one agent and one Chromium for each file of the console's tests."""

import socket

import pytest

from tests.harness import free_port
from tests.web.browser import add_ember, browser, visiting


@pytest.fixture(scope="module")
def agent(shared_studio):
    shared_studio.configure(
        http={"port": free_port(socket.SOCK_STREAM)}, music={"model": "none", "browser": "none"}
    )
    add_ember(shared_studio.root)
    return shared_studio.agent(name="claude")


@pytest.fixture(scope="module")
def chromium():
    with browser() as launched:
        yield launched


@pytest.fixture
def visit(chromium, agent):
    with visiting(chromium, agent) as open_view:
        yield open_view
