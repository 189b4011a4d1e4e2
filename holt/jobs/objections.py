"""Holt's own reasons to send a writer's work back, before any gate sees it."""

from collections.abc import Iterable, Mapping, Sequence

from holt.globs import matching
from holt.jobs.job import Job
from holt.workspace.store import Store

_MOST_LISTED = 50


def to(job: Job, store: Store, commit: str, redacted: Mapping[str, Sequence[str]]) -> str:
    """Feedback for the writer, or '' if there is nothing to object to.

    `redacted` names the secrets that were taken out of each path.
    """
    if commit == job.base or not (job.config.protect or redacted):
        return ""
    changed = store.changed_paths(job.base, commit)
    reasons = (_leaks(changed, redacted), _protected(changed, job.config.protect))
    return "\n\n".join(reason for reason in reasons if reason)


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


def _protected(changed: Sequence[str], patterns: Sequence[str]) -> str:
    if not (touched := matching(changed, patterns)):
        return ""
    return (
        f"The change touches paths that holt.yml protects: {_listed(touched)}\n"
        "Restore them to how they were when the work began, and reach the goal without them."
    )


def _listed(places: Iterable[str]) -> str:
    """On the first line, which is all that progress and `status` show."""
    return ", ".join(list(places)[:_MOST_LISTED])
