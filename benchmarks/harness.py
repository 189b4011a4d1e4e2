"""What the benchmarks share: a project with a team, a stopwatch, and the table's rows."""

import contextlib
import json
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import psutil

from holt.api import AppContext, Artefact, Blackboard, Instance, Workflow
from holt.blackboard.posting import post_goal
from holt.instances.pidfile import PidFile
from holt.testing import Project

HOLT = str(Path(sys.executable).with_name("holt"))
Row = tuple[str, str, str, str, str, str]
NOTE = """echo '{"artefact_type":"Note","artefact_payload":"done","summary":"done"}'"""
TRIVIAL = {"command": ["sh", "-c", f"read -r _; {NOTE}"], "bids": {"GoalDefined": "exclusive"}}
SMALL_PROJECT = {f"src/module{number}.py": f"VALUE = {number}\n" for number in range(20)}


def bystanders(count: int) -> dict[str, Any]:
    """Agents that bid on every claim, and never want it."""
    agent = {"command": ["true"], "bids": {"Design*": "review", "Chore": "exclusive"}}
    return {f"Agent{number}": agent for number in range(count)}


class Bench(Project):
    """A project whose environment is this process's own for as long as it is open."""

    def __enter__(self) -> "Bench":
        self._stack = contextlib.ExitStack()
        self._stack.enter_context(self.entered())
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()
        self.close()

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        with mock.patch.dict(os.environ, self.env, clear=True), contextlib.chdir(self.root):
            yield

    def start(self, agents: Mapping[str, Any]) -> Blackboard:
        team = json.dumps({"version": "1.0", "agents": agents})
        self.head = self.commit({**SMALL_PROJECT, "holt.yml": team})
        self.holt("up", "--runtime", "local")
        return self.board()

    def instance(self) -> Instance:
        return AppContext().instance_for(None)

    def board(self) -> Blackboard:
        return Blackboard(self.instance()._connect())

    def process(self, service: str) -> psutil.Process:
        return psutil.Process(PidFile(self.instance()._folder, service).pid())

    def set_goal(self, board: Blackboard) -> tuple[str, str]:
        """As `forage` does. Return the goal's ID and the event cursor."""
        goal = Artefact(type="GoalDefined", payload="a goal")
        workflow = Workflow(id=goal.id, title=goal.payload, base=self.head, head=self.head)
        return goal.id, post_goal(board._connection, goal, workflow)

    def run(self, *argv: str, stdin: bytes = b"") -> None:
        subprocess.run(
            argv, cwd=self.root, env=self.env, input=stdin, capture_output=True, check=True
        )

    def fill(self, file_count: int) -> None:
        """Commit a tree of small files, fifty to a folder."""
        self.commit({f"d{n // 2500}/e{n // 50}/f{n}.txt": f"{n}\n" for n in range(file_count)})


def await_events(board: Blackboard, cursor: str, name: str, count: int = 1, **data: Any) -> None:
    for event in board.events(cursor, timeout=600):
        count -= event.name == name and data.items() <= event.data.items()
        if not count:
            return
    raise TimeoutError(f"{count} {name} events never came")


def timed(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def written_by(action: Callable[[], object]) -> float:
    """The megabytes that this process and its children write to disk during an action."""

    def so_far() -> int:
        whose = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
        return sum(resource.getrusage(it).ru_oublock for it in whose) * 512

    os.sync()  # a page that is dirty already would not be counted
    before = so_far()
    action()
    return (so_far() - before) / 1e6


def side_by_side(rounds: int, *actions: Callable[[], object]) -> list[list[float]]:
    """Times for each action. They take turns, after one round to warm up."""
    times = [[timed(action) for action in actions] for _ in range(rounds + 1)]
    return [list(column) for column in zip(*times[1:], strict=True)]


def medians(rounds: int, *actions: Callable[[], object]) -> list[float]:
    return [statistics.median(times) for times in side_by_side(rounds, *actions)]


def in_words(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{float(f'{seconds * 1000:.3g}'):g} ms"


def compared(work: str, ours: float, baseline: float, named: str, most: float | None) -> Row:
    ratio = ours / baseline
    target, holds = (f"≤ {most:.2g}x", verdict(ratio <= most)) if most else ("", "")
    return work, in_words(ours), f"{named}: {in_words(baseline)}", f"{ratio:.2f}x", target, holds


def alone(work: str, figure: str, target: str, holds: bool) -> Row:
    return work, figure, "", "", target, verdict(holds)


def noted(work: str, figure: str) -> Row:
    return work, figure, "", "", "", ""


def verdict(holds: bool) -> str:
    return "yes" if holds else "**no**"


@contextlib.contextmanager
def paused(processes: Sequence[psutil.Process]) -> Iterator[None]:
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in processes:
            process.resume()
