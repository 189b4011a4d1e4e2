"""Errors as replies: a page for someone who is browsing, and plain text for any other request."""

import base64
import hashlib

from aiohttp import web

from holt.api import HoltError
from holt_plugins.web.guard import Forbidden
from holt_plugins.web.hub import HUB


def refusal(request: web.Request, error: HoltError, status: int) -> web.Response:
    hub, headers = request.app[HUB], {}
    if request.method != "GET" or "text/html" not in request.headers.get("Accept", ""):
        text = str(error).encode(errors="replace").decode()
        return web.Response(text=f"{text[:1].upper()}{text[1:]}\n", status=status)
    if isinstance(error, Forbidden):
        page = hub.render("locked.html", error=error, style=(style := hub.render("theme.css")))
        digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
        policy = f"default-src 'none'; style-src 'sha256-{digest}'; frame-ancestors 'none'"
        headers = {"Content-Security-Policy": policy}
    else:
        page = hub.render("error.html", error=error)
    return web.Response(text=page, status=status, content_type="text/html", headers=headers)
