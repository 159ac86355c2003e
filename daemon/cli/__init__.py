"""The `backline` command. Each command imports what it needs, so that `mcp` starts quickly."""

import os
import sys
from typing import Annotated, TextIO

import typer

import daemon
from daemon.cli import (
    backup,
    calls,
    check,
    connect,
    history,
    log,
    machine,
    max,
    removing,
    replay,
    serving,
    web,
)
from daemon.system.platform import WINDOWS
from schemas.errors import Refusal

app = typer.Typer(
    help="Checked, reversible edits by AI agents in Max, Strudel, Framesmith and on LAN displays.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for group in (
    *(serving, web, calls, check, log, history, replay, backup, removing),
    *(machine, connect, max),
):
    app.add_typer(group.app)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"Backline {daemon.VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def _reopened(stream: TextIO) -> TextIO:
    """On Windows a pipe would get the system's code page, which lacks most characters. And under
    PYTHONUNBUFFERED a long write that a signal interrupts would be cut short."""
    return os.fdopen(stream.fileno(), "w", 1, "utf-8", "backslashreplace", closefd=False)


def _arguments() -> list[str]:
    """On Windows Typer would expand variables and wildcards in every one, quoted or not, and so
    change the user's text. Only a path's ~ needs it, which the shells there leave as it is."""
    return [
        os.path.expanduser(word) if word.startswith(("~/", "~\\")) and WINDOWS else word  # noqa: PTH111
        for word in sys.argv[1:]
    ]


def main() -> None:
    # pythonw has neither.
    if sys.stdout and sys.stderr:
        sys.stdout, sys.stderr = _reopened(sys.stdout), _reopened(sys.stderr)
    try:
        app(_arguments(), prog_name="backline")
    except Refusal as refusal:
        sys.exit(f"backline: {refusal.message}")
