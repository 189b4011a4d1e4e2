"""The orchestrator alone: how soon it makes a claim, and how many it decides."""

import multiprocessing
import statistics
from collections.abc import Iterator

from benchmarks.harness import (
    Bench,
    Row,
    await_events,
    bystanders,
    compared,
    paused,
    side_by_side,
    timed,
    verdict,
)
from holt.api import Instance

_CLAIMS = 5000


def measure() -> Iterator[Row]:
    yield from _latency()
    with Bench() as bench:
        board = bench.start(bystanders(10))
        with paused([bench.process("supervisor"), bench.process("orchestrator")]):
            for _ in range(_CLAIMS):
                _, cursor = bench.set_goal(board)
        keys = board._keys

        def until_all_are_decided() -> None:
            position = cursor
            while board._redis.scard(keys.open_workflows):
                board._redis.xread({keys.events: position}, 1, 100)
                position = board.cursor()

        rate = _CLAIMS / timed(until_all_are_decided)
        await_events(board, cursor, "claim_created", _CLAIMS)
        bare = _CLAIMS / _seconds_to_echo(bench, _CLAIMS)
    figures = (
        f"{rate:,.0f}",
        f"messages that a bare consumer answers: {bare:,.0f}",
        f"{rate / bare:.2f}x",
    )
    yield "Claims decided a second, 10 agents", *figures, "≥ 1,000", verdict(rate >= 1000)


def _seconds_to_echo(bench: Bench, count: int) -> float:
    """The time from a bare consumer's first answer to its last, with all the messages waiting."""
    redis = bench.board()._redis
    redis.xgroup_create("ping", "echo", mkstream=True)
    for _ in range(count):
        last = redis.xadd("ping", {"text": "a goal"})
    echo = multiprocessing.Process(target=_echo, args=[bench.instance()], daemon=True)
    echo.start()
    redis.xread({"pong": "0"}, 1, 5000)[0]

    def until_the_last() -> None:
        while not redis.xread({"pong": _just_before(last)}, 1, 1000):
            assert echo.is_alive()

    seconds = timed(until_the_last)
    echo.kill()
    return seconds


def _latency() -> Iterator[Row]:
    with Bench() as bench:
        board = bench.start(bystanders(3))
        redis = board._redis
        redis.xgroup_create("ping", "echo", mkstream=True)
        echo = multiprocessing.Process(target=_echo, args=[bench.instance()], daemon=True)
        echo.start()

        def round_trip() -> None:
            sent = redis.xadd("ping", {"text": "a goal"})
            redis.xread({"pong": _just_before(sent)}, 1, 5000)[0]

        def to_claim() -> None:
            goal_id, cursor = bench.set_goal(board)
            await_events(board, cursor, "claim_created", artefact_id=goal_id)

        ours, bare = (
            statistics.quantiles(it, n=100) for it in side_by_side(2000, to_claim, round_trip)
        )
        echo.kill()
    yield compared("Artefact to claim, p50", ours[49], bare[49], "stream round trip", 2.5)
    yield compared("Artefact to claim, p99", ours[98], bare[98], "stream round trip", None)


def _echo(instance: Instance) -> None:
    """The least that a consumer can do: read through its group, reply, and acknowledge."""
    redis = instance._connect().redis
    while True:
        for _, entries in redis.xreadgroup("echo", "echo", {"ping": ">"}, 1, 5000):
            for entry_id, fields in entries:
                redis.pipeline().xadd("pong", fields, entry_id).xack(
                    "ping", "echo", entry_id
                ).execute()


def _just_before(entry_id: str) -> str:
    milliseconds, sequence = map(int, entry_id.split("-"))
    return f"{milliseconds}-{sequence - 1}" if sequence else f"{milliseconds - 1}-999999"
