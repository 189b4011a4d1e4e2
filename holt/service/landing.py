"""Putting results through the merge queue, and moving a branch that the user has checked out."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from holt.blackboard.messages import Action
from holt.blackboard.records import Event, Workflow
from holt.blackboard.state import JobKind, LandingStage, WorkflowState
from holt.errors import NotFoundError
from holt.git.commits import is_ancestor
from holt.service import inbox, results, steering, workflows
from holt.service.base import Service
from holt.text import suggestion
from holt.workspace import branches
from holt.workspace.all_or_nothing import sole_use
from holt.workspace.repository import Workspace


@dataclass(frozen=True)
class Landed:
    """What came of one result. `status` is `landed`, `waiting` or `failed`."""

    workflow_id: str
    status: str
    commit: str | None
    reason: str


def unlanded(service: Service) -> list[str]:
    """The IDs of all the results that have yet to land, oldest first."""
    goals = [it for it in service.board.workflows() if not it.parent_id and it.commit]
    phased = inbox.with_phases(service, reversed(goals))
    is_queued = {each for entries in _queues(service) for each in entries}
    return [it.id for it in phased if it.phase == "done" or it.id in is_queued]


def land(
    service: Service,
    prefixes: Sequence[str],
    onto: str = "",
    on_event: Callable[[Event], object] = lambda event: None,
) -> list[Landed]:
    """Queue results, in this order, and stay until each has landed, failed or must wait."""
    named = {it.id: it for it in map(service.board.workflow, prefixes)}
    for workflow in (it for it in named.values() if it.state == "succeeded" and not it.parent_id):
        results.warn_if_moved(service, workflow)
        _warn_if_dropped(service, service.board._state(workflow.id))
    ids = list(named)
    if onto:
        onto = _branch_named(service, onto.removeprefix("refs/heads/"))
    refusals, cursor = steering.act_on_all(
        service, Action.LAND, [*_merged_before(service, ids), *ids], branch=onto
    )
    queued, obstacles = [it for it in ids if it not in refusals], dict[str, str]()
    follower = workflows.Follower(service, queued, cursor, on_event)
    while True:
        if finish_ready(service, found := follower.look(), obstacles):
            continue
        if not any(it.state == "running" for it in found):
            break
        follower.await_stop()
    return [
        Landed(it, "failed", None, refusals[it])
        if it in refusals
        else _outcome(service.board._state(it), obstacles)
        for it in ids
    ]


def finish_ready(service: Service, found: Sequence[Workflow], obstacles: dict[str, str]) -> bool:
    """Move the checked-out branch that these workflows wait for. Return whether to look again.

    An entry ahead of them that is ready lands first. What prevents that goes into `obstacles`.
    """
    waiting = {it.id for it in found if it.state == "waiting"}
    for entries in (it for it in _queues(service) if waiting.intersection(it)):
        ready = (it for it in service.board._read_workflows(entries) if it.phase == "ready")
        if (first := next(ready, None)) and first.id not in obstacles:
            if obstacle := _fast_forward(service, service.board._state(first.id)):
                obstacles[first.id] = obstacle
            else:  # the queue sees for itself what has become of the branch
                steering.act_on_all(service, Action.LAND, [first.id])
                return True
    return False


def _merged_before(service: Service, ids: Sequence[str]) -> list[str]:
    """The results that these build on and that were merged by hand, unknown to the queue."""
    after = dict.fromkeys(each for it in ids for each in service.board._state(it).after)
    earlier = [it for it in service.board._read_workflows(list(after)) if it.phase == "done"]
    return [it.id for it in inbox.with_phases(service, earlier) if it.phase == "landed"]


def _fast_forward(service: Service, state: WorkflowState) -> str:
    landing = state.landing
    if not (
        landing
        and landing.final
        and (root := branches.checked_out_at(service.project._git, landing.branch))
    ):
        return ""
    pushes = (job for job in reversed(state.jobs.values()) if job.kind is JobKind.PUSH)
    old = next(job.details["tip"] for job in pushes if "tip" in job.details)
    with sole_use(Workspace(root), service.say):
        return branches.fast_forward(Workspace(root), landing.branch, old, landing.final)


def _queues(service: Service) -> list[list[str]]:
    board = service.board
    return [json.loads(text) for text in board._connection.read("HVALS", board._keys.queues)]


def _branch_named(service: Service, branch: str) -> str:
    """The branch that a name stands for. Moving an alias would pass over who has it checked out."""
    git = service.project._git
    if not branches.tip_of(git, branch) and branch != service.project._branch():
        known = git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").splitlines()
        raise NotFoundError(
            f"there is no branch '{branch}'",
            f"Results land on a local branch that exists{suggestion(branch, known)}.",
            "Make it first:\n  git branch NAME START",
        )
    aliased = git.maybe("symbolic-ref", "--quiet", f"refs/heads/{branch}")
    return (aliased or branch).removeprefix("refs/heads/")


def _warn_if_dropped(service: Service, state: WorkflowState) -> None:
    """Say so if the user has taken a landed commit off its branch, since nothing lands twice."""
    if not (landing := state.landing) or landing.stage is not LandingStage.LANDED:
        return
    if not is_ancestor(service.project._git, landing.final, f"refs/heads/{landing.branch}"):
        service.warn(
            f"{state.workflow.id[:8]} has landed before, but {landing.branch} no longer holds "
            f"{landing.final[:8]}. If its change is gone too, `holt apply` takes it again."
        )


def _outcome(state: WorkflowState, obstacles: dict[str, str]) -> Landed:
    workflow, landing = state.workflow, state.landing
    if landing and landing.stage is LandingStage.LANDED:
        return Landed(workflow.id, "landed", landing.final, workflow.reason)
    reason = obstacles.get(workflow.id, workflow.reason)
    return Landed(workflow.id, "waiting" if workflow.is_open else "failed", None, reason)
