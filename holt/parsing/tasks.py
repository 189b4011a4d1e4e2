"""A graph of tasks, as a user's file or a planner's answer gives it."""

import graphlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from voluptuous import Invalid, Required

from holt.parsing import values as v
from holt.parsing.yaml_file import YamlFile
from holt.text import suggestion

MAX_TASKS = 500
_EXAMPLE = """
  tasks:
    - {id: lexer, goal: Add a token for trailing commas}
    - {id: parser, goal: Accept it in lists and calls, after: [lexer]}"""


@dataclass(frozen=True)
class GraphTask:
    """One task. `after` holds the IDs of those that it depends on."""

    id: str
    goal: str
    after: list[str]


def _id(value: Any) -> str:
    if not re.fullmatch(r"\w[\w .-]{0,63}", text := v.text(value).strip()):
        raise Invalid(f"an ID is 1 to 64 letters, digits, dots or hyphens, not '{text:.70}'")
    return text


def _goal(value: Any) -> str:
    if not v.text(value).strip():
        raise Invalid("a goal cannot be empty")
    return str(value).strip()


def _ids(value: Any) -> list[str]:
    listed = value.split(",") if isinstance(value, str) else value
    return list(dict.fromkeys(v.one_or_more(_id, listed)))


def _tasks(value: Any) -> list[Any]:
    if not isinstance(value, list) or not value:
        raise Invalid("expected a list of at least one task, each after a `-`")
    if len(value) > MAX_TASKS:
        raise Invalid(f"a graph holds at most {MAX_TASKS} tasks, and this has {len(value)}")
    return value


_TASK = {Required("id"): _id, Required("goal"): _goal, "after": _ids}


def read_tasks(file: YamlFile, warn: Callable[[str], object]) -> list[GraphTask]:
    """The tasks, each after all that it depends on. Raises `HoltError` with every problem."""
    data = {"tasks": file.data} if isinstance(file.data, list) else file.data or {}
    listed = (file.check({Required("tasks"): _tasks}, data) or {}).get("tasks", [])
    at = () if isinstance(file.data, list) else ("tasks",)
    # One by one, since a list's schema would stop at its first bad item.
    checked = [_task(file, item, (*at, index)) for index, item in enumerate(listed)]
    file.raise_problems(advice := f"Correct those lines. For example:{_EXAMPLE}")
    tasks = [GraphTask(it["id"], it["goal"], it.get("after", [])) for it in checked]
    places: dict[str, int] = {}
    for index, task in enumerate(tasks):
        if places.setdefault(task.id, index) != index:
            file.complain((*at, index, "id"), f"another task has the ID '{task.id}'")
    for index, task in enumerate(tasks):
        for other in (it for it in task.after if it not in places):
            cause = f"there is no task '{other}'{suggestion(other, places)}"
            file.complain((*at, index, "after"), cause)
    file.raise_problems(advice)
    try:
        order = list(graphlib.TopologicalSorter({it.id: it.after for it in tasks}).static_order())
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        file.complain((*at, places[cycle[0]], "after"), f"a cycle: {' after '.join(cycle)}")
        file.raise_problems("Remove one of those from its `after`.")
    for warning in file.warnings:
        warn(warning)
    return [tasks[places[each]] for each in order]


def _task(file: YamlFile, item: Any, at: tuple[str | int, ...]) -> Any:
    # In braces a comma ends the goal, and the rest of the sentence would be dropped as a key.
    for key in (it for it in item if it not in _TASK) if isinstance(item, dict) else ():
        if item[key] is None:
            file.complain((*at, key), "this is no key; text with a comma needs quotes inside { }")
        elif key in ("depends_on", "depends", "needs", "deps", "dependencies", "requires"):
            file.complain((*at, key), "the key for what a task depends on is `after`")
    return file.check(_TASK, item, at)
