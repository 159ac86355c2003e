"""MCP over HTTP, the console's socket and the guards, on one daemon."""

import asyncio
import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from mcp import Client
from mcp.client.sse import sse_client
from websockets.exceptions import ConnectionClosed

from daemon.web.owners import held_by_own_process, is_own
from tests.web.browser import add_ember
from tests.web.port import call, respond, socket_to, status
from tests.web.tools import typescript_sdk

ROUTES = ["/", "/player", "/static/app.js", "/access", "/mcp", "/sse", "/messages/", "/nowhere"]
ROUTES += ["/ws", "/ws/face", "/ws/music"]


@pytest.fixture(scope="module")
def agent(shared_studio):
    add_ember(shared_studio.root)
    return shared_studio.agent()


@pytest.fixture(scope="module")
def url(agent):
    return agent.call("get_status")["http_url"]


def reply(result):
    return json.loads(result.content[0].text)


def python_client(url, way, query=""):
    if way == "sse":
        return Client(sse_client(f"{url}/sse{query}"), mode="legacy")
    return Client(f"{url}/mcp{query}", mode="legacy" if way == "handshake" else "auto")


@pytest.mark.parametrize("way", ["handshake", "stateless", "sse"])
def test_the_python_client_is_offered_what_stdio_offers(url, agent, way):
    async def visit():
        async with python_client(url, way) as client:
            for kind in ("tools", "resources", "prompts"):
                listed = await getattr(client, f"list_{kind}")()
                as_sent = listed.model_dump(mode="json", by_alias=True, exclude_none=True)
                assert as_sent[kind] == agent.request(f"{kind}/list")[kind]
            made = reply(await client.call_tool("create_character", {"character_id": way}))
            # A bare undo finds the change only if both calls were of one session.
            assert reply(await client.call_tool("undo"))["undone"] == [made["command_id"]]

        async with python_client(url, way, "?toolsets=face&session=other") as client:
            names = {tool.name for tool in (await client.list_tools()).tools}
            assert {"set_emotion", "undo"} <= names
            assert "get_move" not in names
            assert (await client.call_tool("list_characters")).is_error
            assert reply(await client.call_tool("redo"))["error"]["code"] == "not_found"

    asyncio.run(visit())


@pytest.mark.needs("registry")
def test_the_typescript_client_at_the_address_that_framesmith_documents(url, agent):
    done = subprocess.run(
        ["node", "--input-type=module"],
        input=Path(__file__).with_name("client.mjs").read_text(),
        cwd=typescript_sdk(),
        env=os.environ | {"BACKLINE_URL": url.replace("127.0.0.1", "localhost")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    told = json.loads(done.stdout)
    for path in ("mcp", "sse"):
        assert told[path]["tools"] == [t["name"] for t in agent.request("tools/list")["tools"]]
        assert told[path]["resource"]
        assert json.loads(told[path]["made"]["content"][0]["text"])["name"] == f"by {path}"
        assert told[path]["refused"]["isError"]
        entries = agent.call("get_history", client=f"typescript-{path}")["entries"]
        assert [entry["outcome"] for entry in entries] == ["conflict", "ok"]


@pytest.mark.parametrize("path", ["/mcp", "/sse"])
def test_an_unknown_toolset_is_refused(url, path):
    assert status(url, f"{path}?toolsets=musik") == 400


def test_a_foreign_host_or_origin_is_refused_on_every_route(url):
    port = urlsplit(url).port
    hosts = ["evil.example", f"evil.example:{port}", f"localhost.evil.example:{port}", "", "[::"]
    hosts += [f"evil.example@localhost:{port}", f"localhost:{port}/x", f"0.0.0.0:{port}"]
    origins = ["http://evil.example", "null", f"http://localhost:{port + 1}", "http://localhost"]
    origins += [f"https://127.0.0.1:{port}", f"http://127.0.0.1.evil.example:{port}", ""]
    for path in ROUTES:
        for foreign in [{"Host": h} for h in hosts] + [{"Origin": o} for o in origins]:
            assert status(url, path, foreign) in (400, 403), (path, foreign)
        assert status(url, path, {"Origin": url}) not in (401, 403), path
    assert status(url, "/sse", {"Sec-Fetch-Site": "cross-site"}) == 403


def test_pages_cannot_be_framed_and_the_player_has_no_origin(url):
    assert "frame-ancestors 'none'" in respond(url, "/")[1]["Content-Security-Policy"]
    assert "sandbox allow-scripts;" in respond(url, "/player")[1]["Content-Security-Policy"]
    assert status(url, "/static/../server.py") == 404
    assert status(url, "/static/%2e%2e/server.py") == 404


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid(), reason="only root can be another user")
def test_another_user_of_the_machine_is_refused(url):
    request = r"GET /access HTTP/1.1\r\nHost: localhost\r\n\r\n"
    script = f"exec 3<>/dev/tcp/127.0.0.1/{urlsplit(url).port}; printf '{request}' >&3; head -1 <&3"
    for user, answer in (("root", b" 204 "), ("nobody", b" 403 ")):
        done = subprocess.run(["bash", "-c", script], user=user, cwd="/", capture_output=True)
        assert answer in done.stdout


@pytest.mark.parametrize("owns", [is_own, held_by_own_process])
def test_a_connection_is_ours_only_while_we_hold_it(owns):
    with socket.create_server(("127.0.0.1", 0)) as server:
        with socket.create_connection(server.getsockname()) as client:
            ends = client.getsockname(), server.getsockname()
            assert owns(*ends)
        assert not owns(*ends)


def test_a_page_hears_of_changes_and_its_calls_land_once(url, agent):
    move = {"character_id": "ember", "move_input": "5L"}
    with socket_to(url) as page:
        assert "hello" in json.loads(page.recv(30))
        agent.call("update_move", **move, move_data={"damage": 31})
        notice = json.loads(page.recv(30))["notice"]
        assert (notice["client"], notice["domains"]) == ("test", ["characters"])
        assert "damage 30 -> 31" in notice["line"]
        first = call(page, "same-id", "update_move", **move, adjust={"damage": 1})
    with socket_to(url) as page:
        assert call(page, "same-id", "update_move", **move, adjust={"damage": 1}) == first
    assert agent.call("get_move", **move)["damage"] == 32


@pytest.mark.parametrize("nonsense", ["{", "[]", '{"id": ""}', b"\xff", "[" * 100_000])
def test_nonsense_closes_only_that_socket(url, nonsense):
    with socket_to(url) as page, pytest.raises(ConnectionClosed) as closed:
        page.send(nonsense)
        while page.recv(30):
            pass
    assert closed.value.rcvd.code == 1007


def test_a_pure_read_is_answered_at_any_position_in_any_order(url, agent):
    move = {"character_id": "ember", "move_input": "5M"}
    damage_at = {}
    for damage in range(61, 69):
        agent.call("update_move", **move, move_data={"damage": damage})
        damage_at[agent.call("get_status")["position"]] = damage
    positions = list(damage_at)

    with socket_to(url) as page:

        def as_of(position, read="get_move"):
            return call(page, "read", "as_of", read=read, arguments=move, position=position)

        for index in (3, 3, 4, 2, 7, 0, 1, 6, 5):
            assert as_of(positions[index])["reply"]["damage"] == damage_at[positions[index]]
        assert as_of(0)["error"]["code"] == "not_found"
        assert "no position" in as_of(10**9)["error"]["message"]
        assert "no pure read" in as_of(1, "update_move")["error"]["message"]
