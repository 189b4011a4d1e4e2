"""The host's own jobs: merging the accepted work, and delivering it. Both are safe to repeat."""

from holt.blackboard.client import Blackboard
from holt.blackboard.daemon import through_outages
from holt.blackboard.messages import JobFinished
from holt.blackboard.state import CONFLICT
from holt.config.model import Config
from holt.git.refs import result_ref
from holt.jobs.outcome import Outcome
from holt.pup.order import Order
from holt.pup.result_commit import commit_with_receipt, dates_of
from holt.workspace.delivery import set_branch
from holt.workspace.store import MergeConflict, Store, identity_of


def merge(order: Order, board: Blackboard, store: Store, config: Config) -> JobFinished:
    for tip in (order.workflow.base or "", *order.job.tips):
        store.ensure(tip)
    try:
        commit = store.merge(order.job.tips, {**identity_of("Holt"), **dates_of(order)})
    except MergeConflict as conflict:
        state = through_outages(lambda: board._state(order.workflow.id))
        tips = [
            node for node in state.nodes.values() if node.wrote and node.commit in order.job.tips
        ]
        kept = " and ".join(
            f"{node.role}'s {''.join(state.jobs[node.job_id].refs[-1:]) or node.commit}"
            for node in tips
        )
        reason = f"{CONFLICT} in {conflict.explanation}. Kept apart: {kept}"
        return order.failure(Outcome.failure(reason), details={"conflict": True})
    store.keep(order.ref, commit)
    store.export_refs(order.ref)
    tree = store.tree_of(commit)
    differs = tree != store.tree_of(order.workflow.base or "")
    return order.report(
        JobFinished, commit=commit, tree=tree, differs_from_base=differs, refs=[order.ref]
    )


def deliver(order: Order, board: Blackboard, store: Store, config: Config) -> JobFinished:
    """One new commit on the base, holding the approved tree, with its receipt and its branch."""
    ref = result_ref(order.workflow.id, order.job.id)
    commit, warning = store.resolve(ref), ""
    if not commit:  # the ref comes last, so an attempt that finds it has only to finish
        commit, warning = commit_with_receipt(
            order, board, store, config, order.workflow.base or ""
        )
        store.keep(ref, commit)
    store.export_refs(ref)
    branch = set_branch(store.workspace, order.workflow, commit)
    return order.report(JobFinished, commit=commit, branch=branch, warning=warning)
