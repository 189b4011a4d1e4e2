"""Artefacts that come from outside a job: goals, a plugin's, and those written by hand."""

import dataclasses
import json
import uuid
from collections.abc import Callable, Sequence

from holt.blackboard import codec
from holt.blackboard.connection import Connection, Transaction
from holt.blackboard.messages import Intent, Posted
from holt.blackboard.records import Artefact, Workflow, now_ms
from holt.blackboard.stores import Stores
from holt.errors import HoltError
from holt.text import first_line, readable

#: Gives the workflow that an artefact belongs to, if it is known.
Finder = Callable[[str], str | None]


def post_goal(
    connection: Connection,
    goal: Artefact,
    workflow: Workflow,
    attachments: Sequence[Artefact] = (),
    intent: Intent | None = None,
) -> str:
    """Begin a workflow. Attachments get no claim, and are in the context of all its jobs."""
    transaction = connection.transaction()
    transaction.add_workflow(workflow)
    for artefact in (goal, *attachments):
        transaction.add_artefact(artefact, workflow.id)
    return _hand_over(transaction, workflow.id, goal, attachments, workflow, intent)


def post(connection: Connection, artefact: Artefact) -> str:
    try:
        _validate(artefact)
    except ValueError as error:
        raise HoltError("invalid artefact", f"Cannot post it: {error}.", "Correct it.") from error
    workflow_of = Stores(connection).workflow_of
    if connection.redis.exists(connection.keys.artefact(artefact.id)) or workflow_of(artefact.id):
        raise HoltError(
            f"artefact {artefact.id} already exists", "Artefacts never change.", "Use a new ID."
        )
    transaction = connection.transaction()
    workflow_id = _join_workflow(transaction, artefact, workflow_of)
    transaction.add_artefact(artefact, workflow_id)
    return _hand_over(transaction, workflow_id, artefact)


def adopt(connection: Connection, artefact_id: str, workflow_of: Finder) -> None:
    """Take in an artefact that someone wrote with HSET. Raises ValueError if it is malformed."""
    if workflow_of(artefact_id):
        return
    artefact = Artefact._from_hash(connection.redis.hgetall(connection.keys.artefact(artefact_id)))
    if artefact.id != artefact_id:
        raise ValueError("its id field differs from its key")
    _validate(artefact)
    transaction = connection.transaction()
    workflow_id = _join_workflow(transaction, artefact, workflow_of)
    dated = dataclasses.replace(artefact, created_at_ms=artefact.created_at_ms or now_ms())
    transaction.index_artefact(dated, workflow_id)
    _hand_over(transaction, workflow_id, artefact)


def title_of(artefact: Artefact) -> str:
    return first_line(readable(artefact.payload[:1000]))


def _validate(artefact: Artefact) -> None:
    # IDs become file and branch names.
    try:
        canonical = str(uuid.UUID(artefact.id))
    except ValueError:
        canonical = ""
    if canonical != artefact.id:
        raise ValueError("its id is not a lower-case UUID")
    fields = {name: str(value) for name, value in vars(artefact).items()}
    Artefact._from_hash({**fields, "source_artefacts": ""})


def _join_workflow(transaction: Transaction, artefact: Artefact, workflow_of: Finder) -> str:
    for source in artefact.source_artefacts:
        if workflow_id := workflow_of(source):
            return workflow_id
    transaction.add_workflow(Workflow(id=artefact.id, title=title_of(artefact)))
    return artefact.id


def _hand_over(
    transaction: Transaction,
    workflow_id: str,
    artefact: Artefact,
    attachments: Sequence[Artefact] = (),
    begins: Workflow | None = None,
    intent: Intent | None = None,
) -> str:
    """Tell the orchestrator of new artefacts, and commit. Return the event cursor."""
    posted = [dataclasses.replace(each, payload="") for each in (artefact, *attachments)]
    record = json.dumps(codec.encode(begins)) if begins else None
    transaction.send(
        Posted(
            workflow_id=workflow_id,
            artefact=posted[0],
            attachments=posted[1:],
            begins=record,
            intent=intent,
        )
    )
    transaction.announce(workflow_id, [("artefact_created", {"id": it.id}) for it in posted])
    return str(transaction.commit())
