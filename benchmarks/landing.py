"""The merge queue against landing one by one, and a graph of tasks against its ideal schedule."""

import json
import math
import random
from collections.abc import Iterator
from typing import Any

from benchmarks.harness import HOLT, NOTE, TRIVIAL, Bench, Row, await_events, compared, timed

_RESULTS, _GATE_SLOTS = 20, 4
_TASKS, _AGENT_SLOTS, _LAYERS = 100, 8, 5
_OWN_FILE = 'read -r _; name=$(mktemp -u XXXXXXXX); echo "$name" >"$name"'


def measure() -> Iterator[Row]:
    queued, serial = _land(at_once=True), _land(at_once=False)
    work = f"Landing {_RESULTS} results, with a 1 s gate and {_GATE_SLOTS} slots"
    yield compared(work, queued, serial, "one by one", 0.4)
    work = f"A graph of {_TASKS} tasks, with 1 s agents and {_AGENT_SLOTS} slots"
    # No chain is longer than the layers, so the slots alone decide the ideal.
    ideal = max(math.ceil(_TASKS / _AGENT_SLOTS), _LAYERS)
    yield compared(work, _graph({}), ideal, "its ideal schedule", 1.5)
    gated = _graph({"Gate": _gate("true", _AGENT_SLOTS)})
    yield compared("The same, with a trivial gate", gated, ideal, "its ideal schedule", 1.5)


def _writer(first: str) -> dict[str, Any]:
    command = ["sh", "-c", f"{first}; {_OWN_FILE}; {NOTE}"]
    return {
        **TRIVIAL,
        "command": command,
        "workspace": {"mode": "rw"},
        "max_concurrent": _AGENT_SLOTS,
    }


def _gate(text: str, slots: int) -> dict[str, Any]:
    return {
        "driver": "check",
        "command": ["sh", "-c", text],
        "bids": {"CodeCommit": "review"},
        "max_concurrent": slots,
    }


def _land(*, at_once: bool) -> float:
    with Bench() as bench:
        gate = _gate("[ ! -e moved ] || sleep 1", _GATE_SLOTS)  # slow only once main has moved
        board = bench.start({"Coder": _writer("true"), "Gate": gate})
        cursor = board.cursor()
        ids = [bench.set_goal(board)[0] for _ in range(_RESULTS)]
        await_events(board, cursor, "workflow_finished", _RESULTS, state="succeeded")
        moved = bench.commit({"moved": "on\n"})
        batches = [ids] if at_once else [[it] for it in ids]
        # One shell runs them all, so that the baseline does not pay for starting holt each time.
        lines = "".join(f"land --onto main {' '.join(batch)}\n" for batch in batches)
        seconds = timed(lambda: bench.run(HOLT, stdin=lines.encode()))
        assert bench.git("rev-list", "--count", f"{moved}..main") == str(_RESULTS)
        return seconds


def _graph(gates: dict[str, Any]) -> float:
    dice, width = random.Random(1), _TASKS // _LAYERS
    tasks = []
    for number in range(_TASKS):
        above = range((number // width - 1) * width, number // width * width)
        after = dice.sample(above, 2) if number >= width else []
        tasks.append({"id": f"t{number}", "goal": "a task", "after": [f"t{it}" for it in after]})
    with Bench() as bench:
        bench.start({"Coder": _writer("sleep 1"), **gates})
        (file := bench.root.parent / "tasks.yml").write_text(json.dumps({"tasks": tasks}))
        seconds = timed(lambda: bench.run(HOLT, "forage", "--wait", "--tasks", str(file)))
        assert bench.git("rev-list", "--count", "--branches=holt", "^main") == str(_TASKS)
        return seconds
