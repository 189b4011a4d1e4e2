"""Turns an order for an agent into a job, and the job's result into a report."""

import dataclasses
import itertools
import logging
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

from holt.blackboard.client import Blackboard
from holt.blackboard.daemon import through_outages
from holt.blackboard.messages import JobFinished, JobInterrupted, JobReport, Result
from holt.blackboard.records import Artefact, now_ms
from holt.blackboard.state import JobKind
from holt.config.model import Config
from holt.errors import HoltError
from holt.git.refs import refs_of
from holt.instances.instance import Instance
from holt.jobs.bid_script import BidScript, as_bidder
from holt.jobs.job import Job, JobResult
from holt.jobs.outcome import Task
from holt.jobs.runner import JobRunner
from holt.orchestrator.rules.limits import seconds_left
from holt.pup.order import Order
from holt.text import readable
from holt.workspace.checkout import Checkout
from holt.workspace.store import MergeConflict, identity_of

_MOST_PROGRESS_LINES = 1000
_BRIEF_QUEUE_MS = 1000
_OUT_OF_TIME = "the workflow's time budget ran out"
LOG = logging.getLogger(__name__)


class AgentJobs:
    def __init__(self, instance: Instance, board: Blackboard, runner: JobRunner) -> None:
        self._instance = instance
        self._board = board
        self._runner = runner
        self._store = runner.store
        self._pinning = threading.Lock()

    def run(
        self, order: Order, config: Config, on_checkout: Callable[[Checkout], None]
    ) -> JobReport:
        job, began, lines = self._job(order, config), time.monotonic(), itertools.count()
        with order.stop.after(self._seconds_left(order), _OUT_OF_TIME):
            result = self._runner.run(
                job,
                order.stop,
                driver=BidScript() if job.is_bid else None,
                on_progress=lambda text: self._announce(order, text, next(lines)),
                on_checkout=on_checkout if job.is_writer else lambda checkout: None,
            )
        if order.stop.reason == _OUT_OF_TIME and result.outcome.status == "failed":
            result = _with_outcome(result, status="limited", summary=_OUT_OF_TIME)
        if result.refs:
            result = self._export_refs(result)
        return self._report(order, job, result, time.monotonic() - began)

    def _seconds_left(self, order: Order) -> float | None:
        """The time that a job may still take.

        While a job queued, the workflow's other jobs may have used what it was granted.
        """
        if order.job.budget_seconds is None or now_ms() - order.job.queued_ms < _BRIEF_QUEUE_MS:
            return order.job.budget_seconds
        state = through_outages(lambda: self._board._state(order.workflow.id))
        return seconds_left(state, now_ms())

    def _job(self, order: Order, config: Config) -> Job:
        record, agent = order.job, config.agents[order.job.role]
        task = through_outages(lambda: self._task(order))
        assert task.target
        base = self._base(order)
        for commit in (record.start, *record.tips):
            self._store.ensure(commit)
        start = self._joined(record.tips) if record.tips else record.start
        if task.target.produced_by_role not in config.agents and task.target.type != "GoalDefined":
            start = self._store.find_commit(task.target.payload, base) or (
                self._store.find_users_commit(task.target.payload) or start
            )
        is_bid = record.kind is JobKind.BID
        log = None if is_bid else self._instance._job_log(record.role, order.name)
        return Job(
            id=record.id,
            agent=as_bidder(agent, config.bid_timeout) if is_bid else agent,
            config=config,
            task=task,
            base=base,
            start=start or base,
            ref=order.ref,
            log_path=log,
            prompts_stem=log.with_suffix(".prompt") if log else None,
            env={"HOLT_INSTANCE_NAME": self._instance.name},
            is_bid=is_bid,
            base_branch=order.workflow.base_branch,
        )

    def _joined(self, commits: Sequence[str]) -> str:
        """Merge the work of a join's branches, so that it sees all of them in one checkout."""
        try:
            return self._store.merge(commits, identity_of("Holt"))
        except MergeConflict as conflict:
            raise HoltError("the branches that it joins conflict", conflict.explanation) from None

    def _task(self, order: Order) -> Task:
        record = order.job
        ids = dict.fromkeys([order.workflow.id, record.target_id, *record.context_ids])
        found: dict[str, Artefact] = {it.id: it for it in self._board._read_artefacts(list(ids))}
        if missing := [each for each in (order.workflow.id, record.target_id) if each not in found]:
            raise HoltError(f"artefact {missing[0]} cannot be read", "It was deleted or damaged.")
        return Task(
            claim_type=record.kind.value,
            goal=readable(found[order.workflow.id].payload),
            target=found[record.target_id],
            context=[found[each] for each in record.context_ids if each in found],
            feedback=[found[each] for each in record.feedback_ids if each in found],
            budget_usd=record.budget_usd,
        )

    def _base(self, order: Order) -> str:
        """The commit that a workflow began at. One posted with none takes the present HEAD."""
        base = order.workflow.base
        if base is None:
            ref = f"{refs_of(order.workflow.id)}/base"
            with self._pinning:
                base = self._store.resolve(ref) or self._store.workspace.head()
                self._store.import_commit(base)
                if base:
                    self._store.keep(ref, base)
        self._store.import_commit(base)
        return base

    def _export_refs(self, result: JobResult) -> JobResult:
        try:
            self._store.export_refs(*result.refs)
        except HoltError as error:
            reason = (
                f"its work is safe in {self._store.path}, but could not be copied to your "
                f"repository: {error.title}: {error.explanation}"
            )
            return _with_outcome(result, status="failed", summary=reason)
        return result

    def _report(self, order: Order, job: Job, result: JobResult, seconds: float) -> JobReport:
        outcome = result.outcome
        spent: dict[str, Any] = {"refs": list(result.refs), "cost_usd": outcome.cost_usd}
        if result.outage and not order.stop.reason:
            return order.report(JobInterrupted, outage=result.outage, **spent)
        facts = {"base": job.base, "start": job.start, "details": dict(outcome.details)}
        spent |= {**facts, "seconds": seconds}
        if outcome.status != "done":
            return order.failure(outcome, **spent)
        if job.is_bid:
            return order.report(JobFinished, bid=outcome.payload, **spent)
        return order.report(
            JobFinished,
            result=Result(
                type=outcome.artefact_type,
                structural_type=outcome.structural_type,
                payload=outcome.payload or "",
                summary=outcome.summary,
            ),
            writer=job.is_writer,
            commit=result.commit,
            tree=result.tree,
            payload_commit=result.payload_commit,
            differs_from_base=result.tree != self._store.tree_of(job.base),
            objection=result.objection,
            **spent,
        )

    def _announce(self, order: Order, text: str, lines_before: int) -> None:
        if lines_before > _MOST_PROGRESS_LINES:  # each one stays in Redis for good
            return
        if lines_before == _MOST_PROGRESS_LINES:
            text = "further progress is only in the job's log"
        data = {"job_id": order.job.id, "agent_name": order.job.role, "text": text[:500]}
        try:
            transaction = self._board._connection.transaction()
            transaction.announce(order.workflow.id, [("job_progress", data)])
            transaction.commit()
        except Exception as error:  # progress is a courtesy; the job goes on without it
            LOG.warning("could not report progress: %s", error)


def _with_outcome(result: JobResult, **changes: Any) -> JobResult:
    return dataclasses.replace(result, outcome=dataclasses.replace(result.outcome, **changes))
