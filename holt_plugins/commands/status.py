"""`status`: where workflows stand."""

import itertools
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from typing import Any

from holt.api import Blackboard, Lister, Workflow
from holt.blackboard.flow import WORK_KINDS, JobRecord
from holt.cli.tables import room_for, shorten_ids
from holt.receipts.spend import spend_of
from holt.text import readable
from holt_plugins.commands import workflow_tree
from holt_plugins.commands.filters import limit

FIELDS = ("workflow_id", "goal", "state", "branch", "commit", "cost_usd", "reason")
_NARROW_FIELDS = ("workflow_id", "goal", "state", "cost_usd", "reason")
_NARROW = 110  # below this, the branch and commit would leave no room for the goal and reason
_SPEND_FIELDS = ("agent", "jobs", "jobs_of_unknown_cost", "cost_usd", "is_estimate")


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
    """List the newest workflows, or draw one as a tree with its verdicts, spend and attempts."""

    examples = ("holt status", "holt status 3f2a9c1e", "holt status 3f2a9c1e -f json")
    uses_instance = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("id", nargs="?", metavar="ID", help="a workflow, or a prefix of its ID")
        parser.add_argument(
            "--limit",
            type=limit,
            default=50,
            metavar="N",
            help="how many to list; 0 is all (default: 50)",
        )

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Iterable[Any]]:
        board = self._board = self.context.blackboard_for(parsed_args.name)
        whole = parsed_args.formatter != "table"
        if not parsed_args.id:
            newest = itertools.islice(board.workflows(), parsed_args.limit or None)
            rows = [workflow_row(board, workflow, whole=whole) for workflow in newest]
            if not rows:
                self.say("There are no workflows yet. `holt forage` starts one.")
            if not whole:
                cost = FIELDS.index("cost_usd")
                for row in rows:  # so that 9.00 sorts before 10.00
                    row[cost] = row[cost].rjust(len("cost_usd"))
            if not (whole or parsed_args.columns):
                shorten_ids(rows, *map(FIELDS.index, ("workflow_id", "commit")))
                if 0 < room_for(parsed_args.max_width, parsed_args.fit_width) < _NARROW:
                    parsed_args.columns = _NARROW_FIELDS
            return FIELDS, rows
        self.is_single = True
        flow = self._flow = board._flow(board.workflow(parsed_args.id).id)
        more = {
            "attempts": [ref for job in flow.jobs.values() for ref in job.refs],
            "waiting_for": workflow_tree.waiting_for(flow),
            "spend": [{name: getattr(it, name) for name in _SPEND_FIELDS} for it in spend_of(flow)],
            "jobs": [_job_fields(job) for job in flow.jobs.values() if job.kind in WORK_KINDS],
        }
        return (*FIELDS, *more), [
            [*workflow_row(board, flow.workflow, whole=whole), *more.values()]
        ]

    def produce_output(
        self, parsed_args: Namespace, column_names: Sequence[str], data: Iterable[Any]
    ) -> int:
        if not self.is_single or parsed_args.formatter != "table" or parsed_args.columns:
            return super().produce_output(parsed_args, column_names, data)
        reviews = self._board._read_artefacts(workflow_tree.rejections(self._flow))
        feedback = {review.id: readable(review.payload) for review in reviews}
        workflow_tree.draw(self._flow, feedback, self.app.stdout)
        return 0


def _job_fields(job: JobRecord) -> dict[str, Any]:
    same = ("kind", "state", "attempt", "started_ms", "ended_ms", "cost_usd")
    return {
        "job_id": job.id,
        "agent": job.role,
        **{name: getattr(job, name) for name in same},
        "artefact_id": job.result_id or None,
    }
