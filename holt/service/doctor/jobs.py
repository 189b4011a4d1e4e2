"""`doctor`'s checks that run real jobs: sandboxes, agents, `setup` and the check gates."""

import dataclasses
import os
from collections.abc import Callable, Iterator

from holt import plugins
from holt.blackboard.records import CODE_COMMIT, Artefact, is_approval, new_id
from holt.config.model import Agent, Config, fixed_bid, host_variables
from holt.errors import HoltError
from holt.jobs.driver import Driver
from holt.jobs.job import Job, JobResult
from holt.jobs.outcome import Outcome, Task
from holt.jobs.runner import JobRunner
from holt.jobs.sandbox import Capabilities
from holt.service.doctor import apparmor, faults
from holt.service.doctor.findings import FAILED, OK, SKIPPED, WARNING, Finding, from_error
from holt.service.doctor.probes import FindPrograms, Probe, programs_of

_PROBE_TIMEOUT = 120
_SHOWN_LINES = 15


class JobChecks:
    """Tries a team with real jobs.

    No model is called, and nothing is written to the user's repository.
    """

    def __init__(
        self, runner: JobRunner, config: Config, say: Callable[[str], None], *, unconfined: bool
    ) -> None:
        self._unconfined = unconfined
        self._runner = runner
        self._config = config
        self._say = say
        self._head = runner.store.workspace.head()
        self._working: dict[tuple[str, ...], bool] = {}

    def run(self) -> Iterator[Finding]:
        self._runner.store.import_commit(self._head)
        agents = list(self._config.agents.values())
        for name in plugins.available(plugins.SANDBOXES):
            users = {_place(agent): agent for agent in agents if agent.sandbox == name}
            for place, agent in users.items():
                finding = self._check_sandbox(agent, FAILED)
                self._working[place] = finding.status == OK
                yield finding
            if not users:
                yield self._check_unused_sandbox(name)
        for place, agent in {_place(agent): agent for agent in agents}.items():
            if self._config.setup and self._working[place]:
                finding = self._check_setup(agent)
                self._working[place] = finding.status == OK
                yield finding
        for agent in agents:
            finding = self._check_agent(agent)
            yield finding
            if agent.driver == "check" and finding.status in (OK, WARNING):
                yield self._check_gate(agent)

    def _job(self, agent: Agent, driver: Driver | None, config: Config, start: str) -> JobResult:
        target = Artefact(type=CODE_COMMIT, payload=start)
        task = Task(claim_type="exclusive" if driver else "review", goal="", target=target)
        job_id = new_id()
        job = Job(
            id=job_id,
            agent=agent,
            config=config,
            task=task,
            base=start,
            start=start,
            ref=f"refs/doctor/{job_id}",
        )
        return self._runner.run(job, driver=driver)

    def _check_sandbox(self, agent: Agent, severity: str) -> Finding:
        """Check that a sandbox runs a command, and that a file written in it comes back."""
        check, token = f"sandbox {_label(agent)}", new_id()
        try:
            say = self._say if severity == FAILED else lambda text: None
            self._runner.sandbox(agent.sandbox, self._config).prepare(agent, say)
        except HoltError as error:
            finding = from_error(check, error, severity)
            cure = apparmor.advice(finding.detail) if agent.sandbox == "bwrap" else ""
            return finding._replace(fix=cure or finding.fix)
        writer = dataclasses.replace(agent, writable=True, timeout=_PROBE_TIMEOUT)
        probe = Probe(["sh", "-c", f"echo {token} > probe"])
        result = self._job(
            writer,
            probe,
            dataclasses.replace(self._config, agents={}, setup=(), rebuild=(), copy=(), protect=()),
            start="",
        )
        if result.outcome.status != "done":
            detail = _with_output(result.outcome)
        elif self._runner.store.git.maybe("cat-file", "blob", f"{result.commit}:probe") != token:
            detail = "a file written in it did not come back to the host"
        else:
            return Finding(check, OK, "runs a command, and what it writes comes back")
        fix = "It must run `sh` and share folders under HOLT_HOME. Or choose another `sandbox`."
        return Finding(check, severity, detail, fix)

    def _check_unused_sandbox(self, name: str) -> Finding:
        agent = Agent(name="Doctor", sandbox=name)
        if Capabilities.of(name).needs_image:  # a check-up should not pull one
            known = (self._config.redis_image, self._config.orchestrator_base_image)
            try:
                image = self._runner.sandbox(name, self._config).local_image(known)
            except HoltError as error:
                return _not_needed(from_error(f"sandbox {name}", error, WARNING))
            if not image:
                return Finding(f"sandbox {name}", SKIPPED, "no agent has an image to try it with")
            agent = dataclasses.replace(agent, image=image)
        finding = self._check_sandbox(agent, WARNING)
        return finding if finding.status == OK else _not_needed(finding)

    def _check_setup(self, agent: Agent) -> Finding:
        check = f"setup in {_label(agent)}"
        self._say("Running setup on HEAD...")
        outcome = self._job(_reader(agent), Probe(), self._config, self._head).outcome
        if outcome.status != "done":
            return self._failed(check, outcome, _reader(agent), Probe())
        return Finding(check, OK, "passes on HEAD")

    def _check_agent(self, agent: Agent) -> Finding:
        check = f"agent {agent.name}"
        try:
            note = plugins.load(plugins.DRIVERS, agent.driver)().prepare(
                agent, os.environ, self._say
            )
        except HoltError as error:
            return from_error(check, error)
        if not self._working[_place(agent)]:
            return Finding(check, SKIPPED, "cannot be tried until its sandbox and setup work")
        if programs_of(agent):
            outcome = self._job(_reader(agent), FindPrograms(), self._config, self._head).outcome
            if outcome.status != "done":
                fix = "Commit it with chmod +x, install it in `setup`, or correct `command`."
                return Finding(check, FAILED, outcome.summary, outcome.evidence.get("fix") or fix)
        if unset := sorted(name for name in host_variables(agent) if name not in os.environ):
            detail = f"its environment uses {', '.join(unset)}, which will be empty"
            return Finding(check, WARNING, detail, f"Before `holt up`:\n  export {unset[0]}=...")
        return Finding(check, OK, note or f"{agent.driver} driver, ready in {_label(agent)}")

    def _check_gate(self, agent: Agent) -> Finding:
        check = f"check {agent.name}"
        if not agent.bid_script and fixed_bid(agent, CODE_COMMIT) != "review":
            return Finding(check, SKIPPED, f"it does not review {CODE_COMMIT}")
        self._say(f"Running {agent.name} on HEAD...")
        plain = dataclasses.replace(agent, options={})  # its options are about judging a change
        outcome = self._job(plain, None, self._config, self._head).outcome
        if _passed(outcome):
            return Finding(check, OK, f"{outcome.summary} on HEAD")
        finding = self._failed(check, outcome, plain, None)
        is_expected = agent.options.get("known_failures") and finding.fault == faults.PROJECT
        fix = "Nothing, if these are the failures that its `known_failures` lets through."
        return finding._replace(status=WARNING, fix=fix) if is_expected else finding

    def _failed(self, check: str, outcome: Outcome, agent: Agent, probe: Driver | None) -> Finding:
        """The finding for a job on HEAD that failed. With a `probe`, only `setup` ran."""
        workspace = self._runner.store.workspace
        output = f"{outcome.summary}\n{_output(outcome)}"
        fault = faults.Failure(output, agent, workspace, in_setup=bool(probe)).fault()
        if self._unconfined and Capabilities.of(agent.sandbox).isolates:
            self._say("Running it again with no sandbox...")
            free = dataclasses.replace(agent, sandbox="none", image="", network="full")
            again = self._job(free, probe, self._config, self._head).outcome
            fault = faults.by_comparison(fault, passes_unconfined=_passed(again))
        return Finding(check, FAILED, f"{_with_output(outcome)}\n{fault}", fault.fix, fault.place)


