"""What MCP clients rely on, through the real adapter."""

import errno
import json
import re
import shlex
import shutil
import tomllib

import psutil
import pytest

from daemon.cli.client_files import add_server
from daemon.mcp.describing import instructions_for
from daemon.system import platform
from daemon.system.workspace import Workspace
from schemas.catalog import routes, toolsets
from schemas.errors import Refusal
from tests.harness import Studio, eventually
from tests.needs import need


@pytest.fixture(scope="module")
def agent(shared_studio):
    return shared_studio.agent()


def test_every_tool_has_a_title_and_says_what_it_may_touch(agent):
    tools = {tool["name"]: tool for tool in agent.request("tools/list")["tools"]}
    assert all(tool["annotations"]["openWorldHint"] is False for tool in tools.values())
    assert tools["map_live_api"]["title"] == "Map Live API"
    reads = {name for name, tool in tools.items() if tool["annotations"]["readOnlyHint"]}
    assert "get_move" in reads
    assert not reads & {"update_move", "render_song", "run_patch"}
    marked = {name for name, tool in tools.items() if tool["annotations"].get("destructiveHint")}
    assert marked == set(
        filter(re.compile("delete|remove|discard|disconnect|restore").search, tools)
    )
    assert agent.request("resources/templates/list")["resourceTemplates"] == []


def test_the_instructions_name_each_field_within_what_clients_load():
    said = instructions_for(list(toolsets().values()), review=True)
    assert len(said) <= 2048
    assert all(word in said for word in ("Max", "Strudel", "Framesmith", "face"))
    assert "Strudel" not in instructions_for([toolsets()["patches"]], review=False)


def test_each_domain_has_prompts_and_they_name_only_real_tools_and_arguments(agent):
    assert all(toolset.prompts for toolset in toolsets().values())
    texts = [instructions_for(list(toolsets().values()), review=False)]
    for prompt in agent.request("prompts/list")["prompts"]:
        given = {each["name"]: "{x}" for each in prompt["arguments"] if each["required"]}
        got = agent.request("prompts/get", {"name": prompt["name"], "arguments": given})
        texts.append(got["messages"][0]["content"]["text"])
    verbs = {name.partition("_")[0] for name in routes()}
    named = set(re.findall(rf"\b(?:{'|'.join(verbs)})_\w+", " ".join(texts)))
    assert named - routes().keys() == set()


def _slow_run(agent):
    agent.call("init_device", deviceName="Slow")
    objects = [{"id": f"osc{number}", "class": "cycle~ 440"} for number in range(400)]
    cords = [{"sourceId": each["id"], "destId": "out"} for each in objects]
    agent.call("build_patch", objects=[*objects, {"id": "out", "class": "dac~"}], cords=cords)
    return "run_patch", {"seconds": 120, "sample_rate": 96_000}, "patches.engine.worker"


def _slow_render(agent):
    need("browser")
    script = 'note("c e g b").s("supersaw").fast(8).room(1)'
    return "render_song", {"script": script, "to_bar": 280}, "render.worker"


