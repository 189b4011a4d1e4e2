"""`cancel`, `resume` and `revise`: steering a workflow."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any, ClassVar

from holt.api import ShowOne
from holt_plugins.commands.goal import add_budget_flags, checked_text
from holt_plugins.commands.questions import act, in_hint
from holt_plugins.commands.status import FIELDS, workflow_row
from holt_plugins.commands.wait import follow


class _Control(ShowOne):
    uses_instance = True
    action: ClassVar[str]

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("id", metavar="ID", help="the workflow, or a prefix of its ID")

    def request_fields(self, parsed_args: Namespace) -> dict[str, Any]:
        return {}

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Sequence[Any]]:
        name, fields = parsed_args.name, self.request_fields(parsed_args)
        board = self.context.blackboard_for(name)
        workflow_id = board.workflow(parsed_args.id).id
        cursor = act(self, name, workflow_id, self.action, **fields)
        workflow = board.workflow(workflow_id)
        if getattr(parsed_args, "wait", False) or workflow.state == "failed":  # again, at once
            workflow, self.exit_code = follow(self, name, workflow_id, cursor)
        else:
            next_step = "wait" if workflow.is_open else "status"
            self.say(
                f"✓ Workflow {workflow.state}\n  holt {next_step} {in_hint(workflow_id, name)}"
            )
        row = workflow_row(board, workflow, whole=parsed_args.formatter != "table")
        return ("id", *FIELDS), (workflow_id, *row)


class Cancel(_Control):
    """Stop a workflow's jobs. Their partial work is kept, and `resume` continues it."""

    examples = ("holt cancel 3f2a9c1e",)
    action = "cancel"


class Resume(_Control):
    """Continue a failed, cancelled or paused workflow from its last good artefact."""

    examples: ClassVar[Sequence[str]] = (
        "holt resume 3f2a9c1e",
        "holt resume 3f2a9c1e --budget-usd 5 --wait",
    )
    action = "resume"

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        add_budget_flags(parser, "add {} to its budget")
        parser.add_argument(
            "--wait", action="store_true", help="follow it, and exit by its outcome"
        )

    def request_fields(self, parsed_args: Namespace) -> dict[str, Any]:
        return {"usd": parsed_args.budget_usd, "minutes": parsed_args.budget_minutes}


class Revise(Resume):
    """Send a finished result back to its writer, and through the gates again."""

    examples = ('holt revise 3f2a9c1e "Also handle an empty list" --wait',)
    action = "revise"

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("text", metavar="TEXT", help="what must change; - reads stdin")

    def request_fields(self, parsed_args: Namespace) -> dict[str, Any]:
        text = checked_text(parsed_args.text, "TEXT")
        return {**super().request_fields(parsed_args), "text": text}
