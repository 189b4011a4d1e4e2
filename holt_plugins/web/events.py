"""Server-sent events: each entry of each blackboard's history, from where the page left off."""

import asyncio
import contextlib
import itertools
import json
import re
import threading
from collections.abc import Callable, Mapping

from aiohttp import web

from holt.api import HoltError
from holt.service import history
from holt_plugins.web.hub import HUB, Hub

_POSITION = re.compile(r"([\w.-]+):(\d{1,19}(?:-\d{1,19})?)(?:,|$)", re.ASCII)
_LOOK_SECONDS = 2  # between looks at which instances are up
_KEEP_ALIVE = ": still here\n\n"


def position_of(cursors: Mapping[str, str]) -> str:
    """Every instance's cursor in one string, which is an event's ID."""
    return ",".join(f"{name}:{cursor}" for name, cursor in cursors.items())


async def stream(request: web.Request) -> web.StreamResponse:
    position = request.headers.get("Last-Event-ID") or request.query.get("after", "")
    loop, messages = asyncio.get_running_loop(), asyncio.Queue[str]()

    def send(message: str) -> None:
        with contextlib.suppress(RuntimeError):  # the server is stopping
            loop.call_soon_threadsafe(messages.put_nowait, message)

    feed = _Feed(request.app[HUB], dict(_POSITION.findall(position)), send)
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    threading.Thread(target=feed.run, daemon=True).start()
    try:
        with contextlib.suppress(ConnectionError):
            await response.write(b"retry: 1000\n\n")
            while True:
                await response.write((await messages.get()).encode())
    finally:
        feed.closed.set()
    return response


class _Feed:
    """Follows every instance that is up, for one listener, with a thread for each."""

    def __init__(self, hub: Hub, cursors: dict[str, str], send: Callable[[str], None]) -> None:
        self.closed = threading.Event()
        self._hub, self._cursors, self._send = hub, cursors, send
        self._lock = threading.Lock()

    def run(self) -> None:
        followers, known = dict[str, threading.Thread](), None
        while not self.closed.is_set():
            every = self._hub.instances()[0]
            for name in (it.name for it in every if it.redis_port):
                if not (name in followers and followers[name].is_alive()):
                    followers[name] = threading.Thread(
                        target=self._follow, args=[name], daemon=True
                    )
                    followers[name].start()
            statuses = {it.name: it.status for it in every}
            if known not in (None, statuses):
                self._emit("instances", statuses)
            known = statuses
            self._send(_KEEP_ALIVE)  # which is also how a closed connection is noticed
            self.closed.wait(_LOOK_SECONDS)

    def _follow(self, name: str) -> None:
        """Send an instance's events until it goes away. `run` starts again at the same cursor."""
        with contextlib.suppress(HoltError), self._hub.service(name) as service:
            if not (cursor := self._cursors.get(name, "")):
                cursor = service.board.cursor()
                self._emit("instances", {name: "Running"}, {name: cursor})
            while not self.closed.is_set():
                cursor, found = history.next_events(service, cursor, _LOOK_SECONDS)
                for (at, workflow_id), entry in itertools.groupby(
                    found, lambda it: (it.cursor, it.workflow_id)
                ):
                    about = {"instance": name, "workflow_id": workflow_id}
                    self._emit("change", {**about, "events": [it.name for it in entry]}, {name: at})

    def _emit(self, kind: str, data: object, moved: Mapping[str, str] | None = None) -> None:
        with self._lock:
            self._cursors.update(moved or {})
            position = position_of(self._cursors)
            self._send(f"event: {kind}\nid: {position}\ndata: {json.dumps(data)}\n\n")
