"""The commit that holds a workflow's result: its message, its author and its receipt."""

from collections.abc import Mapping

from holt.blackboard.client import Blackboard
from holt.blackboard.daemon import through_outages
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
    state = through_outages(lambda: board._state(workflow.id))
    artefacts = through_outages(lambda: board._read_artefacts(list(state.nodes)))
    for commit in (parent, order.job.start):
        store.ensure(commit)
    tree = store.tree_of(order.job.start)
    goal = "".join(readable(it.payload) for it in artefacts if it.id == workflow.id)
    message = message_of(state, goal, config, store)
    issuer = Issuer(
        git,
        {**claims.of_workflow(state, artefacts, config, tree), "message": message.source},
        base=parent,
        base_tree=store.tree_of(parent),
        at_ms=order.job.queued_ms,
    )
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
