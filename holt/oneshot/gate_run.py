"""Runs a team's gates on one commit, with no writer and no instance."""

import itertools
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from holt import plugins
from holt.blackboard.records import CODE_COMMIT, Artefact, is_approval
from holt.config.model import PEOPLE_STAGE, Agent, fixed_bid, variables_of
from holt.jobs import objections
from holt.jobs.bid_script import BidScript, as_bidder
from holt.jobs.job import Job
from holt.jobs.outcome import Outcome, Task
from holt.oneshot import gate_terms
from holt.oneshot.gate_change import Change
from holt.oneshot.gate_terms import Terms
from holt.oneshot.snapshot import Snapshot, snapshot_of
from holt.oneshot.supervisor import Supervisor, signals_interrupt
from holt.receipts import gates
from holt.text import first_line, readable
from holt.workspace import fidelity

PROTECT = "protect"
DOUBT, FAILED, SKIPPED = "doubt", "failed", "skipped"
_LONGEST_GOAL = 20_000
Say = Callable[[str], None]


@dataclass(frozen=True)
class Verdict:
    """One gate's word: a receipt's verdict, or `doubt`, `failed` (no answer) or `skipped`."""

    gate: str
    verdict: str
    summary: str
    feedback: str = ""
    details: Mapping[str, Any] = field(default_factory=dict)
    cost_usd: float | None = None

    @property
    def is_against(self) -> bool:
        return self.verdict in (gates.REJECTED, FAILED)


def run_gates(root: Path, change: Change, terms: Terms, say: Say) -> list[Verdict]:
    """A verdict for each gate, scripts before models. Raises `HoltError` if one cannot start."""
    environ = terms.environ()
    with signals_interrupt(), snapshot_of(root, say, environ, change.commit.id) as snapshot:
        snapshot.runner.store.import_commit(change.base)
        for problem in fidelity.problems(snapshot.runner.store.workspace):
            say(f"Warning: {problem}")
        return _Gating(snapshot, change, terms, say).verdicts()


