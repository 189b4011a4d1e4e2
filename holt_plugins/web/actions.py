"""What a POST can ask for: a new goal, or an action on a workflow."""

import asyncio
import signal
import threading
from typing import Any

import voluptuous as v
from aiohttp import web

from holt.api import HoltError
from holt.service import (
    bases,
    comments,
    goals,
    landing,
    offers,
    steering,
    telling,
    texts,
    workflows,
)
from holt.service.approaches import Approach, patterns
from holt.service.records import Action
from holt.text import to_bytes
from holt_plugins.web.hub import HUB, Hub

_LANDING_PATIENCE = 2  # seconds, after which the click is answered and the landing goes on
_NUMBER = v.Any(v.All("", v.SetTo(None)), v.All(v.Coerce(float), v.Range(0, 1e9)))
_COMMENT = {"commit": str, "path": str, "line": int, "was_removed": bool, "code": str, "text": str}
_GOAL = v.Schema(
    {
        v.Required("instance"): v.Match(r"[A-Za-z0-9][\w.-]*\Z"),
        v.Required("text"): str,
        v.Optional("approach", default="1"): v.Match(r"(split|[0-9]{1,2})\Z"),
        v.Optional("allow_dirty", default=False): v.Boolean(),
    }
)
_ACTION = v.Schema(
    {
        **{v.Optional(name, default=""): str for name in ("subject", "commit", "text", "allow")},
        **{v.Optional(name, default=""): _NUMBER for name in ("usd", "minutes")},
        v.Optional("comments", default=list): [v.Schema(_COMMENT, required=True)],
    }
)
_DONE = {
    "answer": "Answered.",
    "approve": "Approved.",
    "reject": "Sent back.",
    "revise": "Sent back to its writer.",
    "resume": "Resumed.",
    "waive": "Waived. The receipt will say so.",
    "cancel": "Cancelled.",
    "pick": "Picked.",
}


async def set_goal(request: web.Request) -> web.Response:
    form = await _form(request, _GOAL)
    return web.Response(text=await asyncio.to_thread(_set_goal, request.app[HUB], **form))


async def act(request: web.Request) -> web.Response:
    form, hub = await _form(request, _ACTION), request.app[HUB]
    return web.Response(text=await asyncio.to_thread(_act, hub, form, **request.match_info))


async def _form(request: web.Request, schema: v.Schema) -> dict[str, Any]:
    try:
        return dict(schema(await request.json()))
    except (ValueError, RecursionError, v.Invalid) as error:
        raise HoltError(
            "the form is not valid", f"{error}.", "Correct it, and send it again."
        ) from error


def _set_goal(hub: Hub, instance: str, text: str, approach: str, allow_dirty: bool) -> str:
    warnings: list[str] = []
    way = Approach(split=True) if approach == "split" else Approach(best_of=int(approach))
    goal = goals.Goal(text=texts.checked_goal(to_bytes(text)), approach=way)
    with hub.service(instance, warnings) as service:
        workflow, _ = goals.start(service, goal, bases.pin(service, allow_dirty=allow_dirty))
    return _with(f"Started {workflow.id[:8]}.", warnings)


def _act(hub: Hub, form: dict[str, Any], instance: str, workflow: str, action: str) -> str:
    subject, warnings = form["subject"], list[str]()
    text = comments.as_feedback(form["text"], [comments.Comment(**it) for it in form["comments"]])
    with hub.service(instance, warnings) as service:
        workflow_id = workflows.find(service, workflow).id
        offers.require(service, workflow_id, offers.Offer(action, subject, form["commit"]))
        if action == "land":
            return _land(hub, instance, workflow_id)
        if action == "tell":
            return _with(telling.tell(service, workflow_id, text).in_words, warnings)
        about = {"gate" if action == "waive" else "question_id": subject}
        if action == "resume":
            about = {name: form[name] for name in ("usd", "minutes")}
            about["allowed"] = patterns([form["allow"]] if form["allow"] else [])
        steering.act(service, Action(action), workflow_id, text, **about)
    return _with(_DONE[action], warnings)


def _land(hub: Hub, instance: str, workflow_id: str) -> str:
    """Stay with a landing as `holt land` does, since only that may move a checked-out branch."""
    commits: list[str] = []

    def stay() -> None:
        # git inherits the mask, so Ctrl-C cannot stop it halfway through the user's files.
        signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM, signal.SIGHUP))
        try:
            with hub.service(instance) as service:
                (result,) = landing.land(service, [workflow_id])
                if result.commit:
                    commits.append(result.commit)
                elif result.reason != workflows.find(service, workflow_id).reason:
                    hub.obstacles[workflow_id] = result.reason
        except HoltError as error:
            hub.obstacles[workflow_id] = f"{error.title}. {error.explanation}"

    hub.obstacles.pop(workflow_id, None)
    (thread := threading.Thread(target=stay, daemon=True)).start()
    thread.join(_LANDING_PATIENCE)
    if commits:
        return f"Landed as {commits[0][:8]}."
    return "It is in the merge queue." if thread.is_alive() else "It has not landed."


def _with(said: str, warnings: list[str]) -> str:
    return "\n".join([said, *(f"Warning: {it}" for it in warnings)])
