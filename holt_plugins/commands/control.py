"""`cancel`, `resume` and `revise`: steering a workflow."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any, ClassVar

from holt.api import ShowOne
from holt.service import steering
from holt.service.records import Action
from holt_plugins.commands.goal import add_budget_flags, read_text
from holt_plugins.commands.status import FIELDS, workflow_row
from holt_plugins.views.following import follow


class _Control(ShowOne):
    topic = "steering a workflow"
    uses_instance = True
    action: ClassVar[Action]

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("id", metavar="ID", help="the workflow, or a prefix of its ID")

    def request_fields(self, parsed_args: Namespace) -> dict[str, Any]:
        return {}

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Sequence[Any]]:
        service, fields = self.context.service(parsed_args.name), self.request_fields(parsed_args)
        workflow, cursor = steering.act(service, self.action, parsed_args.id, **fields)
        if getattr(parsed_args, "wait", False) or workflow.state == "failed":  # again, at once
            workflow, self.exit_code = follow(self, service, workflow.id, cursor)
        else:
            next_step = "wait" if workflow.is_open else "status"
            self.say(f"✓ Workflow {workflow.state}\n  holt {next_step} {service.hint(workflow.id)}")
        row = workflow_row(service, workflow, whole=parsed_args.formatter != "table")
        return ("id", *FIELDS), (workflow.id, *row)


class Cancel(_Control):
    """Stop a workflow's jobs. Their partial work is kept, and `resume` continues it."""

    examples = ("holt cancel 3f2a9c1e",)
    action = Action.CANCEL


class Resume(_Control):
    """Continue a failed, cancelled or paused workflow from its last good artefact."""

    examples: ClassVar[Sequence[str]] = (
        "holt resume 3f2a9c1e",
        "holt resume 3f2a9c1e --budget-usd 5 --wait",
    )
    action = Action.RESUME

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
    action = Action.REVISE

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("text", metavar="TEXT", help="what must change; - reads stdin")

    def request_fields(self, parsed_args: Namespace) -> dict[str, Any]:
        text = read_text(parsed_args.text)
        return {**super().request_fields(parsed_args), "text": text}