class _Gating:
    def __init__(self, snapshot: Snapshot, change: Change, terms: Terms, say: Say) -> None:
        self._snapshot, self._change, self._terms, self._say = snapshot, change, terms, say
        self._config, self._environ = terms.config(change.config), terms.environ()
        self._store = snapshot.runner.store
        span = (change.commit.id, f"^{change.base}")
        log = self._store.workspace._git("log", "--no-show-signature", "--format=%B", *span, "--")
        self._goal = readable(log or change.commit.message)[:_LONGEST_GOAL].strip()
        self._doubts: list[Mapping[str, Any]] = []

    def verdicts(self) -> list[Verdict]:
        team = [agent for agent in self._config.agents.values() if _may_review(agent)]
        team.sort(key=lambda agent: agent.review_stage)
        found = self._objections(team)
        for _, stage in itertools.groupby(team, lambda agent: agent.review_stage):
            stopper = next((it.gate for it in found if it.is_against), "")
            ready = []
            for agent in stage:
                if why := self._why_left_out(agent) or (stopper and f"{stopper} did not pass"):
                    found.append(Verdict(agent.name, SKIPPED, f"left out: {why}"))
                else:
                    ready.append(self._prepared(agent))
            found += self._review(ready)
        return found

    def _objections(self, team: Sequence[Agent]) -> list[Verdict]:
        patterns = [*gate_terms.read_from_working_tree(team, self._config), *self._config.protect]
        ends = (self._change.base, self._change.commit.id)
        if not (touched := objections.protected_paths(self._store, *ends, patterns)):
            return []
        summary = f"the change touches paths that holt.yml protects: {', '.join(touched[:50])}"
        return [Verdict(PROTECT, gates.REJECTED, summary, "If it is meant to, pass --allow PATH.")]

    def _why_left_out(self, agent: Agent) -> str:
        if agent.review_stage >= PEOPLE_STAGE:
            return "it needs a person"
        if not (agent.bid_script or fixed_bid(agent, CODE_COMMIT) == "review"):
            return f"it does not review a {CODE_COMMIT}"
        if gate_terms.lacks_context(agent, self._change, self._store.workspace, self._terms):
            return f"{self._change.source} lacks its build.context, {agent.build_context}"
        keys = getattr(plugins.load(plugins.DRIVERS, agent.driver), "credentials", ())
        if agent.review_stage and keys and not variables_of(agent, self._environ).keys() & keys:
            return f"it needs a key, such as {keys[0]}"
        return ""

    def _prepared(self, agent: Agent) -> Agent:
        agent = gate_terms.with_trusted_context(agent, self._change, self._snapshot)
        self._snapshot.runner.prepare(agent, self._config, self._say)
        return agent

    def _review(self, agents: Sequence[Agent]) -> list[Verdict]:
        bidders = [as_bidder(it, self._config.bid_timeout) for it in agents if it.bid_script]
        found = {
            name: _without_review(name, bid)
            for name, bid in self._run(bidders, is_bid=True).items()
            if bid.payload != "review"
        }
        reviews = self._run([agent for agent in agents if agent.name not in found], is_bid=False)
        for name, outcome in reviews.items():
            found[name] = _verdict(name, outcome)
            self._doubts += [{**it, "gate": name} for it in outcome.details.get("doubts", ())]
        return [found[agent.name] for agent in agents]

    def _run(self, agents: Sequence[Agent], *, is_bid: bool) -> dict[str, Outcome]:
        supervisor = Supervisor(self._snapshot.runner, os.cpu_count() or 1)
        try:
            for agent in agents:
                job = self._job(agent, is_bid)
                supervisor.submit(agent.name, lambda it=job: it, BidScript() if is_bid else None)  # type: ignore[misc]
            for update in filter(None, supervisor.updates()):
                if not (is_bid or update.result):
                    self._say(f"  {update.name}: {update.text or 'reviewing'}")
        except KeyboardInterrupt:
            supervisor.stop("interrupted")
            list(supervisor.updates())
            raise
        return {name: result.outcome for name, result in supervisor.results.items()}

    def _job(self, agent: Agent, is_bid: bool) -> Job:
        commit = self._change.commit.id
        task = Task(
            claim_type="bid" if is_bid else "review",
            goal=self._goal,
            target=Artefact(type=CODE_COMMIT, payload=commit),
            context=[Artefact(type="GoalDefined", payload=self._goal)],
            budget_usd=self._config.budget_usd or None,
            doubts=list(self._doubts),
        )
        return Job(
            id=f"{self._snapshot.folder.name}-{agent.name}",
            agent=agent,
            config=self._config,
            task=task,
            base=self._change.base,
            start=commit,
            ref=f"refs/holt/gate/{agent.name}",
            is_bid=is_bid,
            base_branch=self._change.branch,
        )


def _may_review(agent: Agent) -> bool:
    return bool(agent.bid_script) or "review" in (*agent.bids.values(), agent.bidding_strategy)


def _without_review(name: str, bid: Outcome) -> Verdict:
    if bid.status != "done":
        return Verdict(name, FAILED, f"its bid script failed: {bid.summary}")
    return Verdict(name, SKIPPED, f"left out: its bid script said {bid.payload}")


def _verdict(name: str, outcome: Outcome) -> Verdict:
    summary, payload, details = (
        first_line(outcome.summary, 500),
        outcome.payload or "",
        outcome.details,
    )
    if outcome.status != "done":
        word, payload = FAILED, str(outcome.evidence.get("stderr") or "")
    elif outcome.structural_type != "Review":
        word, summary = FAILED, f"it answered with a {outcome.artefact_type}, not a Review"
    elif not is_approval(payload):
        word = gates.REJECTED
    else:
        is_open = details.get("doubts") and details.get("ask")
        word, payload = DOUBT if is_open else gates.verdict_of(True, details), ""
    feedback = payload.removeprefix(outcome.summary).strip()
    return Verdict(name, word, summary, feedback, details, outcome.cost_usd)
