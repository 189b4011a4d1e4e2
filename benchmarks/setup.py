"""What large products of `setup` cost each job, and what long history costs each run."""

import functools
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness import HOLT, Bench, Row, alone, compared, medians, noted, written_by
from benchmarks.jobs import runner_for
from holt.api import Agent, Config, Task
from holt.jobs.job import Job

_IMAGE = "holt-busybox:local"
# 300 folders, each with 100 files of 20,000 bytes.
_SETUP = """text=$(head -c 20000 /dev/zero | tr '\\0' x); files=$(seq 100)
for folder in $(seq 300); do
    mkdir -p deps/$folder; for file in $files; do printf %s "$text" > deps/$folder/$file; done
done"""
_APPROVE = """echo '{"artefact_type":"Review","artefact_payload":"{}","summary":"done"}'"""


def measure() -> Iterator[Row]:
    yield from _warm_job("bubblewrap", {"sandbox": "bwrap"}, has_targets=True)
    make_image = [Path(__file__).parents[1] / "scripts/images", "busybox"]
    if subprocess.run(make_image, stdout=sys.stderr).returncode == 0:
        yield from _warm_job("Docker", {"sandbox": "docker", "image": _IMAGE}, has_targets=False)
    yield from _history()


def _warm_job(name: str, keys: dict[str, Any], *, has_targets: bool) -> Iterator[Row]:
    with Bench() as bench:
        bench.fill(20)

        def job_with(setup: list[str], script: str) -> Callable[[], None]:
            runner, head = runner_for(bench, f"runner-{len(setup)}")
            agent = Agent(name="Job", command=["sh", "-ec", script], writable=True, **keys)
            config = Config(setup=setup)
            runner.prepare(agent, config, lambda text: None)
            task = Task(claim_type="exclusive", goal="a goal")
            job = Job(
                id="job", agent=agent, config=config, task=task, base=head, start=head, ref=""
            )

            def run() -> None:
                outcome = runner.run(job).outcome
                assert outcome.status == "done", outcome.summary

            return run

        warm = job_with(["sh", "-ec", _SETUP], f"test -s deps/300/100; {_APPROVE}")
        ours, plain = medians(7, warm, job_with([], _APPROVE))
        megabytes = written_by(warm)
    work = f"Warm job in {name}, 30,000 files and 600 MB from `setup`"
    yield compared(work, ours, plain, "no `setup`", 2 if has_targets else None)
    written = "What that job writes", f"{megabytes:.1f} MB"
    yield alone(*written, "< 20 MB", megabytes < 20) if has_targets else noted(*written)


def _history() -> Iterator[Row]:
    with Bench() as long, Bench() as short:
        long.git("config", "core.compression", "0")
        for _ in range(20):
            long.commit({"old.bin": os.urandom(5_000_000)})
        (long.root / "old.bin").unlink()
        change = {"type": "write_file", "path": "new.txt"}
        fixture = {"version": "v1", "operations": [change], "outcome": {"success": True}}
        gate = {"driver": "check", "command": "true", "bids": {"CodeCommit": "review"}}
        team = {"version": "1.0", "agents": {"Tests": gate}}
        for bench in (long, short):
            bench.commit({"fixture.json": json.dumps(fixture), "holt.yml": json.dumps(team)})
            bench.fill(20)
            bench.env["HOLT_CLAUDE_MOCK_FIXTURE"] = str(bench.root / "fixture.json")
        for words in (["run", "--agent", "mock", "--goal", "a goal"], ["gate"]):
            with_history, without = (
                functools.partial(it.run, HOLT, *words) for it in (long, short)
            )
            times = medians(7, with_history, without)
            yield compared(
                f"A second `{words[0]}`, 100 MB of history", times[0], times[1], "no history", 1.3
            )
            megabytes = written_by(with_history)
            yield alone(
                f"What that `{words[0]}` writes", f"{megabytes:.1f} MB", "< 10 MB", megabytes < 10
            )
