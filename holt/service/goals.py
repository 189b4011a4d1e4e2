"""Setting a goal."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from holt.blackboard.posting import post_goal, title_of
from holt.blackboard.records import GOAL, Artefact, Workflow
from holt.errors import HoltError, UsageError
from holt.instances.runtimes import runtime_of
from holt.service import approaches, texts
from holt.service.approaches import Approach
from holt.service.base import Service
from holt.service.bases import Base
from holt.text import to_bytes

CLAIM_TIMEOUT = 5


@dataclass(frozen=True, kw_only=True)
class Goal:
    """What to do. Every job is given the `attachments`. A budget of None is holt.yml's."""

    text: str
    attachments: Sequence[Artefact] = ()
    budget_usd: float | None = None
    budget_minutes: float | None = None
    approach: Approach = dataclasses.field(default_factory=Approach)


def start(service: Service, goal: Goal, base: Base) -> tuple[Workflow, str]:
    """Begin a workflow. Return it, and the event cursor from which to follow it."""
    texts.checked_goal(to_bytes(goal.text))
    if not all(0 <= (it or 0) < 1e9 for it in (goal.budget_usd, goal.budget_minutes)):
        raise UsageError("invalid budget", "A budget is a number, 0 or more.", "0 is no limit.")
    approaches.check(service, goal.approach, base)
    texts.warn_unless_unicode(service, goal.text)
    given = [goal.text, *(it.payload for it in goal.attachments)]
    text, *payloads = texts.without_secrets(service, given)
    intent, needed = approaches.intent_of(service, goal.approach, base, text)
    artefact = Artefact(id=base.workflow_id, type=GOAL, payload=text)
    attachments = [
        dataclasses.replace(it, payload=payload, created_at_ms=artefact.created_at_ms)
        for it, payload in zip(goal.attachments, payloads, strict=True)
    ]
    workflow = Workflow(
        id=artefact.id,
        title=title_of(artefact),
        base=base.commit,
        head=base.head,
        base_branch=base.branch,
        phase="queued",
        budget_usd=goal.budget_usd,
        budget_minutes=goal.budget_minutes,
        created_at_ms=artefact.created_at_ms,
    )
    connection = service.board._connection
    return workflow, post_goal(connection, artefact, workflow, [*attachments, *needed], intent)


def await_claim(service: Service, workflow_id: str, cursor: str) -> tuple[str | None, str | None]:
    """Wait until the orchestrator has taken a goal up. Return its claim's ID and status.

    A graph, a contest and a goal that comes after others begin with no claim.
    """
    for event in service.board.events(cursor, timeout=CLAIM_TIMEOUT):
        if event.name == "claim_created" and event.data["artefact_id"] == workflow_id:
            return event.data["id"], event.data["status"]
        if event.name == "goal_accepted" and event.workflow_id == workflow_id:
            return None, None
    instance = service.instance
    log = runtime_of(instance).log_command(instance, "orchestrator")
    raise HoltError(
        "timeout waiting for claim",
        f"No claim was made in {CLAIM_TIMEOUT} seconds, so the orchestrator is down or stuck. "
        "The goal is stored, and will be taken up when it is back.",
        f"Look at the orchestrator:\n  holt list\n  {log}\n\n"
        f"See the stored goal:\n  holt hoard --name {instance.name} {workflow_id[:8]}\n\n"
        + instance._restart_steps("Restarting keeps all data:"),
    )
