"""What an instance costs while it waits, and whether that grows with use."""

import os
import time
from collections.abc import Iterator

from benchmarks.harness import TRIVIAL, Bench, Row, alone, await_events, bystanders, noted

JOBS = int(os.environ.get("HOLT_BENCH_JOBS", "10000"))
_OURS = ("supervisor", "orchestrator", "pups")
_IDLE_SECONDS = 20
_AT_ONCE = 50
_WARM_UP = 2500  # past `archive.keep`, where the pups load SQLite once


def measure() -> Iterator[Row]:
    with Bench() as bench:
        board = bench.start({**bystanders(19), "Echo": {**TRIVIAL, "max_concurrent": 2}})

        def megabytes(*services: str) -> float:
            return sum(bench.process(name).memory_info().rss for name in services) / 1e6

        def cpu_seconds() -> float:
            return sum(sum(bench.process(name).cpu_times()[:2]) for name in (*_OURS, "redis"))

        def run_jobs(count: int) -> None:
            for _ in range(count // _AT_ONCE):
                cursor = board.cursor()
                for _ in range(_AT_ONCE):
                    bench.set_goal(board)
                await_events(board, cursor, "workflow_finished", _AT_ONCE, state="succeeded")

        before = cpu_seconds()
        time.sleep(_IDLE_SECONDS)
        percent = 100 * (cpu_seconds() - before) / _IDLE_SECONDS
        idle = megabytes(*_OURS, "redis")
        yield alone("Idle, 20 agents: memory", f"{idle:.0f} MB", "< 150 MB", idle < 150)
        yield alone("Idle, 20 agents: one core", f"{percent:.2f}%", "< 1%", percent < 1)
        run_jobs(_WARM_UP)
        warm, record = megabytes(*_OURS), megabytes("redis")
        run_jobs(JOBS)
        after, grown = megabytes(*_OURS), megabytes("redis") - record
        figure = f"{warm:.0f} to {after:.0f} MB"
        yield alone(f"Holt's processes over {JOBS:,} jobs", figure, "flat", after < warm * 1.05)
        yield noted(f"Redis, which holds the record, over {JOBS:,} jobs", f"+{grown:.0f} MB")
