"""demo, setup and doctor: getting going on this machine."""

import os
import socket
import tempfile
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from daemon.cli.common import JsonOption, WorkspaceOption, print_json, say
from daemon.cli.max import max_findings
from daemon.cli.serving import ToolsetsOption
from daemon.cli.web import leave_on_screen
from daemon.domains import domains
from daemon.system import platform
from daemon.system.workspace import Workspace
from schemas.catalog import chosen_toolsets

if TYPE_CHECKING:
    from daemon.core.domain import Finding

app = typer.Typer()


@app.command()
def demo(
    workspace: WorkspaceOption = None,
    toolsets: ToolsetsOption = None,
    show: Annotated[bool, typer.Option("--open", help="End in the console.")] = False,
) -> None:
    """Take a short tour in a temporary workspace."""
    from rich.console import Console

    from daemon.bus.install import install_nats_server
    from daemon.bus.stopping import stop_daemon
    from daemon.cli.demo import CONFIG, TerminalDemo
    from daemon.mcp.client import StdioClient

    parts = [domains()[toolset.name].demo for toolset in chosen_toolsets(toolsets)]
    install_nats_server(_say_progress)
    of_real_work = ("FRAMESMITH_CHARACTERS_DIR", "BACKLINE_HTTP_TOKEN")
    environment = {k: v for k, v in os.environ.items() if k not in of_real_work}
    with tempfile.TemporaryDirectory(prefix="backline-demo-") as name:
        root = Path(name).resolve()
        environment["BACKLINE_DATA"] = str(root / ".data")
        (root / "backline.toml").write_text(CONFIG.format(max_port=_unused_udp_port()))
        adapter = platform.python_module("daemon.cli", "mcp", "--workspace", str(root))
        try:
            with StdioClient(adapter, "tour", environment) as client:
                shown = TerminalDemo(root, client, Console(highlight=False))
                for part in filter(None, parts):
                    part(shown)
            if show:
                leave_on_screen(Workspace(root))
        finally:
            stop_daemon(Workspace(root))
    say("", "That is the tour. To set up your own agent:")
    say("    backline connect claude-code --workspace FOLDER --write")


@lru_cache(maxsize=1)
def _say_progress(message: str) -> None:
    say(message, err=True)


def _unused_udp_port() -> int:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@app.command()
def setup(
    workspace: WorkspaceOption = None,
    browser: Annotated[
        bool, typer.Option("--browser", help="Also fetch a headless Chromium, to render songs.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Fetch what is missing: nats-server, and what the domains and the console need."""
    from daemon.bus.install import install_nats_server
    from daemon.cli.doctor import editor
    from daemon.core.domain import Finding

    def steps() -> Iterator[Finding]:
        yield Finding("ok", "nats-server", str(install_nats_server(_say_progress)))
        for domain in domains().values():
            yield from domain.setup() if domain.setup else ()
            if browser and "browser" in domain.extras:
                yield from domain.extras["browser"]()
        yield editor(fetch=True)

    _report(steps(), as_json)


@app.command()
def doctor(
    workspace: WorkspaceOption = None,
    with_max: Annotated[
        bool, typer.Option("--max", help="Also test the open Max, through the daemon.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Look for what would keep Backline from working. Needs no daemon."""
    from daemon.cli.doctor import diagnose

    found = Workspace.find(workspace)
    _report(chain(diagnose(found), max_findings(found) if with_max else ()), as_json)


def _report(findings: Iterable["Finding"], as_json: bool) -> None:
    found = []
    for finding in findings:
        found.append(finding)
        if not as_json:
            say(f"{finding.verdict:8}{finding.topic}: {finding.text}")
    is_well = all(finding.verdict != "problem" for finding in found)
    if as_json:
        print_json({"ok": is_well, "findings": [finding._asdict() for finding in found]})
    raise typer.Exit(int(not is_well))
