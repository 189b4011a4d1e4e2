"""A workflow's result in the user's repository: its refs, its branch and its diff."""

import itertools

from holt.blackboard.records import Workflow
from holt.git.command import NO_HOOKS, Git
from holt.workspace.repository import Workspace


def branch_for(git: Git, workflow_id: str) -> str:
    # git cannot have both a branch `holt` and branches under `holt/`.
    prefix = "holt-" if git.maybe("show-ref", "--verify", "refs/heads/holt") else "holt/"
    return prefix + workflow_id[:8]


def set_branch(workspace: Workspace, workflow: Workflow, commit: str) -> str:
    """Point the workflow's branch at `commit`, and return its name. Safe to repeat.

    A branch that the user has moved or checked out is theirs now, so the next name is taken.
    """
    git = workspace._git
    usual = branch_for(git, workflow.id)
    for number in itertools.count(1):
        branch = usual + (f"-{number}" if number > 1 else "")
        ref = f"refs/heads/{branch}"
        listed = git("for-each-ref", "--format=%(objectname) %(worktreepath)", ref)
        current, _, checked_out_at = listed.partition(" ")
        if current == commit:
            break
        if not current or (current == workflow.commit and not checked_out_at):
            git(*NO_HOOKS, "update-ref", ref, commit, current)
            break
    return branch


def diff_range(git: Git, workflow: Workflow, commit: str) -> tuple[str, str]:
    """The two ends of the agents' own changes."""
    return workflow.base or git("hash-object", "-t", "tree", "--stdin"), commit
