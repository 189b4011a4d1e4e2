"""All that a page says about one workflow. Each part is read when a template first asks for it."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from holt.service import contests, inbox, logs, results, telling, transcripts, workflows
from holt.service.base import Service
from holt.service.records import JobRecord, Spend, now_ms, remarks, spend_of
from holt_plugins.report import charts
from holt_plugins.report.task_graph import TaskGraph, task_graph
from holt_plugins.report.versions import Change, Version, versions
from holt_plugins.report.words import plain_log


@dataclass(frozen=True)
class Attempt:
    """One try at a job, which has a log of its own."""

    job: JobRecord
    number: int
    outcome: str


class Story:
    def __init__(self, service: Service, workflow_id: str) -> None:
        self._service = service
        self.family = workflows.family(service, workflow_id)
        self.state = self.family[0]
        (self.workflow,) = inbox.with_phases(service, [self.state.workflow])
        began_ms = self.workflow.created_at_ms
        self.began = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(began_ms / 1000))
        self.seconds = max((self.workflow.ended_at_ms or now_ms()) - began_ms, 0) / 1000
        self.goal = workflows.texts(service, [workflow_id]).get(workflow_id, "")
        self.warnings = workflows.warnings(self.state)
        self.messages = telling.messages(service, workflow_id)
        # A graph under way, or a result being revised, has a commit that is not the outcome.
        is_final = self.workflow.state == "succeeded" or self.workflow.phase in ("landing", "ready")
        self.has_result = bool(self.workflow.commit) and is_final
        self.bars = charts.timeline(self.family, now_ms())
        self.graph = charts.graph(self.state)
        self.spend: list[Spend] = spend_of(*self.family)

    @cached_property
    def versions(self) -> list[Version]:
        return list(versions(self._service, self.state))

    @cached_property
    def tasks(self) -> TaskGraph | None:
        group, children = self.state.group, self.state.children
        return task_graph(children) if group and children and not group.is_contest else None

    @cached_property
    def contenders(self) -> list[tuple[contests.Contender, Change | None]]:
        """Each contender, with the last change that it made."""
        changes = {
            state.workflow.id: version.change
            for state in self.family[1:]
            if state.contender
            for version in versions(self._service, state)
            if version.change
        }
        return [(it, changes.get(it.workflow_id)) for it in contests.contenders(self.family)]

    @cached_property
    def receipt(self) -> dict[str, Any] | None:
        """What the result's receipt claims, with a sentence for all that fell short of a pass."""
        if not (self.has_result and (receipt := results.receipt(self._service, self.workflow))):
            return None
        claims = receipt["predicate"]
        return {**claims, "remarks": [it for gate in claims["gates"] for it in remarks(gate)]}

    def attempts(self) -> Iterator[Attempt]:
        for job in self.state.jobs.values():
            for number in range(1, job.attempt + 1) if job.kind.is_work else ():
                if logs.of_attempt(self._service, job, number).exists():
                    is_last = number == job.attempt
                    outcome = charts.outcome_of(self.state, job)[0] if is_last else "was cut short"
                    yield Attempt(job, number, outcome)


def log_text(
    service: Service, job: JobRecord, attempt: int, limit: int = transcripts.USUAL_LIMIT
) -> str:
    """An attempt's transcript, or else its log. Only the last `limit` bytes are read."""
    if not (path := logs.of_attempt(service, job, attempt)).exists():
        return ""
    whole = transcripts.of_log(path, limit)
    lead = f"[earlier output is cut: holt logs --full {service.hint(job.id)}]\n"
    return lead * whole.is_cut + plain_log(whole.text)
