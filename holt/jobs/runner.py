"""The one way to run a job: lay a checkout, let the driver work in it, and keep what it made."""

import contextlib
import dataclasses
import logging
import os
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from holt import plugins
from holt.blackboard.records import CODE_COMMIT
from holt.config.model import Agent
from holt.errors import HoltError
from holt.files import holt_home
from holt.jobs import objections
from holt.jobs.driver import Driver, Outcome
from holt.jobs.job import Job, JobResult
from holt.jobs.log import JobLog
from holt.jobs.network.access import NetworkAccess
from holt.jobs.process import Stop
from holt.jobs.sandbox import Sandbox, Site
from holt.jobs.setup import SetupFailed, Supplies, copy_ignored_files
from holt.jobs.workbench import Workbench
from holt.text import first_line, tail
from holt.workspace.checkout import Checkout, CheckoutPool
from holt.workspace.repository import Workspace
from holt.workspace.store import Store, identity_of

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
        self._supplies = Supplies(folder / "setup")
        self._environ = environ
        root = workspace.root
        hidden = (holt_home(), root, root / ".git", Path("/run/docker.sock"))
        self._site = Site(owner=owner, workspace=root, hidden=hidden)
        self._sandboxes: dict[str, Sandbox] = {}
        self._lock = threading.Lock()

    def sandbox(self, name: str) -> Sandbox:
        with self._lock:
            if name not in self._sandboxes:
                self._sandboxes[name] = plugins.load(plugins.SANDBOXES, name)(self._site)
            return self._sandboxes[name]

    def prepare(self, agent: Agent, say: Callable[[str], None]) -> Mapping[str, str]:
        """Check that an agent can run, and return its sandbox's facts. Raises `HoltError`."""
        if note := plugins.load(plugins.DRIVERS, agent.driver)().prepare(agent, self._environ):
            say(f"{agent.name}: {note}")
        return self.sandbox(agent.sandbox).prepare(agent, say)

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
        """Never raises for a job that goes wrong: that is an outcome, with the work kept."""
        with contextlib.ExitStack() as held:
            log = held.enter_context(contextlib.closing(JobLog(job.log_path, on_progress)))
            try:
                purpose = f"bid-{job.agent.name}" if job.is_bid else "job"
                checkout = held.enter_context(self.checkouts.borrow(purpose))
                checkout.lay(job.start)
                driver = driver or plugins.load(plugins.DRIVERS, job.agent.driver)()
                network = NetworkAccess(job.agent.network, self._environ, log.note)
                held.callback(network.close)
                bench = Workbench(
                    job,
                    checkout,
                    self.sandbox(job.agent.sandbox),
                    self.store,
                    environ=self._environ,
                    log=log,
                    network=network,
                    stop=stop or Stop(),
                    writable=job.is_writer or driver.needs_scratch,
                )
                if cut_short := self._supply(bench):
                    result = self._unchanged(job, cut_short)
                else:
                    on_checkout(checkout)
                    result = self._collect(job, checkout, _drive(driver, bench))
            except Exception as error:
                result = JobResult(outcome=failure_from(error))
            if result.outcome.status != "done":
                log.note(result.outcome.summary)
            return result

    def _supply(self, bench: Workbench) -> Outcome | None:
        """Add what `setup` and `copy` provide. Return an outcome if the job cannot go on."""
        job, lent = bench._job, []
        try:
            if job.config.setup and not job.is_bid:
                lent = self._supplies.provide(bench)
        except SetupFailed as failed:
            output = tail(failed.done.output, 5000)
            keys = {self._supplies.key(bench, commit) for commit in (job.base, job.start)}
            if len(keys) == 1 or failed.done.stopped == "cancelled":
                return Outcome.failure(failed.title, evidence={"stderr": output})
            # The work itself broke setup: a gate says so, and a writer gets the chance to mend it.
            if job.task.claim_type == "review":
                return Outcome.rejection(output, f"{failed.title} on this commit")
            bench.progress(f"{failed.title}; going on without it")
        bench._open_checkout(lent + copy_ignored_files(bench))
        bench._deadline = time.monotonic() + job.agent.timeout
        return None

    def _unchanged(self, job: Job, outcome: Outcome, payload_commit: str = "") -> JobResult:
        # A reviewer's word is about what it was shown, whatever it says.
        commit = job.start if job.task.claim_type == "review" else payload_commit or job.start
        tree = self.store.tree_of(commit)
        return JobResult(outcome=outcome, commit=commit, tree=tree, payload_commit=payload_commit)

    def _collect(self, job: Job, checkout: Checkout, outcome: Outcome) -> JobResult:
        store, head = self.store, job.start
        if job.is_writer:
            message = _commit_message(job, outcome)
            head = checkout.harvest(message, identity_of(job.agent.name))
        if outcome.payload is None:
            outcome = self._name_the_commit(job, outcome, head)
        named = store.find_commit(outcome.payload or "", job.start)
        if outcome.status == "done" and outcome.artefact_type == CODE_COMMIT and not named:
            reason = f"its CodeCommit names no commit: '{first_line(outcome.payload or '', 50)}'"
            outcome = dataclasses.replace(outcome, status="failed", summary=reason)
        if not job.is_writer:
            return self._unchanged(job, outcome, named)
        # The work is HEAD and its leftovers, unless the agent named a commit that lies elsewhere.
        elsewhere = named not in ("", head) and not (head and store.is_ancestor(named, head))
        commit = named if elsewhere else head
        kept = {job.ref: commit, f"{job.ref}-head": head} if elsewhere else {job.ref: commit}
        refs = tuple(ref for ref, each in kept.items() if each != job.start)
        for ref in refs:
            store.keep(ref, kept[ref])
        return JobResult(
            outcome=outcome,
            commit=commit,
            tree=store.tree_of(commit),
            payload_commit=named,
            refs=refs,
            objection=objections.to(job, store, commit) if commit != job.base else "",
        )

    def _name_the_commit(self, job: Job, outcome: Outcome, head: str) -> Outcome:
        if outcome.status == "done" and self.store.tree_of(head) == self.store.tree_of(job.start):
            said = f": {outcome.summary}" if outcome.summary else ""
            why = "changed no file" if job.is_writer else "is read-only (set workspace.mode to rw)"
            return dataclasses.replace(
                outcome, status="failed", summary=f"it {why}{said}", payload=""
            )
        return dataclasses.replace(outcome, payload=head)


