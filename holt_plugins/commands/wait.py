"""`wait`, and the following of a workflow that `forage --wait` shares with it."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

from holt.api import Blackboard, Command, HoltError, ShowOne, Workflow
from holt.blackboard.requests import CONFLICT, Question, open_questions
from holt.errors import EXIT_FAILED, EXIT_WAITING
from holt.text import printable
from holt_plugins.commands.progress import Progress
from holt_plugins.commands.questions import act, how_to_reply, in_hint
from holt_plugins.commands.status import FIELDS, workflow_row

_STOPS = ("workflow_finished", "workflow_waiting")
_APPROVALS = ("y", "yes", "approve", "approved", "ok", "lgtm")  # none of them is feedback


class Wait(ShowOne):
    """Follow a workflow to its end, and exit by its outcome. Ctrl-C leaves it running."""

    examples = ("holt wait 3f2a9c1e", "holt wait 3f2a9c1e -f value -c branch")
    uses_instance = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("id", metavar="ID", help="the workflow, or a prefix of its ID")

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Sequence[Any]]:
        board = self.context.blackboard_for(parsed_args.name)
        cursor = board.cursor()  # before the state is read, so that nothing falls between
        workflow_id = board.workflow(parsed_args.id).id
        ended, self.exit_code = follow(self, parsed_args.name, workflow_id, cursor)
        return FIELDS, workflow_row(board, ended, whole=parsed_args.formatter != "table")


def follow(
    command: Command, name: str | None, workflow_id: str, cursor: str
) -> tuple[Workflow, int]:
    """Show progress from `cursor` on. Return the workflow as it stopped, and the exit status."""
    board = command.context.blackboard_for(name)
    try:
        while True:
            workflow, cursor = _until_it_stops(command, board, workflow_id, cursor)
            questions = open_questions(board, workflow_id) if workflow.state == "waiting" else []
            if not (questions and _ask_on_terminal(command, name, questions[0])):
                break
    except KeyboardInterrupt:
        short = in_hint(workflow_id, name)
        command.say(f"\nThe workflow carries on. To come back:\n  holt wait {short}")
        raise
    command.say(_ending(workflow, questions, name))
    return workflow, {"succeeded": 0, "waiting": EXIT_WAITING}.get(workflow.state, EXIT_FAILED)


def _until_it_stops(
    command: Command, board: Blackboard, workflow_id: str, cursor: str
) -> tuple[Workflow, str]:
    with Progress(command, board, workflow_id) as view:
        while True:
            workflow = board.workflow(workflow_id)
            is_running = workflow.state == "running"
            for event in board.events(cursor, timeout=None if is_running else 0):
                cursor = event.cursor
                view.show(event)
                if is_running and event.workflow_id == workflow_id and event.name in _STOPS:
                    break
            if not is_running:
                return workflow, cursor


def _ask_on_terminal(command: Command, name: str | None, question: Question) -> bool:
    """Return whether the person replied. An empty line leaves the question for later."""
    stdin, stderr = command.app.stdin, command.app.stderr
    if not (stdin.isatty() and stderr.isatty()):
        return False
    prompt = "Your answer (Enter leaves it for later): "
    if question.kind == "approval":
        prompt = (
            f"`holt diff {in_hint(question.id, name)}` shows it.\n"
            "Type yes to approve, or what must change (Enter leaves it for later): "
        )
    text = printable(f"\n{question.asked_by} asks: {question.text}\n{prompt}")
    print(text, end="", file=stderr, flush=True)
    if not (reply := stdin.readline().strip()):
        return False
    verdict = "approve" if reply.lower() in _APPROVALS else "reject"
    action = verdict if question.kind == "approval" else "answer"
    try:
        act(command, name, question.workflow_id, action, question_id=question.id, text=reply)
    except HoltError as error:  # someone else may have been quicker
        command.warn(f"{error.title}. {error.explanation}")
    return True


def _ending(workflow: Workflow, questions: Sequence[Question], name: str | None) -> str:
    short = in_hint(workflow.id, name)
    if workflow.state == "waiting":
        steps = [how_to_reply(question, name) for question in questions]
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
