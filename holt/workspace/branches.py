"""The branch that a result lands on: where it stands, who has it checked out, and moving it."""

import contextlib
from pathlib import Path

from holt.errors import HoltError
from holt.git.command import NO_HOOKS, Git
from holt.workspace.all_or_nothing import uninterrupted
from holt.workspace.repository import Workspace

# While one of these names a branch, HEAD is detached, and git will come back to the branch.
_AWAY_FROM = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")


def tip_of(git: Git, branch: str) -> str:
    """The commit of a local branch, or '' if there is none."""
    return git.maybe("show-ref", "--verify", "--hash", f"refs/heads/{branch}") or ""


def checked_out_at(git: Git, branch: str) -> Path | None:
    """The working tree that is on a branch, or is rebasing or bisecting it."""
    for record in git("worktree", "list", "--porcelain", "-z").split("\0\0"):
        facts = dict(line.partition(" ")[::2] for line in record.split("\0"))
        if "prunable" in facts or "worktree" not in facts:
            continue
        root = Path(facts["worktree"])
        if facts.get("branch") == f"refs/heads/{branch}":
            return root
        for name in _AWAY_FROM if "detached" in facts else ():
            with contextlib.suppress(OSError, HoltError):
                if (
                    Workspace(root)._git_path(name).read_text().strip().removeprefix("refs/heads/")
                    == branch
                ):
                    return root
    return None


def move(git: Git, branch: str, old: str, new: str) -> bool:
    """Move a branch if it is still at `old`, which is '' for a new one. Return whether it was."""
    try:
        git(*NO_HOOKS, "update-ref", "-m", "holt land", f"refs/heads/{branch}", new, old)
    except HoltError:
        if (tip := tip_of(git, branch)) == old:
            raise
        return tip == new  # git was killed once it had done it, and was run again
    return True


def fast_forward(workspace: Workspace, branch: str, old: str, new: str) -> str:
    """Move a branch that is checked out, with its files. Return what prevents that, or ''.

    A branch that is no longer at `old` is left alone.
    """
    if workspace._branch() != branch:
        return f"{branch} is being rebased or bisected in {workspace.root}"
    if workspace.head() != old:
        return ""
    flags = ("--ff-only", "--quiet", "--no-autostash", "--no-overwrite-ignore", "--no-squash")
    git = workspace._git.with_env(GIT_REFLOG_ACTION="holt land")
    with uninterrupted():
        done = git.run(*NO_HOOKS, "merge", *flags, "--no-verify-signatures", new, check=False)
    said = " ".join(done.stderr.decode(errors="replace").split()).removeprefix("error: ")
    return f"git cannot move {branch}: {said.removesuffix(' Aborting')}" * bool(done.returncode)
