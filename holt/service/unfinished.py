"""The change that a job has made so far, while it is still running."""

from collections.abc import Callable, Iterator

from holt.blackboard import calls
from holt.blackboard.configs import Configs
from holt.blackboard.state import JobKind, JobRecord, JobState, WorkflowState
from holt.config.model import Config
from holt.errors import HoltError
from holt.service.base import Service
from holt.text import to_bytes

_TIMEOUT = 60
Writer = tuple[WorkflowState, JobRecord]


def config_of(service: Service, state: WorkflowState) -> Config:
    """The holt.yml that a workflow runs by."""
    return Configs(service.board._connection)[state.workflow.config_digest]


def commit_of(resolve: Callable[[str], str], state: WorkflowState, job: JobRecord) -> str:
    """The commit that a job made, or its partial work, or else the one that it started from."""
    made = state.nodes.get(job.result_id)
    partial = (resolve(ref) for ref in reversed(job.refs))
    return (made.commit if made else "") or next(filter(None, partial), job.start)


def running_writer(service: Service, state: WorkflowState) -> Writer | None:
    """The one job that is changing a workflow's files, or a child's. Raises if there are more."""
    writers = list(_writers(service, state))
    if len(writers) > 1:
        raise HoltError(
            f"{len(writers)} agents are writing",
            "Each has a checkout of its own.",
            "Name one's job:"
            + "".join(f"\n  holt diff {service.hint(it.id)}  # {it.role}" for _, it in writers),
        )
    return writers[0] if writers else None


def _writers(service: Service, state: WorkflowState) -> Iterator[Writer]:
    for job in state.pending(JobKind.CLAIM, JobKind.EXCLUSIVE):
        if job.state is JobState.RUNNING and config_of(service, state).agents[job.role].writable:
            yield state, job
    for child in state.children:
        if child.id and child.state == "running":
            yield from _writers(service, service.board._state(child.id))


def diff(service: Service, job: JobRecord, form: str) -> bytes | None:
    """A running writer's change from the base. None if it has no checkout open at the moment."""
    try:
        patch = calls.call(service.board._connection, "diff", _TIMEOUT, job_id=job.id, form=form)
    except TimeoutError:
        raise HoltError(
            "the pup did not reply",
            "Only it can read a running job's files.",
            "Check it:\n  holt list",
        ) from None
    if patch is None:
        return None
    service.say(f"{job.role} is still at work. This is what it has so far, which no gate has seen.")
    return to_bytes(patch)
