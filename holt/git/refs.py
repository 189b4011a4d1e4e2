"""The names of the refs that holt keeps in the user's repository."""

NOTES_REF = "refs/notes/holt"
FETCH_COMMAND = f"git fetch origin {NOTES_REF}:{NOTES_REF}"


def refs_of(workflow_id: str) -> str:
    """The prefix under which a workflow's attempts are kept."""
    return f"refs/holt/{workflow_id[:8]}"


def result_ref(workflow_id: str, job_id: str) -> str:
    """Keeps what one delivery made, even after a revision has moved the branch."""
    return f"{refs_of(workflow_id)}/results/{job_id[:8]}"
