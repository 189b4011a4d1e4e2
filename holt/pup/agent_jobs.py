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
from holt.blackboard.records import GOAL, ORCHESTRATOR, Artefact, now_ms
from holt.blackboard.state import JobKind
from holt.config.model import Config, allowing
from holt.errors import HoltError
from holt.git.refs import refs_of
from holt.instances.instance import Instance
from holt.jobs.bid_script import BidScript, as_bidder
from holt.jobs.job import Job, JobResult
from holt.jobs.outcome import Task
from holt.orchestrator.rules.limits import seconds_left
from holt.pup import judging, planning
from holt.pup.live_jobs import LiveJobs
from holt.pup.order import Order
from holt.pup.runners import Runners
from holt.text import readable
from holt.workspace.checkout import Checkout
from holt.workspace.store import MergeConflict, Store, identity_of

_MOST_PROGRESS_LINES = 1000
_BRIEF_QUEUE_MS = 1000
_OUT_OF_TIME = "the workflow's time budget ran out"
_READERS = {JobKind.PLAN: planning.read_answer, JobKind.JUDGE: judging.read_answer}
LOG = logging.getLogger(__name__)


class AgentJobs:
    def __init__(self, instance: Instance, board: Blackboard, runners: Runners) -> None:
        self._instance = instance
        self._board = board
        self._runners = runners
        self._pinning = threading.Lock()
        self.live = LiveJobs(board)

    def run(
        self,
        order: Order,
        config: Config,
        on_checkout: Callable[[Checkout], None],
        on_cost: Callable[[float], None],
    ) -> JobReport:
        runner = self._runners.of(order.job.contender)
        job, began, lines = (
            self._job(order, config, runner.store),
            time.monotonic(),
            itertools.count(),
        )
        with (
            self.live.running(order, dataclasses.replace(job, on_cost=on_cost)) as live,
            order.stop.after(self._seconds_left(order), _OUT_OF_TIME),
        ):

            def on_writing(checkout: Checkout) -> None:
                live.checkout = checkout
                on_checkout(checkout)

            result = runner.run(
                live.job,
                order.stop,
                driver=BidScript() if job.is_bid else None,
                on_progress=lambda text: self._announce(order, text, next(lines)),
                on_checkout=on_writing if job.is_writer else lambda checkout: None,
            )
        if order.stop.reason == _OUT_OF_TIME and result.outcome.status == "failed":
            result = _with_outcome(result, status="limited", summary=_OUT_OF_TIME)
        if result.refs:
            result = _export_refs(runner.store, result)
        report = _report(order, job, result, runner.store, time.monotonic() - began)
        if isinstance(report, JobFinished) and (read := _READERS.get(order.job.kind)):
            return read(order, report)
        return report

    def _seconds_left(self, order: Order) -> float | None:
        """The time that a job may still take.

        While a job queued, the workflow's other jobs may have used what it was granted.
        """
        if order.job.budget_seconds is None or now_ms() - order.job.queued_ms < _BRIEF_QUEUE_MS:
            return order.job.budget_seconds
        payer = order.workflow.parent_id or order.workflow.id
        state = through_outages(lambda: self._board._state(payer))
        return seconds_left(state, now_ms())

    def _job(self, order: Order, config: Config, store: Store) -> Job:
        record, agent = order.job, config.agents[order.job.role]
        task = through_outages(lambda: self._task(order))
        target = task.target
        assert target
        base = self._base(order, store)
        for commit in (record.start, *record.tips):
            store.ensure(commit)
        start = record.start
        if record.kind in _READERS:
            agent = dataclasses.replace(agent, writable=False)
            ask = judging.task_of if record.kind is JobKind.JUDGE else planning.task_of
            task = ask(order, task, store, base)
        elif record.tips:
            start = _joined(store, record.tips)
        elif target.produced_by_role not in (*config.agents, ORCHESTRATOR) and target.type != GOAL:
            payload = target.payload
            start = store.find_commit(payload, base) or store.find_users_commit(payload) or start
        is_bid = record.kind is JobKind.BID
        log = None if is_bid else self._instance._job_log(record.role, order.name)
        place = {"HOLT_CONTENDER": str(record.contender)} if record.contender else {}
        return Job(
            id=record.id,
            agent=as_bidder(agent, config.bid_timeout) if is_bid else agent,
            config=allowing(config, record.allowed),
            task=task,
            base=base,
            start=start or base,
            ref=order.ref,
            log_path=log,
            prompts_stem=log.with_suffix(".prompt") if log else None,
            env={"HOLT_INSTANCE_NAME": self._instance.name, **place},
            is_bid=is_bid,
            base_branch=record.branch or order.workflow.base_branch,
            conflicts=record.conflicts,
        )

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
            doubts=record.doubts,
        )

    def _base(self, order: Order, store: Store) -> str:
        """The commit that a job's work is measured against.

        A workflow that was posted with none takes the present HEAD.
        """
        if order.job.base is not None:  # the merge queue made it, so the user may not have it
            store.ensure(order.job.base)
            return order.job.base
        base = order.workflow.base
        if base is None:
            ref = f"{refs_of(order.workflow.id)}/base"
            with self._pinning:
                base = store.resolve(ref) or store.workspace.head()
                store.import_commit(base)
                if base:
                    store.keep(ref, base)
        store.import_commit(base)
        return base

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


def _joined(store: Store, commits: Sequence[str]) -> str:
    """Merge the work of a join's branches, so that it sees all of them in one checkout."""
    try:
        return store.merge(commits, identity_of("Holt"))
    except MergeConflict as conflict:
        raise HoltError("the branches that it joins conflict", conflict.explanation) from None


def _export_refs(store: Store, result: JobResult) -> JobResult:
    try:
        store.export_refs(*result.refs)
    except HoltError as error:
        reason = (
            f"its work is safe in {store.path}, but could not be copied to your "
            f"repository: {error.title}: {error.explanation}"
        )
        return _with_outcome(result, status="failed", summary=reason)
    return result


def _report(order: Order, job: Job, result: JobResult, store: Store, seconds: float) -> JobReport:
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
        differs_from_base=result.tree != store.tree_of(job.base),
        objection=result.objection,
        **spent,
    )


def _with_outcome(result: JobResult, **changes: Any) -> JobResult:
    return dataclasses.replace(result, outcome=dataclasses.replace(result.outcome, **changes))
