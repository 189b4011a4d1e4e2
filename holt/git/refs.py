"""The names of the refs that holt keeps in the user's repository."""

import shlex

NOTES_REF = "refs/notes/holt"


def fetch_command(remote: str = "origin") -> str:
    """How to fetch receipts. It merges, since each clone's notes have a history of their own."""
    merge = "git notes --ref=holt merge -s ours FETCH_HEAD"
    return f"git fetch {shlex.quote(remote)} {NOTES_REF} && {merge}"


def refs_of(workflow_id: str) -> str:
    """The prefix under which a workflow's attempts are kept."""
    return f"refs/holt/{workflow_id[:8]}"


def result_ref(workflow_id: str, job_id: str) -> str:
    """Keeps what one delivery made, even after a revision has moved the branch."""
    return f"{refs_of(workflow_id)}/results/{job_id[:8]}"
