"""`status`: where workflows stand."""

import itertools
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from typing import Any

from holt.api import Blackboard, Lister, Workflow
from holt.text import readable

FIELDS = ("workflow_id", "goal", "state", "branch", "commit", "cost_usd", "reason")


def workflow_row(board: Blackboard, workflow: Workflow, *, whole: bool) -> list[Any]:
    """`whole` is for programs: the entire goal, and null for a cost that is not known."""
    goal, cost = (
        workflow.title,
        "unknown" if workflow.cost_usd is None else f"{workflow.cost_usd:.2f}",
    )
    if whole:
        goal = "".join(readable(it.payload) for it in board._read_artefacts([workflow.id]))
    return [
        workflow.id,
        goal,
        workflow.state,
        workflow.branch,
        workflow.commit,
        workflow.cost_usd if whole else cost,
        workflow.reason,
    ]


class Status(Lister):
    """List the newest workflows, or show one with its attempts."""

    examples = ("holt status", "holt status 3f2a9c1e -f json")
    uses_instance = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("id", nargs="?", metavar="ID", help="a workflow, or a prefix of its ID")
        parser.add_argument(
            "--limit",
            type=int,
            default=50,
            metavar="N",
            help="how many to list; 0 is all (default: 50)",
        )

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Iterable[Any]]:
        board = self.context.blackboard_for(parsed_args.name)
        whole = parsed_args.formatter != "table"
        if parsed_args.id:
            self.is_single = True
            flow = board._flow(board.workflow(parsed_args.id).id)
            attempts = [ref for job in flow.jobs.values() for ref in job.refs]
            return (*FIELDS, "attempts"), [
                [*workflow_row(board, flow.workflow, whole=whole), attempts]
            ]
        newest = itertools.islice(board.workflows(), max(parsed_args.limit, 0) or None)
        return FIELDS, (workflow_row(board, workflow, whole=whole) for workflow in newest)
