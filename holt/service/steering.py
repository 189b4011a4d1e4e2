"""A person's part in a workflow: replying to it, and stopping or continuing it."""

from collections.abc import Sequence
from typing import Any

from holt.blackboard import requests
from holt.blackboard.messages import Action, Request
from holt.blackboard.records import Workflow, new_id
from holt.blackboard.requests import Question as Question
from holt.errors import HoltError, UsageError
from holt.service.base import Service
from holt.service.texts import checked_text, without_secrets
from holt.text import to_bytes

_WITH_TEXT = (Action.ANSWER, Action.REJECT, Action.REVISE, Action.WAIVE)


def act(
    service: Service, action: Action, prefix: str, text: str = "", **fields: Any
) -> tuple[Workflow, str]:
    """Have the orchestrator act on a workflow in the user's name. `fields` are the `Request`'s.

    Return the workflow as it then stands, and the event cursor from just before.
    """
    workflow_id = service.board.workflow(prefix).id
    refusals, cursor = act_on_all(service, action, [workflow_id], text, **fields)
    if refusals:
        raise refused(action, workflow_id, refusals[workflow_id], fields.get("question_id", ""))
    return service.board.workflow(workflow_id), cursor


def act_on_all(
    service: Service, action: Action, workflow_ids: Sequence[str], text: str = "", **fields: Any
) -> tuple[dict[str, str], str]:
    """Act on several workflows in one step. Return the refusals by ID, and the cursor before."""
    if not workflow_ids:
        return {}, service.board.cursor()
    if text or action in _WITH_TEXT:
        (text,) = without_secrets(service, [checked_text(to_bytes(text), "the text")])
    first, *others = dict.fromkeys(workflow_ids)
    about = {"request_id": new_id(), "action": action, "by": service.project._user(), **fields}
    return requests.send_request(
        service.board, Request(workflow_id=first, others=others, text=text, **about)
    )


def refused(action: Action, workflow_id: str, why: str, question_id: str = "") -> HoltError:
    short = workflow_id[:8]
    return HoltError(
        f"cannot {action} {question_id[:8] or short}",
        f"Nothing was changed: {why}.",
        f"See where it stands:\n  holt status {short}",
    )


def questions(service: Service, workflow_id: str | None = None) -> list[Question]:
    """The open questions and approvals of one workflow or of all, oldest first."""
    return requests.open_questions(service.board, workflow_id)


def await_questions(service: Service) -> list[Question]:
    """The open questions, as soon as there is one."""
    cursor = service.board.cursor()
    if not (found := questions(service)):
        service.say("Waiting for a question; Ctrl-C stops.")
        for event in service.board.events(cursor):
            asked = event.name == "artefact_created" and event.data["structural_type"]
            if asked == "Question" and (found := questions(service)):
                break
    return found


def reply(service: Service, action: Action, prefix: str, text: str = "") -> Question:
    """Answer, approve or reject the question with this ID, or the only one of this workflow."""
    question = requests.find_question(service.board, prefix)
    if (question.kind == "question") != (action is Action.ANSWER):
        raise UsageError(
            f"cannot {action} {question.id[:8]}",
            f"What {question.asked_by} asked is of another kind: {question.kind}.",
            f"Reply like this:\n{how_to_reply(service, question)}",
        )
    act(service, action, question.workflow_id, text, question_id=question.id)
    return question


def how_to_reply(service: Service, question: Question) -> str:
    """The commands that settle a question."""
    short = service.hint(question.id)
    if question.kind == "approval":
        look = f"  holt diff {short}\n" if question.commit else ""  # a planner's tasks have none
        return f'{look}  holt approve {short}\n  holt reject {short} "what to change"'
    return f'  holt answer {short} "your answer"'
