"""A graph's tasks and a contest's contenders, as lines of text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from holt.durations import format_duration
from holt.service.records import Child
from holt.text import first_line

if TYPE_CHECKING:
    from holt.service.contests import Contender

MARKS = {"succeeded": "✓", "running": "•", "waiting": "⏳"}
_DEEPEST = 8  # further levels are not indented, or a long chain would leave no room for text


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:.2g}" if 0.0001 <= amount < 0.01 else f"${amount:.2f}"


def task_lines(tasks: Sequence[Child], *, marks: bool = True) -> list[str]:
    """Each task under the last of those that it comes after. `marks` adds where it stands."""
    places, below = {it.key: place for place, it in enumerate(tasks)}, dict[str, list[Child]]()
    for task in tasks:
        below.setdefault(max(task.after, key=places.__getitem__, default=""), []).append(task)
    lines, stack = [], [(it, 0) for it in reversed(below.get("", []))]
    while stack:
        task, depth = stack.pop()
        stack += [(it, depth + 1) for it in reversed(below.get(task.key, []))]
        indent = "   " * (min(depth, _DEEPEST) - 1) + "└─ " * bool(depth)
        is_unclear = len(task.after) > 1 or depth > _DEEPEST
        line = f"{indent}{task.key}" + f" (after {', '.join(task.after)})" * is_unclear
        line += f": {task.title or first_line(task.goal)}"
        if marks and task.id:
            why = f": {first_line(task.reason, 200)}" if task.reason else ""
            line = f"{MARKS.get(task.state, '✗')} {line} [{task.id[:8]}, {task.phase}{why}]"
        lines.append(line)
    return lines


def contender_lines(contenders: Sequence["Contender"]) -> list[str]:
    """One line each, in columns."""
    rows = [_cells(it) for it in contenders]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _cells(it: "Contender") -> list[str]:
    verdicts = [f"{gate} {verdict}" for gate, verdict in it.verdicts.items()]
    outcome = "winner" if it.is_winner else it.phase
    return [
        f"{MARKS.get(it.state, '✗')} {it.number} {it.agent}",
        it.workflow_id[:8],
        ", ".join(verdicts + [f"doubts: {it.doubts}"] * bool(it.doubts)),
        "" if it.changed_lines is None else _count_of_lines(it.changed_lines),
        f"cost {dollars(it.cost_usd)}",
        format_duration(it.seconds),
        outcome + f": {first_line(it.reason, 120)}" * bool(it.reason),
    ]


def _count_of_lines(count: int) -> str:
    return f"{count} line" + "s" * (count != 1)
