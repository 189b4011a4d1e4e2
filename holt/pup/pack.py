"""All of an instance's pups in one process: a queue for each role, and a thread for each job."""

import json
import logging
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from holt.blackboard.client import Blackboard
from holt.blackboard.configs import Configs
from holt.blackboard.link import Link
from holt.blackboard.queue import consume
from holt.blackboard.records import new_id
from holt.blackboard.service import through_outages
from holt.config.model import Config
from holt.instances.instance import Instance
from holt.jobs.driver import Outcome
from holt.jobs.process import Stop
from holt.jobs.runner import JobRunner, failure_from
from holt.jobs.secrets import Secrets
from holt.pup import finalising
from holt.pup.agent_work import AgentWork, failure_report
from holt.pup.journal import Journal
from holt.pup.order import Order
from holt.pup.room import Room
from holt.pup.stranded import Stranded
from holt.workspace.repository import Workspace

_BIDS_AT_ONCE = 16  # for each role, so that a script that hangs holds up only its own claim
_HOST_JOBS = {"merge": finalising.merge, "deliver": finalising.deliver}
_SHUTDOWN = "the instance is stopping"
LOG = logging.getLogger(__name__)


class Pack:
    def __init__(self, instance: Instance, link: Link) -> None:
        self._id = f"{instance._run_id}:{new_id()}"
        self._link = link
        self._board = Blackboard(link)
        self._configs = Configs(link)
        self._runner = JobRunner(Workspace(instance.workspace), instance._folder, instance._owner)
        self._work = AgentWork(instance, self._board, self._runner)
        self._journal = Journal(instance._folder / "journal", self._runner, self._config_of)
        self._stranded = Stranded(instance._folder / "stranded", self._runner.store)
        self._room = Room(instance)
        self._queues: dict[tuple[str, bool], ThreadPoolExecutor] = {}
        self._orders: dict[str, Order] = {}
        self._lock = threading.Lock()
        self._stopping = Stop()
        self._unacknowledged: set[str] = set()

    def take_over(self) -> None:
        """Clear up after the pup before, then ask the orchestrator for all the open jobs."""
        config = through_outages(lambda: self._configs[self._configs.current_digest()])
        for agent in config.agents.values():
            self._runner.sandbox(agent.sandbox)
        self._runner.reap()
        for report in self._journal.unsent_reports():
            self._stranded.add(report.get("refs", ()))
            self._stranded.bring_home()
            self._send(report)
        self._stranded.bring_home()
        self._send({"kind": "pup_started", "pup": self._id})
        LOG.info("pups ready: %s", ", ".join(config.agents))

    def follow_orders(self) -> None:
        stream = self._link.keys.work
        for batch in consume(self._link, stream):
            for entry_id, text in batch:
                # An entry comes again if its acknowledgement was lost; its job must not.
                if entry_id not in self._unacknowledged:
                    self._accept(text)
                    self._unacknowledged.add(entry_id)
            if batch:
                transaction = self._link.transaction()
                transaction.acknowledge(stream, (entry_id for entry_id, _ in batch))
                transaction.commit()
                self._unacknowledged.difference_update(entry_id for entry_id, _ in batch)

    def stop(self) -> None:
        """Kill the running jobs, keep their work, and hand them back to be run after `up`."""
        with self._lock:
            self._stopping.request(_SHUTDOWN)
            orders = list(self._orders.values())
        for order in orders:
            order.stop.request(_SHUTDOWN)
        for queue in self._queues.values():
            queue.shutdown(cancel_futures=True)
        self._runner.reap()

    def _config_of(self, digest: str) -> Config:
        return through_outages(lambda: self._configs[digest])

    def _accept(self, text: str) -> None:
        try:
            order = Order.parse(text)
        except (ValueError, KeyError, TypeError, RecursionError):
            LOG.warning("dropped a malformed order: %.200r", text)
            return
        if order.pup != self._id:
            return  # it was for an earlier pup, and has been or will be sent again
        if not order.job.is_open:
            with self._lock:
                withdrawn = self._orders.get(order.name)
            if withdrawn:
                withdrawn.stop.request(order.job.reason)
            return
        try:
            config = self._configs[order.workflow.config_digest]
        except (ValueError, KeyError, TypeError) as error:
            failure = Outcome.failure(f"its stored configuration is malformed: {error}")
            self._hand_in(order, order.report("job_finished", **failure_report(failure)))
            return
        with self._lock:
            if not self._stopping.reason and order.name not in self._orders:
                self._orders[order.name] = order
                self._queue_for(order, config).submit(self._carry_out, order, config)

    def _queue_for(self, order: Order, config: Config) -> ThreadPoolExecutor:
        role, is_bid = key = (order.job.role, order.job.kind == "bid")
        if key not in self._queues:
            agent = self._configs[self._configs.current_digest()].agents.get(role)
            agent = agent or config.agents.get(role)
            width = _BIDS_AT_ONCE if is_bid else agent.max_concurrent if agent else 1
            self._queues[key] = ThreadPoolExecutor(width, thread_name_prefix=role)
        return self._queues[key]

    def _carry_out(self, order: Order, config: Config) -> None:
        try:
            self._room.wait(order.stop)
            self._stranded.bring_home()
            if not order.stop.reason:
                self._send(order.report("job_started", pup=self._id))
                self._hand_in(order, self._report_of(order, self._do(order, config)))
        except Exception:
            LOG.exception("could not report job %s", order.name)
        finally:
            with self._lock:
                self._orders.pop(order.name, None)

    def _do(self, order: Order, config: Config) -> dict[str, Any]:
        try:
            if host_job := _HOST_JOBS.get(order.job.kind):
                result = host_job(order, self._board, self._runner.store)
            else:
                result = self._work.run(
                    order, config, lambda it: self._journal.writing_in(order, it)
                )
            json.dumps(result)  # a report that cannot be sent would leave its job open for ever
        except Exception as error:
            return failure_report(
                failure_from(error, Secrets.of(config.agents.values(), os.environ))
            )
        return result

    def _report_of(self, order: Order, result: dict[str, Any]) -> dict[str, Any]:
        """A job that was cut short through no fault of its agent is handed back, to run again."""
        failed = "failure" in result
        spent = {"refs": result.get("refs", []), "cost_usd": result.get("cost_usd")}
        if failed and self._room.is_lacking():
            with self._room.regained(order.stop):
                spent["refs"] = self._journal.salvage(order) or spent["refs"]
            return order.report("job_interrupted", crashed=True, **spent)
        if failed and order.stop.reason == _SHUTDOWN:
            return order.report("job_interrupted", crashed=False, **spent)
        if order.stop.lost:
            return order.report("job_interrupted", crashed=True, **spent)
        return order.report("job_finished", **result)

    def _hand_in(self, order: Order, report: dict[str, Any]) -> None:
        if order.job.kind != "bid":
            self._journal.finished(order, report)
        if "failure" in report or report["kind"] == "job_interrupted":
            self._stranded.add(report.get("refs", ()))  # copying them may be what failed
            self._stranded.bring_home()
        self._send(report)
        self._journal.forget(order)

    def _send(self, message: dict[str, Any]) -> None:
        def send() -> None:
            self._room.wait_for_space(self._stopping)  # Redis dies of a write that does not fit
            self._link.send(message)

        through_outages(send)
