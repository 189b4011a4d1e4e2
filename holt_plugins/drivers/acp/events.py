"""Joins an agent's process to the ACP client, which runs on a thread of its own."""

import asyncio
import json
import threading
from collections.abc import Callable, Mapping
from typing import Any

from holt.api import Completed, Process, Transcript


class Events(Transcript):
    """Also the SDK's transport, through `send`, `receive` and `close`."""

    def __init__(self, options: Mapping[str, Any], progress: Callable[[str], None]) -> None:
        super().__init__(options, progress)
        self._incoming: asyncio.Queue[dict[str, Any] | None] = asyncio.Queue()
        self._thread: threading.Thread | None = None

    def on_start(self, process: Process) -> None:
        from holt_plugins.drivers.acp.dialogue import converse  # the SDK is slow to import

        self._process, self._loop = process, asyncio.new_event_loop()
        self._thread = threading.Thread(
            target=self._loop.run_until_complete, args=[converse(self, self)], daemon=True
        )
        self._thread.start()

    def on_event(self, event: dict[str, Any]) -> None:
        if "jsonrpc" not in event.keys():  # noqa: SIM118 - a list or a string must raise
            raise ValueError("not a message")
        self._loop.call_soon_threadsafe(self._incoming.put_nowait, event)

    def on_exit(self, done: Completed | None) -> None:
        if self._thread:
            self._loop.call_soon_threadsafe(self._incoming.put_nowait, None)
            self._thread.join()
            self._loop.close()

    async def send(self, message: dict[str, Any]) -> None:
        self._process.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> dict[str, Any] | None:
        return await self._incoming.get()

    async def close(self) -> None:
        self._process.write(None)
