"""The host's own jobs: merging the accepted work, and delivering it. Both are safe to repeat."""

from typing import Any

from holt.blackboard.client import Blackboard
from holt.blackboard.flow import Flow
from holt.blackboard.service import through_outages
from holt.pup.order import Order
from holt.text import first_line, printable, readable
from holt.workspace.delivery import refs_of, set_branch
from holt.workspace.store import MergeConflict, Store, identity_of

_GOAL_IN_MESSAGE = 4000


def merge(order: Order, board: Blackboard, store: Store) -> dict[str, Any]:
    try:
        commit = store.merge(order.job.tips, {**identity_of("Holt"), **_date(order)})
    except MergeConflict as conflict:
        flow = through_outages(lambda: board._flow(order.workflow.id))
        tips = [
            node for node in flow.nodes.values() if node.wrote and node.commit in order.job.tips
        ]
        kept = " and ".join(
            f"{node.role}'s {''.join(flow.jobs[node.job_id].refs[-1:]) or node.commit}"
            for node in tips
        )
        reason = f"accepted work conflicts in {conflict.explanation}. Kept apart: {kept}"
        return {"failure": {"reason": reason}}
    store.keep(order.ref, commit)
    store.bring_home(order.ref)
    tree = store.tree_of(commit)
    differs = tree != store.tree_of(order.workflow.base or "")
    return {"commit": commit, "tree": tree, "differs_from_base": differs, "refs": [order.ref]}


def deliver(order: Order, board: Blackboard, store: Store) -> dict[str, Any]:
    """One new commit on the base, holding the approved tree, on the workflow's branch."""
    workflow = order.workflow
    flow = through_outages(lambda: board._flow(workflow.id))
    goal = through_outages(lambda: board.artefact(workflow.id))
    commit = store.commit(
        store.tree_of(order.job.start),
        [workflow.base or ""],
        _message(flow, readable(goal.payload)),
        {**store.workspace._identity(), **_date(order)},
    )
    ref = f"{refs_of(workflow.id)}/results/{order.job.id[:8]}"
    store.keep(ref, commit)
    store.bring_home(ref)
    return {"commit": commit, "branch": set_branch(store.workspace, workflow, commit)}


def _date(order: Order) -> dict[str, str]:
    """Fixed by the job, so that a second attempt makes the very same commit."""
    moment = f"@{order.job.queued_ms // 1000} +0000"
    return {"GIT_AUTHOR_DATE": moment, "GIT_COMMITTER_DATE": moment}


def _message(flow: Flow, goal: str) -> str:
    goal = printable(goal.strip()[:_GOAL_IN_MESSAGE])
    subject = first_line(goal) or f"Result of workflow {flow.workflow.id[:8]}"
    body = goal.removeprefix(subject).strip()
    writers = dict.fromkeys(node.role for node in flow.nodes.values() if node.wrote)
    trailers = [f"Holt-Workflow: {flow.workflow.id}", *(f"Holt-Agent: {it}" for it in writers)]
    return "\n\n".join(part for part in (subject, body, "\n".join(trailers)) if part)
