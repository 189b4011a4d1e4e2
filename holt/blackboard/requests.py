"""A person's requests to the orchestrator, and the questions that wait for one."""

from dataclasses import dataclass

from holt.blackboard.client import Blackboard
from holt.blackboard.messages import Request
from holt.errors import HoltError, NotFoundError
from holt.text import readable

REPLY_TIMEOUT = 10


@dataclass(frozen=True)
class Question:
    """Something that waits for a person.

    `commit` is set for an approval: the one commit that a verdict would be on.
    """

    id: str
    workflow_id: str
    asked_by: str
    text: str
    kind: str
    commit: str | None


def open_questions(board: Blackboard, workflow_id: str | None = None) -> list[Question]:
    """The questions that wait for a person, in a workflow and its children, or in all."""
    found = []
    ids = [workflow_id] if workflow_id else list(board._redis.smembers(board._keys.open_workflows))
    for each in ids:
        state = board._state(each)
        ids += [it.id for it in state.children if workflow_id and it.state == "waiting"]
        asked = {node.id: (job, node) for job, node in state.open_questions()}
        for artefact in board._read_artefacts(list(asked)):
            job, node = asked[artefact.id]
            approval = state.asks_approval(job)
            kind, commit = ("approval", node.commit or None) if approval else ("question", None)
            question = Question(node.id, each, node.role, readable(artefact.payload), kind, commit)
            found.append((artefact.created_at_ms, question))
    return [question for _, question in sorted(found, key=lambda pair: pair[0])]


def find_question(board: Blackboard, prefix: str) -> Question:
    """An open question by its ID, or by its workflow's if that has only one."""
    full_id, workflow_id = board._resolve(prefix, "question")
    candidates = open_questions(board, workflow_id)
    matches = [it for it in candidates if full_id in (it.id, workflow_id)]
    if len(matches) == 1:
        return matches[0]
    see = "See what is open:\n  holt questions"
    if matches:
        raise HoltError(f"workflow {prefix} has {len(matches)} open questions", "Name one.", see)
    raise NotFoundError(
        f"no open question '{prefix}'", "It has been settled already, or is no question.", see
    )


def send_request(board: Blackboard, request: Request) -> tuple[dict[str, str], str]:
    """Have the orchestrator do something.

    Return why it refused, for each workflow that it did, and the event cursor from just before.
    """
    cursor, unanswered = board.cursor(), {request.workflow_id, *request.others}
    refusals = {}
    board._connection.send(request)
    for event in board.events(cursor, timeout=REPLY_TIMEOUT):
        if event.name == "person_acted" and event.data["request_id"] == request.request_id:
            if event.data["refusal"]:
                refusals[event.workflow_id] = event.data["refusal"]
            unanswered.discard(event.workflow_id)
            if not unanswered:
                return refusals, cursor
    raise HoltError(
        "the orchestrator did not reply",
        f"Your request to {request.action} is stored, and will be carried out when it is back.",
        "See whether the instance is degraded:\n  holt list",
    )
