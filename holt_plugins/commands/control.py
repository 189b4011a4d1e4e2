"""`resume`, `revise`, `waive` and `pick`: setting one workflow going again."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any, ClassVar

from holt.api import ShowOne
from holt.service import approaches, steering
from holt.service.records import Action
from holt_plugins.commands.goal import add_allow_flag, add_budget_flags, read_text
from holt_plugins.commands.status import FIELDS, workflow_row
from holt_plugins.views.following import follow


class _Control(ShowOne):
    topic = "steering a workflow"
    uses_instance = True
    action: ClassVar[Action]

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("id", metavar="ID", help="the workflow, or a prefix of its ID")
        add_budget_flags(parser, "add {} to its budget")
        parser.add_argument(
            "--wait", action="store_true", help="follow it, and exit by its outcome"
        )

    def request_fields(self, parsed_args: Namespace) -> dict[str, Any]:
        return {}

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Sequence[Any]]:
        self.check_columns(parsed_args, columns := ("id", *FIELDS))
        service, fields = self.context.service(parsed_args.name), self.request_fields(parsed_args)
        fields |= {"usd": parsed_args.budget_usd, "minutes": parsed_args.budget_minutes}
        workflow, cursor = steering.act(service, self.action, parsed_args.id, **fields)
        if self.action is Action.PICK and workflow.parent_id:  # it is the contest that goes on
            workflow = service.board.workflow(workflow.parent_id)
        if parsed_args.wait or workflow.state == "failed":  # again, at once
            workflow, self.exit_code = follow(self, service, workflow.id, cursor)
        else:
            next_step = "wait" if workflow.is_open else "status"
            self.say(f"✓ Workflow {workflow.state}\n  holt {next_step} {service.hint(workflow.id)}")
        row = workflow_row(service, workflow, whole=parsed_args.formatter != "table")
        return columns, (workflow.id, *row)


class Resume(_Control):
    """Continue a failed, cancelled or stuck workflow. Its gates are tried again first."""

    examples = (
        "holt resume 3f2a9c1e --budget-usd 5 --wait",
        'holt resume last "The fixture needs a time zone"',
        "holt resume last --reload",
    )
    action = Action.RESUME

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "text", nargs="?", metavar="TEXT", help="a hint for the writer; - reads stdin"
        )
        parser.add_argument(
            "--reload", action="store_true", help="take the instance's present configuration"
        )
        add_allow_flag(parser)

    def request_fields(self, parsed_args: Namespace) -> dict[str, Any]:
        return {
            "text": "" if parsed_args.text is None else read_text(parsed_args.text),
            "reload": parsed_args.reload,
            "allowed": approaches.patterns(parsed_args.allow),
        }


class Revise(_Control):
    """Send a finished result back to its writer, and through the gates again."""

    examples = ('holt revise 3f2a9c1e "Also handle an empty list" --wait',)
    action = Action.REVISE

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("text", metavar="TEXT", help="what must change; - reads stdin")

    def request_fields(self, parsed_args: Namespace) -> dict[str, Any]:
        return {"text": read_text(parsed_args.text)}


class Waive(_Control):
    """Overrule the gate that stopped a workflow, for that one tree. The other gates still run.

    The receipt says who waived it and why, and `verify --require` of that gate fails.
    """

    examples = ('holt waive last Tests --reason "test_dns needs the network" --wait',)
    action = Action.WAIVE

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("gate", metavar="GATE", help="the gate's name in holt.yml")
        parser.add_argument("--reason", required=True, metavar="TEXT", help="why, for the receipt")

    def request_fields(self, parsed_args: Namespace) -> dict[str, Any]:
        return {"gate": parsed_args.gate, "text": read_text(parsed_args.reason, "--reason")}


class Pick(_Control):
    """Make a contender the result of its contest, in place of the one that won."""

    examples = ("holt pick 7c01d2aa --wait",)
    action = Action.PICK
