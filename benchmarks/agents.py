"""From a goal to its branch with the real Claude Code: one writer, and then two reviewers."""

import os
import statistics
import sys
from collections.abc import Iterator

from benchmarks.agents_elsewhere import GOAL, REQUESTS, Setting, seconds_for
from benchmarks.harness import HOLT, Bench, Row, await_events, compared, timed

_ROUNDS = 7
_REVIEWER = {"driver": "claude", "bids": {"CodeCommit": "review"}}
_WRITER = {"driver": "claude", "bids": {"GoalDefined": "exclusive"}, "workspace": {"mode": "rw"}}
_TEAM = {"Coder": _WRITER, "Reviewer": _REVIEWER, "Tester": _REVIEWER}


def measure() -> Iterator[Row]:
    zeroshot = os.environ.get("BENCH_ZEROSHOT")
    with Bench() as bench, Setting(bench.root.parent, bench.env) as setting:
        board = bench.start(_TEAM)

        def forage() -> None:
            bench.run(HOLT, "forage", "--wait", "--goal", GOAL)

        def post() -> None:
            await_events(board, bench.set_goal(board)[1], "workflow_finished")

        ways = [lambda: timed(forage), lambda: timed(post), seconds_for]
        ways += [lambda: seconds_for(os.path.abspath(zeroshot))] if zeroshot else []
        forage()
        rounds = [[way() for way in ways] for _ in range(_ROUNDS)]
        goals = 2 * _ROUNDS + 1
        branches = bench.git("branch", "--list", "--format=%(refname)", "holt/*").split()
        assert [bench.git("show", f"{it}:greeting") for it in branches] == ["hello"] * goals
        assert len(setting.model.requests) == REQUESTS * goals
    ours, posted, alone, *theirs = map(statistics.median, zip(*rounds, strict=True))
    work = "Goal to branch with Claude Code, one writer and two reviewers"
    yield compared(work, ours, alone, "the three runs alone", 1.6)
    if theirs:
        yield compared("The same", ours, theirs[0], "Zeroshot", 0.2)
    else:
        print("BENCH_ZEROSHOT names no program, so Zeroshot is not measured.", file=sys.stderr)
    yield compared(
        "The same, without starting `forage`", posted, alone, "the three runs alone", None
    )
