"""Artefacts that come from outside a job: goals, a plugin's, and those written by hand."""

import dataclasses
import json
import uuid
from collections.abc import Sequence

from holt.blackboard.link import Link, Transaction
from holt.blackboard.records import Artefact, Workflow, now_ms
from holt.errors import HoltError
from holt.text import first_line, readable


def post_goal(
    link: Link, goal: Artefact, workflow: Workflow, attachments: Sequence[Artefact] = ()
) -> str:
    """Begin a workflow. Attachments get no claim, and are in the context of all its jobs."""
    transaction = link.transaction()
    transaction.add_workflow(workflow)
    for artefact in (goal, *attachments):
        transaction.add_artefact(artefact, workflow.id)
    return _hand_over(transaction, workflow.id, goal, attachments, begins=workflow)


def post(link: Link, artefact: Artefact) -> str:
    try:
        _validate(artefact)
    except ValueError as error:
        raise HoltError("invalid artefact", f"Cannot post it: {error}.", "Correct it.") from error
    if link.redis.exists(link.keys.artefact(artefact.id)):
        raise HoltError(
            f"artefact {artefact.id} already exists", "Artefacts never change.", "Use a new ID."
        )
    transaction = link.transaction()
    workflow_id = _join_workflow(link, transaction, artefact)
    transaction.add_artefact(artefact, workflow_id)
    return _hand_over(transaction, workflow_id, artefact)


def adopt(link: Link, artefact_id: str) -> None:
    """Take in an artefact that someone wrote with HSET. Raises ValueError if it is malformed."""
    if link.workflow_of(artefact_id):
        return
    artefact = Artefact._from_hash(link.redis.hgetall(link.keys.artefact(artefact_id)))
    if artefact.id != artefact_id:
        raise ValueError("its id field differs from its key")
    _validate(artefact)
    transaction = link.transaction()
    workflow_id = _join_workflow(link, transaction, artefact)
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


def _join_workflow(link: Link, transaction: Transaction, artefact: Artefact) -> str:
    for source in artefact.source_artefacts:
        if workflow_id := link.workflow_of(source):
            return workflow_id
    transaction.add_workflow(Workflow(id=artefact.id, title=title_of(artefact)))
    return artefact.id


def _hand_over(
    transaction: Transaction,
    workflow_id: str,
    artefact: Artefact,
    attachments: Sequence[Artefact] = (),
    begins: Workflow | None = None,
) -> str:
    """A workflow that `begins` here travels with the message, which saves a read of it."""
    posted = [{**each.as_dict(), "payload": ""} for each in (artefact, *attachments)]
    transaction.send(
        {
            "kind": "posted",
            "workflow_id": workflow_id,
            "artefact": posted[0],
            "attachments": posted[1:],
            "begins": begins and json.dumps(vars(begins)),
        }
    )
    transaction.announce(workflow_id, [("artefact_created", {"id": it["id"]}) for it in posted])
    return str(transaction.commit())
