"""What `holt forge` and `holt forage --plan` call."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from holt.service.base import Service
from holt.service.runs import signals_interrupt
from holt_plugins.forge.assignment import Assignment, assign
from holt_plugins.forge.checkpoint import Record
from holt_plugins.forge.enrichment import DONE, Enrichment
from holt_plugins.forge.output import ENRICHED, find_output, holding, new_output, plan_name
from holt_plugins.forge.plan import Plan
from holt_plugins.forge.settings import load_settings
from holt_plugins.forge.staffing import Staff


@dataclass(frozen=True, kw_only=True)
class Request:
    """What to forge.

    `path` is where the plan was read, and `root` the project. The rest are the flags.
    """

    root: Path
    path: Path
    agent: str = ""
    sandbox: str = ""
    exhaustive: bool = False
    max_total: int | None = None
    timeout: float | None = None
    out: Path | None = None
    resume: bool = False


@dataclass(frozen=True)
class Forged:
    folder: Path
    enriched: bytes
    tasks: Sequence[tuple[Assignment, Record]]

    @property
    def has_failed(self) -> bool:
        return bool(self.tasks) and all(record.status != DONE for _, record in self.tasks)


class Forge:
    """Forges a plan. Making one decides the assignments, and writes and spends nothing."""

    def __init__(self, service: Service, plan: Plan, request: Request) -> None:
        self._service = service
        self._plan = plan
        self._earlier = None
        if request.resume:
            self._earlier = find_output(request.root, request.path, request.out)
            request = dataclasses.replace(
                request,
                exhaustive=request.exhaustive or self._earlier.checkpoint.exhaustive,
                max_total=request.max_total or self._earlier.checkpoint.max_total,
            )
        self._request = request
        settings = load_settings(request.root, service.warn)
        self._settings = dataclasses.replace(settings, timeout=request.timeout or settings.timeout)
        self._staff = Staff(service, request.root, settings, request.agent, request.sandbox)
        self.chosen = self._choose()
        self._agents = self._staff.agents_for(it.specialist for it in self.chosen)

    def run(self) -> Forged:
        """Run the tasks and write the enriched plan.

        A specialist that fails is a warning. Only an interrupt or bad input is raised.
        """
        request, plan = self._request, self._plan
        output = self._earlier or new_output(request.root, request.out)
        with holding(output.folder, request.path), signals_interrupt():
            checkpoint = output.checkpoint
            checkpoint.plan_file = plan_name(request.root, request.path)
            checkpoint.plan_sha256 = plan.sha256
            checkpoint.exhaustive, checkpoint.max_total = request.exhaustive, request.max_total
            enrichment = Enrichment(self._service, plan, self.chosen, output)
            try:
                if enrichment.pending:
                    enrichment.research(request.root, self._staff, self._agents, self._settings)
            finally:
                enrichment.give_up("cancelled", "the forge was stopped")
                tasks = [(it, checkpoint.tasks[it.name]) for it in self.chosen]
                forged = Forged(output.folder, enrichment.merge(), tasks)
                self._report(forged)
        return forged

    def _choose(self) -> Sequence[Assignment]:
        request, sections, say = self._request, self._plan.sections, self._service.say
        limits = self._settings.limits_for(request.exhaustive, request.max_total)
        selection = assign(sections, self._staff.specialists(), limits)
        covered = len({it.section.line for it in selection.chosen})
        say(
            f"{self._plan.name}: {_count(len(selection.chosen), 'task')} "
            f"on {covered} of {_count(len(sections), 'section')}."
        )
        if selection.over_cap:
            say(
                f"The cap of {limits.max_total} leaves out {selection.over_cap} more; "
                "--max-total raises it."
            )
        if not selection.chosen:
            self._service.warn(
                "no section matches a specialist. Try --exhaustive, or add specialists of your "
                "own under `forge:` in holt.yml."
            )
        elif unmatched := [section.title for section in selection.unmatched]:
            say(f"Nobody matches: {', '.join(unmatched[:10])}{', ...' * (len(unmatched) > 10)}")
        if request.exhaustive:
            most = self._settings.usd_per_task
            say(f"An exhaustive forge costs more: each task may spend ${most:.2f}.")
        return selection.chosen

    def _report(self, forged: Forged) -> None:
        unfinished = [(it, record) for it, record in forged.tasks if record.status != DONE]
        if unfinished:
            lines = [
                f"  {it.specialist.name} on '{it.section.title}': {record.reason}"
                for it, record in unfinished
            ]
            self._service.warn(
                f"{len(lines)} of {_count(len(forged.tasks), 'task')} did not finish:\n"
                + "\n".join(lines)
                + f"\nThe logs are in {_shown(forged.folder / 'logs')}. "
                "To run only these again, use `holt forge` with --resume."
            )
        if forged.has_failed:
            self._service.warn(
                "nothing finished, so the enriched plan is a copy of the plan. "
                "To start work without forging: holt forage --plan PLAN --no-forge"
            )
        cost = _total([record.cost_usd for _, record in forged.tasks])
        self._service.say(f"Wrote {_shown(forged.folder / ENRICHED)}{cost}")


def _total(costs: Sequence[float | None]) -> str:
    known = [cost for cost in costs if cost is not None]
    return f" ({'at least ' * (None in costs)}${sum(known):.2f})" if known else ""


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _shown(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
