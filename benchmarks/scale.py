"""An instance with a million artefacts against one with a thousand."""

import contextlib
import json
import os
import re
import statistics
import subprocess
import time
from collections.abc import Iterator
from typing import Any

from benchmarks.harness import (
    HOLT,
    NOTE,
    TRIVIAL,
    Bench,
    Row,
    alone,
    compared,
    in_words,
    medians,
    noted,
)
from holt.blackboard.records import new_id
from holt.instances.pidfile import wait_until

LARGE = int(os.environ.get("HOLT_BENCH_ARTEFACTS", "1000000"))
SMALL = 1000
_RESTARTS = 3
_WORKERS = 9  # with the goal, ten artefacts to a workflow
_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def measure() -> Iterator[Row]:
    with contextlib.closing(Bench()) as small, contextlib.closing(Bench()) as large:
        populate(small, SMALL // (_WORKERS + 1))
        populate(large, LARGE // (_WORKERS + 1))
        for work, rounds, action in (
            ("`forage --watch`", 11, lambda it: it.run(HOLT, "forage", "--watch", "-g", "hi")),
            ("`status`", 11, lambda it: it.run(HOLT, "status")),
            ("`hoard --limit 50`", 11, lambda it: it.run(HOLT, "hoard", "--limit", "50")),
            ("Restart of the orchestrator and pups", 5, _restart_processes),
            ("`down`, then `up`", _RESTARTS, _restart_all),
        ):
            times = medians(rounds, *(lambda it=it, do=action: do(it) for it in (large, small)))
            yield compared(f"{work}, {LARGE:,} artefacts", *times, f"with {SMALL:,}", 1.5)
        yield _redis_loading(large)
        for command in (("hoard", "-o", "jsonl"), ("export",)):
            yield _streamed(large, command)


def populate(bench: Bench, workflow_count: int, workers: int = _WORKERS) -> None:
    """Run one real workflow, then store copies of all that it wrote, under new IDs."""
    worker = {**TRIVIAL, "command": ["sh", "-c", f"read -r _; {NOTE}"]}
    with bench.entered():
        team = {f"Agent{n}": {**worker, "bids": {"GoalDefined": "claim"}} for n in range(workers)}
        board = bench.start(team)
        redis, keys = board._redis, board._keys
        bench.holt("forage", "--wait", "--goal", "A goal of an ordinary length, for the record")
        template = json.dumps(list(_writes_behind(redis, keys)))
        ids = sorted(set(_ID.findall(template)))
        template = _ID.sub(lambda found: f"%({ids.index(found[0])})s", template.replace("%", "%%"))
        transaction = board._connection.transaction()
        for copy in range(1, workflow_count):
            for command in json.loads(template % {str(n): new_id() for n in range(len(ids))}):
                if command[0] == "ZADD" and command[2] > 1e12:
                    command[2] -= copy * 1_000_000  # each a second older than the last
                transaction.do(*command)
            if copy % 100 == 0:
                transaction.commit()
        transaction.commit()
        assert redis.zcard(keys.artefacts_by_time) == workflow_count * (workers + 1)
        wait_until(lambda: not redis.info("persistence")["aof_rewrite_in_progress"], 600)
        bench.holt("down")
        bench.start({"Idle": {**TRIVIAL, "bids": {"Nothing": "claim"}}})


def _writes_behind(redis: Any, keys: Any) -> Iterator[list[Any]]:
    indexes = (keys.artefacts_by_time, keys.artefact_ids, keys.workflows_by_time, keys.events)
    for key in redis.keys(keys.prefix + "*"):
        if not (_ID.search(key) or key in indexes):
            continue
        match redis.type(key):
            case "hash":
                yield ["HSET", key, *(it for pair in redis.hgetall(key).items() for it in pair)]
            case "string":
                yield ["SET", key, redis.get(key)]
            case "zset":
                members = redis.zrange(key, 0, -1, withscores=True)
                yield from (["ZADD", key, int(score), member] for member, score in members)
            case "stream":
                for _, fields in redis.xrange(key):
                    yield ["XADD", key, "*", *(it for pair in fields.items() for it in pair)]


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


def _redis_loading(bench: Bench) -> Row:
    """How much of a restart is Redis's own work, as its log has it."""
    with bench.entered():
        log = bench.instance()._service_log("redis").read_text()
        gigabytes = bench.board()._redis.info("memory")["used_memory"] / 1e9
    loads = re.findall(r"DB loaded from append only file: ([\d.]+)", log)[-_RESTARTS:]
    seconds = statistics.median(map(float, loads))
    return noted(f"Of that, Redis loading {gigabytes:.1f} GB", in_words(seconds))


def _streamed(bench: Bench, command: tuple[str, ...]) -> Row:
    """The high-water mark of the program itself; `ru_maxrss` would count its parent's too."""
    argv, began, lines, size, peak = [HOLT, *command, "--quiet"], time.monotonic(), 0, 0, 0
    with subprocess.Popen(argv, cwd=bench.root, env=bench.env, stdout=subprocess.PIPE) as process:
        assert process.stdout
        while chunk := process.stdout.read(1 << 18):
            lines, size = lines + chunk.count(b"\n"), size + len(chunk)
            with open(f"/proc/{process.pid}/status") as status:
                peak = max([peak, *map(int, re.findall(r"VmHWM:\s+(\d+)", status.read()))])
    assert process.returncode == 0 and lines >= LARGE and peak
    megabytes, seconds = peak * 1024 / 1e6, time.monotonic() - began
    figure = f"{megabytes:.0f} MB, writing {size / 1e9:.1f} GB in {seconds:.0f} s"
    work = f"`{' '.join(command)}`, {LARGE:,} artefacts"
    return alone(work, figure, "< 100 MB", megabytes < 100)
