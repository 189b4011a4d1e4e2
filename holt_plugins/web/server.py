"""The HTTP server: its routes, the guard before each of them, and errors as pages."""

import asyncio
import contextlib
import logging
import os
import socket
from collections.abc import Callable
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from holt.api import HoltError, NotFoundError
from holt.service.texts import MAX_GOAL_BYTES
from holt_plugins.web import actions, events, metrics, pages
from holt_plugins.web.guard import HEADERS, Forbidden, Guard
from holt_plugins.web.hub import HUB, Hub
from holt_plugins.web.refusals import refusal

LOG = logging.getLogger(__name__)
_GUARD = web.AppKey("guard", Guard)
_WORKFLOW = "/i/{instance:[A-Za-z0-9][A-Za-z0-9_.-]*}/{workflow:[0-9a-f-]+}"


def serve(folder: Path, port: int, announce: Callable[[str], None]) -> None:
    """Serve until Ctrl-C. `announce` gets the URL, with its token, once the port is open."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        why = f"{os.strerror(error.errno or 0)}."
        raise HoltError(f"cannot listen on port {port}", why, "Leave out --port.") from error
    app = web.Application(middlewares=[_guarded], client_max_size=2 * MAX_GOAL_BYTES)
    app[HUB], app[_GUARD] = Hub(folder), Guard()
    app.on_response_prepare.append(_add_headers)
    app.add_routes(
        [
            web.get("/", _threaded(pages.overview)),
            web.get("/static/{name}", _threaded(pages.asset)),
            web.get("/events", events.stream, allow_head=False),
            web.get("/metrics", _threaded(metrics.page)),
            web.get(_WORKFLOW, _threaded(pages.workflow)),
            web.get(_WORKFLOW + "/logs/{job}/{attempt:[0-9]{1,6}}", _threaded(pages.log)),
            web.post("/goals", actions.set_goal),
            web.post(_WORKFLOW + "/{action}", actions.act),
        ]
    )
    pages.warm_up(app[HUB])
    announce(f"http://127.0.0.1:{listener.getsockname()[1]}/?token={app[_GUARD].token}")
    with contextlib.closing(listener):
        web.run_app(app, sock=listener, print=None, access_log=None, shutdown_timeout=0.2)


def _threaded(page: Callable[[web.Request], web.Response]) -> Handler:
    """The service blocks on Redis and git, so each page is made in a thread."""

    async def handle(request: web.Request) -> web.Response:
        return await asyncio.to_thread(page, request)

    return handle


@web.middleware
async def _guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
    guard = request.app[_GUARD]
    try:
        guard.admit(request)
    except Forbidden as error:
        return refusal(request, error, 403)
    try:
        response = await handler(request)
    except HoltError as error:
        response = refusal(request, error, 404 if isinstance(error, NotFoundError) else 409)
    except web.HTTPError as error:
        why = {404: "There is no such page.", 413: "A text may have up to 4 MiB."}
        response = refusal(
            request, HoltError(error.reason, why.get(error.status, "")), error.status
        )
    except Exception:
        LOG.exception("Could not answer %s %s", request.method, request.path)
        failure = HoltError("something went wrong", "The terminal of `holt ui` has the details.")
        response = refusal(request, failure, 500)
    if not response.prepared:
        guard.remember(request, response)
    return response


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
