"""An instance with a million artefacts against smaller ones."""

import contextlib
import functools
import json
import os
import re
import select
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.harness import HOLT, NOTE, TRIVIAL, Bench, Row, alone, compared, medians, verdict
from holt.blackboard.records import new_id
from holt.instances.pidfile import wait_until

LARGE = int(os.environ.get("HOLT_BENCH_ARTEFACTS", "1000000"))
MEDIUM, SMALL = 20_000, 1000
_WORKERS = 9  # with the goal, ten artefacts to a workflow
_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_IDLE = {"Idle": {**TRIVIAL, "bids": {"Nothing": "claim"}}}
_MOST_SECONDS = 60


def measure() -> Iterator[Row]:
    with contextlib.ExitStack() as stack:
        large, medium, small = (stack.enter_context(contextlib.closing(Bench())) for _ in range(3))
        populate(small, SMALL // (_WORKERS + 1))
        importing_few = populate(medium, MEDIUM // (_WORKERS + 1))
        importing = populate(large, LARGE // (_WORKERS + 1))
        for work, rounds, most, other, action in (
            ("`forage --watch`", 11, 1.5, small, _holt("forage", "--watch", "-g", "hi")),
            ("`status`", 21, 1.2, small, _holt("status")),
            ("`hoard --limit 50`", 21, 1.2, small, _holt("hoard", "--limit", "50")),
            ("`status` of the oldest, by prefix", 21, 1.2, small, _status_of_oldest),
            ("Restart of the orchestrator and pups", 5, 1.5, small, _restart_processes),
            ("`down`, then `up`", 5, 1.3, medium, _restart_all),
        ):
            times = medians(rounds, *(functools.partial(action, it) for it in (large, other)))
            size = SMALL if other is small else MEDIUM
            yield compared(f"{work}, {LARGE:,} artefacts", *times, f"with {size:,}", most)
        yield _redis_memory(large, medium)
        yield from _streaming(large, importing, importing_few)


def _streaming(
    bench: Bench, importing: tuple[float, float], importing_few: tuple[float, float]
) -> Iterator[Row]:
    for command, most in ((("hoard", "-o", "jsonl"), None), (("export",), _MOST_SECONDS)):
        seconds, megabytes, size = _watched(bench, *command)
        work = f"`{' '.join(command)}`, {LARGE:,} artefacts"
        figure = f"{seconds:.0f} s and {megabytes:.0f} MB, writing {size / 1e9:.1f} GB"
        target = "< 100 MB" + (f", ≤ {most} s" if most else "")
        yield alone(work, figure, target, megabytes < 100 and seconds <= (most or seconds))
    figure, baseline = (f"{it[0]:.0f} s and {it[1]:.0f} MB" for it in (importing, importing_few))
    work, holds = f"`import`, {LARGE:,} artefacts", verdict(importing[0] <= _MOST_SECONDS)
    yield work, figure, f"{MEDIUM:,}: {baseline}", "", f"≤ {_MOST_SECONDS} s", holds


def populate(bench: Bench, workflow_count: int, workers: int = _WORKERS) -> tuple[float, float]:
    """Run one real workflow, then import copies of its export into a new instance.

    Return the seconds and megabytes that the import took.
    """
    worker = {**TRIVIAL, "command": ["sh", "-c", f"read -r _; {NOTE}"]}
    with bench.entered():
        bench.start(
            {f"Agent{n}": {**worker, "bids": {"GoalDefined": "claim"}} for n in range(workers)}
        )
        bench.holt("forage", "--wait", "--goal", "A goal of an ordinary length, for the record")
        exported = bench.holt("export").stdout.splitlines()
        bench.holt("destroy", "--yes")
        board = bench.start(_IDLE)
        _write_copies(file := bench.root.parent / "record.jsonl", exported, workflow_count)
        os.sync()
        seconds, megabytes, _ = _watched(bench, "import", str(file))
        file.unlink()
        assert sum(map(len, board._stores.pages("artefact"))) == workflow_count * (workers + 1)
        wait_until(lambda: not board._redis.info("persistence")["aof_rewrite_in_progress"], 600)
    return seconds, megabytes


def _write_copies(path: Path, exported: list[str], count: int) -> None:
    """Each copy has new IDs, and its place in listings and events is a second before the next's."""
    header, *records, _ = map(json.loads, exported)
    copied = [it for it in records if it["record"] != "config"]
    for number, line in enumerate(copied):
        is_event = line["record"] == "event"
        line.update({"id": f"<ms>-{number}"} if is_event else {"at_us": f"<{number}>"})
    text = "".join(json.dumps(it, separators=(",", ":")) + "\n" for it in copied).replace("%", "%%")
    text = re.sub(r'"<(\d+)>"', lambda it: f"%(ms)s{int(it[1]):03}", text).replace("<ms>", "%(ms)s")
    ids = set(_ID.findall(text))
    template = _ID.sub(r"%(\g<0>)s", text)
    counts = Counter(it["record"] for it in copied)
    totals = {kind: number * count for kind, number in counts.items()} | {"config": 0}
    with open(path, "w") as file:
        print(json.dumps(header), file=file)
        for age in range(count, 0, -1):
            names = {each: new_id() for each in ids}
            file.write(template % {**names, "ms": header["exported_at_ms"] - age * 1000})
        print(json.dumps({"record": "end", "counts": totals}), file=file)


def _holt(*words: str) -> Callable[[Bench], None]:
    return lambda bench: bench.run(HOLT, *words)


@functools.cache
def _oldest(bench: Bench) -> str:
    with bench.entered():
        return next(bench.board().artefacts()).id


def _status_of_oldest(bench: Bench) -> None:
    bench.run(HOLT, "status", _oldest(bench)[:13])


def _restart_processes(bench: Bench) -> None:
    """Until the orchestrator has heard from the new pups, which is also what `up` waits for."""
    with bench.entered():
        board = bench.board()
        before = board._redis.get(board._keys.pup)
        for service in ("orchestrator", "pups"):
            bench.process(service).kill()
        assert wait_until(lambda: board._redis.get(board._keys.pup) != before, 60)


def _restart_all(bench: Bench) -> None:
    bench.run(HOLT, "down")
    bench.run(HOLT, "up")


def _redis_memory(*benches: Bench) -> Row:
    sizes = []
    for bench in benches:
        with bench.entered():
            sizes.append(bench.process("redis").memory_info().rss / 1e6)
    ours, baseline = sizes
    figures = f"{ours:.0f} MB", f"with {MEDIUM:,}: {baseline:.0f} MB", f"{ours / baseline:.2f}x"
    holds = verdict(ours <= baseline * 1.3 and ours < 300)
    return f"Redis's memory, {LARGE:,} artefacts", *figures, "≤ 1.3x, < 300 MB", holds


def _watched(bench: Bench, *command: str) -> tuple[float, float, int]:
    """A command's seconds, its megabytes at the most, and the bytes that it printed.

    The high-water mark is the program's own; `ru_maxrss` would count its parent's too.
    """
    began, size, peak = time.monotonic(), 0, 0
    argv = [HOLT, *command, "--quiet"]
    with subprocess.Popen(argv, cwd=bench.root, env=bench.env, stdout=subprocess.PIPE) as process:
        assert process.stdout
        looked = 0.0
        while True:
            if select.select([process.stdout], [], [], 0.1)[0]:
                if not (chunk := os.read(process.stdout.fileno(), 1 << 20)):
                    break
                size += len(chunk)
            if time.monotonic() > looked + 0.1:
                looked, status = time.monotonic(), Path(f"/proc/{process.pid}/status").read_text()
                peak = max([peak, *map(int, re.findall(r"VmHWM:\s+(\d+)", status))])
    assert process.returncode == 0 and peak
    return time.monotonic() - began, peak * 1024 / 1e6, size
