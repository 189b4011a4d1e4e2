"""The agents' jobs that are running now, and the answers to what people ask about them."""

import contextlib
import dataclasses
import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from holt import plugins
from holt.blackboard import user_messages
from holt.blackboard.client import Blackboard
from holt.blackboard.daemon import through_outages
from holt.blackboard.state import JobKind
from holt.config.secrets import Secrets
from holt.errors import HoltError
from holt.jobs import work_so_far
from holt.jobs.inbox import Inbox
from holt.jobs.job import Job
from holt.pup.order import Order
from holt.text import from_bytes
from holt.workspace.checkout import Checkout

LOG = logging.getLogger(__name__)


@dataclass
class LiveJob:
    """`checkout` is set once a writer is at work in it."""

    job: Job
    workflow_ids: list[str]
    checkout: Checkout | None = None


class LiveJobs:
    def __init__(self, board: Blackboard) -> None:
        self._board = board
        self._jobs: dict[str, LiveJob] = {}

    @contextlib.contextmanager
    def running(self, order: Order, job: Job) -> Iterator[LiveJob]:
        """Make a job reachable, and give it the messages so far and its earlier conversation."""
        if job.is_bid:
            yield LiveJob(job, [])
            return
        workflow_ids = through_outages(lambda: user_messages.lineage(self._board, order.workflow))
        live = LiveJob(dataclasses.replace(job, inbox=Inbox(is_open=_listens(job))), workflow_ids)
        self._jobs[order.name] = live  # first, so that no message falls between
        try:
            told = through_outages(lambda: user_messages.read(self._board, workflow_ids))
            live.job.inbox.skip(each.id for each in told)
            task = dataclasses.replace(job.task, context=[*job.task.context, *told])
            live.job = dataclasses.replace(live.job, task=task, **self._conversations(order, job))
            yield live
        finally:
            del self._jobs[order.name]

    def _conversations(self, order: Order, job: Job) -> dict[str, Any]:
        """Where to save the conversation, and the one to continue. A reviewer has neither."""
        record, log = order.job, job.log_path
        if not (log and record.kind in (JobKind.CLAIM, JobKind.EXCLUSIVE) and _listens(job)):
            return {}
        state = through_outages(lambda: self._board._state(order.workflow.id))
        earlier = [record.id, *(it.id for it in state.jobs.values() if it.replaced_by == record.id)]
        if record.feedback_ids and (sent_back := state.nodes.get(record.target_id)):
            earlier.append(sent_back.job_id)
        # They lie in the role's own folder, so no other agent's can be found.
        paths: list[Path] = [log.with_name(f"{each}.conversation") for each in earlier]
        found = next((path for path in paths if path.exists()), None)
        return {"conversation_path": paths[0], "earlier_conversation": found}

    def tell(self, message_id: str, workflow_id: str, job_id: str) -> Any:
        """Hand a message to one job, or to all of a workflow's. Return each one's way."""
        message, jobs = self._board.artefact(message_id), list(self._jobs.values())
        return [
            (live.job.id, live.job.agent.name, live.job.inbox.put(message))
            for live in jobs
            if workflow_id in live.workflow_ids and job_id in ("", live.job.id)
        ]

    def diff(self, job_id: str, form: str) -> Any:
        live = next((it for it in list(self._jobs.values()) if it.job.id == job_id), None)
        if live and (checkout := live.checkout):
            secrets = Secrets.of(live.job.config.agents.values(), os.environ)
            patch = work_so_far.patch(checkout, live.job.base, secrets, form)
            if live in self._jobs.values():  # else the checkout may have been another job's by then
                return from_bytes(patch)
        return None


def _listens(job: Job) -> bool:
    with contextlib.suppress(HoltError):  # the runner reports a driver that cannot load
        return getattr(plugins.load(plugins.DRIVERS, job.agent.driver), "takes_messages", False)
    return False
