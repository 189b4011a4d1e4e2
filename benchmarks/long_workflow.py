"""The orchestrator's processor time for one workflow of 400 jobs, against one of 40."""

import json
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness import NOTE, Bench, Row, await_events, compared

LONG, SHORT = 400, 40
_ROUNDS = 3


def _agent(result: str, bids: dict[str, str]) -> dict[str, Any]:
    return {"command": ["sh", "-c", f"cat >/dev/null; {result}"], "bids": bids}


#: Neither team ever stops, so `max_jobs` sets the length.
TEAMS = {
    "each on the last one's result": {
        "Ping": _agent(NOTE, {"GoalDefined": "exclusive", "Note": "exclusive"}),
        "Pong": _agent(NOTE, {"Note": "exclusive"}),
    },
    "reviews and reworks": {
        "Author": _agent(NOTE, {"GoalDefined": "exclusive"}),
        "Critic": _agent(NOTE.replace("Note", "Review"), {"Note": "review"}),
    },
}


def measure() -> Iterator[Row]:
    for shape, team in TEAMS.items():
        with Bench() as bench:
            bench.start(team)
            rounds = [[_seconds(bench, team, it) for it in (LONG, SHORT)] for _ in range(_ROUNDS)]
        times = map(statistics.median, zip(*rounds, strict=True))
        yield compared(f"Orchestrator CPU, {LONG} jobs, {shape}", *times, f"{SHORT} jobs", 12)


def _seconds(bench: Bench, team: dict[str, Any], jobs: int) -> float:
    limits = {"max_jobs": jobs, "max_review_iterations": 0}
    bench.write(
        {"holt.yml": json.dumps({"version": "1.0", "agents": team, "orchestrator": limits})}
    )
    bench.holt("up", "--reload")
    # In nanoseconds, where psutil has hundredths of a second.
    clock = Path(f"/proc/{bench.process('orchestrator').pid}/schedstat")
    board, before = bench.board(), int(clock.read_text().split()[0])
    goal, cursor = bench.set_goal(board)
    await_events(board, cursor, "workflow_finished", workflow_id=goal)
    used = int(clock.read_text().split()[0]) - before
    assert sum(job.state == "done" for job in board._state(goal).jobs.values()) == jobs
    return used / 1e9
