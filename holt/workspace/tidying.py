"""Takes a workflow's refs out of the user's repository, and puts them back.

A ref goes only once a store has it under the same name. If its work is not merged it is also
listed in `removed-refs/`, so that it can be given back before the stores are deleted.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from holt.blackboard.state import WorkflowState
from holt.files import locked, private_folder, write_atomically
from holt.git.command import NO_HOOKS, Git, bare_git
from holt.git.refs import refs_of
from holt.workspace import stores
from holt.workspace.branches import checked_out_at

Refs = Mapping[str, str]  # each ref's full name, and its commit
_LISTS = "removed-refs"


@dataclass
class Survey:
    """A workflow's refs in the user's repository.

    `safe` holds those that may go, by the store that has their work. `kept` says why others stay.
    """

    workflow_id: str
    safe: dict[Path, dict[str, str]] = field(default_factory=dict)
    kept: dict[str, str] = field(default_factory=dict)

    @property
    def removable(self) -> Refs:
        return {ref: commit for refs in self.safe.values() for ref, commit in refs.items()}


def survey(git: Git, folder: Path, state: WorkflowState) -> Survey:
    """Sort the refs of a workflow and its children. `folder` is the instance's."""
    workflow, found = state.workflow, Survey(state.workflow.id)
    prefixes = [refs_of(it) for it in (workflow.id, *(child.id for child in state.children)) if it]
    branch = f"refs/heads/{workflow.branch}" if workflow.branch else ""
    left = listed(git, *prefixes, *filter(None, [branch]))
    if branch in left and (why := _why_users(git, branch, left[branch] != workflow.commit)):
        found.kept[branch] = why
        del left[branch]
    # A store has these two under other names.
    known = {branch: workflow.commit, f"{refs_of(workflow.id)}/base": workflow.base}
    for store in stores.stores_in(folder) if left else ():
        ours = {**listed(bare_git(store), *prefixes), **known}
        same = {ref: commit for ref, commit in left.items() if ours.get(ref) == commit}
        if same and _has_all_of(store, same, workflow.head):
            found.safe[store] = same
            left = {ref: commit for ref, commit in left.items() if ref not in same}
    found.kept |= dict.fromkeys(left, "Holt's store has no copy of it")
    return found


def remove(git: Git, folder: Path, found: Survey, *, is_merged: bool) -> None:
    """Remove the refs that are safe: all of them, or none if one has moved since the survey."""
    with locked(folder / f"{_LISTS}.lock"):
        for store, refs in found.safe.items():
            _update(bare_git(store), "update", refs)
        if is_merged:
            forget(folder, found.workflow_id)
        else:
            path = private_folder(folder / _LISTS) / found.workflow_id
            lines = (f"{ref} {it}\n" for ref, it in {**_read(path), **found.removable}.items())
            write_atomically(path, "".join(lines).encode(errors="surrogateescape"))
        _update(git, "delete", found.removable)


def restore(git: Git, folder: Path, workflow_id: str) -> None:
    """Put back the refs that were removed while a workflow's work was not merged."""
    if has_removed(folder, workflow_id):
        with locked(folder / f"{_LISTS}.lock"):
            put_back(git, folder, _read(folder / _LISTS / workflow_id))
            forget(folder, workflow_id)


def restore_all(git: Git, folder: Path) -> None:
    for path in folder.glob(f"{_LISTS}/[!.]*"):
        restore(git, folder, path.name)


def has_removed(folder: Path, workflow_id: str) -> bool:
    """Whether a workflow has refs that were removed while its work was not merged."""
    return (folder / _LISTS / workflow_id).exists()


def forget(folder: Path, workflow_id: str) -> None:
    """Leave a workflow's removed refs out from now on, as when it is merged or discarded."""
    (folder / _LISTS / workflow_id).unlink(missing_ok=True)


def put_back(git: Git, folder: Path, refs: Refs) -> None:
    """Create those of these refs that are missing, with their work."""
    present = listed(git, *refs) if refs else {}
    if missing := {ref: commit for ref, commit in refs.items() if ref not in present}:
        stores.fetch_back(git, folder, *missing.values())
        whole = stores.existing(git, list(missing.values()))  # a store may have been deleted
        _update(git, "create", {ref: it for ref, it in missing.items() if it in whole})


def listed(git: Git, *patterns: str) -> dict[str, str]:
    lines = git("for-each-ref", "--format=%(refname) %(objectname)", *patterns).splitlines()
    return dict(line.split(" ") for line in lines)


def _why_users(git: Git, ref: str, has_moved: bool) -> str:
    """Why a branch is the user's now, or ''."""
    if has_moved:
        return "you have moved it"
    # The first also knows of a worktree on a disk that is not mounted, the second of a rebase.
    place = git("for-each-ref", "--format=%(worktreepath)", ref) or checked_out_at(
        git, ref.removeprefix("refs/heads/")
    )
    return f"it is checked out in {place}" if place else ""


def _has_all_of(store: Path, refs: Refs, users_commit: str | None) -> bool:
    """Whether a store has every object of these refs, beyond the user's own history."""
    git = bare_git(store).with_env(GIT_NO_LAZY_FETCH="1")
    commits = sorted(set(refs.values()))
    known = stores.existing(git, [users_commit]) if users_commit else []
    # Like the user's partial clone, it may lack any old blob.
    missing = ["--missing=allow-any"] if (store / "holt-partial").exists() else []
    walk = ("rev-list", "--objects", "--quiet", *missing, *commits, "--not", *known)
    return stores.existing(git, commits) == commits and git.maybe(*walk) is not None


def _update(git: Git, verb: str, refs: Refs) -> None:
    if refs:
        lines = "".join(f"{verb} {ref} {commit}\n" for ref, commit in refs.items())
        git(*NO_HOOKS, "update-ref", "--no-deref", "--stdin", stdin=lines.encode())


def _read(path: Path) -> Refs:
    try:
        return dict(line.split(" ") for line in path.read_text().splitlines())
    except FileNotFoundError:
        return {}
