"""The host's own jobs: merging accepted work, and delivering it. All are safe to repeat."""

from holt.blackboard.client import Blackboard
from holt.blackboard.daemon import through_outages
from holt.blackboard.messages import JobFinished
from holt.blackboard.state import CONFLICT
from holt.config.model import Config
from holt.git.refs import result_ref
from holt.jobs.outcome import Outcome
from holt.pup.order import Order
from holt.pup.result_commit import commit_with_receipt, dates_of, receipt_for_whole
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


def combine(order: Order, board: Blackboard, store: Store, config: Config) -> JobFinished:
    """Merge the results that a workflow comes after, to make its base."""
    for tip in order.job.tips:
        store.ensure(tip)
    try:
        commit = store.merge(order.job.tips, {**identity_of("Holt"), **dates_of(order)})
    except MergeConflict as conflict:
        reason = (
            f"the results that it comes after conflict in {conflict.explanation}; "
            "land them, which settles that, and resume this one"
        )
        return order.failure(Outcome.failure(reason))
    store.share(order.ref, commit)
    return order.report(JobFinished, commit=commit, refs=[order.ref])


def wake(order: Order, board: Blackboard, store: Store, config: Config) -> JobFinished:
    """A timer has nothing to do once its time has come."""
    return order.report(JobFinished)


def deliver(order: Order, board: Blackboard, store: Store, config: Config) -> JobFinished:
    """One new commit on the base, holding the approved tree, with its receipt and its branch.

    A graph's goes on top of its tasks' commits, which are the job's `base`, if they lack anything.
    """
    job, workflow = order.job, order.workflow
    ref, parent = result_ref(workflow.id, job.id), job.base or workflow.base or ""
    commit, warning = store.resolve(ref), ""
    if not commit:  # the ref comes last, so an attempt that finds it has only to finish
        for each in (parent, job.start):
            store.ensure(each)
        if job.base and store.tree_of(parent) == store.tree_of(job.start):
            commit = parent
        else:
            commit, warning = commit_with_receipt(order, board, store, config, parent)
        if job.base:
            warning = receipt_for_whole(order, board, store, config, commit) or warning
        store.keep(ref, commit)
    store.export_refs(ref)
    if job.contender:  # only the contest gets a branch
        details = {"changed_lines": _changed_lines(store, parent, commit)}
        return order.report(JobFinished, commit=commit, details=details, refs=[ref])
    branch = set_branch(store.workspace, workflow, commit)
    return order.report(JobFinished, commit=commit, branch=branch, warning=warning)


def _changed_lines(store: Store, old: str, new: str) -> int:
    """The lines that were added or removed. A binary file counts as two."""
    rows = store.git("diff-tree", "-r", "-M", "--numstat", store.tree_of(old), store.tree_of(new))
    counts = (word for row in rows.splitlines() for word in row.split("\t")[:2])
    return sum(int(word) if word.isdecimal() else 1 for word in counts)
