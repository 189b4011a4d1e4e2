"""Running totals of an instance's jobs, verdicts and spend, and the depth of its queues."""

import datetime
import json
import threading
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass

from holt.blackboard.state import JobKind, JobRecord, WorkflowState
from holt.errors import HoltError
from holt.receipts.gates import verdict_of
from holt.service import workflows
from holt.service.base import Service

#: The upper bounds, in seconds, by which jobs' times are counted.
BUCKETS = (1, 5, 15, 60, 300, 900, 1800, 3600, float("inf"))
Key = tuple[str, ...]
_PAGE = 200
_MOST_LATELY = 15


class Totals:
    """Sums over the workflows in which anything has happened since midnight of the first update.

    Each update reads only the events since the last one, and the workflows that they name.
    """

    def __init__(self) -> None:
        self.is_complete = False
        self._lock = threading.Lock()
        self._owner, self._cursor = "", ""
        self._sums: dict[Key, float] = defaultdict(float)
        self._shares: dict[str, dict[Key, float]] = {}
        self._lately: deque[str] = deque(maxlen=_MOST_LATELY)

    def update(self, service: Service) -> None:
        board = service.board
        with self._lock:
            if self._owner != service.instance._owner:  # a new instance, perhaps of an old name
                midnight = datetime.datetime.combine(datetime.date.today(), datetime.time())
                self._owner, self._cursor = (
                    service.instance._owner,
                    f"{midnight.timestamp():.0f}000-0",
                )
                for kept in (self._sums, self._shares, self._lately):
                    kept.clear()
            while entries := board._connection.outages.outlast(
                lambda: board._stores.entries_after(self._cursor, _PAGE)
            ):
                for workflow_id in dict.fromkeys(it.get("workflow", "") for _, it in entries):
                    self._recount(service, workflow_id)
                self._cursor = entries[-1][0]
            self.is_complete = True

    def sums(self, name: str) -> dict[Key, float]:
        """One of the sums that `_amounts` names, by its labels."""
        with self._lock:
            return {key[1:]: it for key, it in self._sums.items() if key[0] == name}

    def spent_today(self) -> float:
        return self.sums("spend_by_day").get((datetime.date.today().isoformat(),), 0)

    def lately_ended(self) -> list[str]:
        """The IDs of the goals that ended last, however long ago they began."""
        with self._lock:
            return list(self._lately)

    def _recount(self, service: Service, workflow_id: str) -> None:
        try:
            state = workflows.state(service, workflow_id)
        except HoltError:  # it is damaged or deleted, and keeps the share that it had
            return
        share: dict[Key, float] = defaultdict(float)
        for job in state.jobs.values():
            for key, amount in _amounts(state, job):
                share[key] += amount
        old, self._shares[workflow_id] = self._shares.get(workflow_id, {}), share
        for key in {*old, *share}:
            self._sums[key] += share.get(key, 0) - old.get(key, 0)
        if not (state.workflow.is_open or state.workflow.parent_id or workflow_id in self._lately):
            self._lately.append(workflow_id)


def _amounts(state: WorkflowState, job: JobRecord) -> Iterator[tuple[Key, float]]:
    if job.cost_usd:
        day = datetime.date.fromtimestamp((job.ended_ms or job.started_ms or job.queued_ms) / 1000)
        yield ("spend", job.role), job.cost_usd
        yield ("spend_by_day", day.isoformat()), job.cost_usd
    if job.kind.is_work and job.started_ms and not job.is_open:
        bound = next(it for it in BUCKETS if job.seconds <= it)
        yield ("seconds", job.role, job.kind), job.seconds
        yield ("jobs", job.role, job.kind, str(bound)), 1
    review = state.nodes.get(job.result_id) if job.kind is JobKind.REVIEW else None
    if review and review.structural_type == "Review":
        # One that was carried to another tree or workflow was counted where it was given.
        verdict = verdict_of(review.approves, job.details)
        if job.started_ms or (verdict == "waived" and job.claim_id):
            yield ("verdicts", job.role, verdict), 1


@dataclass(frozen=True)
class Queues:
    """What is open now: workflows by phase, jobs by agent and state, and results by target."""

    workflows: Counter[Key]
    jobs: Counter[Key]
    landing: Counter[Key]


def queues(service: Service) -> Queues:
    board, states = service.board, list(workflows.open_states(service))
    jobs = (job for state in states for job in state.pending() if job.kind.is_work)
    entries = board._connection.read("HGETALL", board._keys.queues)
    return Queues(
        Counter((it.workflow.phase,) for it in states),
        Counter((job.role, job.state) for job in jobs),
        Counter({(branch,): len(json.loads(ids)) for branch, ids in entries.items()}),
    )
