"""Stands between an agent and one API, and swaps the agent's dummy key for the real one."""

import re
from collections.abc import Callable

from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from holt.jobs.network.egress import Egress, Unreachable

# In any other header, the API might store the key or quote it back.
_CARRIES_A_KEY = re.compile(r"authorization|.*(key|token)", re.IGNORECASE)
_SHORTEST_TO_HIDE = 8


class KeyRelay:
    def __init__(
        self, egress: Egress, upstream: str, secret: str, dummy: str, note: Callable[[str], None]
    ) -> None:
        self._egress = egress
        self._upstream = URL(upstream)
        self._secret = secret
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
        headers["Accept-Encoding"] = "identity"  # the answer is searched for the key
        url = URL(f"{self._upstream.origin()}{request.rel_url.raw_path_qs}", encoded=True)
        try:
            return await self._egress.pass_on(request, url, headers, self._hide)
        except Unreachable as error:
            problem = f"cannot reach {self._upstream.origin()}: {error}"
            problem = problem.replace(self._secret, self._dummy) if self._hide else problem
            self._note(problem)
            return _error(502, problem)

    def _is_under_base(self, path: str) -> bool:
        base = self._upstream.path.rstrip("/")
        return f"{path}/".startswith(f"{base}/") and ".." not in re.split(r"[/\\;]", path)


def _error(status: int, message: str) -> web.Response:
    """An error reply shaped like a model API's, so that the agent's program shows the message."""
    error = {"type": "relay_error", "message": f"holt's relay: {message}"}
    return web.json_response({"type": "error", "error": error}, status=status)
