"""The commit that a new goal starts from, and the check that the working tree is clean."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from holt.blackboard.records import new_id
from holt.errors import HoltError
from holt.git.refs import refs_of
from holt.parsing.location import file_digest
from holt.service.base import Service
from holt.service.scaffold import split_changes
from holt.workspace.repository import Workspace

_MOST_LISTED = 20


@dataclass(frozen=True)
class Base:
    """Where a workflow starts. `commit` differs from `head` for a snapshot of uncommitted work."""

    workflow_id: str
    commit: str
    head: str
    branch: str


def pin(service: Service, *, allow_dirty: bool = False, plan: Path | None = None) -> Base:
    """Fix the base of a new workflow now, so that later edits and commits cannot change it."""
    project = service.project
    is_dirty = _has_own_changes(project, service.say, allowed=allow_dirty, plan=plan)
    service.board.cursor()  # no snapshot is kept for an instance that is down
    if file_digest(project.root) != service.instance._config_file_digest:
        service.warn(
            "holt.yml has changed since `holt up`, and this goal uses the version from then. "
            "To load it: holt down && holt up"
        )
    workflow_id, head = new_id(), project.head()
    commit = project._snapshot(f"{refs_of(workflow_id)}/base") if is_dirty else head
    return Base(workflow_id, commit, head, project._branch())


def _has_own_changes(
    workspace: Workspace, say: Callable[[str], None], *, allowed: bool, plan: Path | None
) -> bool:
    """Whether the working tree differs from HEAD. Unless that is allowed, it is an error."""
    changes, from_init = split_changes(workspace)
    if plan:  # it travels as an artefact, so it need not be committed
        changes = [it for it in changes if not _is_only(workspace, it[1], plan.resolve())]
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
