"""The one way to run a job: lay a checkout, let the driver work in it, and keep what it made."""

import contextlib
import copy
import dataclasses
import json
import logging
import os
import threading
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path

from holt import plugins
from holt.config.model import Agent, Config
from holt.config.secrets import Secrets
from holt.errors import HoltError, SandboxUnavailable
from holt.files import holt_home
from holt.jobs import harvest, health_check, leaks, metering
from holt.jobs.context import JobContext, describe_outage
from holt.jobs.driver import Driver
from holt.jobs.job import Job, JobResult
from holt.jobs.log import JobLog
from holt.jobs.outcome import Outcome
from holt.jobs.process import Stop
from holt.jobs.prompts import keep_prompts
from holt.jobs.sandbox import Capabilities, Sandbox, Site
from holt.jobs.setup import SetupCache, SetupFailed
from holt.jobs.workbench import Workbench
from holt.text import printable, tail
from holt.workspace import harvesting
from holt.workspace.checkout import Checkout, CheckoutPool
from holt.workspace.repository import Workspace
from holt.workspace.store import Store, identity_of
from holt.workspace.users_view import Views

LOG = logging.getLogger(__name__)


def _ignore(_: object) -> None:
    pass


class JobRunner:
    """Runs any number of jobs at once on one workspace, keeping its own files in `folder`."""

    def __init__(
        self,
        workspace: Workspace,
        folder: Path,
        owner: str,
        environ: Mapping[str, str] = os.environ,
    ) -> None:
        self.store = Store(folder / "store.git", workspace)
        self.checkouts = CheckoutPool(folder / "checkouts", self.store)
        self._views = Views(self.store)
        self._setup = SetupCache()
        self._environ = environ
        root = workspace.root
        hidden = (holt_home(), root, root / ".git", Path("/run/docker.sock"))
        self._site = Site(owner=owner, workspace=root, hidden=hidden)
        self._sandboxes: dict[str, Sandbox] = {}
        self._lock = threading.Lock()

    def apart(self, folder: Path) -> "JobRunner":
        """A runner with a store of its own, so that its jobs cannot read this one's work."""
        other = copy.copy(self)
        other.store = Store(folder / "store.git", self.store.workspace)
        other.checkouts = CheckoutPool(folder / "checkouts", other.store)
        other._views = Views(other.store)
        return other

    def sandbox(self, name: str, config: Config) -> Sandbox:
        """The one object for a sandbox with the settings that this configuration gives it."""
        options, image = config.sandboxes.get(name, {}), config.orchestrator_base_image
        key = json.dumps([name, options, image], sort_keys=True)
        with self._lock:
            if key not in self._sandboxes:
                site = dataclasses.replace(self._site, options=options, helper_image=image)
                self._sandboxes[key] = plugins.load(plugins.SANDBOXES, name)(site)
            return self._sandboxes[key]

    def prepare(
        self, agent: Agent, config: Config, say: Callable[[str], None]
    ) -> Mapping[str, str]:
        """Check that an agent can run, and return its sandbox's facts. Raises `HoltError`."""
        driver = plugins.load(plugins.DRIVERS, agent.driver)()
        if note := driver.prepare(agent, self._environ, say):
            say(f"{agent.name}: {note}")
        sandbox = self.sandbox(agent.sandbox, config)
        facts = sandbox.prepare(agent, say)
        is_checked = (
            agent.health_check.get("command") and Capabilities.of(agent.sandbox).needs_image
        )
        if is_checked and (problem := health_check.problem_of(agent, sandbox, self._environ)):
            say(f"Warning: the health_check of {agent.name} {printable(problem)}")
        return facts

    def reap(self) -> None:
        for sandbox in list(self._sandboxes.values()):
            sandbox.reap()

    def run(
        self,
        job: Job,
        stop: Stop | None = None,
        *,
        driver: Driver | None = None,
        on_progress: Callable[[str], None] = _ignore,
        on_checkout: Callable[[Checkout], None] = _ignore,
    ) -> JobResult:
        """Run a job to its end. One that goes wrong is an outcome, with its work kept."""
        secrets = Secrets.of([job.agent, *job.config.agents.values()], self._environ)
        with contextlib.ExitStack() as held:
            log = held.enter_context(contextlib.closing(JobLog(job.log_path, secrets, on_progress)))
            try:
                purpose = f"bid-{job.agent.name}" if job.is_bid else job.purpose
                checkout = held.enter_context(self.checkouts.acquire(purpose))
                checkout.view = self._views.of(job.base, job.base_branch)
                checkout.lay(job.start)
                driver = driver or plugins.load(plugins.DRIVERS, job.agent.driver)()
                context = JobContext(
                    job,
                    checkout,
                    self.sandbox(job.agent.sandbox, job.config),
                    self.store,
                    environ=self._environ,
                    secrets=secrets,
                    log=log,
                    stop=stop or Stop(),
                    writable=job.is_writer or driver.needs_scratch,
                )
                held.callback(context.close)
                if cut_short := self._populate(context):
                    result = harvest.unchanged(job, self.store, cut_short)
                else:
                    on_checkout(checkout)
                    result = harvest.collect(context, self._drive(driver, context))
                outage = context.outage
            except Exception as error:
                result, outage = JobResult(outcome=failure_from(error, secrets)), ""
                if isinstance(error, SandboxUnavailable):
                    outage = describe_outage(job.agent.sandbox, error)
            if outage := secrets.redact(outage):
                outcome = Outcome.failure(outage, cost_usd=result.outcome.cost_usd)
                result = dataclasses.replace(result, outcome=outcome, outage=outage)
            if result.outcome.status != "done":
                log.note(result.outcome.summary)
            return result

    def salvage(self, checkout: Checkout, role: str, config: Config) -> str:
        """Commit what a crashed writer left in its checkout. Return the last commit."""
        secrets = Secrets.of(config.agents.values(), self._environ)
        leaks.scrub_checkout(checkout, self.store, secrets, since_ns=0)
        checkout.view = self._views.of(checkout.start)
        message, identity = f"Partial work of {role}, saved after a crash", identity_of(role)
        found = harvesting.harvest(checkout, message, identity)
        if not found.side_work:
            return found.commit
        parents = [found.commit, *found.side_work.values()]  # one ref then keeps them all
        return self.store.commit(self.store.tree_of(found.commit), parents, message, identity)

    def _populate(self, context: JobContext) -> Outcome | None:
        """Add what `setup` and `copy` provide. Return an outcome if the job cannot go on."""
        try:
            self._setup.populate(context)
        except SetupFailed as failed:
            output = tail(failed.done.output, 5000)
            if failed.blames_work and not failed.is_cancelled:
                return Outcome.rejection(output, f"{failed.title} on this commit")
            return Outcome.failure(failed.title, evidence={"stderr": output})
        return None

    def _drive(self, driver: Driver, context: JobContext) -> Outcome:
        """Run the driver. If it raises, that is a failure, and the work is still kept."""
        bench = Workbench(context, self._setup)
        try:
            outcome = driver.run(bench)
        except Exception as error:
            outcome = failure_from(error, context.secrets)
        if bench._meter:
            outcome = metering.settled(outcome, bench._meter, bench.task)
        if context.job.prompts_stem:
            keep_prompts(context.inputs.source / "prompts", context.job.prompts_stem)
        agent = context.job.agent
        facts = {"driver": agent.driver, "sandbox": agent.sandbox, "command": list(agent.command)}
        fields = {**vars(outcome), "details": {**facts, **context.details, **outcome.details}}
        return Outcome(**context.secrets.redact(fields))


def failure_from(error: Exception, secrets: Secrets | None = None) -> Outcome:
    redact = (secrets or Secrets()).redact
    if isinstance(error, HoltError):
        whole = redact(f"{error.title}: {error.explanation} {error.next_steps}")
        return Outcome.failure(" ".join(whole.split()))
    if isinstance(error, OSError):
        reason = f"{error.strerror or error}: {error.filename or 'holt could not go on'}"
    else:
        reason = f"unexpected {type(error).__name__}: {error}"
        trace = "".join(traceback.format_exception(error)).rstrip()
        LOG.error("a job failed unexpectedly\n%s", redact(trace))
    return Outcome.failure(redact(reason))
