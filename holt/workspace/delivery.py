"""A workflow's result in the user's repository: its branch, its diff, and applying it."""

import itertools
import os
import tempfile

from holt.blackboard.records import Workflow
from holt.errors import HoltError
from holt.workspace.git import Git
from holt.workspace.repository import Workspace

_PLAIN_PATCH = ("diff-tree", "--patch", "--binary", "--full-index", "-r")


def refs_of(workflow_id: str) -> str:
    """The prefix under which a workflow's attempts are kept."""
    return f"refs/holt/{workflow_id[:8]}"


def set_branch(workspace: Workspace, workflow: Workflow, commit: str) -> str:
    """Point the workflow's branch at `commit`, and return its name. Safe to repeat.

    A branch that the user has moved or checked out is theirs now, so the next name is taken.
    """
    git = workspace._git
    for number in itertools.count(1):
        branch = f"holt/{workflow.id[:8]}" + (f"-{number}" if number > 1 else "")
        ref = f"refs/heads/{branch}"
        listed = git("for-each-ref", "--format=%(objectname) %(worktreepath)", ref)
        current, _, checked_out_at = listed.partition(" ")
        if current == commit:
            break
        if not current or (current == workflow.commit and not checked_out_at):
            git("-c", f"core.hooksPath={os.devnull}", "update-ref", ref, commit, current)
            break
    return branch


def diff_range(git: Git, workflow: Workflow, commit: str) -> tuple[str, str]:
    """The two ends of the agents' own changes."""
    return workflow.base or git("hash-object", "-t", "tree", "--stdin"), commit


def apply_result(workspace: Workspace, workflow: Workflow) -> str:
    """Bring the result into the current branch, or change nothing. Say how it was done."""
    git, commit = workspace._git.with_env(**workspace._identity()), workflow.commit or ""
    head = workspace.head()
    if head and git.maybe("merge-base", "--is-ancestor", commit, head) is not None:
        return "already applied"
    if any(workspace._git_path(name).exists() for name in _UNFINISHED):
        raise HoltError(
            "another git operation is unfinished",
            "A merge, rebase or cherry-pick is in progress here.",
            "Finish or abort it, then apply again:\n  git status",
        )
    from_snapshot = workflow.base != workflow.head
    if from_snapshot and workspace.changes():
        return _patch_working_tree(git, workflow, commit)
    # A merge would also bring in the base: the user's old snapshot, or another branch's commits.
    on_base = not head or (
        bool(workflow.base)
        and git.maybe("merge-base", "--is-ancestor", workflow.base or "", head) is not None
    )
    verb = "merge" if on_base and not from_snapshot else "cherry-pick"
    if verb == "cherry-pick" and _is_in_working_tree(git, workflow, commit):
        return "already applied"
    target = workflow.branch if git.maybe("rev-parse", workflow.branch or "") == commit else commit
    done = git.run(verb, "--no-edit", target or commit, check=False)
    if done.returncode:
        git.run(verb, "--abort", check=False)
        raise _does_not_apply((done.stdout + done.stderr), f"git {verb} {target}")
    return "merged" if verb == "merge" else "cherry-picked"


_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


def _apply_patch(git: Git, workflow: Workflow, commit: str, *flags: str) -> bytes | None:
    """Return git's complaint, or None if the patch applied."""
    with tempfile.TemporaryFile() as patch:
        git.run(*_PLAIN_PATCH, *diff_range(git, workflow, commit), stdout=patch)
        patch.seek(0)
        done = git.run("apply", "--whitespace=nowarn", *flags, stdin=patch, check=False)
    return done.stderr if done.returncode else None


def _is_in_working_tree(git: Git, workflow: Workflow, commit: str) -> bool:
    return _apply_patch(git, workflow, commit, "--reverse", "--check") is None


def _patch_working_tree(git: Git, workflow: Workflow, commit: str) -> str:
    if _is_in_working_tree(git, workflow, commit):
        return "already applied"
    if (complaint := _apply_patch(git, workflow, commit)) is not None:
        raise _does_not_apply(complaint, f"git commit -a && git cherry-pick {commit[:12]}")
    return "applied to the working tree"


def _does_not_apply(output: bytes, by_hand: str) -> HoltError:
    lines = output.decode(errors="replace").splitlines()
    cause = "\n".join(line for line in lines if not line.startswith(("hint:", "Automatic merge")))
    return HoltError(
        "the result does not apply cleanly",
        f"{cause}\n\nNothing was changed.",
        f"Commit or stash your own edits, or resolve the conflict yourself:\n  {by_hand}",
    )
