"""A planner's job: splitting a goal into a graph of tasks."""

import dataclasses
import re
from pathlib import Path

from holt.blackboard.messages import JobFinished
from holt.blackboard.state import Child
from holt.errors import HoltError
from holt.jobs.outcome import Task
from holt.parsing.tasks import read_tasks
from holt.parsing.yaml_file import parse_yaml
from holt.pup.order import Order
from holt.text import to_bytes
from holt.workspace.store import Store

_FENCED = re.compile(r"^(`{3,})\w*[ \t]*\r?\n(.*?)^\1", re.DOTALL | re.MULTILINE)


def task_of(order: Order, task: Task, store: Store, base: str) -> Task:
    return dataclasses.replace(task, claim_type="claim", mode="split")


def read_answer(order: Order, report: JobFinished) -> JobFinished:
    """Add to a report the graph in the planner's answer, or what is wrong with it."""
    if not report.result or report.result.structural_type in ("Question", "Failure"):
        return report
    answer = report.result.payload
    text = next((it for _, it in reversed(_FENCED.findall(answer)) if "tasks" in it), answer)
    try:
        tasks = read_tasks(parse_yaml(to_bytes(text), Path("tasks")), lambda warning: None)
    except HoltError as error:
        return dataclasses.replace(report, objection=f"{error.explanation}\n\n{error.next_steps}")
    children = [Child(key=it.id, goal=it.goal, after=it.after) for it in tasks]
    return dataclasses.replace(report, tasks=children)
