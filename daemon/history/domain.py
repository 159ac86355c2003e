"""History's corner of the daemon."""

from daemon.domain import Domain, Service
from daemon.history import upkeep
from daemon.tools import task
from schemas.history.daemon_commands import GetStatus, Rebuild, StopDaemon, TakeInFiles

DOMAIN = Domain(
    name="history",
    service=Service,
    tools=[
        task(GetStatus, upkeep.get_status),
        task(TakeInFiles, upkeep.take_in_files),
        task(Rebuild, upkeep.rebuild),
        task(StopDaemon, upkeep.stop_daemon),
    ],
)
