"""Stands in for a package index, and passes requests on to it with the user's login."""

from collections.abc import Callable

from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from holt.jobs.network.egress import Egress, Unreachable
from holt.jobs.network.hosts import as_entry
from holt.jobs.network.logins import PACKAGE_FILE, Logins, Origin

_SHORTEST_HIDDEN = 8  # a shorter password could be any word of an answer


class IndexRelay:
    """Whatever a request says of its host, it goes to `origin`, and no redirect is followed."""

    def __init__(
        self, egress: Egress, origin: Origin, logins: Logins, note: Callable[[str], None]
    ) -> None:
        self._egress = egress
        self._origin = origin
        self._logins = logins
        self._note = note

    async def __call__(self, request: web.BaseRequest) -> web.StreamResponse:
        (scheme, host, port), asked = self._origin, request.rel_url
        url = URL.build(
            scheme=scheme,
            host=host,
            port=port,
            path=asked.raw_path,
            query_string=asked.raw_query_string,
            encoded=True,
        )
        headers, hide = CIMultiDict(request.headers), {}
        if login := self._logins.for_request(request.method, self._origin, asked.raw_path):
            headers["Authorization"] = login.header
            if not PACKAGE_FILE.search(asked.path):  # a page may repeat the login in its links
                hide = {
                    it.encode(): b"hidden" for it in login.secrets if len(it) >= _SHORTEST_HIDDEN
                }
                headers["Accept-Encoding"] = "gzip"  # one that can be read here
        is_unverified = bool(login and login.is_unverified)
        try:
            answer = await self._egress.pass_on(
                request, url, headers, hide, verify=not is_unverified
            )
        except Unreachable as error:
            self._note(problem := f"cannot reach {as_entry(host, port)}: {error}")
            return web.Response(status=502, text=f"holt: {problem}\n")
        if answer.status not in (401, 403):
            self._logins.have_served |= bool(login)
        elif login:
            self._note(f"{as_entry(host, port)} refused your login")
        else:
            self._note(
                f"{as_entry(host, port)} wants a login for more than a download from its index"
            )
        return answer
