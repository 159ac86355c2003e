"""mcp, daemon, start, stop and status."""

import gc
from pathlib import Path
from typing import Annotated, TypeAlias

import typer

from daemon.bus.client import BusClient
from daemon.bus.directory import RemoteLocator
from daemon.cli.bus_options import (
    BusOption,
    CaOption,
    CertificateOption,
    CredentialsOption,
    KeyOption,
    NameOption,
    bus_address,
)
from daemon.cli.common import JsonOption, WorkspaceOption, ask, report, say
from daemon.cli.upgrade import stop_if_older
from daemon.system import platform
from daemon.system.processes import ALREADY_RUNNING, Launcher, daemon_process, find_daemon
from daemon.system.workspace import Workspace
from schemas.catalog import chosen_toolsets
from schemas.changes import JsonObject
from schemas.errors import Refusal

app = typer.Typer()

ToolsetsOption: TypeAlias = Annotated[
    str | None, typer.Option(metavar="A,B", help="Offer only these domains, and history.")
]
CharactersOption: TypeAlias = Annotated[
    Path | None,
    typer.Option(
        "--characters",
        "--characters-dir",
        "-c",
        metavar="DIR",
        envvar="FRAMESMITH_CHARACTERS_DIR",
        help="A Framesmith characters folder. Its parent is the workspace.",
    ),
]
PortOption: TypeAlias = Annotated[
    int | None, typer.Option(min=0, max=65535, help="The HTTP port. 0 picks a free one.")
]
ReviewOption: TypeAlias = Annotated[
    bool, typer.Option("--review", help="Send every write to a proposal, for you to accept.")
]
ManagedOption: TypeAlias = Annotated[
    bool, typer.Option("--managed", help="Be a sidecar: stop when standard input closes.")
]


def _chosen(
    workspace: Path | None, characters: Path | None, port: int | None = None
) -> tuple[Workspace, JsonObject]:
    overrides: JsonObject = {} if port is None else {"http": {"port": port}}
    if characters is None:
        return Workspace.find(workspace), overrides
    folder = characters.expanduser().resolve()
    found = Workspace.find(workspace or folder.parent)
    path = folder.relative_to(found.root) if folder.is_relative_to(found.root) else folder
    _refuse_another_folder(found, folder)
    return found, overrides | {"characters": {"path": str(path)}}


def _refuse_another_folder(workspace: Workspace, wanted: Path) -> None:
    """A workspace has one characters folder, and a client must never be given the wrong one."""
    in_use = workspace.resolve(workspace.config().characters.path)
    if in_use != wanted and workspace.names_characters_folder():
        message = f"The config file keeps the characters in {in_use}, not {wanted}. Change one."
        raise Refusal("conflict", message)
    if in_use != wanted and find_daemon(workspace):
        raise Refusal(
            "conflict",
            f"The daemon for {workspace.root} is serving the characters in {in_use}, not {wanted}. "
            "To change folders, run `backline stop` there first.",
        )


@app.command()
def mcp(
    workspace: WorkspaceOption = None,
    toolsets: ToolsetsOption = None,
    characters: CharactersOption = None,
    bus: BusOption = None,
    name: NameOption = None,
    credentials: CredentialsOption = None,
    ca: CaOption = None,
    certificate: CertificateOption = None,
    key: KeyOption = None,
    review: ReviewOption = False,
) -> None:
    """Serve MCP on stdio, starting the daemon if none runs, or reaching one on a shared bus."""
    # Collecting while the SDK is imported would add a seventh to the start.
    gc.disable()
    if address := bus_address(bus, credentials, ca, certificate, key):
        client = BusClient(
            RemoteLocator(address, name or Workspace.find(workspace).root.name).locate
        )
    elif name:
        raise Refusal("validation_error", "--name goes with --bus.")
    else:
        found, overrides = _chosen(workspace, characters)
        stop_if_older(found)
        launcher = Launcher(found, overrides)
        # The daemon starts up while the MCP SDK is being imported.
        launcher.begin()
        client = BusClient(launcher.running)
    offered = chosen_toolsets(toolsets)
    import pydantic

    # The SDK declares hundreds of models, and a session uses a dozen.
    pydantic.BaseModel.model_config["defer_build"] = True
    from daemon.mcp.stdio import serve_stdio

    platform.run(serve_stdio(client, offered, review))


