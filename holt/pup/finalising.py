"""The host's own jobs: merging the accepted work, and delivering it. Both are safe to repeat."""

import re
from typing import Any

from holt.blackboard.client import Blackboard
from holt.blackboard.flow import Flow
from holt.blackboard.requests import CONFLICT
from holt.blackboard.service import through_outages
from holt.pup.order import Order
from holt.receipts import notes, statement
from holt.receipts.signing import Signer, SigningFailed
from holt.text import first_line, printable, readable
from holt.workspace.delivery import result_ref, set_branch
from holt.workspace.store import MergeConflict, Store, identity_of

_GOAL_IN_MESSAGE = 4000
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)


def merge(order: Order, board: Blackboard, store: Store) -> dict[str, Any]:
    for tip in (order.workflow.base or "", *order.job.tips):
        store.ensure(tip)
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
        reason = f"{CONFLICT} in {conflict.explanation}. Kept apart: {kept}"
        return {"failure": {"reason": reason}, "details": {"conflict": True}}
    store.keep(order.ref, commit)
    store.bring_home(order.ref)
    tree = store.tree_of(commit)
    differs = tree != store.tree_of(order.workflow.base or "")
    return {"commit": commit, "tree": tree, "differs_from_base": differs, "refs": [order.ref]}


def deliver(order: Order, board: Blackboard, store: Store) -> dict[str, Any]:
    """One new commit on the base, holding the approved tree, with its receipt and its branch."""
    ref = result_ref(order.workflow.id, order.job.id)
    commit, warning = store.resolve(ref), ""
    if not commit:  # the ref comes last, so an attempt that finds it has only to finish
        commit, warning = _commit_with_receipt(order, board, store)
        store.keep(ref, commit)
    store.bring_home(ref)
    branch = set_branch(store.workspace, order.workflow, commit)
    return {"commit": commit, "branch": branch, "warning": warning}


def _commit_with_receipt(order: Order, board: Blackboard, store: Store) -> tuple[str, str]:
    workflow, git = order.workflow, store.workspace._git
    flow = through_outages(lambda: board._flow(workflow.id))
    artefacts = through_outages(lambda: board._read_artefacts(list(flow.nodes)))
    for commit in (workflow.base or "", order.job.start):
        store.ensure(commit)
    tree = store.tree_of(order.job.start)
    claims, signer, warning = statement.predicate(flow, artefacts, tree), Signer(git), ""
    try:
        claims["signed_by"] = signer.fingerprint() if signer.key else None
    except SigningFailed as error:  # a locked key must not cost the user the result
        warning = f"its receipt is unsigned; {error.title}: {error.explanation}"
    goal = "".join(readable(it.payload) for it in artefacts if it.id == workflow.id)
    message = f"{_message(flow, goal)}\n{statement.TRAILER}: {statement.digest(claims)}"
    identity = {**store.workspace._identity(), **_date(order)}
    commit = store.commit(tree, [workflow.base or ""], message, identity)
    receipt = statement.statement(claims, commit)
    if claims["signed_by"]:
        receipt["signature"] = signer.sign(statement.signed_part(receipt))
    notes.attach(git, commit, receipt, identity)
    return commit, warning


def _date(order: Order) -> dict[str, str]:
    """Fixed by the job, so that a second attempt makes the very same commit."""
    moment = f"@{order.job.queued_ms // 1000} +0000"
    return {"GIT_AUTHOR_DATE": moment, "GIT_COMMITTER_DATE": moment}


def _message(flow: Flow, goal: str) -> str:
    goal = printable(goal.strip()[:_GOAL_IN_MESSAGE])
    # As in `git am`, what follows a line of `---` is for the reader, and stays out of the history.
    goal = _FRONT_MATTER.sub("", goal).partition("\n---\n")[0].strip()
    subject = first_line(goal) or f"Result of workflow {flow.workflow.id[:8]}"
    body = goal.removeprefix(subject).strip()
    writers = dict.fromkeys(node.role for node in flow.nodes.values() if node.wrote)
    trailers = [f"Holt-Workflow: {flow.workflow.id}", *(f"Holt-Agent: {it}" for it in writers)]
    return "\n\n".join(part for part in (subject, body, "\n".join(trailers)) if part)
