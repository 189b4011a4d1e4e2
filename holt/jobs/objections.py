"""Holt's own reasons to send a writer's work back, before any gate sees it."""

import re
from collections.abc import Iterable, Mapping, Sequence

from holt.globs import matching
from holt.jobs.job import Job
from holt.workspace.store import Store

_MOST_LISTED = 50
_MARKER = re.compile(rb"^(?:[<>|]{7}(?=\s|$)|={7}(?=\r?$))", re.MULTILINE)
_SET_ASIDE = re.compile(r"~[0-9a-f]{40,64}$")
_PROSE = (".md", ".rst", ".adoc")


def to(
    job: Job, store: Store, commit: str, redacted: Mapping[str, Sequence[str]], has_side_work: bool
) -> str:
    """Feedback for the writer, or '' if there is nothing to object to.

    `redacted` names the secrets that were taken out of each path.
    """
    if commit == job.base == job.start:
        return ""
    leaks = _leaks(store.changed_paths(job.base, commit), redacted) if redacted else ""
    protected = _protected(protected_paths(store, job.base, commit, job.config.protect))
    # A stash that did not pop cleanly stays. With no such sign, markers may be a test's data.
    suspects = _marked(job, store, commit) if has_side_work else []
    unresolved = (
        _markers(job, store, commit, [*job.conflicts, *suspects]),
        _set_aside(job, store, commit),
    )
    reasons = (_undone(job, store, commit), leaks, protected, *unresolved)
    return "\n\n".join(reason for reason in reasons if reason)


def _undone(job: Job, store: Store, commit: str) -> str:
    """Object to work on an older commit: delivering its tree would undo what came since.

    A rework may begin again from the base, and a later writer may amend an earlier one's commit.
    """
    began = job.base if job.task.feedback else job.start
    if not (began and commit) or began == commit or store.is_ancestor(began, commit):
        return ""
    if store.git.maybe("merge-base", began, commit) is None:  # as after `git init`
        return ""
    merged, conflicts = store.merge_trees(commit, began)
    differing = set(store.changed_paths(commit, merged))
    undone = differing.union(conflicts) if began == job.base else differing.difference(conflicts)
    if not undone:
        return ""
    return (
        f"The work is on an older commit, and would undo changes to: {_listed(sorted(undone))}\n"
        f"Bring them back with `git merge {began[:12]}`. If the goal is to undo them, keep your "
        f"files with `git reset --soft {began[:12]}`, and commit."
    )


def _leaks(changed: Sequence[str], redacted: Mapping[str, Sequence[str]]) -> str:
    places = [
        f"{path} ({', '.join(names)})"
        for path, names in sorted(redacted.items())
        if any(f"{each}/".startswith(f"{path}/") for each in changed)  # else it is ignored by git
    ]
    if not places:
        return ""
    return (
        f"The change contains the value of a secret variable: {_listed(places)}\n"
        "Holt has put [redacted:NAME] in its place. Remove those, and have the code read the "
        "variable when it runs."
    )


def protected_paths(store: Store, base: str, commit: str, patterns: Sequence[str]) -> list[str]:
    """The paths that a commit changes, of those that the patterns of `protect` name."""
    return matching(store.changed_paths(base, commit), patterns) if patterns else []


def _protected(touched: Sequence[str]) -> str:
    if not touched:
        return ""
    return (
        f"The change touches paths that holt.yml protects: {_listed(touched)}\n"
        "Restore them to how they were when the work began, and reach the goal without them."
    )


def _marked(job: Job, store: Store, commit: str) -> list[str]:
    """The files in which this job added or removed the first line of a conflict."""
    trees = store.tree_of(job.start), store.tree_of(commit)
    # It fails where a partial clone lacks a file, which the job then cannot have edited.
    found = store.git.maybe("diff-tree", "-r", "-z", "--name-only", "-G^<{7} ", *trees)
    return (found or "").split("\0")[:-1]


def _markers(job: Job, store: Store, commit: str, paths: Sequence[str]) -> str:
    """Object to the markers of a conflict that are still there."""

    def count(path: str, at: str) -> int:
        text = store.git.run("cat-file", "blob", f"{store.tree_of(at)}:{path}", check=False).stdout
        # In prose, a row of equals signs underlines a heading.
        return sum(it != b"=======" or not path.endswith(_PROSE) for it in _MARKER.findall(text))

    left = [path for path in dict.fromkeys(paths) if count(path, commit) > count(path, job.base)]
    if not left:
        return ""
    return (
        f"The change still has conflict markers: {_listed(left)}\n"
        "Resolve each conflict, and remove its lines of <<<<<<<, ======= and >>>>>>>."
    )


def _set_aside(job: Job, store: Store, commit: str) -> str:
    """Object to a file under the name that git gave it when another took its place."""
    moved = filter(_SET_ASIDE.search, job.conflicts)
    left = [path for path in moved if store.resolve(f"{store.tree_of(commit)}:{path}")]
    if not left:
        return ""
    return (
        f"The change still has files that a conflict moved aside: {_listed(left)}\n"
        "Give each a proper name, or remove it."
    )


def _listed(places: Iterable[str]) -> str:
    """List paths on one line, since progress and `status` show only the first."""
    return ", ".join(list(places)[:_MOST_LISTED])
