"""The commit that holds a workflow's result: its message, its author and its receipt."""

from collections.abc import Mapping
from typing import Any

from holt.blackboard.client import Blackboard
from holt.blackboard.daemon import through_outages
from holt.blackboard.records import Artefact
from holt.blackboard.state import WorkflowState
from holt.config.model import Config
from holt.git.command import users_identity
from holt.pup.commit_message import message_of
from holt.pup.order import Order
from holt.receipts import claims, signing, statement
from holt.receipts.issuing import Issuer
from holt.text import readable
from holt.workspace.store import Store


def commit_with_receipt(
    order: Order, board: Blackboard, store: Store, config: Config, parent: str
) -> tuple[str, str]:
    """Commit the tree of the job's `start` on `parent`, with a receipt; also any warning."""
    workflow, git = order.workflow, store.workspace._git
    state, artefacts = through_outages(lambda: _record(board, workflow.id))
    for commit in (parent, order.job.start):
        store.ensure(commit)
    tree = store.tree_of(order.job.start)
    goal = "".join(readable(it.payload) for it in artefacts if it.id == workflow.id)
    message = message_of(state, goal, config, store)
    claimed = {**_claims(board, state, artefacts, config, tree), "message": message.source}
    issuer = _issuer(order, store, claimed, parent)
    identity = {**users_identity(git), **dates_of(order)}
    user = f"{identity['GIT_AUTHOR_NAME']} <{identity['GIT_AUTHOR_EMAIL']}>"
    writers = dict.fromkeys(node.role for node in state.nodes.values() if node.wrote)
    text = message.text(
        *([f"Signed-off-by: {user}"] if config.signoff else []),
        f"Holt-Workflow: {workflow.id}",
        *(f"Holt-Agent: {name}" for name in writers),
        f"{statement.TRAILER}: {statement.digest(issuer.claims)}",
    )
    commit, warning = _commit(store, tree, parent, text, identity)
    issuer.attach(commit, identity)
    return commit, ". ".join(filter(None, (warning, issuer.warning)))


def receipt_for_whole(
    order: Order, board: Blackboard, store: Store, config: Config, commit: str
) -> str:
    """Attach to a graph's tree the receipt of all its commits together. Return any warning."""
    state, artefacts = through_outages(lambda: _record(board, order.workflow.id))
    tree, base = store.tree_of(commit), order.workflow.base or ""
    store.ensure(base)
    tasks = [{"id": it.key, "workflow": it.id} for it in state.children]
    claimed = {**_claims(board, state, artefacts, config, tree), "tasks": tasks}
    issuer = _issuer(order, store, claimed, base)
    issuer.attach(commit, {**users_identity(store.workspace._git), **dates_of(order)}, note_on=tree)
    return issuer.warning


def _record(board: Blackboard, workflow_id: str) -> tuple[WorkflowState, list[Artefact]]:
    state = board._state(workflow_id)
    return state, board._read_artefacts(list(state.nodes))


def _claims(
    board: Blackboard, state: WorkflowState, artefacts: list[Artefact], config: Config, tree: str
) -> dict[str, Any]:
    children = through_outages(lambda: [board._state(child.id) for child in state.children])
    return claims.of_workflow(state, artefacts, config, tree, children)


def _issuer(order: Order, store: Store, claimed: Mapping[str, Any], base: str) -> Issuer:
    git, at_ms = store.workspace._git, order.job.queued_ms
    return Issuer(git, claimed, base=base, base_tree=store.tree_of(base), at_ms=at_ms)


def _commit(
    store: Store, tree: str, parent: str, text: str, identity: Mapping[str, str]
) -> tuple[str, str]:
    """Make the commit in the store, signed if the user's are. Also say why it is not."""
    git, warning = store.workspace._git, ""
    if signing.signs_commits(git):
        into_store = git.with_env(GIT_OBJECT_DIRECTORY=store.path / "objects", **identity)
        try:
            return signing.signed_commit(into_store, tree, parent, text), ""
        except signing.SigningFailed as error:  # a locked key must not cost the user the result
            warning = f"its commit is unsigned; {error.title}: {error.explanation}"
    return store.commit(tree, [parent], text, identity), warning


def dates_of(order: Order) -> dict[str, str]:
    """A commit's dates, fixed by the job so that a second attempt makes the very same commit."""
    moment = f"@{order.job.queued_ms // 1000} +0000"
    return {"GIT_AUTHOR_DATE": moment, "GIT_COMMITTER_DATE": moment}
