"""Keeps workflows in memory and writes what each step changed, in the caller's transaction."""

import contextlib
import json
from collections.abc import Sequence

from holt.blackboard.archiving import ask_to_restore
from holt.blackboard.codec import encode, read_state
from holt.blackboard.connection import Connection, Transaction
from holt.blackboard.messages import Message, Posted, PupStarted, TeamChanged
from holt.blackboard.state import WorkflowState
from holt.blackboard.writing import StoredState
from holt.orchestrator.rules.turn import Turn, World


class StateCache:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._states: dict[str, WorkflowState] = {}
        self._stored: dict[str, StoredState] = {}
        self._stored_queues: dict[str, str] = connection.redis.hgetall(connection.keys.queues)
        self.queues = {branch: json.loads(text) for branch, text in self._stored_queues.items()}

    def state(self, workflow_id: str) -> WorkflowState:
        if workflow_id not in self._states:
            connection, key = self._connection, self._connection.keys.workflow(workflow_id)
            fields = connection.redis.hgetall(key)
            if not fields and ask_to_restore(connection, workflow_id):
                fields = connection.redis.hgetall(key)
            self._hold(workflow_id, fields)
        return self._states[workflow_id]

    def read_ahead(self, batch: Sequence[Message]) -> None:
        """Get a batch's workflows in at most one round trip. `state` reports any malformed one."""
        for message in (it for it in batch if isinstance(it, Posted)):
            if message.begins and message.workflow_id not in self._states:
                self._hold(message.workflow_id, {"workflow": message.begins})
        named = {it.workflow_id for it in batch if not isinstance(it, PupStarted | TeamChanged)}
        if len(wanted := [each for each in named if each not in self._states]) > 1:
            reads = (("HGETALL", self._connection.keys.workflow(each)) for each in wanted)
            for workflow_id, fields in zip(wanted, self._connection.read_many(reads), strict=True):
                with contextlib.suppress(ValueError):
                    self._hold(workflow_id, fields if isinstance(fields, dict) else {})

    def _hold(self, workflow_id: str, fields: dict[str, str]) -> None:
        self._states[workflow_id], self._stored[workflow_id] = (
            read_state(fields),
            StoredState(fields),
        )

    def held(self) -> set[str]:
        return set(self._states)

    def forget_finished(self) -> None:
        """Drop the workflows that have ended, once their last step is committed."""
        for workflow_id in [
            key for key, state in self._states.items() if not state.workflow.is_open
        ]:
            self.forget(workflow_id)

    def forget(self, workflow_id: str) -> None:
        self._states.pop(workflow_id, None)
        self._stored.pop(workflow_id, None)

    def write(self, transaction: Transaction, world: World, pup: str) -> None:
        """Store all that a step changed, and send its orders."""
        for turn in world.turns.values():
            self._write_turn(transaction, turn)
        orders = [(turn, job) for turn in world.turns.values() for job in turn.dispatched]
        # Jobs that have yet to start are withdrawn first, or stopping another would start them.
        for turn, job in sorted(orders, key=lambda it: (it[1].is_open, bool(it[1].started_ms))):
            order = {"pup": pup, "workflow": encode(turn.state.workflow), "job": encode(job)}
            transaction.do("XADD", transaction.keys.work, "*", "message", json.dumps(order))
        for branch, entries in world.queues.items():
            if (text := json.dumps(entries)) != self._stored_queues.get(branch):
                self._stored_queues[branch] = text
                transaction.do("HSET", transaction.keys.queues, branch, text)
        for branch in [name for name, entries in world.queues.items() if not entries]:
            del world.queues[branch], self._stored_queues[branch]
            transaction.do("HDEL", transaction.keys.queues, branch)

    def _write_turn(self, transaction: Transaction, turn: Turn) -> None:
        workflow, keys = turn.state.workflow, transaction.keys
        if turn.is_new:
            self._states[workflow.id], self._stored[workflow.id] = turn.state, StoredState({})
            transaction.add_workflow(workflow)
        for artefact in turn.artefacts:
            transaction.add_artefact(artefact, workflow.id)
        self._stored[workflow.id].write_changes(transaction, turn.state)
        for name, data in turn.events:
            if name == "claim_created":
                transaction.do("SET", keys.claim_by_artefact(data["artefact_id"]), data["id"])
                transaction.publish(keys.claim_channel, data)
            elif name == "claim_granted":
                grant = {"claim_id": data["claim_id"], "claim_type": data["grant_type"]}
                channel = keys.agent_channel(data["agent_name"])
                transaction.publish(channel, {"event_type": "grant", **grant})
        if turn.events:
            transaction.announce(workflow.id, turn.events)
