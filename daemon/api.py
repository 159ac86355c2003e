"""The names that a domain may use. It imports nothing else of the daemon."""

from daemon.core.audit import Ask, Issue, by_severity, pages
from daemon.core.call import Call
from daemon.core.demo import Demo
from daemon.core.domain import Domain, Files, Finding
from daemon.core.exports import export, gathered_export
from daemon.core.host import Consult, Effect, Host, Page, Service
from daemon.core.tool import (
    ReadTool,
    Tool,
    WriteTool,
    gathered_write,
    query,
    task,
    with_paths,
    write,
)
from daemon.core.workers import OverLimit, Worker, WorkerEnded, answer, requests
from daemon.log.projection import Projection
from daemon.system import platform
from daemon.system.caches import keep, trim
from daemon.system.clock import now, now_ms, steady
from daemon.system.downloads import download
from daemon.system.libraries import load_failure
from daemon.system.packages import Script, Scripts
from daemon.system.tasks import Tasks, is_pending
from daemon.system.workspace import Workspace, read_import

__all__ = [
    "Ask",
    "Call",
    "Consult",
    "Demo",
    "Domain",
    "Effect",
    "Files",
    "Finding",
    "Host",
    "Issue",
    "OverLimit",
    "Page",
    "Projection",
    "ReadTool",
    "Script",
    "Scripts",
    "Service",
    "Tasks",
    "Tool",
    "Worker",
    "WorkerEnded",
    "Workspace",
    "WriteTool",
    "answer",
    "by_severity",
    "download",
    "export",
    "gathered_export",
    "gathered_write",
    "is_pending",
    "keep",
    "load_failure",
    "now",
    "now_ms",
    "pages",
    "platform",
    "query",
    "read_import",
    "requests",
    "steady",
    "task",
    "trim",
    "with_paths",
    "write",
]
