"""Plays a workflow through the rules alone, with made-up agents and no git or Redis."""

import itertools
import json

from holt.blackboard import messages
from holt.blackboard.codec import read_state, state_fields
from holt.blackboard.records import Artefact, Workflow
from holt.blackboard.state import WorkflowState
from holt.config.model import Agent, Config
from holt.orchestrator import rules
from holt.orchestrator.rules.turn import Turn

BASE = "base"


def team(*agents, **settings):
    return Config(agents={agent.name: agent for agent in agents}, **settings)


def coder(name="Coder", **keys):
    return Agent(name=name, writable=True, **{"bids": {"GoalDefined": "exclusive"}, **keys})


def gate(name="Gate", **keys):
    return Agent(name=name, **{"bids": {"CodeCommit": "review"}, **keys})


def tree_of(commit):
    return f"tree of {commit}"


class Simulation:
    def __init__(self, config):
        self.config = config
        self.goal = Artefact(id="goal", type="GoalDefined", payload="the goal")
        self.stored = WorkflowState(Workflow(id="goal", base=BASE, head=BASE))
        self.artefacts = {"goal": self.goal}
        self.events = []
        self.now_ms = 0
        self._numbers = itertools.count()
        self.send({"kind": "posted", "artefact": self.goal.as_dict()})

    def send(self, message):
        # Through its stored form each time, as if the orchestrator had just been restarted.
        self.stored = read_state({key: json.dumps(it) for key, it in state_fields(self.stored)})
        self.now_ms += 1
        turn = Turn(self.stored, self.config, self.now_ms, lambda: f"id{next(self._numbers)}")
        about = {} if message["kind"] == "pup_started" else {"workflow_id": "goal"}
        rules.step(turn, messages.decode({**about, **message}))
        self.artefacts.update((artefact.id, artefact) for artefact in turn.artefacts)
        self.events += turn.events
        self.dispatched = turn.dispatched

    @property
    def state(self):
        return self.stored.workflow.state

    def open_jobs(self):
        return [job for job in self.stored.jobs.values() if job.is_open]

    def waiting_for(self):
        return [(job.role, job.kind) for job in self.open_jobs()]

    def job(self, role):
        return next(job for job in self.open_jobs() if job.role == role)

    def report(self, job, kind="job_finished", **fields):
        return {"kind": kind, "job_id": job.id, "attempt": job.attempt, **fields}

    def result(
        self, job, type, structural_type="Standard", payload="", writes=False, uncommitted=False
    ):
        start = job.start or BASE
        writer = self.config.agents[job.role].writable and job.kind != "review"
        named = f"commit{next(self._numbers)}" if writer and writes else start
        commit = f"commit{next(self._numbers)}" if writer and uncommitted else named
        return self.report(
            job,
            result={
                "type": type,
                "structural_type": structural_type,
                "payload": named if type == "CodeCommit" else payload,
                "summary": "done",
            },
            writer=writer,
            start=start,
            commit=commit,
            tree=tree_of(commit),
            payload_commit=named if type == "CodeCommit" else "",
            differs_from_base=commit != BASE,
        )

    def host_result(self, job):
        commit = job.start if job.kind == "deliver" else f"merge{next(self._numbers)}"
        fields = {"commit": commit, "tree": tree_of(commit), "differs_from_base": True}
        return self.report(job, branch="holt/goal", **fields)

    def request(self, action, **fields):
        self.send(
            {
                "kind": "request",
                "request_id": "r",
                "action": action,
                "by": "Me",
                "text": "so",
                **fields,
            }
        )

    def write(self, role, type="CodeCommit", **options):
        self.send(self.result(self.job(role), type, writes=True, **options))

    def review(self, role, payload="{}"):
        self.send(self.result(self.job(role), "Review", "Review", payload))

    def bid(self, role, bid):
        self.send(self.report(self.job(role), bid=bid))

    @property
    def refusal(self):
        return [data["refusal"] for name, data in self.events if name == "person_acted"][-1]

    def host(self):
        self.send(self.host_result(self.job("orchestrator")))
