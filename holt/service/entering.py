"""Opening a fresh sandbox on a workflow's or a job's tree, for a person to look around in."""

import dataclasses
import shlex
from collections.abc import Callable, Sequence

from holt.blackboard.records import new_id
from holt.blackboard.state import JobKind, JobRecord, WorkflowState
from holt.config.model import Config
from holt.errors import HoltError
from holt.jobs.job import Job
from holt.jobs.outcome import Task
from holt.jobs.sandbox import Stream
from holt.jobs.visit import Terminal as Terminal
from holt.jobs.visit import Visit
from holt.pup.runners import Runners
from holt.service import job_ids, unfinished
from holt.service.base import Service


def enter(
    service: Service,
    prefix: str,
    command: Sequence[str],
    *,
    on_start: Callable[[Callable[[bytes | None], None]], None],
    on_output: Callable[[Stream, bytes], None],
    terminal: Terminal | None = None,
) -> int:
    """Run a command, or a shell, as one of the workflow's agents would. Return its exit status.

    `on_start` gets the function that writes to its stdin. Whatever it changes is thrown away.
    """
    state, named = job_ids.find(service, prefix)
    config = unfinished.config_of(service, state)
    record = named or _telling_job(service, state, config)
    runner = Runners(service.instance).of(record.contender)
    base = (state.workflow.base if record.base is None else record.base) or ""
    commit = unfinished.commit_of(runner.store.resolve, state, record) or base
    if not named:
        commit = _newest_commit(state) or commit
    for each in (base, commit):
        runner.store.ensure(each)
    agent = dataclasses.replace(config.agents[record.role], writable=False)
    runner.sandbox(agent.sandbox, config).prepare(agent, service.say)
    job = Job(
        id=new_id(),
        agent=agent,
        config=config,
        task=Task(claim_type="review", goal=""),
        base=base,
        start=commit,
        ref="",
        base_branch=record.branch or state.workflow.base_branch,
        env={"HOLT_INSTANCE_NAME": service.instance.name},
        purpose="visit",
    )
    service.say(f"In the sandbox of {agent.name}, at {commit[:8]}. Changes are thrown away.")
    if agent.driver == "check" and not command:
        is_script = len(agent.command) == 3 and agent.command[0] == "sh"
        service.say(f"It runs: {agent.command[2] if is_script else shlex.join(agent.command)}")
    visit = Visit(command=command, on_start=on_start, on_output=on_output, terminal=terminal)
    result = runner.run(job, driver=visit, on_progress=service.say)
    if visit.exit_code is None and (config.setup or config.rebuild) and not result.outage:
        # That may be the very failure that the person came to see.
        said = result.outcome.evidence.get("stderr") or result.outcome.payload
        service.warn(f"{result.outcome.summary}, so this is the tree without it.\n{said}".strip())
        bare = dataclasses.replace(config, setup=(), rebuild=())
        result = runner.run(dataclasses.replace(job, config=bare), driver=visit)
    if visit.exit_code is None:
        raise HoltError(
            "cannot enter the sandbox", result.outcome.summary, "Check it:\n  holt doctor"
        )
    if result.outcome.summary:
        service.warn(result.outcome.summary)
    return visit.exit_code


def _telling_job(service: Service, state: WorkflowState, config: Config) -> JobRecord:
    """The job whose sandbox says most: the gate that last rejected, else a gate, else any."""
    jobs = [it for it in state.jobs.values() if it.kind.is_work and it.role in config.agents]
    if not jobs:
        short = service.hint(state.workflow.id)
        raise HoltError(
            f"workflow {short} has no job of its own",
            "So there is no sandbox to open.",
            f"Name one of its tasks or contenders, if it has any:\n  holt status {short}",
        )

    def rank(job: JobRecord) -> tuple[bool, bool]:
        is_check = job.kind is JobKind.REVIEW and config.agents[job.role].review_stage == 0
        verdict = state.nodes.get(job.result_id)
        return is_check, is_check and not (verdict and verdict.approves)

    return max(reversed(jobs), key=rank)


def _newest_commit(state: WorkflowState) -> str:
    """The result of a workflow that succeeded. Of any other, the last tree that a job saw."""
    if state.workflow.state == "succeeded" and state.workflow.commit:
        return state.workflow.commit
    return next((it.commit for it in reversed(state.nodes.values()) if it.commit), "")
