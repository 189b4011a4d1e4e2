"""`status`: where workflows stand."""

import dataclasses
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from typing import Any

from holt.api import Lister, Workflow
from holt.durations import format_age
from holt.service import advice, contests, inbox, workflows
from holt.service.base import Service
from holt.service.records import Child, JobRecord, now_ms, spend_of
from holt_plugins.commands.filters import limit
from holt_plugins.views import family, workflow_tree
from holt_plugins.views.tables import shorten_ids

FIELDS = ("workflow_id", "goal", "state", "branch", "commit", "cost_usd", "reason")
_PLACE_FIELDS = ("phase", "parent_id", "created_at_ms")
_TABLE_FIELDS = (*FIELDS[:3], "phase", "age", *FIELDS[3:])
_NARROW_FIELDS = ("workflow_id", "goal", "phase", "age", "cost_usd", "reason")
_NARROW = 130  # below this, the branch and commit would leave no room for the goal and reason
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
    """List the workflows, with those that need you first, or draw one as a tree."""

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
        if parsed_args.id:
            return self._one(service, parsed_args.id, whole)
        if whole:
            found = inbox.with_phases(service, workflows.newest(service, parsed_args.limit or None))
        else:
            found = inbox.by_urgency(service, parsed_args.limit or None)
        if not found:
            self.say("There are no workflows yet. `holt forage` starts one.")
        columns = (*FIELDS, *_PLACE_FIELDS)
        rows = [[*workflow_row(service, it, whole=whole), *_place(it)] for it in found]
        if whole:
            return columns, rows
        for row in rows:  # so that 9.00 sorts before 10.00
            row[columns.index("cost_usd")] = row[columns.index("cost_usd")].rjust(len("cost_usd"))
        records = [
            dict(zip(columns, row, strict=True))
            | {"age": format_age((now_ms() - it.created_at_ms) / 1000)}
            for row, it in zip(rows, found, strict=True)
        ]
        shown = (*columns, "age") if parsed_args.columns else _TABLE_FIELDS
        rows = [[record[name] for name in shown] for record in records]
        if not parsed_args.columns:
            shorten_ids(rows, *map(shown.index, ("workflow_id", "commit")))
            if 0 < parsed_args.table_width < _NARROW:
                parsed_args.columns = _NARROW_FIELDS
        return shown, rows

    def _one(self, service: Service, prefix: str, whole: bool) -> tuple[Sequence[str], list[Any]]:
        self.is_single = True
        self._family = workflows.family(service, workflows.find(service, prefix).id)
        state = self._family[0]
        (state.workflow,) = inbox.with_phases(service, [state.workflow])
        is_graph = state.group and not state.group.is_contest
        more = {
            "attempts": [ref for job in state.jobs.values() for ref in job.refs],
            "waiting_for": workflow_tree.waiting_for(state),
            "spend": [
                {name: getattr(it, name) for name in _SPEND_FIELDS}
                for it in spend_of(*self._family)
            ],
            "jobs": [_job_fields(job) for job in state.jobs.values() if job.kind.is_work],
            **dict(zip(_PLACE_FIELDS, _place(state.workflow), strict=True)),
            "warnings": workflows.warnings(state),
            "tasks": [_task_fields(it) for it in state.children if is_graph],
            "contenders": [dataclasses.asdict(it) for it in contests.contenders(self._family)],
        }
        return (*FIELDS, *more), [
            [*workflow_row(service, state.workflow, whole=whole), *more.values()]
        ]

    def produce_output(
        self, parsed_args: Namespace, column_names: Sequence[str], data: Iterable[Any]
    ) -> int:
        if not self.is_single or parsed_args.formatter != "table" or parsed_args.columns:
            return super().produce_output(parsed_args, column_names, data)
        from holt.service import recalling

        service, state = self._service, self._family[0]
        is_graph = state.group and not state.group.is_contest
        more = {
            "Tasks": family.task_lines(state.children) if is_graph else [],
            "Contenders": family.contender_lines(contests.contenders(self._family)),
            "Warnings": [f"⚠ {text}" for text in workflows.warnings(state)],
            "Removed refs": [it] if (it := recalling.command(service, state)) else [],
            "Next": advice.next_steps(service, state),
        }
        feedback = workflows.texts(service, workflow_tree.rejections(state))
        workflow_tree.draw(self._family, feedback, more, self.app.stdout)
        return 0


def _place(workflow: Workflow) -> list[Any]:
    return [getattr(workflow, name) for name in _PLACE_FIELDS]


def _task_fields(task: Child) -> dict[str, Any]:
    same = {name: getattr(task, name) for name in ("after", "state", "phase", "reason")}
    return {"id": task.key, "workflow_id": task.id or None, "goal": task.title or task.goal, **same}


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
