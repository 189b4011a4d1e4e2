"""An order from the orchestrator: run one attempt at a job or, if it is closed, stop it."""

import json
from dataclasses import dataclass, field
from typing import Any, Self

from holt.blackboard.flow import JobRecord
from holt.blackboard.records import Workflow
from holt.blackboard.shapes import check
from holt.jobs.process import Stop
from holt.workspace.delivery import refs_of


@dataclass
class Order:
    pup: str
    workflow: Workflow
    job: JobRecord
    stop: Stop = field(default_factory=Stop)

    @classmethod
    def parse(cls, text: str) -> Self:
        fields = json.loads(text)
        order = cls(fields["pup"], Workflow(**fields["workflow"]), JobRecord(**fields["job"]))
        check(order.workflow, Workflow, "workflow")
        check(order.job, JobRecord, "job")
        return order

    @property
    def name(self) -> str:
        """Names this attempt's log, journal entry and ref."""
        return f"{self.job.id}-{self.job.attempt}"

    @property
    def ref(self) -> str:
        return f"{refs_of(self.workflow.id)}/{self.job.role}/{self.job.id[:8]}-{self.job.attempt}"

    def report(self, kind: str, **fields: Any) -> dict[str, Any]:
        """A message to the orchestrator about this attempt."""
        about = {"workflow_id": self.workflow.id, "job_id": self.job.id}
        return {"kind": kind, **about, "attempt": self.job.attempt, **fields}
