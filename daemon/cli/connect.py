"""`backline connect`: an MCP client's configuration, to print or to write."""

import os
import sys
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import platformdirs
import typer

from daemon.cli.common import JsonOption, WorkspaceOption, print_json, say
from daemon.cli.serving import ReviewOption, ToolsetsOption
from daemon.system import platform
from daemon.system.workspace import Workspace
from schemas.catalog import chosen_toolsets
from schemas.changes import JsonObject
from schemas.errors import invalid, not_found

app = typer.Typer()

Scope = Literal["project", "user"]

_CURSOR_TOOLS = 40


class _Client(NamedTuple):
    """Where it keeps its servers: under `key`, in the user's file or one in the project."""

    key: str
    for_user: Path
    in_project: str | None


def _clients() -> dict[str, _Client]:
    home, claude = Path.home(), Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home())
    codex = Path(os.environ.get("CODEX_HOME") or home / ".codex")
    vscode, desktop = _settings_of("Code"), _settings_of("Claude")
    # As a Windows package, it reads its own private copy of that folder.
    desktop = next(home.glob("AppData/Local/Packages/Claude_*/LocalCache/Roaming/Claude"), desktop)
    return {
        "claude-code": _Client("mcpServers", claude / ".claude.json", ".mcp.json"),
        "claude-desktop": _Client("mcpServers", desktop / "claude_desktop_config.json", None),
        "cursor": _Client("mcpServers", home / ".cursor/mcp.json", ".cursor/mcp.json"),
        "vscode": _Client("servers", vscode / "User/mcp.json", ".vscode/mcp.json"),
        "codex": _Client("mcp_servers", codex / "config.toml", ".codex/config.toml"),
    }


def _settings_of(program: str) -> Path:
    if sys.platform == "darwin":
        return platformdirs.user_data_path(program)
    return platformdirs.user_config_path(program, appauthor=False, roaming=True)


@app.command()
def connect(
    client: Annotated[
        str, typer.Argument(help="claude-code, claude-desktop, cursor, vscode or codex")
    ],
    workspace: WorkspaceOption = None,
    toolsets: ToolsetsOption = None,
    review: ReviewOption = False,
    scope: Annotated[
        Scope | None, typer.Option(help="Offer it only in the workspace's folder, or everywhere.")
    ] = None,
    write: Annotated[bool, typer.Option("--write", help="Add it to the client's file.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Print or write the configuration that connects an MCP client to this workspace."""
    name, clients = client.lower().replace(" ", "-").replace("vs-code", "vscode"), _clients()
    if name not in clients:
        raise not_found(f"client (of {', '.join(clients)}) called", name, clients)
    count = sum(len(toolset.commands) for toolset in chosen_toolsets(toolsets))
    found, chosen = Workspace.find(workspace), clients[name]
    is_new = _is_new(found)
    scope = scope or _usual_scope(name, found)
    if scope == "project" and not chosen.in_project:
        raise invalid(f"{name} has no settings for one project. Use --scope user.", "scope")
    path = found.root / str(chosen.in_project) if scope == "project" else chosen.for_user
    server = _server(found, toolsets, review)
    server = {"type": "stdio"} | server if name == "vscode" else server

    # The advice goes to stderr, so that the configuration can be redirected to a file.
    is_default = workspace is None and found == Workspace.default()
    remark = "the default; see --workspace" if is_default else "a new folder" * is_new
    say(f"Workspace: {found.root}" + f" ({remark})" * bool(remark), err=True)
    where = "every folder" if scope == "user" else "only that folder"
    say(f"Scope: {scope}, so {name} has Backline in {where}.", err=True)
    if write:
        from daemon.cli.client_files import add_server

        # From now on, a command that is given in that folder means this workspace.
        found.prepare()
        earlier = add_server(path, chosen.key, server)
        if isinstance(earlier, list) and earlier != server["args"]:
            say(f"It replaces: {platform.command_line(list(map(str, earlier)))}", err=True)
        said = {"written": str(path), "workspace": str(found.root), "scope": scope}
        print_json(said) if as_json else say(f"Wrote {path}. Restart {name} to use it.")
    elif name == "claude-code" and not as_json:
        say(f"Run this{' in that folder' * (scope == 'project')}, or add --write:", err=True)
        words = ["claude", "mcp", "add", *["--scope", "user"] * (scope == "user"), "backline", "--"]
        say(platform.command_line([*words, server["command"], *server["args"]]))
    else:
        say(f"Add this to {path}, or add --write:", err=True)
        _print(chosen.key, server, as_json)
    if name == "cursor" and count > _CURSOR_TOOLS:
        say(
            f"Cursor may take only {_CURSOR_TOOLS} of these {count} tools: see --toolsets.",
            err=True,
        )


def _is_new(workspace: Workspace) -> bool:
    from daemon.backup.identity import refuse_if_moved

    refuse_if_moved(workspace)
    if workspace.root.is_file():
        raise invalid(f"{workspace.root} is a file. The workspace is a folder.", "workspace")
    return not workspace.root.exists()


def _usual_scope(name: str, workspace: Workspace) -> Scope:
    """Codex reads a project's settings only once it has been told to trust the folder."""
    is_everywhere = name in ("claude-desktop", "codex") or workspace == Workspace.default()
    return "user" if is_everywhere else "project"


def _server(workspace: Workspace, toolsets: str | None, review: bool) -> JsonObject:
    # Desktop clients start servers with a bare PATH, so the program's path is spelt out.
    script = Path(sys.executable).with_name("backline.exe" if platform.WINDOWS else "backline")
    command = [str(script)] if script.exists() else platform.python_module("daemon.cli")
    command += ["mcp", "--workspace", str(workspace.root)]
    command += ["--toolsets", toolsets] if toolsets else []
    command += ["--review"] if review else []
    return {"command": command[0], "args": command[1:]}


def _print(key: str, server: JsonObject, as_json: bool) -> None:
    if key != "mcp_servers" or as_json:
        print_json({key.replace("mcp_servers", "mcpServers"): {"backline": server}})
    else:
        import tomlkit

        say(tomlkit.dumps({key: {"backline": server}}).strip())
