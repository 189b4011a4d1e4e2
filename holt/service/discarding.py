"""Taking a workflow's branch and refs out of the user's repository."""

from collections.abc import Sequence
from dataclasses import dataclass

from holt.blackboard.messages import Action
from holt.blackboard.records import Workflow
from holt.git.command import NO_HOOKS
from holt.git.refs import refs_of
from holt.service import inbox, steering
from holt.service.base import Service
from holt.workspace.branches import checked_out_at
from holt.workspace.tidying import forget, has_removed, listed


@dataclass(frozen=True)
class Discard:
    """The refs that discarding a workflow removes, with their commits.

    `is_only_copy` says that they hold work which is neither merged nor on any other ref.
    """

    workflow: Workflow
    children: list[str]
    refs: dict[str, str]
    is_only_copy: bool


def ended(service: Service) -> list[str]:
    """The IDs of the goals that have ended, and have neither landed nor been discarded."""
    goals = (it for it in service.board.workflows() if not it.parent_id)
    return [it.id for it in goals if not it.is_open and it.phase not in ("landed", "discarded")]


def prepare(service: Service, prefixes: Sequence[str]) -> list[Discard]:
    """What discarding these workflows would remove. Nothing is changed."""
    found = {it.id: it for it in map(service.board.workflow, prefixes)}
    for workflow in (it for it in found.values() if it.is_open):
        why = f"its state is {workflow.state}; cancel it first"
        raise steering.refused(Action.DISCARD, workflow.id, why)
    return [_discard(service, it) for it in inbox.with_phases(service, found.values())]


def discard(service: Service, discards: Sequence[Discard]) -> None:
    """Remove the refs. Holt's own store keeps the work until the instance is destroyed."""
    ids = [each for it in discards for each in (it.workflow.id, *it.children)]
    refusals, _ = steering.act_on_all(service, Action.DISCARD, ids)
    allowed = [it for it in discards if it.workflow.id not in refusals]
    lines = [f"delete {ref} {commit}\n" for it in allowed for ref, commit in it.refs.items()]
    service.project._git(*NO_HOOKS, "update-ref", "--stdin", stdin="".join(lines).encode())
    for it in allowed:
        forget(service.instance._folder, it.workflow.id)
    for workflow_id, why in refusals.items():
        raise steering.refused(Action.DISCARD, workflow_id, why)


def _discard(service: Service, workflow: Workflow) -> Discard:
    git, state = service.project._git, service.board._state(workflow.id)
    children = [child.id for child in state.children if child.id]
    branch = f"refs/heads/{workflow.branch}"
    patterns = [
        *(refs_of(it) for it in (workflow.id, *children)),
        *([branch] if workflow.branch else []),
    ]
    refs = listed(git, *patterns)
    if (
        workflow.branch
        and branch in refs
        and (refs[branch] != workflow.commit or checked_out_at(git, workflow.branch))
    ):
        service.warn(f"{workflow.branch} stays, since you have moved it or have it checked out.")
        del refs[branch]
    is_merged = workflow.phase == "landed" or not refs
    work = [workflow.commit] if workflow.commit else list(refs.values())
    others = [*(f"--exclude={ref}" for ref in refs), "--all"]
    is_only_copy = not is_merged and git.maybe("rev-list", "-1", *work, "--not", *others) != ""
    if workflow.phase != "landed" and has_removed(service.instance._folder, workflow.id):
        is_only_copy = True  # `destroy` would no longer give it back
    return Discard(workflow, children, refs, is_only_copy)
