"""Records in the words that a person would use, with no JSON and no internal names."""

import json
import re
from collections.abc import Iterator
from typing import Any

from holt.api import Workflow
from holt.service.records import APPROVAL_REQUEST, TASK_CONTEXT, Node

_NAMES = {
    APPROVAL_REQUEST: "Request for approval",
    TASK_CONTEXT: "News of the other tasks",
    "GoalDefined": "Goal",
    "SplitRequest": "Request for tasks",
    "JudgeRequest": "Request for a judgement",
}
_KEYS = {"exit_code": "exit status", "stdout": "output", "stderr": "error output"}
_TONES = {"succeeded": "good", "failed": "bad", "running": "work", "waiting": "wait"}
_RESULT_LINE = re.compile(r'\{[^\n]{0,200}?"artefact_(?:type|payload)"[^\n]*')


def name_of(node: Node) -> str:
    if node.structural_type in ("Failure", "Answer", "Review"):
        return node.structural_type
    if node.type in _NAMES or node.structural_type == "Question":
        return _NAMES.get(node.type, "Question")
    return f"{node.type} v{node.version}"


def author_of(node: Node) -> str:
    return {"user": "you", "orchestrator": "Holt"}.get(node.role, node.role)


def tone_of_state(workflow: Workflow) -> str:
    """The colour of a workflow, or of anything else with its `state` and `phase`."""
    is_idle = workflow.phase in ("queued", "blocked", "discarded")
    return "idle" if is_idle else _TONES.get(workflow.state, "idle")


def plain(text: str) -> str:
    """Text as it is, unless it is a JSON object or list: then one line for each of its values."""
    value = _parsed(text)
    try:
        return text if value is None else "\n".join(_lines(value))
    except RecursionError:
        return text


def plain_log(text: str) -> str:
    """A log in which the line of JSON that is a script's result is put in words."""

    def in_words(found: re.Match[str]) -> str:
        if not isinstance(result := _parsed(found[0]), dict):
            return found[0]
        return f"[result] {result.get('artefact_type')}: {result.get('summary', '')}"

    return _RESULT_LINE.sub(in_words, text)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text) if text.lstrip()[:1] in ("{", "[") else None
    except (ValueError, RecursionError):
        return None


def _lines(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            name, lines = _KEYS.get(key, key.replace("_", " ")), list(_lines(item))
            if len(lines) == 1 and not lines[0].startswith("- "):
                yield f"{name}: {lines[0]}"
            elif lines:
                yield from (f"{name}:", *(f"  {line}" for line in lines))
    elif isinstance(value, list) and all(isinstance(it, str) and it.isidentifier() for it in value):
        yield from [", ".join(value)] * bool(value)
    elif isinstance(value, list):
        for item in value:
            yield from (("  " if n else "- ") + line for n, line in enumerate(_lines(item)))
    elif value is not None:
        yield from str(value).strip("\n").splitlines()
