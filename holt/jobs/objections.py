"""Holt's own reasons to send a writer's work back, before any gate sees it."""

from holt.globs import matching
from holt.jobs.job import Job
from holt.workspace.store import Store


def to(job: Job, store: Store, commit: str) -> str:
    """Feedback for the writer, or '' if there is nothing to object to."""
    if not job.config.protect:
        return ""
    touched = matching(store.changed_paths(job.base, commit), job.config.protect)
    if not touched:
        return ""
    listed = "".join(f"\n  {path}" for path in touched[:50])
    return (
        f"The change touches paths that holt.yml protects:{listed}\n"
        "Restore them to how they were when the work began, and reach the goal without them."
    )
