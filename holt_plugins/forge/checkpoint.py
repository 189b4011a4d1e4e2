"""What a forge has done so far, kept in checkpoint.json so that it can be resumed."""

import dataclasses
import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import voluptuous as vol

from holt.api import HoltError
from holt.files import write_atomically
from holt.text import decode

FILE_NAME = "checkpoint.json"
ID = re.compile(r"arc-[A-Za-z0-9_-]{1,64}\Z")
_VERSION = 1
_MAX_BYTES = 16 * 1024 * 1024


@dataclass(frozen=True, kw_only=True)
class Record:
    """One task. `input_sha256` is of what was asked, and `sha256` of the file in research/."""

    status: str
    input_sha256: str = ""
    sha256: str = ""
    reason: str = ""
    cost_usd: float | None = None


_RECORD = {
    **dict.fromkeys(("status", "input_sha256", "sha256", "reason"), str),
    "cost_usd": vol.Any(None, int, float),
}
_SCHEMA = vol.Schema(
    {
        "schema_version": _VERSION,
        "id": vol.Match(ID),
        **dict.fromkeys(("plan_file", "plan_sha256", "enriched_sha256"), str),
        "exhaustive": bool,
        "max_total": vol.Any(None, vol.All(int, vol.Range(min=1))),
        "tasks": {str: _RECORD},
    },
    required=True,
    extra=vol.REMOVE_EXTRA,
)


@dataclass(kw_only=True)
class Checkpoint:
    """The names in `tasks` are only looked up. No path is ever made from one."""

    schema_version: int = _VERSION
    id: str
    plan_file: str = ""
    plan_sha256: str = ""
    enriched_sha256: str = ""
    exhaustive: bool = False
    max_total: int | None = None
    tasks: dict[str, Record] = field(default_factory=dict)

    def save(self, folder: Path) -> None:
        text = json.dumps(dataclasses.asdict(self), indent=2) + "\n"
        write_atomically(folder / FILE_NAME, text.encode(), 0o666)

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            with open(folder / FILE_NAME, "rb") as file:
                fields = _SCHEMA(json.loads(decode(file.read(_MAX_BYTES))))
        except (OSError, ValueError, RecursionError, vol.Invalid) as error:
            raise HoltError(
                "cannot read the checkpoint",
                f"{folder / FILE_NAME}: {str(error)[:200]}",
                "Repair it, or start again without --resume.",
            ) from error
        tasks = {name: Record(**record) for name, record in fields.pop("tasks").items()}
        return cls(tasks=tasks, **fields)
