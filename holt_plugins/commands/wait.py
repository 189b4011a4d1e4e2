"""`wait`, and the following of a workflow that `forage --wait` shares with it."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

from holt.api import Command, ShowOne, Workflow
from holt.errors import EXIT_FAILED, EXIT_WAITING
from holt_plugins.commands.event_lines import progress_line
from holt_plugins.commands.status import FIELDS, workflow_row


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
    """Show progress from `cursor` on. Return the workflow as it ended, and the exit status."""
    board = command.context.blackboard_for(name)
    on = f" --name {name}" if name else ""
    try:
        is_running = board.workflow(workflow_id).state == "running"
        for event in board.events(cursor, timeout=None if is_running else 0):
            if event.workflow_id == workflow_id:
                if line := progress_line(event):
                    command.say(line)
                if event.name == "workflow_finished":
                    break
    except KeyboardInterrupt:
        command.say(f"\nThe workflow carries on. To come back:\n  holt wait {workflow_id[:8]}{on}")
        raise
    workflow = board.workflow(workflow_id)
    command.say(_ending(workflow, on))
    return workflow, {"succeeded": 0, "waiting": EXIT_WAITING}.get(workflow.state, EXIT_FAILED)


def _ending(workflow: Workflow, on: str) -> str:
    short = workflow.id[:8] + on
    if workflow.state != "succeeded":
        return f"✗ Workflow {workflow.state}: {workflow.reason}\n  holt status {short}"
    if not workflow.branch:
        return f"✓ Workflow succeeded, with no branch: {workflow.reason}"
    return f"✓ Workflow succeeded: {workflow.branch}\n  holt diff {short}\n  holt apply {short}"
