"""Runs one shell script as a real job, for the contract suites."""

import json
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from holt.config.loader import load_config
from holt.jobs.driver import Driver
from holt.jobs.job import Job, JobResult
from holt.jobs.outcome import Outcome, Task
from holt.jobs.process import Completed, Stop
from holt.jobs.runner import JobRunner
from holt.jobs.workbench import Workbench
from holt.testing.project import Project


@dataclass(frozen=True)
class Ran:
    """The job's result, and each of its processes as it ended."""

    result: JobResult
    processes: list[Completed]

    @property
    def done(self) -> Completed:
        assert self.processes, self.result.outcome.summary
        return self.processes[-1]


def run_scripts(
    project: Project,
    runner: JobRunner,
    config: Mapping[str, Any],
    scripts: list[str],
    stop: Stop | None,
    **options: Any,
) -> Ran:
    """Run each script in turn as the agent `Agent` of `config`. `options` go to `execute`."""
    base = project.commit({"holt.yml": json.dumps(config), "README": "hello\n"})
    team, processes = load_config(project.root), []

    class Scripts(Driver):
        def run(self, bench: Workbench) -> Outcome:
            for script in scripts:
                processes.append(bench.execute(["sh", "-ec", script], **options))
            return Outcome(artefact_type="Note")

    runner.store.import_commit(base)
    runner.prepare(team.agents["Agent"], team, lambda text: None)
    job = Job(
        id=str(job_id := uuid.uuid4()),
        agent=team.agents["Agent"],
        config=team,
        task=Task(claim_type="exclusive", goal="the goal"),
        base=base,
        start=base,
        ref=f"refs/holt/test/{job_id}",
    )
    return Ran(runner.run(job, stop, driver=Scripts()), processes)
