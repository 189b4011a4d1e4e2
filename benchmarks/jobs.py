"""What a job costs: from a goal to its result, the checkout, and the Docker sandbox."""

import shutil
import statistics
import subprocess
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness import NOTE, TRIVIAL, Bench, Row, await_events, compared, medians, timed
from holt.api import Agent, Config, Task, Workspace
from holt.jobs.job import Job
from holt.jobs.runner import JobRunner
from holt.workspace.store import identity_of

_GO_FIRST_RESULT, _GO_BURST = 0.108, 5.2
_IMAGE = "holt-busybox:local"
_WRITER = {
    **TRIVIAL,
    "command": ["sh", "-c", f"read -r _; date +%N > note; {NOTE}"],
    "workspace": {"mode": "rw"},
}


def measure() -> Iterator[Row]:
    first, burst = _goals(TRIVIAL)
    yield compared("Goal to first result", first, _GO_FIRST_RESULT, "the Go version", 1 / 2)
    yield compared("Burst of 50 goals", burst, _GO_BURST, "the Go version", 1 / 3)
    first, _ = _goals(_WRITER)
    yield compared("Goal to a writer's commit", first, _GO_FIRST_RESULT, "the Go version", None)
    yield _checkout()
    make_image = [Path(__file__).parents[1] / "scripts/images", "busybox"]
    if subprocess.run(make_image, stdout=sys.stderr).returncode:
        print("With no image to run, the Docker sandbox is not measured.", file=sys.stderr)
    else:
        yield _docker()


def _goals(agent: dict[str, Any]) -> tuple[float, float]:
    with Bench() as bench:
        board = bench.start({"Echo": agent})

        def time_goals(count: int) -> float:
            cursor = board.cursor()

            def to_results() -> None:
                for _ in range(count):
                    bench.set_goal(board)
                await_events(board, cursor, "artefact_created", count, type="Note")

            seconds = timed(to_results)
            await_events(board, cursor, "workflow_finished", count, state="succeeded")
            return seconds

        time_goals(1)
        first = statistics.median(time_goals(1) for _ in range(50))
        return first, statistics.median(time_goals(50) for _ in range(3))


def runner_for(bench: Bench, name: str = "runner") -> tuple[JobRunner, str]:
    runner = JobRunner(Workspace(bench.root), bench.root.parent / name, str(uuid.uuid4()))
    runner.store.import_commit(head := bench.git("rev-parse", "HEAD"))
    return runner, head


def _checkout() -> Row:
    with Bench() as bench:
        bench.git("config", "gc.auto", "0")
        bench.fill(10_000)
        bench.git("gc", "--quiet")
        runner, head = runner_for(bench)
        checkout, clone = runner.checkouts.at("job-0"), bench.root.parent / "clone"
        checkout.folder.mkdir()

        def lay() -> None:
            checkout.lay(head)
            checkout.open_to_agent(str(runner.store.path / "objects"), identity_of("Agent"), [])

        ours, clones = [], []
        lay()
        for _ in range(9):
            (checkout.tree / "d0/e1/f50.txt").write_text("edited")
            (checkout.tree / "d0/e2/f100.txt").unlink()
            (checkout.tree / "d1/left-over").write_text("new")
            ours.append(timed(lay))
            assert not bench.git("-C", str(checkout.tree), "status", "--porcelain", "--ignored")
            clones.append(timed(lambda: bench.run("git", "clone", "--quiet", ".", str(clone))))
            shutil.rmtree(clone)
    warm, fresh = statistics.median(ours), statistics.median(clones)
    return compared("Warm checkout, 10,000 files", warm, fresh, "`git clone`", 0.3)


def _docker() -> Row:
    with Bench() as bench:
        bench.fill(20)
        runner, head = runner_for(bench)
        agent = Agent(name="Echo", sandbox="docker", image=_IMAGE, command=["sh", "-c", NOTE])
        runner.prepare(agent, Config(), lambda text: None)
        job = Job(
            id="job",
            agent=agent,
            config=Config(),
            task=Task(claim_type="exclusive", goal="a goal"),
            base=head,
            start=head,
            ref="refs/holt/unused",
        )

        def run_job() -> None:
            outcome = runner.run(job).outcome
            assert outcome.status == "done", outcome.summary

        ours, plain = medians(
            11, run_job, lambda: bench.run("docker", "run", "--rm", _IMAGE, "true")
        )
        runner.reap()
    return compared("Trivial job in Docker", ours, plain, "`docker run`", 1.3)
