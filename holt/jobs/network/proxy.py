"""An HTTP proxy that reaches the allowed hosts, and names the others in the job's log."""

import asyncio
import contextlib
import re
import socket
import ssl
from collections.abc import Callable
from typing import NamedTuple

from aiohttp import web
from yarl import URL

from holt.jobs.network.egress import Egress, Streams, Unreachable
from holt.jobs.network.hosts import LOOPBACK, AllowedHosts, as_entry

_CONNECT = re.compile(rb"CONNECT (\S{1,255}):(\d{1,5}) HTTP/1\.[01]\r\n")
_CONNECTED = b"HTTP/1.1 200 Connection established\r\n\r\n"
_HOST_NAME = re.compile(r"[A-Za-z0-9_.-]+")


class StandIn(NamedTuple):
    """A server that answers in place of a host and port, with `tls` if that speaks https."""

    server: web.Server
    tls: ssl.SSLContext | None


class HostProxy:
    def __init__(self, egress: Egress, allowed: AllowedHosts, note: Callable[[str], None]):
        self.stand_ins: dict[tuple[str, int], StandIn] = {}
        self._egress = egress
        self._allowed = allowed
        self._note = note

    async def accept(self, client: Streams, plain: web.Server) -> None:
        """Tunnel a CONNECT. Hand anything else to `plain`, which checks each request."""
        reader, writer = client
        head = await reader.readuntil(b"\r\n\r\n")
        if not (asked := _CONNECT.match(head)):
            await _serve(client, plain, None, head)
            return
        host, port = asked[1].decode(errors="replace"), int(asked[2])
        if refusal := self._refusal(host, port):
            writer.write(_answer("403 Forbidden", refusal))
            return
        if stand_in := self.stand_ins.get((host.lower(), port)):
            writer.write(_CONNECTED)
            await _serve(client, *stand_in)
            return
        try:
            server = await self._egress.connect(host, port)
        except Unreachable as error:
            writer.write(_answer("502 Bad Gateway", self._unreachable(host, port, error)))
            return
        writer.write(_CONNECTED)
        await _join(client, server)

    async def request(self, request: web.BaseRequest) -> web.StreamResponse:
        url = URL(request.raw_path, encoded=True)
        if url.scheme != "http" or not url.raw_host or not url.port:
            return web.Response(status=400, text="holt: this proxy takes http:// URLs and CONNECT")
        if refusal := self._refusal(url.raw_host, url.port):
            return web.Response(status=403, text=f"holt: {refusal}\n")
        if (stand_in := self.stand_ins.get((url.raw_host, url.port))) and not stand_in.tls:
            return await stand_in.server.request_handler(request)
        try:
            return await self._egress.pass_on(request, url, request.headers, {})
        except Unreachable as error:
            problem = self._unreachable(url.raw_host, url.port, error)
            return web.Response(status=502, text=f"holt: {problem}\n")

    async def to_loopback(self, client: Streams, port: int) -> None:
        """Lead to a listed port of this machine, whatever protocol it speaks."""
        for stand_in in filter(None, (self.stand_ins.get((it, port)) for it in LOOPBACK)):
            await _serve(client, *stand_in)
            return
        try:
            await _join(client, await self._egress.connect("localhost", port))
        except Unreachable as error:
            self._unreachable("localhost", port, error)

    def _refusal(self, host: str, port: int) -> str:
        if _HOST_NAME.fullmatch(host) and self._allowed.allows(host, port):
            return ""
        entry = ascii(as_entry(host[:255], port))[1:-1]
        self._note(refusal := f"refused {entry}: it is not in the agent's `network` list")
        return refusal

    def _unreachable(self, host: str, port: int, error: Unreachable) -> str:
        self._note(problem := f"cannot reach {as_entry(host, port)}: {error}")
        return problem


def _answer(status: str, text: str) -> bytes:
    body = f"holt: {text}\n".encode(errors="replace")
    head = f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n"
    return head.encode() + body


async def _serve(
    client: Streams, server: web.Server, tls: ssl.SSLContext | None, head: bytes = b""
) -> None:
    """Hand a connection to a server of ours. `head` is what has been read from it already."""
    ours, theirs = socket.socketpair()
    inner = await asyncio.open_connection(sock=ours)
    inner[1].write(head)
    accepting = asyncio.get_running_loop().connect_accepted_socket(server, theirs, ssl=tls)
    await asyncio.gather(accepting, _join(client, inner), return_exceptions=True)


async def _join(client: Streams, server: Streams) -> None:
    with contextlib.closing(server[1]):
        await asyncio.gather(_pour(client[0], server[1]), _pour(server[0], client[1]))


async def _pour(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with contextlib.suppress(OSError):
        while data := await source.read(1 << 16):
            sink.write(data)
            await sink.drain()
        if sink.can_write_eof():
            sink.write_eof()
            return
    sink.close()
