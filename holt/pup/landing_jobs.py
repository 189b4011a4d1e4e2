"""The merge queue's jobs: putting a change on a branch's tip, and moving the branch.

Both are safe to repeat.
"""

import logging
from collections.abc import Sequence
from typing import Any

from holt.blackboard.client import Blackboard
from holt.blackboard.daemon import through_outages
from holt.blackboard.messages import JobFinished
from holt.blackboard.state import JobKind
from holt.config.model import Config
from holt.errors import HoltError
from holt.git.refs import result_ref
from holt.pup.order import Order
from holt.pup.result_commit import commit_with_receipt, dates_of
from holt.text import printable
from holt.workspace import branches, tidying
from holt.workspace.store import Store, identity_of

_MOST_NEWS = 30
LOG = logging.getLogger(__name__)


def rebase(order: Order, board: Blackboard, store: Store, config: Config) -> JobFinished:
    """Make the tree that landing would give: the change alone, as a cherry-pick takes it."""
    job, base = order.job, order.workflow.base or ""
    onto = job.tips[0] if job.tips else _tip(order, store)[1]
    for commit in (base, job.start, onto):
        store.ensure(commit)
    identity = {**identity_of("Holt"), **dates_of(order)}
    tree, details = store.tree_of(job.start), dict[str, Any]()
    if _was_merged(order, store, onto):
        tree = store.tree_of(onto)
    elif store.tree_of(onto) != store.tree_of(base):
        old = _applied_earlier(order, board, store, onto) or base
        sides = [store.commit(store.tree_of(it), [old], it, identity) for it in (onto, job.start)]
        tree, conflicts = store.merge_trees(*sides)
        details = {"conflicts": conflicts, "news": ""}
        if not job.tips:
            clashes = _clashes(store, sides, job.start) if conflicts else ""
            details["news"] = f"{clashes}\n\n{_news(store, base, onto)}".strip()
    commit = store.commit(tree, [onto], order.workflow.title, identity)
    return order.report(
        JobFinished,
        base=onto,
        commit=commit,
        tree=tree,
        differs_from_base=tree != store.tree_of(onto),
        details=details,
    )


def push(order: Order, board: Blackboard, store: Store, config: Config) -> JobFinished:
    """Move the branch to a commit of the gated tree, unless it has moved or is checked out.

    A goal that has landed needs its refs no more. A task's go with its parent's.
    """
    report = _push(order, board, store, config)
    if report.commit and not (report.details or order.workflow.parent_id):
        _tidy(order, board, store)
    return report


def _tidy(order: Order, board: Blackboard, store: Store) -> None:
    git, folder = store.workspace._git, store.path.parent
    try:
        state = through_outages(lambda: board._state(order.workflow.id))
        if state.workflow.branch != order.job.branch:  # else it has landed on its own branch
            tidying.remove(git, folder, tidying.survey(git, folder, state), is_merged=True)
    except (HoltError, OSError) as error:  # it has landed all the same
        LOG.warning("the refs of %s are left for `holt gc`: %s", order.workflow.id[:8], error)


def _push(order: Order, board: Blackboard, store: Store, config: Config) -> JobFinished:
    job, git = order.job, store.workspace._git
    ref, (current, tip) = result_ref(order.workflow.id, job.id), _tip(order, store)
    made = store.resolve(ref) or "".join(job.tips)
    for commit in (job.start, job.onto, made, tip):
        store.ensure(commit)
    if made and tip and store.is_ancestor(made, tip):  # before a crash, or by the user's command
        return order.report(JobFinished, commit=made, base=_parent(store, made))
    moved = order.report(JobFinished, details={"moved": True})
    if store.tree_of(tip) != store.tree_of(job.onto):
        return moved
    if store.tree_of(tip) == store.tree_of(job.start):  # the branch has this change already
        return order.report(JobFinished, commit=tip, base=tip)
    final, warning = _at_hand(order, store, made, tip), ""
    if not final:
        final, warning = commit_with_receipt(order, board, store, config, tip)
    store.share(ref, final)
    if place := branches.checked_out_at(git, job.branch):
        details = {"checked_out_at": str(place), "tip": current}
        return order.report(JobFinished, commit=final, details=details)
    if not branches.move(git, job.branch, current, final):
        return moved
    return order.report(JobFinished, commit=final, base=tip, warning=warning)


def _tip(order: Order, store: Store) -> tuple[str, str]:
    """Where the branch is, and where to build: a graph's branch begins at the job's `base`."""
    job = order.job
    current = branches.tip_of(store.workspace._git, job.branch)
    if not current and job.base is None and order.workflow.base:
        raise HoltError(
            f"the branch {job.branch} does not exist",
            "It was deleted or renamed.",
            f"Name another: holt land {order.workflow.id[:8]} --onto BRANCH",
        )
    return current, current or job.base or ""


def _was_merged(order: Order, store: Store, onto: str) -> bool:
    """Whether the user has merged this very result by hand."""
    result = _result(order, store, order.job.start)
    return bool(result and onto != order.workflow.base and store.is_ancestor(result, onto))


def _applied_earlier(order: Order, board: Blackboard, store: Store, onto: str) -> str:
    """The newest result from before a revision that the user has merged by hand, or ''.

    Only what is new since then lands, or what the revision took back would stay.
    """
    if order.workflow.parent_id:
        return ""
    jobs = through_outages(lambda: board._state(order.workflow.id)).jobs.values()
    for job in reversed([it for it in jobs if it.kind is JobKind.DELIVER][:-1]):
        result = store.resolve(result_ref(order.workflow.id, job.id))
        if not result or _parent(store, result) != order.workflow.base:
            continue
        unchanged: tuple[str, list[str]] = (store.tree_of(onto), [])  # as after a squash
        if store.is_ancestor(result, onto) or store.merge_trees(onto, result) == unchanged:
            return result
    return ""


def _result(order: Order, store: Store, commit: str) -> str:
    """The commit on the workflow's own branch, if it has the same tree as this one."""
    result = "" if order.workflow.parent_id else order.workflow.commit or ""
    store.ensure(result)
    return result if store.tree_of(result) == store.tree_of(commit) else ""


def _at_hand(order: Order, store: Store, made: str, tip: str) -> str:
    """A commit of the gated tree on this tip that has its receipt already, or ''."""
    if made and _parent(store, made) == tip:
        return made
    return _result(order, store, order.job.start) if order.workflow.base == tip else ""


def _parent(store: Store, commit: str) -> str:
    return store.resolve(f"{commit}^")


def _clashes(store: Store, sides: Sequence[str], change: str) -> str:
    """git's account of each conflict, since many leave no markers: a binary file, a deleted one."""
    said = store.git.run("merge-tree", "--write-tree", *sides, check=False).stdout
    text = said.decode(errors="replace")
    for side, name in zip(sides, ("the branch", "your change"), strict=True):
        text = text.replace(f" {side}", f" {name}").replace(f"({side}", f"({name}")
    lines = [printable(it) for it in text.splitlines() if it.startswith(("CONFLICT", "warning"))]
    heading = f"Where there are no markers, git kept one side. Your change was {change[:12]}."
    return "\n".join([heading, *lines[:_MOST_NEWS]])


def _news(store: Store, base: str, onto: str) -> str:
    """What has landed since a change was begun."""
    span = [onto, *([f"^{base}"] if base else [])]
    log = store.git.maybe("log", f"-{_MOST_NEWS}", "--format=- %h %<(100,trunc)%s", *span) or ""
    lines = [printable(line.rstrip()) for line in log.splitlines()]
    return "\n".join(["What has landed since you began, newest first:", *lines]) if lines else ""
