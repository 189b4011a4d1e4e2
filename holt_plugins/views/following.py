"""Following a workflow in a terminal: its progress, its questions, and how it ended."""

from collections.abc import Iterable, Sequence

from holt.api import Command, HoltError, Workflow
from holt.errors import EXIT_FAILED, EXIT_WAITING
from holt.service import advice, landing, steering, workflows
from holt.service.base import Service
from holt.service.records import Action, WorkflowState
from holt.service.steering import Question
from holt.text import printable
from holt_plugins.views.progress import Progress

_MOST_ASKED = 60  # lines of a question
_APPROVALS = ("y", "yes", "approve", "approved", "ok", "lgtm")  # none of them is feedback


def follow(
    command: Command, service: Service, workflow_id: str, cursor: str, *, lands: bool = False
) -> tuple[Workflow, int]:
    """Show progress from `cursor` on. Return the workflow as it stopped, and the exit status.

    If the command `lands`, it moves the branch that the user has checked out when its turn comes.
    """
    obstacles: dict[str, str] = {}
    try:
        while True:
            with Progress(command, service, [workflow_id], lands=lands) as view:
                workflow, cursor = workflows.follow(service, workflow_id, cursor, view.show)
            if lands and landing.finish_ready(service, [workflow], obstacles):
                continue
            is_waiting = workflow.state == "waiting"
            questions = steering.questions(service, workflow_id) if is_waiting else []
            if not (questions and _ask_on_terminal(command, service, questions[0])):
                break
    except KeyboardInterrupt:
        short = service.hint(workflow_id)
        command.say(f"\nThe workflow carries on. To come back:\n  holt wait {short}")
        raise
    state = workflows.state(service, workflow_id)
    state.workflow = workflow  # as it stopped, should someone have resumed it since
    for warning in (*workflows.warnings(state), *obstacles.values()):
        command.warn(warning)
    command.say("\n  ".join(_ending(service, state, questions)))
    return workflow, exit_status([workflow.state])


def follow_all(
    command: Command, service: Service, workflow_ids: Sequence[str], cursor: str
) -> tuple[list[Workflow], int]:
    """Show progress until none of the workflows is running. Return them, and the exit status."""
    with Progress(command, service, workflow_ids) as view:
        follower = workflows.Follower(service, workflow_ids, cursor, view.show)
        while "running" in [it.state for it in follower.look()]:
            follower.await_stop()
        found = follower.look()
    return found, exit_status(it.state for it in found)


def exit_status(outcomes: Iterable[str]) -> int:
    """A failure counts for more than a wait."""
    unmet = set(outcomes) - {"succeeded", "landed"}
    return EXIT_FAILED if unmet - {"waiting"} else EXIT_WAITING if unmet else 0


def _ask_on_terminal(command: Command, service: Service, question: Question) -> bool:
    """Put a question to the person at the terminal.

    Return whether the person replied. An empty line leaves the question for later.
    """
    stdin, stderr = command.app.stdin, command.app.stderr
    if not (stdin.isatty() and stderr.isatty()):
        return False
    prompt = "Your answer (Enter leaves it for later): "
    if question.kind == "approval":
        look = f"`holt diff {service.hint(question.id)}` shows it.\n" if question.commit else ""
        prompt = f"{look}Type yes to approve, or what must change (Enter leaves it for later): "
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


def _ending(service: Service, state: WorkflowState, questions: Sequence[Question]) -> list[str]:
    """How it ended, and then the commands to go on with."""
    workflow, steps = state.workflow, advice.next_steps(service, state)
    note = f" ({workflow.reason})" if workflow.reason else ""
    if workflow.state == "waiting":
        asked = (line for it in questions for line in it.text.splitlines()[1:_MOST_ASKED])
        return [f"Workflow waiting: {workflow.reason}", *asked, *steps]
    if workflow.state != "succeeded":
        see = f"holt status {service.hint(workflow.id)}"
        return [f"✗ Workflow {workflow.state}: {workflow.reason}", see, *steps]
    if workflow.phase == "landed" and state.landing:
        return [f"✓ Workflow landed on {state.landing.branch} as {state.landing.final[:8]}{note}"]
    if not workflow.commit:
        return [f"✓ Workflow succeeded, with no branch: {workflow.reason}"]
    return [f"✓ Workflow succeeded: {workflow.branch or workflow.commit[:8]}{note}", *steps]
