"""Taking a workflow's result into the user's branch."""

from dataclasses import dataclass
from pathlib import Path

from holt.blackboard.records import Workflow
from holt.service import recalling
from holt.service.base import Service
from holt.service.results import result_of, warn_if_moved
from holt.workspace.all_or_nothing import sole_use
from holt.workspace.applying import ALREADY, apply_result, holds_exactly


@dataclass(frozen=True)
class Applied:
    """What `apply` did.

    `action` says how the result got onto `branch`, which is empty for a detached HEAD.
    """

    workflow: Workflow
    action: str
    root: Path
    branch: str
    head: str


def apply(service: Service, prefix: str) -> Applied:
    """Merge a workflow's result into the branch that is checked out."""
    state = service.board._state(service.board.workflow(prefix).id)
    commit = result_of(state)
    recalling.result(service, state)
    workspace, workflow = service.project._worktree_holding(service.folder), state.workflow
    if workflow.state != "succeeded" and state.group and not state.group.is_contest:
        service.warn(
            f"the graph is {workflow.state}, so this is its branch so far. "
            "Tasks may be missing, and so may the approvals of the whole."
        )
    elif workflow.state != "succeeded":
        service.warn(f"its revision is {workflow.state}, so this is the result from before that.")
    warn_if_moved(service, workflow)
    with sole_use(workspace, service.say):
        action = apply_result(workspace, state)
        branch, head = workspace._branch(), workspace.head()
        if action != ALREADY and not holds_exactly(workspace, commit, action):
            service.warn(
                "no gate saw the merged tree: it holds other work than the result was made on. "
                "Check it, once committed, with `holt gate`. `holt land` runs the gates on the "
                "merged tree before your branch moves."
            )
    return Applied(workflow, action, workspace.root, branch, head)