def _passed(outcome: Outcome) -> bool:
    is_review = outcome.structural_type == "Review"
    return outcome.status == "done" and (not is_review or is_approval(outcome.payload or ""))


def _place(agent: Agent) -> tuple[str, ...]:
    """Agents with the same place run in the same surroundings."""
    built = Capabilities.of(agent.sandbox).needs_image
    container = (agent.image, agent.build_context, agent.dockerfile, repr(agent.resources))
    return agent.sandbox, *((*container, str(agent.network == "full")) if built else ())


def _label(agent: Agent) -> str:
    image = (
        (agent.image or agent.build_context) if Capabilities.of(agent.sandbox).needs_image else ""
    )
    return f"{agent.sandbox} ({image})" if image else agent.sandbox


def _reader(agent: Agent) -> Agent:
    return dataclasses.replace(agent, writable=False, timeout=_PROBE_TIMEOUT)


def _not_needed(finding: Finding) -> Finding:
    return finding._replace(detail=f"no agent uses it, but {finding.detail}")


def _output(outcome: Outcome) -> str:
    said = (outcome.payload or "").removeprefix(outcome.summary)
    return said + "".join(str(outcome.evidence.get(name, "")) for name in ("stdout", "stderr"))


def _with_output(outcome: Outcome) -> str:
    return "\n".join([outcome.summary, *_output(outcome).strip().splitlines()[-_SHOWN_LINES:]])
