"""An order from the orchestrator: run one attempt at a job or, if it is closed, stop it."""

import json
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

from holt.blackboard.codec import decode
from holt.blackboard.messages import JobFinished, JobReport
from holt.blackboard.records import Workflow
from holt.blackboard.state import JobRecord
from holt.git.refs import refs_of
from holt.jobs.outcome import Outcome
from holt.jobs.process import Stop

_Report = TypeVar("_Report", bound=JobReport)


@dataclass
class Order:
    pup: str
    workflow: Workflow
    job: JobRecord
    stop: Stop = field(default_factory=Stop)

    @classmethod
    def parse(cls, text: str) -> Self:
        fields = json.loads(text)
        workflow, job = decode(Workflow, fields["workflow"]), decode(JobRecord, fields["job"])
        return cls(fields["pup"], workflow, job)

    @property
    def name(self) -> str:
        """Names this attempt's log, journal entry and ref."""
        return f"{self.job.id}-{self.job.attempt}"

    @property
    def ref(self) -> str:
        return f"{refs_of(self.workflow.id)}/{self.job.role}/{self.job.id[:8]}-{self.job.attempt}"

    def report(self, kind: type[_Report], **fields: Any) -> _Report:
        """A message to the orchestrator about this attempt."""
        job = self.job
        return kind(workflow_id=self.workflow.id, job_id=job.id, attempt=job.attempt, **fields)

    def failure(self, outcome: Outcome, **fields: Any) -> JobFinished:
        """The report of an attempt that failed, or that a limit stopped."""
        evidence = {name: value for name, value in outcome.evidence.items() if value}
        failure = {"reason": outcome.summary, **evidence}
        return self.report(JobFinished, status=outcome.status, failure=failure, **fields)