@pytest.mark.parametrize("slow_call", [_slow_run, _slow_render])
def test_cancelling_a_call_ends_its_worker(agent, slow_call):
    tool, arguments, module = slow_call(agent)
    daemon = psutil.Process(agent.call("get_status")["pid"])
    agent.send(
        {"id": tool, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    )
    (worker,) = eventually(lambda: [p for p in daemon.children() if module in str(p.cmdline())])

    agent.send({"method": "notifications/cancelled", "params": {"requestId": tool}})

    eventually(lambda: not worker.is_running())
    (entry,) = eventually(
        lambda: agent.call("get_history", outcome="refused", tool=tool)["entries"]
    )
    assert entry["outcome"] == "cancelled"


@pytest.mark.slow
def test_cancelling_a_search_ends_its_wait_for_the_model(studio):
    agent, arguments = studio.agent(), {"query": "dark bass", "mode": "semantic"}
    asked = {"name": "search_clips", "arguments": arguments, "_meta": {"progressToken": 1}}
    agent.call("get_status")
    agent.send({"id": "search", "method": "tools/call", "params": asked})
    assert b"progress" in agent.process.stdout.readline()

    agent.send({"method": "notifications/cancelled", "params": {"requestId": "search"}})

    (entry,) = eventually(lambda: agent.call("get_history", outcome="refused")["entries"])
    assert (entry["tool"], entry["outcome"]) == ("search_clips", "cancelled")


@pytest.fixture
def newcomer(tmp_path):
    with Studio(tmp_path / "Bühne ♪") as studio:
        home = dict.fromkeys(("HOME", "USERPROFILE", "CODEX_HOME"), str(tmp_path))
        studio.environment |= home | {"PYTHONIOENCODING": "cp1252"}
        yield studio


def test_connect_says_what_it_chose_in_any_code_page(newcomer):
    done = newcomer.cli("connect", "claude-code", "--scope", "user")
    assert shlex.split(done.stdout)[:7] == shlex.split("claude mcp add --scope user backline --")
    assert f"Workspace: {newcomer.root}\nScope: user" in done.stderr


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_connect_keeps_the_other_servers_comments_and_line_ends(newcomer, line_end):
    lines = ["// Mine", "{", '  "servers": {', '    "other": {"command": "x"}, // Old', "  },", "}"]
    (path := newcomer.root / ".vscode/mcp.json").parent.mkdir()
    path.write_bytes(line_end.join(lines).encode("utf-8-sig"))

    newcomer.cli("connect", "vscode", "--write", "--toolsets", "music")
    said = newcomer.cli("connect", "vscode", "--write", "--review").stderr

    assert re.search("It replaces: .*mcp .* --toolsets music", said)
    text = path.read_bytes().decode()
    assert text.count("\n") == text.count(line_end)
    assert re.findall(r"// \w+", text) == ["// Mine", "// Old"]
    servers = json.loads(re.sub(r",(?=\s*})", "", re.sub(r"//.*", "", text)))["servers"]
    assert servers["other"] == {"command": "x"}
    assert servers["backline"]["args"][-2:] == [str(newcomer.root), "--review"]


def test_connect_keeps_the_settings_of_codex(newcomer, tmp_path):
    path, before = (
        tmp_path / "config.toml",
        '# Mine\nmodel = "m"\n\n[mcp_servers.backline]\nx = 1\n',
    )
    path.write_text(before)
    assert newcomer.json("connect", "codex", "--write")["written"] == str(path.resolve())
    assert path.read_text("utf-8").startswith(before)
    entry = tomllib.loads(path.read_text("utf-8"))["mcp_servers"]["backline"]
    assert entry["args"][-1] == str(newcomer.root)


@pytest.mark.parametrize(
    "text",
    ['servers.a.x = 1\nmodel = "m"', "[servers.a]\nx = 1\n[b]\n[servers.c]", "[servers]\na = {}"],
)
def test_no_setting_moves_into_the_new_table(text, tmp_path):
    (path := tmp_path / "config.toml").write_text(text)
    add_server(path, "servers", {"command": "b"})
    settings = tomllib.loads(path.read_text())
    assert settings["servers"].pop("backline") == {"command": "b"}
    assert settings == tomllib.loads(text)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.json", b'{\n"a": 1,\n"b": 2 3\n}', "near line 3"),
        ("a.json", b"{", "not valid JSON"),
        ("a.json", b"{}) + ({}", "JSON|no object"),
        ("a.json", b"[]", "no object"),
        ("a.json", b'{"servers": 1}', "no object"),
        ("a.json", b'{"servers": {"backline": {"url": "u"}}}', "with a URL"),
        ("a.json", "{}".encode("utf-16"), "Save it as UTF-8"),
        ("a.toml", b"servers = {a = {}}", "under a heading"),
    ],
)
def test_connect_leaves_a_file_that_it_cannot_add_to(name, data, cause, tmp_path):
    (path := tmp_path / name).write_bytes(data)
    with pytest.raises(Refusal, match=f"left as it was.*({cause})"):
        add_server(path, "servers", {"command": "b"})
    assert path.read_bytes() == data


def test_commands_in_a_folder_that_was_just_connected_mean_that_folder(newcomer, monkeypatch):
    shutil.rmtree(newcomer.root)
    assert "(a new folder)" in newcomer.cli("connect", "claude-code", "--write").stderr
    monkeypatch.chdir(newcomer.root)
    assert Workspace.find() == newcomer.workspace


def test_json_that_has_lost_its_quotes_is_blamed_on_the_shell(newcomer):
    assert "PowerShell" in newcomer.cli("call", "get_move", "{a:", "1}", status=1).stdout
    assert "a.b is given twice" in newcomer.cli("call", "get_move", "a=1", "a.b=2", status=1).stdout


def test_no_route_on_a_mac_names_local_network_privacy():
    error = OSError(errno.EHOSTUNREACH, "Connect call failed")
    assert "Local Network" in platform.network_fault(error, "darwin")
    assert "Local Network" not in platform.network_fault(error, "linux")


@pytest.mark.parametrize(
    ("word", "written"),
    [
        ("--workspace", "--workspace"),
        ("--", '"--"'),
        ("music,face", '"music,face"'),
        (r"C:\R&D(2)", r'"C:\R&D(2)"'),
        ("O'Neil", '"O\'Neil"'),
        (r"C:\Ke$ha's", r"'C:\Ke$ha''s'"),
        ("D:\\", "D:\\"),
    ],
)
def test_a_command_to_copy_is_quoted_for_powershell(word, written):
    assert platform.command_line(["backline", word], "win32") == f"backline {written}"
