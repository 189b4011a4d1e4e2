"""From a goal to its branch with the real Claude Code: one writer, and then two reviewers."""

import os
import statistics
import sys
from collections.abc import Iterator

from benchmarks.agents_elsewhere import GOAL, Setting, seconds_for
from benchmarks.harness import HOLT, Bench, Row, compared, timed

_ROUNDS = 7
_REVIEWER = {"driver": "claude", "bids": {"CodeCommit": "review"}}
_WRITER = {"driver": "claude", "bids": {"GoalDefined": "exclusive"}, "workspace": {"mode": "rw"}}
TEAM = {"Coder": _WRITER, "Reviewer": _REVIEWER, "Tester": _REVIEWER}


def measure() -> Iterator[Row]:
    zeroshot = os.environ.get("BENCH_ZEROSHOT")
    with Bench() as bench, Setting(bench.root.parent, bench.env) as setting:
        bench.start(TEAM)

        def to_branch() -> float:
            setting.model.requests.clear()
            seconds = timed(lambda: bench.run(HOLT, "forage", "--wait", "--goal", GOAL))
            assert len(setting.model.requests) == 4
            return seconds

        ways = [to_branch, seconds_for]
        ways += [lambda: seconds_for(os.path.abspath(zeroshot))] if zeroshot else []
        to_branch()
        rounds = [[way() for way in ways] for _ in range(_ROUNDS)]
        branches = bench.git("branch", "--list", "--format=%(refname)", "holt/*").split()
        assert [bench.git("show", f"{it}:greeting") for it in branches] == ["hello"] * (_ROUNDS + 1)
    ours, alone, *theirs = map(statistics.median, zip(*rounds, strict=True))
    work = "Goal to branch with Claude Code, one writer and two reviewers"
    yield compared(work, ours, alone, "the three runs alone", 1.6)
    if theirs:
        yield compared("The same", ours, theirs[0], "Zeroshot", 0.2)
    else:
        print("BENCH_ZEROSHOT names no program, so Zeroshot is not measured.", file=sys.stderr)
