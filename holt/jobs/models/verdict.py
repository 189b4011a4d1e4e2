"""A model's review: findings with severities, of which only the serious ones block."""

import json
import re
from dataclasses import dataclass
from typing import Any

from holt.jobs.outcome import Outcome
from holt.text import first_line

SEVERITIES = ("critical", "major", "minor")
_NOT_SERIOUS = ("minor", "low", "nit", "info", "suggestion")
_FENCED = re.compile(r"^```(?:json)?[ \t]*\r?\n(.*?)^```", re.DOTALL | re.MULTILINE)


def _object(**properties: Any) -> dict[str, Any]:
    # Strict structured output wants every key required, and no others allowed.
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


_TEXT = {"type": "string"}
_FINDING = _object(severity={**_TEXT, "enum": SEVERITIES}, location=_TEXT, message=_TEXT)
SCHEMA = json.dumps(_object(summary=_TEXT, findings={"type": "array", "items": _FINDING}))


@dataclass(frozen=True)
class _Finding:
    severity: str
    location: str
    message: str

    @property
    def blocks(self) -> bool:
        return self.severity not in _NOT_SERIOUS  # an unknown severity fails closed

    def __str__(self) -> str:
        place = f"{self.location}: " if self.location else ""
        return f"- [{self.severity}] {place}{self.message}"


def judge(message: str) -> Outcome:
    """The review that a last message stands for. One without a verdict is a failure."""
    try:
        summary, findings = _read(message)
    except ValueError as error:
        return Outcome.failure(f"it gave no verdict: {error}", evidence={"stdout": message[-5000:]})
    serious = [str(each) for each in findings if each.blocks]
    minor = [str(each) for each in findings if not each.blocks]
    notes = ["", "Optional:", *minor] if minor else []
    if serious:
        return Outcome.rejection("\n".join(serious + notes), summary or "rejected")
    return Outcome.approval("\n".join([summary or "approved", *notes]))


def _read(message: str) -> tuple[str, list[_Finding]]:
    candidates = [found for text in (message, *_FENCED.findall(message)) if (found := _parse(text))]
    if len(candidates) > 1:  # one of them may be quoted from the work under review
        raise ValueError("its last message holds more than one")
    if not candidates:
        raise ValueError(f"its last message was '{first_line(message)}'")
    [verdict] = candidates
    if not isinstance(verdict["findings"], list):
        raise ValueError("`findings` is not a list")
    return str(verdict.get("summary") or ""), [_finding(each) for each in verdict["findings"]]


def _parse(text: str) -> dict[str, Any] | None:
    try:
        found = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) and "findings" in found else None


def _finding(fields: Any) -> _Finding:
    if not isinstance(fields, dict) or not fields.get("severity") or not fields.get("message"):
        raise ValueError("a finding lacks its severity or its message")
    severity = str(fields["severity"]).strip().lower()
    return _Finding(severity, str(fields.get("location") or ""), str(fields["message"]))
