"""Holds every simulated step to what the pups and `watch` rely on: its orders and its events."""

import itertools
from collections import Counter, defaultdict


class Observer:
    def __init__(self):
        self._ordered, self._pup = {}, "pup"
        self._events = defaultdict(list)

    def check(self, world, message):
        if message["kind"] == "pup_started" and message["pup"] != self._pup:
            self._ordered, self._pup = {}, message["pup"]  # a new pup knows of no earlier order
        for workflow_id, turn in world.turns.items():
            self._events[workflow_id] += turn.events
            self._check_orders(turn, message)
            _check_events(turn.state, self._events[workflow_id])
            _check_rest(turn.state, world.queues)

    def _check_orders(self, turn, message):
        """Each open job has an order for its attempt, and none that has ended is left running."""
        for job in turn.dispatched:
            if job.is_open:
                self._ordered[job.id] = job.attempt
            else:
                assert self._ordered.pop(job.id, None) or message["kind"] == "pup_started", job
        for job in turn.state.jobs.values():
            if not job.is_open and job.id == message.get("job_id"):
                self._ordered.pop(job.id, None)
            if job.state != "running":  # one that runs may be a new pup's already
                assert self._ordered.get(job.id) == (job.attempt if job.is_open else None), job


def _check_events(state, events):
    """The events alone tell the story that the state does."""
    counts, workflow = Counter(name for name, _ in events), state.workflow
    work = [job for job in state.jobs.values() if job.kind.is_work]
    ran = [job for job in work if not job.details.keys() & {"waived_by", "carried_from_tree"}]
    made = [it for it in state.nodes.values() if it.job_id in state.jobs]
    assert {it.id for it in made} <= {data["id"] for it, data in events if it == "artefact_created"}
    assert counts["artefact_reworked"] == sum(it.version > 1 and it.type != "Tasks" for it in made)
    assert counts["workflow_completed"] == sum(
        it.structural_type == "Terminal" for it in state.nodes.values()
    )
    assert counts["claim_created"] == len(state.claims)
    assert counts["bid_submitted"] >= any(claim.bids for claim in state.claims.values())
    assert counts["feedback_claim_created"] == sum(
        bool(it.additional_context_ids) for it in state.claims.values()
    )
    assert counts["claim_granted"] >= any(job.claim_id for job in ran)
    for name, jobs in (
        ("job_started", [job for job in work if job.started_ms]),
        ("job_finished", [job for job in ran if job.claim_id and not job.is_open]),
    ):
        assert {job.id for job in jobs} <= {data["job_id"] for it, data in events if it == name}, (
            name
        )
    reviews = [
        state.nodes[it.result_id]
        for it in ran
        if it.claim_id and it.result_id and it.kind == "review"
    ]
    said = Counter(it.approves for it in reviews if it.structural_type == "Review")
    assert counts["review_approved"] >= said[True] and counts["review_rejected"] >= said[False]
    told = {"workflow_waiting": "waiting", "workflow_resumed": "running", "workflow_finished": None}
    states = [told[name] or data["state"] for name, data in events if name in told]
    assert ["running", *states][-1] == workflow.state
    assert ("running", "running") not in itertools.pairwise(["running", *states])
    reasons = [data["reason"] for name, data in events if name == "workflow_waiting"]
    assert workflow.state != "waiting" or reasons[-1] == workflow.reason
    assert counts["children_started"] == any(child.id for child in state.children)
    heard = {data["id"]: data["phase"] for name, data in events if name == "child_changed"}
    assert all(heard.get(it.id, "queued") == it.phase for it in state.children)


def _check_rest(state, queues):
    """A workflow that has ended holds nothing."""
    workflow = state.workflow
    if not workflow.is_open:
        assert not (
            state.pending() or state.holds or any(it.is_open for it in state.claims.values())
        )
        assert not any(workflow.id in entries for entries in queues.values())
