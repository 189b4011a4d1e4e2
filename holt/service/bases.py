"""The commit that a new goal starts from, and the check that the working tree is clean."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from holt.blackboard.records import new_id
from holt.errors import HoltError, NotFoundError
from holt.git.refs import refs_of
from holt.parsing.location import file_digest
from holt.service.base import Service
from holt.service.scaffold import split_changes
from holt.workspace.repository import Workspace
from holt.workspace.store import Store

_MOST_LISTED = 20


@dataclass(frozen=True)
class Base:
    """Where a workflow starts. `commit` differs from `head` for a snapshot of uncommitted work.

    Both are None if it starts from results that are still to come.
    """

    workflow_id: str
    commit: str | None
    head: str | None
    branch: str


def pin(
    service: Service,
    *,
    allow_dirty: bool = False,
    besides: Sequence[Path] = (),
    ref: str = "",
    after: Sequence[str] = (),
) -> Base:
    """Fix the base of a new workflow now, so that later edits and commits cannot change it.

    It is `ref`, or the results of the workflows in `after`, or else HEAD. Only HEAD needs a clean
    tree, `besides` the files that travel with the goal.
    """
    project = service.project._worktree_holding(service.folder)
    is_dirty = not (ref or after) and _has_own_changes(project, service.say, allow_dirty, besides)
    service.board.cursor()  # no snapshot is kept for an instance that is down
    if file_digest(service.project.root) != service.instance._config_file_digest:
        service.warn(
            "holt.yml has changed since `holt up`, and this goal uses the version from then. "
            "To load it: holt up --reload"
        )
    workflow_id = new_id()
    if after:
        return Base(workflow_id, None, None, service.board.workflow(after[0]).base_branch)
    if ref.startswith(("holt", "refs/")):
        from holt.service import recalling

        ref = recalling.revision(service, project._git, ref)
    head, branch = _named(project, ref) if ref else (project.head(), project._branch())
    commit = project._snapshot(f"{refs_of(workflow_id)}/base") if is_dirty else head
    # The user may rewrite and prune it while the goal is queued.
    Store(service.instance._folder / "store.git", service.project).import_commit(commit)
    return Base(workflow_id, commit, head, branch)


def _named(workspace: Workspace, ref: str) -> tuple[str, str]:
    """The commit that `ref` names, and the branch that a result made on it belongs on."""
    asking = ("rev-parse", "--quiet", "--verify")
    if not (commit := workspace._git.maybe(*asking, "--end-of-options", f"{ref}^{{commit}}")):
        raise NotFoundError(
            f"unknown base '{ref}'",
            "It is no branch, tag or commit of this repository.",
            "List the branches:\n  git branch --all",
        )
    name = workspace._git.maybe(*asking, "--symbolic-full-name", "--end-of-options", ref) or ""
    is_users = name.startswith("refs/heads/") and not re.match(
        r"refs/heads/holt[/-][0-9a-f]{8}", name
    )
    return commit, name.removeprefix("refs/heads/") if is_users else workspace._branch()


def _has_own_changes(
    workspace: Workspace, say: Callable[[str], None], allowed: bool, besides: Sequence[Path]
) -> bool:
    """Whether the working tree differs from HEAD. Unless that is allowed, it is an error."""
    changes, from_init = split_changes(workspace)
    for file in besides:
        changes = [it for it in changes if not _is_only(workspace, it[1], file.resolve())]
    if changes and not allowed:
        raise HoltError(
            "Git workspace is not clean",
            "\n\n".join(
                _listing(heading, [it for it in changes if (it[0] == "??") == untracked])
                for heading, untracked in (
                    ("Uncommitted changes", False),
                    ("Untracked files", True),
                )
            ).strip("\n"),
            "Agents start from your last commit. Commit or stash first:\n"
            '  git add -A && git commit -m "..."\n'
            "  git stash --include-untracked\n\n"
            "Or start from the working tree as it is:\n  holt forage --allow-dirty ...",
        )
    if from_init:
        say(f"Reminder: commit what `holt init` wrote: {', '.join(from_init)}")
    return bool(changes)


def _is_only(workspace: Workspace, path: str, file: Path) -> bool:
    """Whether a changed path is this file, or an untracked folder with nothing else in it."""
    inside = [path]
    if path.endswith("/") and file.is_relative_to(workspace.root / path):
        inside = workspace._git.paths("ls-files", "-zo", "--exclude-standard", "--", path)
    return [workspace.root / each for each in inside] == [file]


def _listing(heading: str, changes: list[tuple[str, str]]) -> str:
    lines = [f"{status} {path}" for status, path in changes[:_MOST_LISTED]]
    if len(changes) > _MOST_LISTED:
        lines.append(f"   and {len(changes) - _MOST_LISTED} more")
    return "\n".join([f"{heading}:", *lines]) if lines else ""
