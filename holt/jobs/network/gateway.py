"""The listeners of one job, served by an event loop on a thread of their own."""

import asyncio
import contextlib
import functools
import logging
import os
import socket
import tempfile
import threading
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from pathlib import Path
from typing import Any, TypeVar

from aiohttp import web

from holt.files import remove
from holt.jobs.network.egress import Egress, Streams
from holt.jobs.network.hosts import AllowedHosts
from holt.jobs.network.index_relay import IndexRelay
from holt.jobs.network.logins import Logins
from holt.jobs.network.proxy import HostProxy, StandIn
from holt.jobs.network.relay import KeyRelay, Upstream

T = TypeVar("T")

# A socket's whole path must fit in 104 bytes.
_LONGEST_TEMP_FOLDER = 70
# Every job's connections come out of one process's file descriptors.
_MAX_CONNECTIONS = 256
# What an agent sends is often not HTTP. That is no news, and may hold a key.
_SILENT = logging.Logger(__name__, logging.CRITICAL)


class Gateway:
    """Serves a job's relays and proxy.

    Each service listens on a Unix socket, for `Launch.forwards`, and on the same port of the host's
    loopback, for sandboxes that share the host's network.
    """

    def __init__(
        self, environ: Mapping[str, str], allowed: AllowedHosts, note: Callable[[str], None]
    ) -> None:
        self.forwards: dict[int, Path] = {}
        self._note = note
        short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMP_FOLDER
        self._folder = Path(tempfile.mkdtemp(prefix="holt-net-", dir=None if short else "/tmp"))
        self._listeners: list[asyncio.Server] = []
        self._servers: list[web.Server] = []
        self._room = asyncio.Semaphore(_MAX_CONNECTIONS)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="gateway", daemon=True)
        self._thread.start()
        self._egress = self._call(_egress(environ))
        self._proxy = HostProxy(self._egress, allowed, note)

    def open_relay(self, upstream: Upstream, dummy: str) -> int:
        relay = KeyRelay(self._egress, upstream, dummy, self._note)
        return self._call(self._listen(self._call(self._http(relay))))

    def lend(self, logins: Logins) -> None:
        """Have the proxy stand in for each index that has a login."""
        for origin in logins.origins:
            relay = IndexRelay(self._egress, origin, logins, self._note)
            authority = logins.authority if origin.scheme == "https" else None
            tls = authority.context_for(origin.host) if authority else None
            server = self._call(self._http(relay))
            self._proxy.stand_ins[origin.host, origin.port] = StandIn(server, tls)

    def open_proxy(self) -> int:
        plain = self._call(self._http(self._proxy.request))
        accept = functools.partial(self._proxy.accept, plain=plain)
        return self._call(self._listen(self._streams(accept)))

    def open_loopback(self, port: int) -> None:
        accept = functools.partial(self._proxy.to_loopback, port=port)
        self._call(self._forward(self._streams(accept), port))

    def close(self) -> None:
        self._call(self._shut_down())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        remove(self._folder)

    def _call(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _http(
        self, handler: Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]
    ) -> web.Server:
        # Cancelling ends the upstream request, and so the spending, when the agent hangs up.
        server = web.Server(
            handler,
            handler_cancellation=True,
            auto_decompress=False,
            access_log=None,
            logger=_SILENT,
        )
        self._servers.append(server)
        return server

    def _streams(
        self, accept: Callable[[Streams], Awaitable[None]]
    ) -> Callable[[], asyncio.Protocol]:
        async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            ended = (OSError, EOFError, asyncio.LimitOverrunError, asyncio.CancelledError)
            with contextlib.closing(writer), contextlib.suppress(*ended):
                if not self._room.locked():
                    async with self._room:
                        await accept((reader, writer))

        return lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader(), serve)

    async def _listen(self, protocol: Callable[[], asyncio.Protocol]) -> int:
        listener = socket.create_server(("127.0.0.1", 0))
        port: int = listener.getsockname()[1]
        self._listeners.append(await self._loop.create_server(protocol, sock=listener))
        await self._forward(protocol, port)
        return port

    async def _forward(self, protocol: Callable[[], asyncio.Protocol], port: int) -> None:
        path = self._folder / str(port)
        self._listeners.append(await self._loop.create_unix_server(protocol, path))
        path.chmod(0o666)  # a sandbox's forwarder may be another user; the folder keeps others out
        self.forwards[port] = path

    async def _shut_down(self) -> None:
        for listener in self._listeners:
            listener.close()
        for server in self._servers:
            for connection in server.connections:
                connection.force_close()
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._egress.close()


async def _egress(environ: Mapping[str, str]) -> Egress:
    return Egress(environ)
