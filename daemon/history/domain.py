"""History's corner of the daemon."""

import time

from daemon.domain import Call, Domain, Host, Service
from daemon.history import queries, sessions, stage, undo, upkeep
from daemon.history.as_of import Rewinder, as_of
from daemon.history.scene import scene
from daemon.tools import gathered_write, query, task
from handlers.history import checkpoints
from schemas.changes import JsonObject
from schemas.history import commands
from schemas.history.daemon_commands import BackUp, GetStatus, Rebuild, StopDaemon, TakeInFiles


class History(Service):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.projection = queries.HistoryProjection(host)
        self.follower = host.follow(self.projection)
        self.theatre = stage.Theatre()
        self.rewinder = Rewinder(host)

    def status(self) -> JsonObject:
        return {"replaying": True} if self.theatre.stage else {}

    async def close(self) -> None:
        await self.theatre.close()


async def _now(call: Call[History], _: commands.CreateCheckpoint) -> checkpoints.Now:
    # A checkpoint means what is on disk, and the watcher lags.
    await undo.take_in_everything(call.host.core)
    return checkpoints.Now(call.host.head, time.time())


DOMAIN = Domain(
    name="history",
    service=History,
    wording=checkpoints.wording,
    scene=scene,
    tools=[
        task(commands.GetHistory, queries.get_history),
        task(commands.FollowHistory, queries.follow_history),
        task(commands.AsOf, as_of),
        task(commands.Diff, queries.diff),
        task(commands.Undo, undo.undo_or_redo),
        task(commands.Redo, undo.undo_or_redo),
        task(commands.RestoreCheckpoint, undo.restore_checkpoint),
        gathered_write(
            commands.CreateCheckpoint, _now, checkpoints.Now, checkpoints.create_checkpoint
        ),
        query(commands.ListCheckpoints, checkpoints.list_checkpoints),
        task(commands.GetSession, sessions.get_session),
        task(commands.ExportSession, sessions.export_session),
        task(commands.CheckSession, sessions.check_session),
        task(commands.StartReplay, stage.start_replay),
        task(commands.AdvanceReplay, stage.advance_replay),
        task(commands.EndReplay, stage.end_replay),
        task(GetStatus, upkeep.get_status),
        task(TakeInFiles, upkeep.take_in_files),
        task(Rebuild, upkeep.rebuild),
        task(BackUp, upkeep.back_up),
        task(StopDaemon, upkeep.stop_daemon),
    ],
)
