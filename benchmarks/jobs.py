"""What a job costs: from a goal to its result, the checkout, and the Docker sandbox."""

import contextlib
import functools
import shutil
import statistics
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks.harness import NOTE, TRIVIAL, Bench, Row, await_events, compared, medians, timed
from holt.api import Agent, Blackboard, Config, Task, Workspace
from holt.jobs.job import Job
from holt.jobs.runner import JobRunner
from holt.workspace.store import identity_of

_IMAGE = "holt-busybox:local"
_BURST = 50
_BY_HAND = "a clone and bubblewrap, by hand"
_SANDBOX = ("bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev")


def _writer(path: str) -> dict[str, Any]:
    command = ["sh", "-c", f"read -r _; date +%N > {path}; {NOTE}"]
    return {**TRIVIAL, "command": command, "workspace": {"mode": "rw"}}


def measure() -> Iterator[Row]:
    yield from _goals()
    yield from _checkout()
    make_image = [Path(__file__).parents[1] / "scripts/images", "busybox"]
    if subprocess.run(make_image, stdout=sys.stderr).returncode:
        print("With no image to run, the Docker sandbox is not measured.", file=sys.stderr)
    else:
        yield _docker()


def _goals() -> Iterator[Row]:
    with contextlib.ExitStack() as benches:
        ways = []
        for agent in (TRIVIAL, _writer("note"), _writer("src/module0.py")):
            bench = benches.enter_context(Bench())
            ways.append(functools.partial(_to_results, bench, bench.start({"Echo": agent})))
        ways.append(functools.partial(_by_hand, bench))
        reader, adding, editing, by_hand = _in_turns(50, ways, 1)
        burst, burst_by_hand = _in_turns(3, [ways[0], ways[-1]], _BURST)
    yield compared("Goal to first result", reader, by_hand, _BY_HAND, 1.5)
    yield compared(f"Burst of {_BURST} goals", burst, burst_by_hand, _BY_HAND, 1.5)
    yield compared("Goal to a writer's commit", adding, reader, "to a reader's result", 2)
    yield compared("The same, if it edits a file", editing, reader, "to a reader's result", 2)


def _in_turns(rounds: int, ways: Sequence[Callable[[int], float]], count: int) -> list[float]:
    times = [[way(count) for way in ways] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*times[1:], strict=True)]


def _to_results(bench: Bench, board: Blackboard, count: int) -> float:
    cursor = board.cursor()

    def to_results() -> None:
        for _ in range(count):
            bench.set_goal(board)
        await_events(board, cursor, "artefact_created", count, type="Note")

    seconds = timed(to_results)
    await_events(board, cursor, "workflow_finished", count, state="succeeded")
    return seconds


def _by_hand(bench: Bench, count: int) -> float:
    """The least that gives the trivial agent a private checkout and a sandbox."""

    def run_in(clone: str) -> None:
        bench.run("git", "clone", "--quiet", "--shared", "--template=", ".", clone)
        bench.run(*_SANDBOX, "--chdir", clone, *TRIVIAL["command"], stdin=b"a goal\n")

    with tempfile.TemporaryDirectory(dir=bench.root.parent) as clones:
        return timed(lambda: [run_in(f"{clones}/{number}") for number in range(count)])


def runner_for(bench: Bench, name: str = "runner") -> tuple[JobRunner, str]:
    runner = JobRunner(Workspace(bench.root), bench.root.parent / name, str(uuid.uuid4()))
    runner.store.import_commit(head := bench.git("rev-parse", "HEAD"))
    return runner, head


def _checkout() -> Iterator[Row]:
    with Bench() as bench:
        bench.git("config", "gc.auto", "0")
        bench.fill(10_000)
        runner, start = runner_for(bench)
        runner.store.import_commit(other := bench.commit({"d2/e100/f5000.txt": "changed"}))
        bench.git("gc", "--quiet")
        checkout, clone = runner.checkouts.at("job-0"), bench.root.parent / "clone"
        checkout.folder.mkdir()

        def lay(commit: str) -> None:
            checkout.lay(commit)
            checkout.open_to_agent(str(runner.store.path / "objects"), identity_of("Agent"), [])

        def after_a_job(commit: str) -> float:
            (checkout.tree / "d0/e1/f50.txt").write_text("edited")
            (checkout.tree / "d0/e2/f100.txt").unlink()
            (checkout.tree / "d1/left-over").write_text("new")
            seconds = timed(lambda: lay(commit))
            assert not bench.git("-C", str(checkout.tree), "status", "--porcelain", "--ignored")
            return seconds

        same, moved, clones = [], [], []
        lay(start)
        for _ in range(9):
            same.append(after_a_job(start))
            start, other = other, start
            moved.append(after_a_job(start))
            clones.append(timed(lambda: bench.run("git", "clone", "--quiet", ".", str(clone))))
            shutil.rmtree(clone)
    warm, elsewhere, fresh = map(statistics.median, (same, moved, clones))
    yield compared("Warm checkout, 10,000 files", warm, fresh, "`git clone`", 0.3)
    yield compared("The same, moving to another commit", elsewhere, fresh, "`git clone`", None)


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
