"""The geometry of a graph of tasks: each stands to the right of all that it comes after."""

import graphlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from holt.service.records import Child

BOX_WIDTH, BOX_HEIGHT = 190, 84
_COLUMN, _ROW = BOX_WIDTH + 36, BOX_HEIGHT + 12


@dataclass(frozen=True)
class TaskGraph:
    boxes: list[tuple[int, int, Child]]
    edges: list[str]
    width: int
    height: int
    box_width: int = BOX_WIDTH
    box_height: int = BOX_HEIGHT


def task_graph(tasks: Sequence[Child]) -> TaskGraph:
    after, columns = {it.key: it.after for it in tasks}, dict[str, int]()
    for key in graphlib.TopologicalSorter(after).static_order():
        columns[key] = max((columns[it] + 1 for it in after[key]), default=0)
    filled, places, edges = Counter[int](), dict[str, tuple[int, int]](), []
    for task in sorted(tasks, key=lambda it: columns[it.key]):
        column = columns[task.key]
        x, y = places[task.key] = (column * _COLUMN, filled[column] * _ROW)
        filled[column] += 1
        edges += [_edge(*places[each], x, y) for each in task.after]
    boxes = [(*places[it.key], it) for it in tasks]
    width = max((x + BOX_WIDTH for x, _, _ in boxes), default=0)
    return TaskGraph(boxes, edges, width, max(filled.values(), default=0) * _ROW)


def _edge(from_x: int, from_y: int, x: int, y: int) -> str:
    """An arrow between two boxes. One that skips a column runs in the gap beneath a row."""
    start_x, start_y, end_y = from_x + BOX_WIDTH, from_y + BOX_HEIGHT // 2, y + BOX_HEIGHT // 2
    gap, path = _COLUMN - BOX_WIDTH, f"M{start_x} {start_y}"
    if x - from_x > _COLUMN:
        lane, bend = from_y + (BOX_HEIGHT + _ROW) // 2, start_x + gap // 2
        path += f"C{bend} {start_y} {bend} {lane} {start_x + gap} {lane}H{x - gap}"
        start_y = lane
    bend = x - gap // 2
    return f"{path}C{bend} {start_y} {bend} {end_y} {x - 2} {end_y}m-5 -4l5 4l-5 4"