@app.command()
def daemon(
    workspace: WorkspaceOption = None,
    characters: CharactersOption = None,
    port: PortOption = None,
    managed: ManagedOption = False,
) -> None:
    """Run the daemon in the foreground."""
    from daemon.__main__ import run_daemon

    if managed:
        platform.terminate_when_stdin_closes()
    found, overrides = _chosen(workspace, characters, port)
    if run_daemon(found, overrides, foreground=True) == ALREADY_RUNNING:
        raise Refusal("conflict", f"A daemon is already serving {found.root}.")


@app.command()
def start(
    workspace: WorkspaceOption = None,
    at_login: Annotated[bool, typer.Option("--at-login", help="And at every login.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Start the daemon in the background."""
    found = Workspace.find(workspace)
    report(lambda: ask(found, "get_status"), as_json, _status_lines)
    if at_login:
        from daemon.system.login import login_entry

        entry = login_entry(found)
        entry.add()
        typer.echo(f"It will start at login, through {entry.path}.", err=as_json)


@app.command()
def stop(
    workspace: WorkspaceOption = None,
    at_login: Annotated[
        bool, typer.Option("--at-login", help="And no longer start it at login.")
    ] = False,
) -> None:
    """Stop the daemon and all that it started."""
    from daemon.bus.stopping import stop_daemon

    found = Workspace.find(workspace)
    if at_login:
        from daemon.system.login import login_entry

        was_set = login_entry(found).remove()
        say("It will no longer start at login." if was_set else "It was not set to start at login.")
    say("Stopped." if stop_daemon(found) else f"No daemon was serving {found.root}.")


@app.command()
def status(workspace: WorkspaceOption = None, as_json: JsonOption = False) -> None:
    """Show the daemon's health. Exits with 1 if it is not running."""
    found = Workspace.find(workspace)

    def get() -> JsonObject:
        if find_daemon(found) or daemon_process(found):
            return dict(ask(found, "get_status"))
        return {"running": False, "workspace": str(found.root), "pid": None, "http_url": None}

    if not report(get, as_json, _status_lines)["running"]:
        raise typer.Exit(1)


def _status_lines(status: JsonObject) -> list[str]:
    if not status["running"]:
        return [f"No daemon is serving {status['workspace']}."]
    lines = [
        "Backline {version} is serving {workspace} as process {pid}.".format_map(status),
        f"log: {status['position']:,} records",
    ]
    lines += _safety_lines(status)
    if status["http_url"]:
        lines.append(f"console: {status['http_url']}")
    elif "http_error" in status:
        lines.append(f"console and MCP over HTTP: off. {status['http_error']}")
    for projection in status["projections"]:
        lag = f", {projection['lag']:,} behind" if projection["lag"] else ""
        lines.append(f"{projection['name']}: {projection.get('error', projection['state'])}{lag}")
    for name, link in status["links"].items():
        # A show's routes and cues would fill the screen. --json has them.
        brief = {k: len(v) if k in ("routes", "cues") else v for k, v in link.items()}
        lines.append(f"{name}: " + ", ".join(f"{key} {value}" for key, value in brief.items()))
    files = status["files"]
    lines += [f"does not parse: {file['path']}, {file['problem']}" for file in files["unparsed"]]
    lines += [f"not yet written: {file['path']}, {file['problem']}" for file in files["unwritten"]]
    lines += [f"ignored: {file['path']}, {file['problem']}" for file in files.get("ignored", ())]
    lines += [
        "your save replaced a tool's edit: {path}, at record {position:,}".format_map(file)
        for file in files.get("conflicts", ())
    ]
    return lines + [f"missing folder: {folder}" for folder in files["missing_folders"]]


def _safety_lines(status: JsonObject) -> list[str]:
    lines = [f"read-only: {status['read_only']}"] if status["read_only"] else []
    lines += [f"warning: {warning}" for warning in status.get("warnings", ())]
    backups, bus, replica = status["backups"], status["bus"], status["replica"]
    if newest := backups["newest"]:
        lines.append("last backup: {time}, at record {position:,}".format_map(newest))
    if backups["error"]:
        lines.append(f"backups: {backups['error']}")
    if replica:
        lost = f", lost ({bus['error']})" if "error" in bus else ""
        lines.append(f"bus: {bus['url']} as {bus['name']}{lost}")
        state = replica["error"] or "{state}, replicas {replicas}".format_map(replica)
        lines.append(f"replica: {state}, {replica['lag']:,} behind")
    return lines
