"""Brings a workflow's result into the user's branch or working tree: all of it, or nothing."""

import os
import tempfile

from holt.blackboard.state import JobKind, WorkflowState
from holt.errors import HoltError
from holt.git.command import NO_HOOKS, Git, users_identity
from holt.git.commits import is_ancestor
from holt.git.refs import result_ref
from holt.workspace.all_or_nothing import Undo, interrupts_noted, uninterrupted
from holt.workspace.delivery import diff_range
from holt.workspace.repository import Workspace

ALREADY, UNCOMMITTED = "already applied", "applied to the working tree"
_PLAIN_PATCH = ("diff-tree", "--patch", "--binary", "--full-index", "-r")
_UNFINISHED = (
    *("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"),
    *("rebase-merge", "rebase-apply", "sequencer"),
)
# Whatever the user has configured: an autostash could end in conflict markers, and exit 0.
_FLAGS = {"merge": ("--no-autostash", "--no-squash", "--commit"), "cherry-pick": ()}
_MOST_LISTED = 20


def apply_result(workspace: Workspace, state: WorkflowState) -> str:
    """Say how it was done. Of a revision, only what is new since the applied result is taken."""
    workflow = state.workflow
    git, commit = workspace._git.with_env(**users_identity(workspace._git)), workflow.commit or ""
    if _is_in_history(git, commit):
        return ALREADY
    if any(workspace._git_path(name).exists() for name in _UNFINISHED):
        raise HoltError(
            "another git operation is unfinished",
            "A merge, rebase or cherry-pick is in progress here.",
            "Finish or abort it, then apply again:\n  git status",
        )
    base, _ = diff_range(git, workflow, commit)
    earlier = _applied_earlier(git, state, base)
    old, from_snapshot = earlier or base, workflow.base != workflow.head
    # A merge would also bring in the base: the user's old snapshot, or another branch's commits.
    merges = not from_snapshot and (not workspace.head() or _is_in_history(git, old))
    if not merges and _is_in_working_tree(git, old, commit):
        return ALREADY
    if from_snapshot and workspace.changes():
        with uninterrupted():
            complaint = _apply_patch(git, old, commit)
        if complaint is not None:
            raise _does_not_apply(complaint, f"git commit -a && git cherry-pick {commit[:12]}")
        return UNCOMMITTED
    _refuse_to_overwrite(git, old, commit)
    if earlier:  # results are siblings, so git has to be told that one follows the other
        target = _as_successor(git, commit, [earlier, commit] if merges else [earlier])
    else:
        branch = workflow.branch or commit
        target = branch if git.maybe("rev-parse", branch) == commit else commit
    undo = Undo(git, git.paths("diff-tree", "-r", "-z", "--name-only", "--no-renames", old, commit))
    _take(workspace, git, "merge" if merges else "cherry-pick", target, undo)
    return "merged" if merges else "cherry-picked"


def holds_exactly(workspace: Workspace, commit: str, action: str) -> bool:
    """Whether applying a result left the very tree that its gates saw."""
    git = workspace._git
    if action != UNCOMMITTED:
        return git("rev-parse", "HEAD^{tree}") == git("rev-parse", f"{commit}^{{tree}}")
    with tempfile.TemporaryDirectory(prefix="holt-") as scratch:
        git = git.with_env(GIT_INDEX_FILE=f"{scratch}/index")
        git(*NO_HOOKS, "-c", "core.splitIndex=false", "read-tree", commit)
        entries = git.paths("status", "--porcelain", "-z", "--no-renames", "-unormal")
    return all(entry[1] == " " for entry in entries)


def _take(workspace: Workspace, git: Git, verb: str, target: str, undo: Undo) -> None:
    """Merge or cherry-pick, with the user's hooks. Unless that makes its commit, undo it."""
    before = workspace.head()
    with interrupts_noted() as interrupts:
        done = git.run(verb, "--no-edit", *_FLAGS[verb], target, check=False)
        if not done.returncode:
            return
        with uninterrupted():
            undo()
            git.run(verb, "--quit", check=False)
            has_moved = workspace.head() != before
            # It may have been stopped in a hook that runs once the commit is made.
            if interrupts and has_moved and (verb != "merge" or _is_in_history(git, target)):
                return
    if interrupts:
        raise KeyboardInterrupt
    raise _does_not_apply((done.stdout + done.stderr), f"git {verb} {target}")


def _is_in_history(git: Git, commit: str) -> bool:
    return is_ancestor(git, commit, "HEAD")


def _applied_earlier(git: Git, state: WorkflowState, base: str) -> str:
    """The newest of a revised workflow's other results that the user has taken, or ''."""
    taken = ""
    for job in (job for job in state.jobs.values() if job.kind is JobKind.DELIVER):
        result = git.maybe("rev-parse", "--verify", result_ref(state.workflow.id, job.id))
        if not result or result == state.workflow.commit:
            continue
        if _is_in_history(git, result) or _is_in_working_tree(git, taken or base, result):
            taken = result
    return taken


def _as_successor(git: Git, commit: str, parents: list[str]) -> str:
    message = git.run("cat-file", "commit", commit).stdout.partition(b"\n\n")[2]
    flags = [word for parent in parents for word in ("-p", parent)]
    if git.maybe("config", "--type=bool", "commit.gpgSign") == "true":
        flags.append("-S")
    return git("commit-tree", *flags, f"{commit}^{{tree}}", stdin=message)


def _refuse_to_overwrite(git: Git, old: str, new: str) -> None:
    """Refuse a result that would replace untracked files. git would overwrite ignored ones."""
    listing = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=A")
    present = [path for path in git.paths(*listing, old, new) if os.path.lexists(git.cwd / path)]
    untracked = ("--literal-pathspecs", "ls-files", "-zo", "--")
    if in_the_way := [found for path in present for found in git.paths(*untracked, path)]:
        listed = "".join(f"\n  {path}" for path in in_the_way[:_MOST_LISTED])
        raise HoltError(
            "the result would overwrite untracked files",
            f"These are in no commit of yours:{listed}\n\nNothing was changed.",
            "Move or delete them, then apply again.",
        )


def _apply_patch(git: Git, old: str, new: str, *flags: str) -> bytes | None:
    """Apply the change between two commits. Return git's complaint, or None if it applied."""
    with tempfile.TemporaryFile() as patch:
        git.run(*_PLAIN_PATCH, old, new, stdout=patch)
        if not patch.seek(0, os.SEEK_END):  # a revision that changed nothing
            return None
        patch.seek(0)
        done = git.run("apply", "--whitespace=nowarn", *flags, stdin=patch, check=False)
    return done.stderr if done.returncode else None


def _is_in_working_tree(git: Git, old: str, new: str) -> bool:
    return _apply_patch(git, old, new, "--reverse", "--check") is None


def _does_not_apply(output: bytes, by_hand: str) -> HoltError:
    lines = output.decode(errors="replace").splitlines()
    cause = "\n".join(line for line in lines if not line.startswith(("hint:", "Automatic merge")))
    return HoltError(
        "the result does not apply cleanly",
        f"{cause}\n\nNothing was changed.",
        f"Commit or stash your own edits, or resolve the conflict yourself:\n  {by_hand}",
    )
