"""One forge of one plan, from its assignments to the enriched copy."""

import dataclasses
import functools
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from holt.api import Agent, HoltError, Outcome, Task
from holt.durations import format_duration
from holt.service import runs
from holt.service.base import Service
from holt.text import first_line
from holt_plugins.forge import brief, findings
from holt_plugins.forge.assignment import Assignment
from holt_plugins.forge.checkpoint import Record
from holt_plugins.forge.citations import Citations
from holt_plugins.forge.output import ENRICHED, Output
from holt_plugins.forge.plan import Plan, Section
from holt_plugins.forge.research import Research, finishes_by
from holt_plugins.forge.settings import Settings
from holt_plugins.forge.staffing import Staff

#: Getting ready may take this long before it comes out of the time for work.
SETUP_ALLOWANCE = 300
DONE = "done"


def result_name(task: str) -> str:
    return f"research/{task}.md"


class Enrichment:
    """One forge of one plan.

    The checkpoint is saved after every task, so even a killed forge keeps what finished.
    """

    def __init__(
        self, service: Service, plan: Plan, chosen: Sequence[Assignment], output: Output
    ) -> None:
        self._service = service
        self._plan = plan
        self._tasks = {assignment.name: assignment for assignment in chosen}
        self._output = output
        self._records = output.checkpoint.tasks
        self._results: dict[str, str] = {}
        for name in self._tasks:
            self._keep_or_reset(name)
        output.save()

    @property
    def pending(self) -> list[str]:
        return [name for name in self._tasks if self._records[name].status == "pending"]

    def research(
        self, root: Path, staff: Staff, agents: Mapping[str, Agent], settings: Settings
    ) -> None:
        last_moment = time.monotonic() + SETUP_ALLOWANCE + settings.timeout
        with runs.batch(self._service, root, settings.max_concurrent) as batch:
            self._prepare(batch, staff, agents, last_moment)
            echoes, citations = brief.read_echoes(root), Citations(batch)
            files = {"plan.md": self._plan.text_of(), **echoes}
            for name in sorted(self.pending, key=lambda name: -self._tasks[name].match.score):
                agent = agents[self._tasks[name].specialist.name]
                goal = brief.goal(self._plan, self._tasks[name], has_echoes=bool(echoes))
                task = Task(
                    claim_type="claim", goal=goal, mode="solve", budget_usd=settings.usd_per_task
                )
                log = self._output.folder / "logs" / f"{name}.log"
                batch.submit(name, agent, staff.config_for(agent), task, files, log)
            Research(
                say=self._service.say,
                warn=self._service.warn,
                on_end=functools.partial(self._take, citations),
                on_stopped=lambda name, outcome: self._update(name, cost_usd=outcome.cost_usd),
                stale_after=settings.stale_after,
            ).follow(batch.supervisor, min(time.monotonic() + settings.timeout, last_moment))
        self.give_up("timeout", f"it did not finish within {format_duration(settings.timeout)}")

    def give_up(self, status: str, reason: str) -> None:
        for name in self.pending:
            self._update(name, status=status, reason=reason)

    def merge(self) -> bytes:
        """Write the enriched plan, which with no findings is a copy of the plan."""
        quotes: dict[Section, list[str]] = defaultdict(list)
        for name, task in self._tasks.items():
            if text := self._results.get(name):
                quote = findings.as_quote(task.specialist.name, text, result_name(name))
                quotes[task.section].append(quote)
        merged = {section: "\n\n".join(parts) for section, parts in quotes.items()}
        data = self._plan.enriched(merged) if merged else self._plan.data
        self._output.checkpoint.enriched_sha256 = self._output.write(ENRICHED, data)
        self._output.save()
        return data

    def _keep_or_reset(self, name: str) -> None:
        asked = brief.digest_of(self._plan, self._tasks[name])
        record = self._records.get(name)
        if record and record.status == DONE:
            if record.input_sha256 != asked:
                self._service.say(f"  {name}: its section or specialist has changed")
            elif text := self._output.read_intact(result_name(name), record.sha256):
                self._results[name] = text
                self._service.say(f"✓ {name}: kept from the earlier run")
                return
            else:
                self._service.warn(f"{result_name(name)} is missing or changed, and is redone.")
        self._records[name] = Record(status="pending", input_sha256=asked)

    def _prepare(
        self, batch: runs.Batch, staff: Staff, agents: Mapping[str, Agent], deadline: float
    ) -> None:
        """Get each agent ready. An agent that cannot run fails its own tasks, and no others."""
        waiting = {name: agents[self._tasks[name].specialist.name] for name in self.pending}
        while waiting:
            agent = next(iter(waiting.values()))
            its_tasks = [name for name, other in waiting.items() if other == agent]
            waiting = {name: other for name, other in waiting.items() if other != agent}
            prepare = functools.partial(
                batch.prepare, agent, staff.config_for(agent), self._service.say
            )
            try:
                if not finishes_by(deadline, prepare):
                    self.give_up("timeout", "the time ran out while getting ready")
                    return
            except HoltError as error:
                self._service.warn(str(error))
                for name in its_tasks:
                    self._update(name, status="failed", reason=error.title)

    def _take(self, citations: Citations, name: str, outcome: Outcome) -> None:
        task, text = self._tasks[name], ""
        is_answer = outcome.status == DONE and outcome.structural_type not in (
            "Failure",
            "Question",
        )
        if is_answer:
            report = citations.marked((outcome.payload or "")[: findings.MAX_REPORT])
            text = findings.as_file(f"{task.section.title}: {task.specialist.name}", report)
        if text:
            sha256 = self._output.write(result_name(name), text.encode())
            self._results[name] = text
            self._update(name, status=DONE, sha256=sha256, cost_usd=outcome.cost_usd)
        else:
            reason = "it reported nothing" if is_answer else " ".join(outcome.summary.split())
            self._update(name, status="failed", reason=reason[:500], cost_usd=outcome.cost_usd)
        count = f"{len(self._tasks) - len(self.pending)} of {len(self._tasks)}"
        said = DONE if text else first_line(self._records[name].reason, 200)
        self._service.say(f"{'✓' if text else '✗'} {name}: {said} ({count})")

    def _update(self, name: str, **fields: Any) -> None:
        self._records[name] = dataclasses.replace(self._records[name], **fields)
        self._output.save()
