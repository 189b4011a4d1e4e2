"""The host's side of every connection, made as the user's proxy and certificate settings say."""

import asyncio
import base64
import contextlib
import functools
import os
import ssl
import urllib.request
from collections.abc import Mapping

import aiohttp
from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from holt.jobs.network.hosts import LOOPBACK
from holt.jobs.network.meter import Exchange
from holt.replacer import Replacer

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]

_CONNECT_TIMEOUT = 30
_CERTIFICATE_VARIABLES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    "NODE_EXTRA_CA_CERTS",
)
# These describe one connection, and end with it.
_OWN_HEADERS = {
    *("connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "expect"),
    *("host", "proxy-authorization", "proxy-authenticate", "proxy-connection"),
}


class Unreachable(Exception):
    """A host cannot be reached. Its text says why, and holds no credential."""


class Egress:
    """Makes a job's outgoing connections. It lives on one event loop."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self._session = aiohttp.ClientSession(
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_TIMEOUT),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
        )

    async def close(self) -> None:
        await self._session.close()

    async def pass_on(
        self,
        request: web.BaseRequest,
        url: URL,
        headers: Mapping[str, str],
        hide: Mapping[bytes, bytes],
        exchange: Exchange | None = None,
        *,
        verify: bool = True,
    ) -> web.StreamResponse:
        """Stream a request to `url` and its answer back, replacing in it the keys of `hide`.

        `exchange` is shown the answer as it passes.
        """
        is_read = bool(hide or exchange)
        try:
            answer = await self._session.request(
                request.method,
                url,
                headers=_end_to_end(headers),
                data=request.content if request.body_exists else None,
                allow_redirects=False,
                auto_decompress=is_read,
                proxy=self._proxy_for(url),
                ssl=verify and (self._trust if url.scheme == "https" else True),
            )
        except aiohttp.ClientResponseError as error:  # its text would show the proxy's password
            raise Unreachable(f"{error.status} {error.message}") from error
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise Unreachable(str(error) or type(error).__name__) from error
        async with answer:
            if exchange:
                exchange.begin(answer.status, answer.headers, request.content.total_bytes)
            return await _stream_back(request, answer, hide, exchange)

    async def connect(self, host: str, port: int) -> Streams:
        """A plain connection, tunnelled if the user has a proxy."""
        try:
            async with asyncio.timeout(_CONNECT_TIMEOUT):
                if proxy := self._proxy_for(URL.build(scheme="https", host=host, port=port)):
                    return await self._tunnel(proxy, f"{host}:{port}")
                return await asyncio.open_connection(host, port)
        except (OSError, EOFError, ValueError, asyncio.LimitOverrunError) as error:
            raise Unreachable(str(error) or type(error).__name__) from error

    async def _tunnel(self, proxy: URL, target: str) -> Streams:
        trust = self._trust if proxy.scheme == "https" else None
        reader, writer = await asyncio.open_connection(proxy.host, proxy.port, ssl=trust)
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(writer.close)
            lines = [f"CONNECT {target} HTTP/1.1", f"Host: {target}"]
            if proxy.user:
                login = base64.b64encode(f"{proxy.user}:{proxy.password or ''}".encode())
                lines.append(f"Proxy-Authorization: Basic {login.decode()}")
            writer.write("\r\n".join([*lines, "", ""]).encode())
            status = (await reader.readuntil(b"\r\n\r\n")).partition(b"\r\n")[0].partition(b" ")[2]
            if not status.startswith(b"2"):
                raise Unreachable(f"your proxy answered {status.decode(errors='replace')}")
            on_failure.pop_all()
        return reader, writer

    def _proxy_for(self, url: URL) -> URL | None:
        def setting(name: str) -> str:
            return self._environ.get(name) or self._environ.get(name.upper(), "")

        proxy = setting(f"{url.scheme}_proxy") or setting("all_proxy")
        if not proxy or url.host in (*LOOPBACK, "::1"):
            return None
        exempt = {"no": setting("no_proxy")}
        if urllib.request.proxy_bypass_environment(f"{url.host}:{url.port}", exempt):  # type: ignore[attr-defined]
            return None
        try:
            parsed = URL(proxy if "://" in proxy else f"http://{proxy}")
        except ValueError:
            parsed = URL()
        if parsed.scheme not in ("http", "https") or not parsed.host:
            raise Unreachable(f"set {url.scheme.upper()}_PROXY to an http or https address")
        return parsed

    @functools.cached_property
    def _trust(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        for name in _CERTIFICATE_VARIABLES:
            if os.path.isdir(path := self._environ.get(name, "")):
                context.load_verify_locations(capath=path)
            elif os.path.isfile(path):
                context.load_verify_locations(cafile=path)
        return context


async def _stream_back(
    request: web.BaseRequest,
    answer: aiohttp.ClientResponse,
    hide: Mapping[bytes, bytes],
    exchange: Exchange | None,
) -> web.StreamResponse:
    replacer = Replacer(hide)
    response = web.StreamResponse(status=answer.status)
    changed = ("content-length", "content-encoding") if hide or exchange else ()
    for name, value in _end_to_end(answer.headers).items():
        if name.lower() not in changed:
            response.headers.add(name, replacer.whole(value.encode(errors="replace")).decode())
    try:
        await response.prepare(request)
        async for chunk in answer.content.iter_any():
            if exchange:
                exchange.reader.feed(chunk)
            await response.write(replacer.feed(chunk))
        await response.write_eof(replacer.flush())
    except (aiohttp.ClientError, OSError):
        if request.transport:  # an answer that was cut short must not look complete
            request.transport.close()
    return response


def _end_to_end(headers: Mapping[str, str]) -> CIMultiDict[str]:
    return CIMultiDict(item for item in headers.items() if item[0].lower() not in _OWN_HEADERS)
