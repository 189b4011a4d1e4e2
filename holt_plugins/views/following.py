"""Following a workflow in a terminal: its progress, its questions, and how it ended."""

from collections.abc import Sequence

from holt.api import Command, HoltError, Workflow
from holt.errors import EXIT_FAILED, EXIT_WAITING
from holt.service import steering, workflows
from holt.service.base import Service
from holt.service.records import CONFLICT, Action
from holt.service.steering import Question
from holt.text import printable
from holt_plugins.views.progress import Progress

_APPROVALS = ("y", "yes", "approve", "approved", "ok", "lgtm")  # none of them is feedback


def follow(
    command: Command, service: Service, workflow_id: str, cursor: str
) -> tuple[Workflow, int]:
    """Show progress from `cursor` on. Return the workflow as it stopped, and the exit status."""
    try:
        while True:
            with Progress(command, service, workflow_id) as view:
                workflow, cursor = workflows.follow(service, workflow_id, cursor, view.show)
            is_waiting = workflow.state == "waiting"
            questions = steering.questions(service, workflow_id) if is_waiting else []
            if not (questions and _ask_on_terminal(command, service, questions[0])):
                break
    except KeyboardInterrupt:
        short = service.hint(workflow_id)
        command.say(f"\nThe workflow carries on. To come back:\n  holt wait {short}")
        raise
    command.say(_ending(workflow, questions, service))
    return workflow, {"succeeded": 0, "waiting": EXIT_WAITING}.get(workflow.state, EXIT_FAILED)


def _ask_on_terminal(command: Command, service: Service, question: Question) -> bool:
    """Put a question to the person at the terminal.

    Return whether the person replied. An empty line leaves the question for later.
    """
    stdin, stderr = command.app.stdin, command.app.stderr
    if not (stdin.isatty() and stderr.isatty()):
        return False
    prompt = "Your answer (Enter leaves it for later): "
    if question.kind == "approval":
        prompt = (
            f"`holt diff {service.hint(question.id)}` shows it.\n"
            "Type yes to approve, or what must change (Enter leaves it for later): "
        )
    text = printable(f"\n{question.asked_by} asks: {question.text}\n{prompt}")
    print(text, end="", file=stderr, flush=True)
    if not (reply := stdin.readline().strip()):
        return False
    verdict = Action.APPROVE if reply.lower() in _APPROVALS else Action.REJECT
    action = verdict if question.kind == "approval" else Action.ANSWER
    try:
        steering.act(service, action, question.workflow_id, reply, question_id=question.id)
    except HoltError as error:  # someone else may have been quicker
        command.warn(f"{error.title}. {error.explanation}")
    return True


def _ending(workflow: Workflow, questions: Sequence[Question], service: Service) -> str:
    short = service.hint(workflow.id)
    if workflow.state == "waiting":
        steps = [steering.how_to_reply(service, question) for question in questions]
        resume = f"  holt resume {short} [--budget-usd N] [--budget-minutes N]"
        return "\n".join([f"Workflow waiting: {workflow.reason}", *(steps or [resume])])
    if workflow.state != "succeeded":
        is_final = workflow.state == "unclaimed" or workflow.reason.startswith(CONFLICT)
        retry = "" if is_final else f"\n  holt resume {short}"
        return f"✗ Workflow {workflow.state}: {workflow.reason}\n  holt status {short}{retry}"
    if not workflow.branch:
        return f"✓ Workflow succeeded, with no branch: {workflow.reason}"
    note = f" ({workflow.reason})" if workflow.reason else ""
    return (
        f"✓ Workflow succeeded: {workflow.branch}{note}\n  holt diff {short}\n  holt apply {short}"
    )
