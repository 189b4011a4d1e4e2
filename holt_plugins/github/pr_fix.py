"""pr-fix.json: an agent's answers to the review threads of a pull request."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from holt.api import HoltError
from holt.untrusted import read_object

FILE = "pr-fix.json"
_ICONS = {"fixed": "✅", "wontfix": "⚠️", "need-info": "❓"}


def _list_of(fields: dict[str, Any], optional: str = "") -> dict[str, Any]:
    required = [name for name in fields if name != optional]
    item = {"type": "object", "properties": fields, "required": required}
    return {"type": "array", "items": {**item, "additionalProperties": False}}


#: What agents are shown.
SCHEMA = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    "type": "object",
    "properties": {
        "review_replies": _list_of(
            {
                "comment_id": {"type": ["integer", "string"]},
                "status": {"enum": list(_ICONS)},
                "message": {"type": "string"},
                "action_taken": {"type": ["string", "null"]},
            },
            optional="action_taken",
        ),
        "checks": _list_of(
            {
                "name": {"type": "string"},
                "conclusion": {"enum": ["failure", "success", "cancelled"]},
                "fix_status": {"enum": ["fixed", "unfixed", "not-applicable"]},
                "message": {"type": "string"},
            }
        ),
    },
    "anyOf": [{"required": ["review_replies"]}, {"required": ["checks"]}],
    "additionalProperties": False,
}


@dataclass(frozen=True)
class Reply:
    comment_id: int
    text: str


def read_replies(folder: Path | None) -> list[Reply]:
    if folder is None or (found := read_object(folder, FILE)) is None:
        return []
    if not found.keys() & {"review_replies", "checks"}:
        raise _invalid(folder, "It has neither review_replies nor checks")
    entries = found.get("review_replies") or []
    if not isinstance(entries, list):
        raise _invalid(folder, "review_replies is not a list")
    try:
        return [_reply(entry, f"review_replies[{index}]") for index, entry in enumerate(entries)]
    except ValueError as error:
        raise _invalid(folder, str(error)) from error


def _reply(entry: object, where: str) -> Reply:
    if not isinstance(entry, dict):
        raise ValueError(f"{where} is not an object")
    comment_id, status = (
        str(entry.get("comment_id")).strip().removesuffix(".0"),
        str(entry.get("status")).strip().lower(),
    )
    message, action = entry.get("message"), entry.get("action_taken")
    if not comment_id.isdecimal():
        raise ValueError(f"{where}.comment_id is not a number")
    if status not in _ICONS:
        raise ValueError(f"{where}.status is not one of {', '.join(_ICONS)}")
    if not isinstance(message, str):
        raise ValueError(f"{where}.message is not text")
    text = f"{_ICONS[status]} **{status.upper()}**: {message.strip()}"
    return Reply(int(comment_id), text + (f"\n\n**Action taken**: {action}" if action else ""))


def _invalid(folder: Path, why: str) -> HoltError:
    return HoltError(
        f"{FILE} is invalid", f"{why}.", f"Correct {folder / FILE}, then publish again."
    )
