"""What each running job did last, and whether it has gone quiet."""

import contextlib
import os
from collections.abc import Iterable
from dataclasses import dataclass

from holt.blackboard.records import now_ms
from holt.blackboard.state import JobRecord, JobState, WorkflowState
from holt.jobs.log import transcript_of
from holt.service import logs
from holt.service.base import Service
from holt.text import first_line

STALL_SECONDS = 300
_TAIL = 4096


@dataclass(frozen=True)
class Step:
    """A running job, the last line of its log, and how long ago it wrote anything."""

    workflow_id: str
    job: JobRecord
    text: str
    quiet_seconds: float

    @property
    def is_stalled(self) -> bool:
        return self.quiet_seconds >= STALL_SECONDS


def steps(service: Service, states: Iterable[WorkflowState]) -> list[Step]:
    return [
        _step(service, state.workflow.id, job)
        for state in states
        for job in state.jobs.values()
        if job.state is JobState.RUNNING and job.kind.is_work
    ]


def _step(service: Service, workflow_id: str, job: JobRecord) -> Step:
    path, tail, moments = logs.of_attempt(service, job, job.attempt), b"", []
    with contextlib.suppress(FileNotFoundError):
        with open(path, "rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _TAIL, 0))
            tail = file.read(_TAIL)
        moments.append(path.stat().st_mtime)
        moments.append(transcript_of(path).stat().st_mtime)
    lines = reversed(tail.decode(errors="replace").splitlines())
    # A line of JSON is a script's result, and no step.
    text = next((it for it in lines if it.strip() and not it.startswith("{")), "")
    last = max(moments, default=(job.started_ms or now_ms()) / 1000)
    return Step(workflow_id, job, first_line(text, 200), max(now_ms() / 1000 - last, 0))
