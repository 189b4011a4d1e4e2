"""Finds what an ID names where it may be a job's as well as a workflow's."""

import re
from collections.abc import Iterator

from holt.blackboard.client import Blackboard
from holt.blackboard.state import JobRecord, WorkflowState
from holt.errors import HoltError, NotFoundError
from holt.service.base import Service


def find(service: Service, prefix: str) -> tuple[WorkflowState, JobRecord | None]:
    """The workflow with this ID, or else the job with it and that job's workflow."""
    board, wanted = service.board, prefix.strip().lower()
    try:
        return board._state(board.workflow(prefix).id), None
    except NotFoundError:
        pass
    for workflow_id in _to_search(board, wanted) if re.fullmatch("[0-9a-f-]{4,}", wanted) else ():
        state = board._state(workflow_id)
        found = [it for it in state.jobs.values() if it.kind.is_work and it.id.startswith(wanted)]
        if len(found) > 1:
            listed = "".join(f"\n  {job.id}" for job in found[:10])
            raise HoltError(
                f"ambiguous ID '{prefix}'",
                f"Several jobs start with it:{listed}",
                "Type more of the one you mean.",
            )
        if found:
            return state, found[0]
    raise NotFoundError(
        f"workflow '{prefix}' not found",
        f"No workflow or job on this instance has an ID that starts with '{prefix}'.",
        "List the workflows, and then one's jobs:\n  holt status\n  holt status ID",
    )


def _to_search(board: Blackboard, prefix: str) -> Iterator[str]:
    """Jobs have no index in Redis, but the newest workflow nearly always has the match."""
    for page in board._stores.pages("workflow", newest_first=True, only_live=True):
        yield from (it.id for it in board._read_workflows([each for _, each in page]))
    yield from board._connection.archive.workflows_with_job(prefix)
