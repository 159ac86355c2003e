"""The daemon from start to stop."""

import asyncio
import gc
import logging
import os
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from logging.handlers import RotatingFileHandler

import anyio

from daemon import VERSION, system
from daemon.bus.endpoint import Endpoint
from daemon.bus.server import private_server
from daemon.core import Core
from daemon.dispatch import Dispatcher
from daemon.domain import Host
from daemon.domains import domains
from daemon.files.watcher import watch
from daemon.processes import BusAddress, Process, Running
from daemon.workspace import Workspace
from schemas.config import Config
from schemas.errors import Refusal
from schemas.limits import MEBIBYTE

log = logging.getLogger(__name__)

_SAVE_SECONDS = 1.0
_GOODBYE_SECONDS = 3.0


async def serve(workspace: Workspace, config: Config) -> None:
    """Run until stopped. The caller holds the workspace's lock."""
    core = Core(workspace, config, domains())
    system.on_termination(core.stopping.set)
    journal = core.journal
    endpoint = Endpoint(journal.store.workspace_id, Dispatcher(core), journal.head)
    Host(core, "history").follow(endpoint)
    failure: Refusal | None = None

    async def stay_on_bus() -> None:
        nonlocal failure
        try:
            await _stay_on_bus(core, endpoint)
        except Refusal as refusal:
            failure = refusal
            core.stopping.set()

    try:
        for sync in core.syncs.values():
            await sync.start()
        # What is loaded by now lives as long as the daemon, so the collector can skip it.
        gc.freeze()
        send = partial(Host(core, "history").send, client="watcher")
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(stay_on_bus)
            background: tuple[Callable[[], Awaitable[None]], ...] = (
                core.trace.run,
                partial(_save_progress, core),
                partial(watch, list(core.syncs.values()), send, core.stopping),
                *(follower.run for follower in core.followers),
                *(service.run for service in core.services.values()),
            )
            for work in background:
                tasks.start_soon(_keep_running, work)
            await core.stopping.wait()
            (workspace.run / "daemon.json").unlink(missing_ok=True)
            await endpoint.finish(_GOODBYE_SECONDS)
            tasks.cancel_scope.cancel()
    finally:
        await _close(core)
    if failure:
        raise failure


async def _stay_on_bus(core: Core, endpoint: Endpoint) -> None:
    has_served = False

    def announce(address: BusAddress) -> None:
        nonlocal has_served
        has_served = True
        workspace_id = core.journal.store.workspace_id
        core.running = Running(Process.of(os.getpid()), workspace_id, address, VERSION)
        core.running.save(core.workspace)
        log.info(
            "Backline %s is serving %s as process %d", VERSION, core.workspace.root, os.getpid()
        )

    while True:
        try:
            async with _bus_address(core) as address:
                await endpoint.serve(address, partial(announce, address))
            log.warning("The bus was lost; bringing it back")
        except (OSError, Refusal) as error:
            if not has_served:
                raise Refusal("unavailable", f"The bus cannot be reached: {error}") from None
            log.warning("The bus is still down: %s", error)
            await asyncio.sleep(1)
        finally:
            core.running = None


@asynccontextmanager
async def _bus_address(core: Core) -> AsyncIterator[BusAddress]:
    if core.config.bus.url:
        yield BusAddress(core.config.bus.url)
    else:
        async with private_server(core.workspace.run) as address:
            yield address


async def _keep_running(work: Callable[[], Awaitable[None]]) -> None:
    """One part's failure must not take the others down."""
    while True:
        try:
            return await work()
        except Exception:
            log.exception("%r failed, and will be run again", work)
            await asyncio.sleep(2)


async def _save_progress(core: Core) -> None:
    while True:
        position = core.journal.head
        await asyncio.sleep(_SAVE_SECONDS)
        if await _save(core) and not any(sync.pending for sync in core.syncs.values()):
            await core.journal.passes(position)


async def _save(core: Core) -> bool:
    try:
        for sync in core.syncs.values():
            await sync.save()
        await core.journal.checkpoint()
    except (OSError, sqlite3.OperationalError) as error:
        log.warning("Progress could not be saved: %s", error)
        return False
    return True


async def _close(core: Core) -> None:
    for service in core.services.values():
        try:
            await asyncio.wait_for(service.close(), _GOODBYE_SECONDS)
        except Exception:
            log.exception("%s did not close cleanly", type(service).__name__)
    for follower in core.followers:
        await follower.close()
    await core.bus.close()
    await core.journal.drained()
    with suppress(Refusal):
        await _save(core)
    await core.trace.close()
    await core.journal.close()
    log.info("Stopped")


def start_logging(workspace: Workspace, config: Config, to_terminal: bool) -> None:
    file = workspace.private / "daemon.log"
    handlers: list[logging.Handler] = [RotatingFileHandler(file, "a", 5 * MEBIBYTE, 3, "utf-8")]
    if to_terminal:
        handlers.append(logging.StreamHandler())
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s", handlers=handlers)
    logging.getLogger("daemon").setLevel(config.log_level.upper())
    # A full disk is reported to callers; it need not be reported again for each line of this file.
    logging.raiseExceptions = False
