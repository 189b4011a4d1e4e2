"""What a person tells a workflow's agents. These artefacts get no claim: the pup hands them on."""

from holt.blackboard.client import Blackboard
from holt.blackboard.records import USER_MESSAGE, Artefact, Workflow, message_thread


def post(board: Blackboard, workflow_id: str, text: str) -> Artefact:
    """Store a message as the next version in its workflow's thread of them."""
    thread = message_thread(workflow_id)
    message = Artefact(
        type=USER_MESSAGE,
        logical_id=thread,
        version=board._connection.read("ZCARD", board._keys.thread(thread)) + 1,
        payload=text,
        source_artefacts=(workflow_id,),
    )
    transaction = board._connection.transaction()
    transaction.add_artefact(message, workflow_id)
    transaction.announce(workflow_id, [("artefact_created", {"id": message.id})])
    transaction.commit()
    return message


def lineage(board: Blackboard, workflow: Workflow) -> list[str]:
    """The workflows whose messages reach this one's agents: itself, and any that it is part of."""
    above = lineage(board, board.workflow(workflow.parent_id)) if workflow.parent_id else []
    return [*above, workflow.id]


def read(board: Blackboard, workflow_ids: list[str]) -> list[Artefact]:
    ids = [each for it in workflow_ids for each in board._stores.thread(message_thread(it), it)]
    return sorted(board._read_artefacts(ids), key=lambda it: it.created_at_ms) if ids else []
