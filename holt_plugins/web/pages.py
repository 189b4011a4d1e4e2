"""What a GET can ask for. Nothing here changes a workflow."""

import mimetypes
from collections import Counter
from importlib import resources
from pathlib import PurePath

from aiohttp import web

from holt.api import HoltError
from holt.service import activity, offers, workflows
from holt.service import overview as overviews
from holt.service.instances import Summary
from holt.text import printable
from holt_plugins.report import charts
from holt_plugins.report.story import Story, log_text
from holt_plugins.web.events import position_of
from holt_plugins.web.hub import HUB, Hub

_DONE_ROWS = 15
_LOG_TAIL, _WHOLE_LOG = 200_000, 64 << 20
_ASSETS = {
    file.name: file
    for package in ("holt_plugins.report", "holt_plugins.web")
    for file in (resources.files(package) / "templates").iterdir()
    if file.name.endswith((".css", ".js", ".svg"))
}


def overview(request: web.Request) -> web.Response:
    more = request.query.get("done", "")
    limit = int(more) if more.isdecimal() and len(more) < 5 else _DONE_ROWS
    return _html(_overview(request.app[HUB], max(limit, 1), request.query.get("q", "")))


def warm_up(hub: Hub) -> None:
    """Start adding up today's spend, and compile the templates, before the first request."""
    _overview(hub, _DONE_ROWS, "", patience=0.5)


def _overview(hub: Hub, limit: int, words: str, patience: float = 0) -> str:
    """The first screen, which puts the rows of all instances together."""
    (every, problems), whole, cursors = hub.instances(), overviews.Overview(), {}
    spent, up = list[float | None](), list[Summary]()
    for instance in (it for it in every if it.redis_port):
        try:
            with hub.service(instance.name) as service:
                cursors[instance.name] = service.board.cursor()  # first, so that nothing is missed
                totals = hub.totals(service, patience)
                own = overviews.of(service, limit, words, totals.lately_ended() if totals else ())
        except HoltError as error:
            problems.append(f"{instance.name}: {error.title}")
            continue
        up.append(instance)
        spent.append(totals.spent_today() if totals else None)
        whole.needs_you += own.needs_you
        whole.working += own.working
        whole.done += own.done
        whole.has_more |= own.has_more or len(whole.done) > limit
    whole.needs_you.sort(key=lambda it: it.workflow.created_at_ms)
    whole.working.sort(key=lambda it: (not it.steps, -it.workflow.created_at_ms))
    whole.done = sorted(whole.done, key=lambda it: -overviews.ended_at(it.workflow))[:limit]
    up.sort(key=lambda it: not hub.folder.is_relative_to(it.workspace))
    return hub.render(
        "overview.html",
        rows=whole,
        every=every,
        up=up,
        projects=_project_names(every),
        problems=problems,
        spent=None if None in spent else sum(filter(None, spent)),
        words=words,
        limit=limit,
        most_searched=overviews.MOST_SEARCHED,
        position=position_of(cursors),
    )


def _project_names(every: list[Summary]) -> dict[str, str]:
    """What to call each instance: its workspace's folder, and its name if that is not enough."""
    folders = {it.name: PurePath(it.workspace).name for it in every}
    uses = Counter(folders.values())
    return {name: it if uses[it] == 1 else f"{it} ({name})" for name, it in folders.items()}


def workflow(request: web.Request) -> web.Response:
    hub, name = request.app[HUB], request.match_info["instance"]
    with hub.service(name) as service:
        cursor = service.board.cursor()
        story = Story(service, workflows.find(service, request.match_info["workflow"]).id)
        story.state.workflow = story.workflow  # with the phase that the user's own merge gives it
        parent_id = story.workflow.parent_id
        page = hub.render(
            "workflow.html",
            story=story,
            instance=name,
            project=service.instance.workspace.name,
            parent=workflows.find(service, parent_id) if parent_id else None,
            offers=offers.of(service, story.state),
            picks={it.workflow.id: offers.to_pick(story.state, it) for it in story.family[1:]},
            steps=activity.steps(service, story.family),
            parts=charts.part_names(story.state),
            known=request.headers.get("Holt-Known", "").split(),
            position=position_of({name: cursor}),
        )
    return _html(page)


def log(request: web.Request) -> web.Response:
    """The end of an attempt's transcript as plain text, or with `?whole` all of it."""
    about, limit = request.match_info, _WHOLE_LOG if "whole" in request.query else _LOG_TAIL
    with request.app[HUB].service(about["instance"]) as service:
        state = workflows.state(service, workflows.find(service, about["workflow"]).id)
        if not (job := state.jobs.get(about["job"])):
            raise web.HTTPNotFound
        return web.Response(text=printable(log_text(service, job, int(about["attempt"]), limit)))


def asset(request: web.Request) -> web.Response:
    if not (file := _ASSETS.get(name := request.match_info["name"])):
        raise web.HTTPNotFound
    return web.Response(text=file.read_text("utf-8"), content_type=mimetypes.guess_type(name)[0])


def _html(page: str) -> web.Response:
    return web.Response(text=page, content_type="text/html")
