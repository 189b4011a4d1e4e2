"""Serves the tools over stdio, each call with a service of its own."""

import asyncio
import functools
import inspect
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from holt import __version__
from holt.api import HoltError
from holt.service import workflows
from holt.service.base import Connections, Service
from holt_plugins.mcp import tools
from holt_plugins.mcp.replies import Reply, cut, of_workflow

_PROGRESS_EVERY = 2  # seconds
_INSTRUCTIONS = (
    "Holt hands a goal to a team of sandboxed agents, and gives back a git branch that has passed "
    "the project's gates. Approving, waiving a gate, raising a budget and landing are for the user "
    "alone: when `needs_a_person` is true, tell them to run `holt status`."
)


class Server:
    def __init__(self, folder: Path, name: str | None) -> None:
        self._folder, self._name, self._connections = folder, name, Connections()
        self._mcp: MCPServer[Any] = MCPServer(
            "holt", instructions=_INSTRUCTIONS, version=__version__, log_level="WARNING"
        )
        functions: list[Callable[..., Any]] = [*map(self._as_tool, (*tools.READING, *tools.ACTING))]
        for function in (*functions, self.wait):
            reads = function.__name__ in ("wait", *(it.__name__ for it in tools.READING))
            hints = ToolAnnotations(read_only_hint=reads)
            self._mcp.tool(description=inspect.getdoc(function), annotations=hints)(function)

    def run(self) -> None:
        self._mcp.run("stdio")

    async def wait(
        self,
        id: tools.Id,
        context: Context,
        timeout_seconds: Annotated[float, Field(ge=0, le=600)] = 50,
    ) -> Reply:
        """Wait until a workflow ends or needs someone. If `timed_out` is true, call it again."""
        began = time.monotonic()
        while True:
            left = max(began + timeout_seconds - time.monotonic(), 0)
            found = await asyncio.to_thread(
                self._call, _follow, id=id, seconds=min(left, _PROGRESS_EVERY)
            )
            if found["state"] != "running" or left <= _PROGRESS_EVERY:
                return {**found, "timed_out": found["state"] == "running"}
            id = found["workflow_id"]  # `last` may come to mean another
            await context.report_progress(time.monotonic() - began, timeout_seconds, found["phase"])

    def _as_tool(self, function: Callable[..., Reply]) -> Callable[..., Reply]:
        """The function without its first parameter, the service."""

        def tool(**arguments: Any) -> Reply:
            return self._call(function, **arguments)

        whole = inspect.signature(functools.update_wrapper(tool, function))
        vars(tool)["__signature__"] = whole.replace(parameters=list(whole.parameters.values())[1:])
        return tool

    def _call(self, function: Callable[..., Reply], **arguments: Any) -> Reply:
        warnings: list[str] = []
        service = Service(
            self._folder, self._name, warn=warnings.append, connections=self._connections
        )
        try:
            found = function(service, **arguments)
        except Exception as error:
            if not isinstance(explained := service.explain(error), HoltError):
                raise
            parts = (explained.title, explained.explanation, explained.next_steps)
            raise ToolError(cut("\n\n".join(filter(None, parts)), 4000)) from error
        if warnings:
            found.setdefault("untrusted", {}).setdefault("warnings", []).extend(
                map(cut, warnings[:5])
            )
        return found


def _follow(service: Service, id: str, seconds: float) -> Reply:
    cursor, workflow_id = service.board.cursor(), workflows.find(service, id).id
    workflows.follow(service, workflow_id, cursor, lambda event: None, seconds)
    return of_workflow(service, workflow_id)
