"""What a job on Kubernetes costs: its time, the bytes sent for it, and its share of the host."""

import contextlib
import json
import os
import sys
import uuid
from collections import Counter
from collections.abc import Iterator

import psutil

from benchmarks.harness import NOTE, TRIVIAL, Bench, Row, compared, medians, noted, verdict
from holt.api import Agent, Config, Task, Workspace
from holt.instances.pidfile import wait_until
from holt.jobs.job import Job
from holt.jobs.runner import JobRunner
from holt.workspace.store import identity_of
from tests.cluster import cluster
from tests.cluster.base import POD, counting_bytes

_AT_ONCE = 50


def measure() -> Iterator[Row]:
    with contextlib.ExitStack() as held:
        try:
            if os.environ.get("CLUSTER") != "existing":
                held.enter_context(cluster.started())
        except AssertionError as error:
            print(f"With no cluster, Kubernetes is not measured: {error}", file=sys.stderr)
            return
        yield from _one_job()
        yield from _many_jobs()


def _one_job() -> Iterator[Row]:
    with Bench() as bench:
        bench.fill(20)
        runner = JobRunner(Workspace(bench.root), bench.root.parent / "runner", str(uuid.uuid4()))
        runner.store.import_commit(head := bench.git("rev-parse", "HEAD"))
        job = Job(
            id="job",
            agent=Agent(name="Echo", command=["sh", "-c", NOTE], **POD),
            config=Config(),
            task=Task(claim_type="exclusive", goal="a goal"),
            base=head,
            start=head,
            ref="refs/holt/unused",
        )

        def run_job() -> int:
            with counting_bytes() as sizes:
                outcome = runner.run(job).outcome
            assert outcome.status == "done", outcome.summary
            return sum(sizes)

        def run_pod() -> None:
            flags = ("--rm", "--attach", "--restart=Never", f"--image={cluster.IMAGE}")
            bench.run("kubectl", "run", f"plain-{uuid.uuid4().hex[:8]}", *flags, "--", "true")

        ours, plain = medians(7, run_job, run_pod)
        yield compared("Trivial job on Kubernetes", ours, plain, "`kubectl run --rm --attach`", 1.5)
        alone, store = run_job(), runner.store
        for number in range(100):
            blob = store.git("hash-object", "-w", "--stdin", stdin=os.urandom(200_000))
            tree = store.git("mktree", stdin=f"100644 blob {blob}\tfile\n".encode())
            store.keep(f"refs/holt/{number}", store.commit(tree, [head], "Work", identity_of("A")))
        ratio = (beside := run_job()) / alone
        figures = (f"{beside:,} bytes", f"with none: {alone:,} bytes", f"{ratio:.2f}x")
        yield (
            "Sent for a job, beside 20 MB of other work",
            *figures,
            "≤ 1.01x",
            verdict(ratio <= 1.01),
        )
        runner.reap()


def _many_jobs() -> Iterator[Row]:
    with Bench() as bench:
        sleeper = {**TRIVIAL, **POD, "command": ["sh", "-c", "echo asleep >&2; sleep 9999"]}
        team = {"version": "1.0", "agents": {"Sleeper": {**sleeper, "max_concurrent": _AT_ONCE}}}
        team["orchestrator"] = {"max_running_jobs": _AT_ONCE}
        bench.head = bench.commit({"holt.yml": json.dumps(team)})
        bench.holt("up", "--runtime", "local")
        board, pups, logs = bench.board(), bench.process("pups"), bench.instance()._folder / "logs"

        def grow(added: int, to: int) -> list[float]:
            for _ in range(added):
                bench.set_goal(board)
            assert wait_until(
                lambda: sum("asleep" in it.read_text() for it in logs.glob("jobs/*/*.log")) >= to,
                900,
            )
            return _footprint(pups)

        one, many = grow(1, 1), grow(_AT_ONCE - 1, _AT_ONCE)
        asking = ("get", "pods", "-lholt.agent=sleeper", "-ojsonpath={..nodeName}")
        spread = " + ".join(map(str, Counter(cluster.kubectl(*asking).split()).values()))
        memory, threads, files, own_files = (
            (b - a) / (_AT_ONCE - 1) for a, b in zip(one, many, strict=True)
        )
        figure = f"{memory / 1e6:.1f} MB, {threads:.1f} threads, {files:.1f} descriptors"
        work = f"Each of {_AT_ONCE} sleeping jobs ({spread} on the nodes), on the host"
        yield noted(work, f"{figure} ({own_files:.1f} in the pups)")


def _footprint(pups: psutil.Process) -> list[float]:
    """Memory, threads and descriptors, with those of each `kubectl`; and its own descriptors."""
    family = [pups, *pups.children(recursive=True)]
    each = [(it.memory_full_info().pss, it.num_threads(), it.num_fds()) for it in family]
    return [*map(sum, zip(*each, strict=True)), pups.num_fds()]
