"""`status`: where workflows stand."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from typing import Any

from holt.api import Lister, Workflow
from holt.service import workflows
from holt.service.base import Service
from holt.service.records import JobRecord, spend_of
from holt_plugins.commands.filters import limit
from holt_plugins.views import workflow_tree
from holt_plugins.views.tables import shorten_ids

FIELDS = ("workflow_id", "goal", "state", "branch", "commit", "cost_usd", "reason")
_NARROW_FIELDS = ("workflow_id", "goal", "state", "cost_usd", "reason")
_NARROW = 110  # below this, the branch and commit would leave no room for the goal and reason
_SPEND_FIELDS = ("agent", "jobs", "jobs_of_unknown_cost", "cost_usd", "is_estimate")


def workflow_row(service: Service, workflow: Workflow, *, whole: bool) -> list[Any]:
    """A workflow's `FIELDS`. `whole`, for programs, gives the entire goal and a cost of null."""
    goal, cost = (
        workflow.title,
        "unknown" if workflow.cost_usd is None else f"{workflow.cost_usd:.2f}",
    )
    if whole:
        goal = workflows.texts(service, [workflow.id]).get(workflow.id, "")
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

    topic = "everyday commands"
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
        service = self._service = self.context.service(parsed_args.name)
        whole = parsed_args.formatter != "table"
        if not parsed_args.id:
            newest = workflows.newest(service, parsed_args.limit or None)
            rows = [workflow_row(service, workflow, whole=whole) for workflow in newest]
            if not rows:
                self.say("There are no workflows yet. `holt forage` starts one.")
            if not whole:
                cost = FIELDS.index("cost_usd")
                for row in rows:  # so that 9.00 sorts before 10.00
                    row[cost] = row[cost].rjust(len("cost_usd"))
            if not (whole or parsed_args.columns):
                shorten_ids(rows, *map(FIELDS.index, ("workflow_id", "commit")))
                if 0 < parsed_args.table_width < _NARROW:
                    parsed_args.columns = _NARROW_FIELDS
            return FIELDS, rows
        self.is_single = True
        state = self._state = workflows.state(service, workflows.find(service, parsed_args.id).id)
        more = {
            "attempts": [ref for job in state.jobs.values() for ref in job.refs],
            "waiting_for": workflow_tree.waiting_for(state),
            "spend": [
                {name: getattr(it, name) for name in _SPEND_FIELDS} for it in spend_of(state)
            ],
            "jobs": [_job_fields(job) for job in state.jobs.values() if job.kind.is_work],
        }
        return (*FIELDS, *more), [
            [*workflow_row(service, state.workflow, whole=whole), *more.values()]
        ]

    def produce_output(
        self, parsed_args: Namespace, column_names: Sequence[str], data: Iterable[Any]
    ) -> int:
        if not self.is_single or parsed_args.formatter != "table" or parsed_args.columns:
            return super().produce_output(parsed_args, column_names, data)
        feedback = workflows.texts(self._service, workflow_tree.rejections(self._state))
        workflow_tree.draw(self._state, feedback, self.app.stdout)
        return 0


def _job_fields(job: JobRecord) -> dict[str, Any]:
    same = ("attempt", "started_ms", "ended_ms", "cost_usd")
    return {
        "job_id": job.id,
        "agent": job.role,
        "kind": job.kind.value,
        "state": job.state.value,
        **{name: getattr(job, name) for name in same},
        "artefact_id": job.result_id or None,
    }
