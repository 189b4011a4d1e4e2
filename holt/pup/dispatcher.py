"""All of an instance's pups in one process: a queue for each role, and a thread for each job."""

import functools
import json
import logging
import os

from holt.blackboard import calls, messages
from holt.blackboard.client import Blackboard
from holt.blackboard.configs import Configs
from holt.blackboard.connection import Connection
from holt.blackboard.daemon import through_outages
from holt.blackboard.messages import (
    JobFinished,
    JobInterrupted,
    JobReport,
    JobStarted,
    Message,
    PupStarted,
)
from holt.blackboard.queue import consume
from holt.blackboard.records import new_id, now_ms
from holt.blackboard.state import JobKind
from holt.config.model import Config
from holt.config.secrets import Secrets
from holt.instances.instance import Instance
from holt.jobs.outcome import Outcome
from holt.jobs.pool import JobPool
from holt.jobs.process import Stop
from holt.jobs.runner import failure_from
from holt.pup import answers, host_jobs, landing_jobs
from holt.pup.agent_jobs import AgentJobs
from holt.pup.disk_space import DiskSpace
from holt.pup.journal import Journal
from holt.pup.order import Order
from holt.pup.pending_refs import PendingRefs
from holt.pup.runners import Runners

_BIDS_AT_ONCE = 16  # for each role, so that a script that hangs holds up only its own claim
_TIMERS_AT_ONCE = 1000
_CLOCK_CHECK = 30  # seconds; a long wait would not count the time that a laptop sleeps
_HOST_JOBS = {
    JobKind.MERGE: host_jobs.merge,
    JobKind.DELIVER: host_jobs.deliver,
    JobKind.COMBINE: host_jobs.combine,
    JobKind.WAKE: host_jobs.wake,
    JobKind.REBASE: landing_jobs.rebase,
    JobKind.PUSH: landing_jobs.push,
}
_SHUTDOWN = "the instance is stopping"
LOG = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, instance: Instance, connection: Connection) -> None:
        self._id = f"{instance._run_id}:{new_id()}"
        self._connection = connection
        self._board = Blackboard(connection)
        self._configs = Configs(connection)
        self._runners = runners = Runners(instance)
        self._runner = runners.main
        self._work = AgentJobs(instance, self._board, runners)
        self._journal = Journal(instance._folder / "journal", runners, self._config_of)
        self._pending_refs = PendingRefs(instance._folder / "stranded", runners)
        self._disk = DiskSpace(instance)
        self._pool = JobPool()
        through_outages(self._read_team)
        self._stopping = Stop()
        self._unacknowledged: set[str] = set()

    def take_over(self) -> None:
        """Clear up after the pup before, then ask the orchestrator for all the open jobs."""
        for agent in self._team.agents.values():
            self._runner.sandbox(agent.sandbox, self._team)
        self._runner.reap()
        for report in self._journal.unsent_reports():
            self._pending_refs.add(report.refs)
            self._pending_refs.export_refs()
            self._send(report)
        self._pending_refs.export_refs()
        self._send(PupStarted(pup=self._id))
        LOG.info("pups ready: %s", ", ".join(self._team.agents))

    def follow_orders(self) -> None:
        stream = self._connection.keys.work
        for batch in consume(self._connection, stream):
            if batch:
                self._read_team()  # `up --reload` may have changed it
            for entry_id, text in batch:
                # An entry comes again if its acknowledgement was lost; its job must not.
                if entry_id not in self._unacknowledged:
                    self._accept(text)
                    self._unacknowledged.add(entry_id)
            if batch:
                transaction = self._connection.transaction()
                transaction.acknowledge(stream, (entry_id for entry_id, _ in batch))
                transaction.commit()
                self._unacknowledged.difference_update(entry_id for entry_id, _ in batch)

    def stop(self) -> None:
        """Kill the running jobs, keep their work, and hand them back to be run after `up`."""
        self._stopping.request(_SHUTDOWN)
        self._pool.close(_SHUTDOWN)
        self._pool.wait()
        self._runner.reap()

    def _read_team(self) -> None:
        self._team = self._configs[self._configs.current_digest()]
        limit = self._team.max_running_jobs
        self._pool.limit = max(8, 2 * (os.cpu_count() or 1)) if limit is None else limit

    def _config_of(self, digest: str) -> Config:
        return through_outages(lambda: self._configs[digest])

    def _accept(self, text: str) -> None:
        if calls.is_call(text):
            answers.answer(self._connection, self._work.live, text)
            return
        try:
            order = Order.parse(text)
        except (ValueError, KeyError, TypeError, RecursionError):
            LOG.warning("dropped a malformed order: %.200r", text)
            return
        if order.pup != self._id:
            return  # it was for an earlier pup, and has been or will be sent again
        if not order.job.is_open:
            self._pool.stop(order.name, order.job.reason)
            return
        try:
            config = self._configs[order.workflow.config_digest]
        except (ValueError, KeyError, TypeError) as error:
            failure = Outcome.failure(f"its stored configuration is malformed: {error}")
            self._hand_in(order, order.failure(failure))
            return
        self._pool.submit(
            order.name,
            functools.partial(self._carry_out, order, config),
            order.stop,
            lane=(order.job.role, order.job.kind.is_work or order.job.kind),
            width=self._width(order, config),
            rank=(_starts_work(order), order.workflow.created_at_ms),
            is_bounded=order.job.kind.is_work,
        )

    def _width(self, order: Order, config: Config) -> int:
        """How many jobs of this role and kind may run at once."""
        if order.job.kind is JobKind.BID:
            return _BIDS_AT_ONCE
        if order.job.kind is JobKind.WAKE:
            return _TIMERS_AT_ONCE
        agent = self._team.agents.get(order.job.role) or config.agents.get(order.job.role)
        return agent.max_concurrent if agent else 1

    def _carry_out(self, order: Order, config: Config) -> None:
        while (left_ms := order.job.not_before_ms - now_ms()) > 0 and not order.stop.reason:
            order.stop.wait(min(left_ms / 1000, _CLOCK_CHECK))
        self._disk.wait(order.stop)
        self._pending_refs.export_refs()
        if not order.stop.reason:
            self._send(order.report(JobStarted, pup=self._id))
            self._hand_in(order, self._unless_cut_short(order, self._run(order, config)))

    def _run(self, order: Order, config: Config) -> JobReport:
        report: JobReport
        try:
            if host_job := _HOST_JOBS.get(order.job.kind):
                report = host_job(
                    order, self._board, self._runners.of(order.job.contender).store, config
                )
            else:
                on_checkout = functools.partial(self._journal.writing_in, order)
                on_cost = functools.partial(self._journal.spent, order)
                report = self._work.run(order, config, on_checkout, on_cost)
            # A report that cannot be sent would leave its job open for ever.
            json.dumps(messages.encode(report))
        except Exception as error:
            secrets = Secrets.of(config.agents.values(), os.environ)
            return order.failure(failure_from(error, secrets))
        return report

    def _unless_cut_short(self, order: Order, report: JobReport) -> JobReport:
        """Hand a job back, to run again, if it was cut short through no fault of its agent."""
        failed = _has_failed(report)
        handed_back = functools.partial(order.report, JobInterrupted, cost_usd=report.cost_usd)
        if failed and self._disk.is_lacking():
            with self._disk.regained(order.stop):
                refs = self._journal.salvage(order) or report.refs
            return handed_back(crashed=True, refs=refs)
        if failed and order.stop.reason == _SHUTDOWN:
            return handed_back(crashed=False, refs=report.refs)
        if order.stop.lost and isinstance(report, JobFinished):
            return handed_back(crashed=True, refs=report.refs)
        return report

    def _hand_in(self, order: Order, report: JobReport) -> None:
        if order.job.kind is not JobKind.BID:
            self._journal.finished(order, report)
        if _has_failed(report):
            self._pending_refs.add(report.refs)  # copying them may be what failed
            self._pending_refs.export_refs()
        self._send(report)
        self._journal.forget(order)

    def _send(self, message: Message) -> None:
        def send() -> None:
            self._disk.wait_for_space(self._stopping)  # Redis dies of a write that does not fit
            self._connection.send(message)

        through_outages(send)


def _starts_work(order: Order) -> bool:
    """Whether a job begins something new. Reviews and reworks finish work, and go first."""
    return order.job.kind not in (JobKind.REVIEW, JobKind.JUDGE) and not order.job.feedback_ids


def _has_failed(report: JobReport) -> bool:
    return not isinstance(report, JobFinished) or bool(report.failure)
