"""Who may see the page and who may act on it. An agent with a network can reach its port."""

import hashlib
import secrets

from aiohttp import web

from holt.api import HoltError

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_NAMES = ("127.0.0.1", "localhost")
_OPEN_THE_URL = "Open the URL that holt ui printed. Each start makes a new one."


class Forbidden(HoltError):
    """A request lacks the token, or comes from somewhere else."""


class Guard:
    """Admits requests by a token that exists only in this process and in the printed URL.

    A browser sends a cookie to every port of a host, so a server that an agent started could be
    given ours. The cookie therefore holds a digest of the token, which is good only for reading.
    """

    def __init__(self) -> None:
        self.token = secrets.token_urlsafe(32)
        self._cookie = hashlib.sha256(self.token.encode()).hexdigest()

    def admit(self, request: web.Request) -> None:
        """Raise `Forbidden` unless this request may go on."""
        host, origin = request.headers.get("Host", ""), request.headers.get("Origin")
        if host.rsplit(":", 1)[0] not in _NAMES or not _port_of(request).isdecimal():
            raise Forbidden(
                "wrong host", "The page answers only as 127.0.0.1 or localhost.", _OPEN_THE_URL
            )
        is_reading = request.method in ("GET", "HEAD")
        if origin != f"http://{host}" and not (origin is None and is_reading):
            raise Forbidden(
                "wrong origin", "The request did not come from this page.", _OPEN_THE_URL
            )
        if _same(request.headers.get("Authorization", ""), f"Bearer {self.token}"):
            return
        cookie = request.cookies.get(_cookie_name(request), "")
        if not (is_reading and (self._is_in_url(request) or _same(cookie, self._cookie))):
            raise Forbidden(
                "this page needs its token", "The request had none, or an old one.", _OPEN_THE_URL
            )

    def remember(self, request: web.Request, response: web.StreamResponse) -> None:
        """Give the cookie to a browser that came by the printed URL."""
        if self._is_in_url(request):
            response.set_cookie(
                _cookie_name(request), self._cookie, httponly=True, samesite="Strict"
            )

    def _is_in_url(self, request: web.Request) -> bool:
        return _same(request.query.get("token", ""), self.token)


def _port_of(request: web.Request) -> str:
    """The port as the browser knows it, which is another than ours through `ssh -L`."""
    return request.headers["Host"].partition(":")[2] or "80"


def _cookie_name(request: web.Request) -> str:
    return f"holt-{_port_of(request)}"


def _same(given: str, secret: str) -> bool:
    return given.isascii() and secrets.compare_digest(given, secret)
