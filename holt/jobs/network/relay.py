"""Stands between an agent and one API, and swaps the agent's dummy key for the real one."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from holt.jobs.network.egress import Egress, Unreachable
from holt.jobs.network.meter import Meter

# In any other header, the API might store the key or quote it back.
_CARRIES_A_KEY = re.compile(r"authorization|.*(key|token)", re.IGNORECASE)
_SHORTEST_TO_HIDE = 8


@dataclass(frozen=True)
class Upstream:
    """An API and its key. `headers` and the query of `url` are added to every request."""

    url: str
    secret: str
    headers: Mapping[str, str] = field(default_factory=dict)
    meter: Meter | None = None


class KeyRelay:
    def __init__(
        self, egress: Egress, upstream: Upstream, dummy: str, note: Callable[[str], None]
    ) -> None:
        self._egress = egress
        self._upstream = URL(upstream.url).with_query(None)
        self._query = URL(upstream.url).raw_query_string
        self._headers = upstream.headers
        self._meter = upstream.meter
        self._secret = secret = upstream.secret
        self._dummy = dummy
        self._note = note
        self._hide = {secret.encode(): dummy.encode()} if len(secret) >= _SHORTEST_TO_HIDE else {}

    async def __call__(self, request: web.BaseRequest) -> web.StreamResponse:
        headers = CIMultiDict(
            (name, value.replace(self._dummy, self._secret))
            if _CARRIES_A_KEY.fullmatch(name)
            else (name, value)
            for name, value in request.headers.items()
        )
        if headers == request.headers:
            return _error(401, "the request does not carry this job's key")
        if request.method in ("CONNECT", "TRACE") or not self._is_under_base(request.path):
            return _error(403, f"only requests under {self._upstream} are passed on")
        if self._meter and not self._meter.admits():
            return _error(402, "this job may not ask its model any more")
        headers.update(self._headers)
        headers["Accept-Encoding"] = "identity"  # the answer is searched for the key
        query = "&".join(filter(None, [request.rel_url.raw_query_string, self._query]))
        target = request.rel_url.raw_path + (f"?{query}" if query else "")
        url = URL(f"{self._upstream.origin()}{target}", encoded=True)
        exchange = self._meter.exchange(request.method, request.path) if self._meter else None
        try:
            return await self._egress.pass_on(request, url, headers, self._hide, exchange)
        except Unreachable as error:
            problem = f"cannot reach {self._upstream.origin()}: {error}"
            problem = problem.replace(self._secret, self._dummy) if self._hide else problem
            self._note(problem)
            return _error(502, problem)
        finally:
            if self._meter and exchange:
                self._meter.settle(exchange)

    def _is_under_base(self, path: str) -> bool:
        base = self._upstream.path.rstrip("/")
        return f"{path}/".startswith(f"{base}/") and ".." not in re.split(r"[/\\;]", path)


def _error(status: int, message: str) -> web.Response:
    """An error reply shaped like a model API's, so that the agent's program shows the message."""
    error = {"type": "relay_error", "message": f"holt's relay: {message}"}
    return web.json_response({"type": "error", "error": error}, status=status)
