"""Plays a workflow through the rules alone, with made-up agents and no git or Redis."""

import itertools
import json
from types import SimpleNamespace

from holt.blackboard import messages
from holt.blackboard.codec import read_state, state_fields
from holt.blackboard.keys import Keys
from holt.blackboard.records import Artefact, Workflow
from holt.blackboard.state import WorkflowState
from holt.blackboard.writing import StoredState
from holt.config.model import Agent, Config
from holt.orchestrator import rules
from holt.orchestrator.rules.turn import World
from tests.orchestrator.observer import Observer

BASE = "base"
NO_REDIS = SimpleNamespace(keys=Keys("x"), do=lambda *_: None, set_fields=lambda *_: None)


def team(*agents, **settings):
    return Config(agents={agent.name: agent for agent in agents}, **settings)


def coder(name="Coder", **keys):
    return Agent(name=name, writable=True, **{"bids": {"GoalDefined": "exclusive"}, **keys})


def gate(name="Gate", **keys):
    return Agent(name=name, **{"bids": {"CodeCommit": "review"}, **keys})


def tree_of(commit):
    return f"tree of {commit}"


class Simulation:
    """Its first goal has the ID `goal`, which is what `stored`, `state` and `request` are about."""

    restarts_every = 1

    def __init__(self, config, *attachments, **intent):
        self.configs, self._observer = {}, Observer()
        self.reload(config)
        self.artefacts, self.events, self.queues = {}, [], {}
        self.states, self.now_ms, self._hashes = {}, 0, {}
        self._numbers = itertools.count()
        self.post("goal", *attachments, **intent)

    def post(self, name, *attachments, base=BASE, **intent):
        goal = Artefact(id=name, type="GoalDefined", payload=f"the {name}")
        self.artefacts |= {it.id: it for it in (goal, *attachments)}
        known = {
            "base": base,
            "head": base,
            "base_branch": "main",
            "config_digest": self.digest,
        }
        self.states[name] = WorkflowState(Workflow(id=name, **known))
        intent = messages.Intent(**intent) if intent else None
        self.send(
            messages.encode(
                messages.Posted(
                    workflow_id=name, artefact=goal, attachments=list(attachments), intent=intent
                )
            )
        )

    def reload(self, config):
        self.digest = config.digest
        self.config = self.configs[self.digest] = config

    def _load(self, workflow_id):
        state = self.states[workflow_id]
        if self.now_ms % self.restarts_every == 0:  # through its stored form, as after a restart
            fields = {key: json.dumps(it) for key, it in state_fields(state)}
            assert self._hashes.pop(workflow_id, [fields])[0] == fields, "a change was not written"
            state = read_state(fields)
        return state, self.configs[state.workflow.config_digest]

    def send(self, message):
        self.now_ms += 1
        team = (self.digest, self.config)
        world = World(
            self.now_ms, lambda: f"id{next(self._numbers)}", self._load, lambda: team, self.queues
        )
        if message["kind"] == "pup_started":
            ids = [key for key, state in self.states.items() if state.workflow.is_open]
        else:
            message = {"workflow_id": "goal", **message}
            ids = [message["workflow_id"], *message.get("others", ())]
        rules.step(world, ids, messages.decode(message))
        self.dispatched, self.news = [], []
        for turn in world.turns.values():
            assert turn.is_new == (turn.state.workflow.id not in self.states)
            self.states[turn.state.workflow.id] = turn.state
            if self.restarts_every > 1:  # as the orchestrator writes only what it sees changed
                fields = {}
                kept = self._hashes.setdefault(
                    turn.state.workflow.id, (fields, StoredState(fields))
                )
                kept[1].write_changes(NO_REDIS, turn.state)
            self.artefacts.update((artefact.id, artefact) for artefact in turn.artefacts)
            self.news += turn.events
            self.dispatched += turn.dispatched
        self.events += self.news
        self._observer.check(world, message)

    @property
    def stored(self):
        return self.states["goal"]

    @property
    def state(self):
        return self.stored.workflow.state

    def open_jobs(self, of=None):
        states = [self.states[of]] if of else self.states.values()
        return [job for state in states for job in state.jobs.values() if job.is_open]

    def waiting_for(self, of=None):
        return [(job.role, job.kind) for job in self.open_jobs(of)]

    def job(self, role, of=None):
        return next(job for job in self.open_jobs(of) if job.role == role)

    def owner(self, job):
        return next(it.workflow for it in self.states.values() if job.id in it.jobs)

    def report(self, job, kind="job_finished", **fields):
        about = {"workflow_id": self.owner(job).id, "job_id": job.id, "attempt": job.attempt}
        return {"kind": kind, **about, **fields}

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

    def start(self, role, of=None):
        self.send(self.report(self.job(role, of), "job_started", pup="pup"))

    def break_down(self, role, of=None, **fields):
        self.send(self.report(self.job(role, of), failure={"reason": "it broke"}, **fields))

    def pause(self, role, of=None, **fields):
        self.break_down(role, of, status="limited", **fields)

    def ask(self, role, type="ApprovalRequest"):
        self.send(self.result(self.job(role), type, "Question", "Well?"))

    def reply(self, action, of="goal"):
        """Act on a workflow's oldest open question."""
        self.request(action, workflow_id=of, question_id=self.states[of].open_questions()[0][1].id)

    def told(self, event):
        """The data of each event of this name."""
        return [data for name, data in self.events if name == event]

    def newest(self, type, of="goal"):
        return [node for node in self.states[of].nodes.values() if node.type == type][-1]

    def now(self, job):
        """A job's record as it stands now."""
        return self.states[self.owner(job).id].jobs[job.id]

    def claim_of(self, job):
        return self.states[self.owner(job).id].claims[job.claim_id]

    def payloads(self, artefact_ids):
        return [self.artefacts[each].payload for each in artefact_ids]
