"""The `command` driver: any program that reads one JSON line and prints one JSON object."""

import json
from typing import Any

from holt.api import Artefact, Completed, Driver, Outcome, Workbench
from holt.text import compact_json, first_line, readable, tail

_EVIDENCE_BYTES = 5000


class CommandDriver(Driver):
    needs_command = True

    def run(self, bench: Workbench) -> Outcome:
        task = bench.task
        target = task.target or Artefact(type="GoalDefined", payload=task.goal)
        # Scripts grep this line for the first match of a key, so its form and order are fixed.
        request = {
            "claim_type": task.claim_type,
            "target_artefact": _record(target),
            "context_chain": [_record(artefact) for artefact in task.context],
        }
        stdin = compact_json(request).encode(errors="replace") + b"\n"
        done = bench.execute(bench.agent.command, stdin=stdin)
        last_words = done.stderr[-300:].decode(errors="replace").strip().rpartition("\n")[2]
        said = f": {last_words}" if last_words and not (done.stopped or done.hint) else ""
        if done.problem:
            return _failure(f"it {done.problem}{said}", done)
        text = done.stdout.decode("utf-8-sig", "replace")
        try:
            return _outcome(json.loads(text, strict=False))
        except (json.JSONDecodeError, RecursionError) as error:
            found = f"it begins {first_line(text, 60)!r}" if text.strip() else f"it is empty{said}"
            reason = f"its stdout is not exactly one JSON object; {found}"
            return _failure(reason, done, error=str(error))
        except ValueError as error:
            return _failure(f"its output is invalid: {error}", done)


def _record(artefact: Artefact) -> dict[str, Any]:
    return {**artefact.as_dict(), "payload": readable(artefact.payload)}


def _outcome(output: object) -> Outcome:
    if not isinstance(output, dict):
        raise ValueError("it is not a JSON object")
    for key in ("artefact_type", "summary"):
        if not isinstance(output.get(key), str) or not output[key]:
            raise ValueError(f"{key} must be a string, and not empty")
    payload = "" if output.get("artefact_payload") is None else output["artefact_payload"]
    if not isinstance(payload, str):
        raise ValueError("artefact_payload must be a string")
    usual = "Review" if output["artefact_type"] == "Review" else "Standard"
    structural_type = output.get("structural_type") or usual
    if structural_type not in Artefact.STRUCTURAL_TYPES:
        raise ValueError(f"structural_type must be one of {', '.join(Artefact.STRUCTURAL_TYPES)}")
    cost = output.get("cost_usd")
    is_cost = isinstance(cost, int | float) and not isinstance(cost, bool) and 0 <= cost < 1e9
    return Outcome(
        artefact_type=output["artefact_type"],
        structural_type=structural_type,
        payload=payload,
        summary=output["summary"],
        cost_usd=cost if is_cost else None,
    )


def _failure(reason: str, done: Completed, **more: str) -> Outcome:
    evidence = {
        "exit_code": done.exit_code,
        "stdout": tail(done.stdout, _EVIDENCE_BYTES),
        "stderr": tail(done.stderr, _EVIDENCE_BYTES),
    }
    return Outcome.failure(reason, evidence={**evidence, **more})