def _drive(driver: Driver, bench: Workbench) -> Outcome:
    """Even a driver that raises leaves work worth keeping."""
    try:
        outcome = driver.run(bench)
    except Exception as error:
        outcome = failure_from(error)
    agent = bench.agent
    facts = {"driver": agent.driver, "sandbox": agent.sandbox, "command": list(agent.command)}
    return dataclasses.replace(outcome, details={**facts, **bench._details, **outcome.details})


def failure_from(error: Exception) -> Outcome:
    if isinstance(error, HoltError):
        return Outcome.failure(
            " ".join(f"{error.title}: {error.explanation} {error.next_steps}".split())
        )
    if isinstance(error, OSError):
        return Outcome.failure(
            f"{error.strerror or error}: {error.filename or 'holt could not go on'}"
        )
    LOG.exception("a job failed unexpectedly")
    return Outcome.failure(f"unexpected {type(error).__name__}: {error}")


def _commit_message(job: Job, outcome: Outcome) -> str:
    if outcome.status != "done":
        return f"Partial work of {job.agent.name}\n\n{outcome.summary[:2000]}"
    if outcome.payload is None and outcome.summary:
        return f"{first_line(outcome.summary)}\n\nWritten by {job.agent.name}."
    return f"What {job.agent.name} left uncommitted"
