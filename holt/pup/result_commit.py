"""The commit that holds a workflow's result: its message, its author and its receipt."""

import re

from holt.blackboard.client import Blackboard
from holt.blackboard.daemon import through_outages
from holt.blackboard.state import WorkflowState
from holt.config.model import Config
from holt.git.command import users_identity
from holt.pup.order import Order
from holt.receipts import notes, statement
from holt.receipts.signing import Signer, SigningFailed
from holt.text import first_line, printable, readable
from holt.workspace.store import Store

_GOAL_IN_MESSAGE = 4000


_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)


def commit_with_receipt(
    order: Order, board: Blackboard, store: Store, config: Config, parent: str
) -> tuple[str, str]:
    """Commit the tree of the job's `start` on `parent`, with a receipt; also any warning."""
    workflow, git = order.workflow, store.workspace._git
    state = through_outages(lambda: board._state(workflow.id))
    artefacts = through_outages(lambda: board._read_artefacts(list(state.nodes)))
    for commit in (parent, order.job.start):
        store.ensure(commit)
    tree = store.tree_of(order.job.start)
    claims, signer, warning = statement.predicate(state, artefacts, tree, parent), Signer(git), ""
    try:
        claims["signed_by"] = signer.fingerprint() if signer.key else None
    except SigningFailed as error:  # a locked key must not cost the user the result
        warning = f"its receipt is unsigned; {error.title}: {error.explanation}"
    goal = "".join(readable(it.payload) for it in artefacts if it.id == workflow.id)
    message = f"{_message(state, goal)}\n{statement.TRAILER}: {statement.digest(claims)}"
    identity = {**users_identity(store.workspace._git), **dates_of(order)}
    commit = store.commit(tree, [parent], message, identity)
    receipt = statement.statement(claims, commit)
    if claims["signed_by"]:
        receipt["signature"] = signer.sign(statement.signed_part(receipt))
    notes.attach(git, commit, receipt, identity)
    return commit, warning


def dates_of(order: Order) -> dict[str, str]:
    """A commit's dates, fixed by the job so that a second attempt makes the very same commit."""
    moment = f"@{order.job.queued_ms // 1000} +0000"
    return {"GIT_AUTHOR_DATE": moment, "GIT_COMMITTER_DATE": moment}


def _message(state: WorkflowState, goal: str) -> str:
    goal = printable(goal.strip()[:_GOAL_IN_MESSAGE])
    # As in `git am`, what follows a line of `---` is for the reader, and stays out of the history.
    goal = _FRONT_MATTER.sub("", goal).partition("\n---\n")[0].strip()
    subject = first_line(goal) or f"Result of workflow {state.workflow.id[:8]}"
    body = goal.removeprefix(subject).strip()
    writers = dict.fromkeys(node.role for node in state.nodes.values() if node.wrote)
    trailers = [f"Holt-Workflow: {state.workflow.id}", *(f"Holt-Agent: {it}" for it in writers)]
    return "\n\n".join(part for part in (subject, body, "\n".join(trailers)) if part)
