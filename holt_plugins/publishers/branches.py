"""Putting a change on a remote branch: once, and at the cost of nobody else's commits."""

import hashlib
import logging
from collections.abc import Iterator
from dataclasses import dataclass

from holt.api import HoltError, Publication, PublishAction, Workspace
from holt.git.command import users_identity
from holt.git.remote import PrivateClone, no_such_branch, require_branch_name
from holt.text import printable, tail
from holt_plugins.publishers import large_files

LOG = logging.getLogger("holt.publish")
_RECENT_COMMITS = 500


@dataclass(frozen=True)
class Push:
    """A branch is to move from `tip` ('' if it is new) to `commit`."""

    branch: str
    tip: str
    commit: str
    base_tip: str


def change_id(work: Publication) -> str:
    """An ID that is the same for the same change, wherever and whenever it is published."""
    if work.patch is None:
        return work.commit[:16]
    with open(work.patch, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def default_branch_for(work: Publication) -> str:
    if branch := work.metadata.get("branch"):
        return branch
    if (issue := work.metadata.get("issue", "").rpartition("#")[2]).isdecimal():
        return f"holt/fix-{issue}"
    return f"holt/auto-fix-{change_id(work)[:8]}"


def require_success(work: Publication) -> None:
    if work.failure:
        raise HoltError(
            "failed work is not published", work.failure, "Remove the cause and run it again."
        )
    if work.folder and not (work.folder / "diff.patch").exists():
        raise HoltError(
            "the run left no diff.patch",
            f"{work.folder} has none, not even the empty one that means no change.",
            "Check the folder, or run the agent again.",
        )


def plan_push(clone: PrivateClone, work: Publication, base_tip: str, chosen: str) -> Push | None:
    """Make the commit and find it a place. Return None if the base has the change already.

    A branch that the user has `chosen` is added to. Any other name may be an agent's idea, so
    that branch must be new, or hold nothing but an earlier attempt, which is then replaced.
    """
    branch = chosen or default_branch_for(work)
    require_branch_name(clone.users.cwd, branch)
    if _holds(clone, base_tip, work):
        return None
    tip = clone.fetch(f"refs/heads/{branch}")
    if _holds(clone, tip, work):
        if work.patch and _was_for_another_base(clone, work, tip, base_tip):
            LOG.warning(
                "Warning: %s was made for another base, whose commits come with it. "
                "To leave them out, choose a new --branch.",
                branch,
            )
        return Push(branch, tip, tip, base_tip)
    builds_on_tip = bool(chosen) or (
        not clone.contains(base_tip, tip) and clone.contains(work.metadata.get("base", ""), tip)
    )
    parent = work.parent or (tip if tip and builds_on_tip else base_tip)
    parent = (
        parent or work.metadata.get("base") or Workspace(clone.users.cwd).head()
    )  # an empty remote
    if not (work.commit or parent):
        raise no_such_branch("", clone.remote)
    commit = work.commit or _commit_patch(clone, work, parent, is_attempt=parent != tip)
    if commit == parent:
        return Push(branch, tip, tip, base_tip) if parent == tip != base_tip else None
    if tip and not (builds_on_tip and clone.contains(commit, tip)):
        _require_earlier_attempt(clone, work, Push(branch, tip, commit, base_tip))
    return Push(branch, tip, commit, base_tip)


def carry_out(
    clone: PrivateClone, work: Publication, push: Push, *, dry_run: bool
) -> Iterator[PublishAction]:
    facts = {"branch": push.branch, "commit": push.commit}
    if push.commit == push.tip:
        yield PublishAction("no_op", f"{push.branch} has this change already", facts)
        return
    known = [each for each in (push.tip, push.base_tip) if each]
    if (
        known
        and (others := int(clone.git("rev-list", "--count", push.commit, "--not", *known)) - 1) > 0
    ):
        LOG.warning("Warning: the work builds on %d unpushed commit(s), which go with it.", others)
    if work.patch:
        yield PublishAction("applied_patch", "Apply the patch in a private clone")
        yield PublishAction(
            "created_commit", f"Commit it as {push.commit[:12]}", {"commit": push.commit}
        )
    if not dry_run:
        large_files.upload(clone, push.commit, known)
        clone.push(push.commit, f"refs/heads/{push.branch}", push.tip)
    if not push.tip:
        yield PublishAction("created_branch", f"Create the branch {push.branch}", facts)
    yield PublishAction("pushed_branch", f"Push {push.branch} to {clone.remote}", facts)


def _holds(clone: PrivateClone, tip: str, work: Publication) -> bool:
    if not tip or work.commit:
        return clone.contains(tip, work.commit)
    trailers = "--format=%(trailers:key=Holt-Change,valueonly)"
    return change_id(work) in clone.git("log", f"-{_RECENT_COMMITS}", trailers, tip).split()


def _was_for_another_base(clone: PrivateClone, work: Publication, tip: str, base_tip: str) -> bool:
    """An attempt's parent was the tip of its base. A shallow history cannot tell whose."""
    if not base_tip or clone.git("rev-parse", "--is-shallow-repository") == "true":
        return False
    attempt = ("--all-match", f"--grep=^Holt-Change: {change_id(work)}", "--grep=^Holt-Tree: ")
    parent = clone.git("log", "-1", "--format=%P", "--basic-regexp", *attempt, tip)
    return bool(parent) and not clone.contains(base_tip, parent)


def _commit_patch(clone: PrivateClone, work: Publication, parent: str, *, is_attempt: bool) -> str:
    """Commit a patch. Return the new commit, or `parent` if the patch changes nothing."""
    git = clone.git.with_env(**users_identity(clone.users))
    within = f"--directory={work.metadata.get('directory', '')}"
    apply = ("apply", "--cached", "--whitespace=nowarn", within, work.patch or "")
    git("read-tree", parent)
    if (done := git.run(*apply, "--3way", check=False)).returncode:
        git("read-tree", parent)
        if git.maybe(*apply, "--reverse", "--check") is not None:
            return parent
        raise HoltError(
            f"the patch does not apply to {parent[:12]}",
            f"{clone.remote.redact(tail(done.stderr, 2000)).strip()}\n\nNothing was pushed.",
            "Push the commits that the work builds on, or pull and run the agent again.",
        )
    large_files.swap_for_pointers(clone, parent)
    tree = git("write-tree")
    if tree == git("rev-parse", f"{parent}^{{tree}}"):
        return parent
    message = printable(work.metadata.get("commit_message") or work.title).strip()
    # git reads trailers only in the last paragraph.
    is_signed_off = message.rpartition("\n")[2].startswith("Signed-off-by: ")
    message += "\n" if is_signed_off else "\n\n"
    message += f"Holt-Change: {change_id(work)}\n"
    if is_attempt:  # and so replaceable, until someone amends it and the tree no longer matches
        message += f"Holt-Tree: {tree}\n"
    signing = ["-S"] if git.maybe("config", "--type=bool", "commit.gpgsign") == "true" else []
    return git("commit-tree", *signing, "-p", parent, tree, stdin=message.encode())


def _require_earlier_attempt(clone: PrivateClone, work: Publication, push: Push) -> None:
    form = "--format=%H %T %(trailers:key=Holt-Tree,valueonly,separator=%x20)"
    kept = [each for each in (push.commit, push.base_tip) if each]
    # The tip counts even where it is kept: only our own branch is ours to move.
    lines = [
        clone.git("log", "-1", form, push.tip),
        *clone.git("log", form, push.tip, "--not", *kept).splitlines(),
    ]
    results = f"refs/holt/{work.metadata.get('workflow_id', '-')[:8]}/results/"
    earlier = (clone.users.maybe("for-each-ref", "--format=%(objectname)", results) or "").split()
    for commit, tree, *made_with in map(str.split, lines):
        if push.tip == push.base_tip or (commit not in earlier and made_with != [tree]):
            raise HoltError(
                f"the branch {push.branch} holds someone else's commits",
                f"One is {clone.git('log', '-1', '--format=%h by %an: %s', commit)}\n"
                "Nothing was pushed.",
                "Publish to another branch:\n  holt publish ... --branch NAME",
            )
