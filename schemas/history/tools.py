"""The toolset that is always on."""

from schemas.commands import Toolset
from schemas.history.daemon_commands import GetStatus, Rebuild, StopDaemon, TakeInFiles

TOOLSET = Toolset("history", commands=(GetStatus,), internal=(TakeInFiles, Rebuild, StopDaemon))
