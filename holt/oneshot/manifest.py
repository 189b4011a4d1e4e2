"""manifest.json and summary.md: what a run came to."""

import json
import time
from dataclasses import dataclass, field
from typing import Any

from holt import __version__
from holt.config.secrets import Secrets
from holt.errors import EXIT_FAILED, EXIT_INTERRUPTED, EXIT_WAITING
from holt.oneshot.output import OutputFolder
from holt.parsing.spec import MANIFEST, SUMMARY

_EXIT_CODES = {"success": 0, "failure": EXIT_FAILED, "needs_human": EXIT_WAITING}
_UNFINISHED = "the run did not finish"


@dataclass
class Report:
    """What a run came to.

    Filled in as the run goes. Until it is told otherwise, it reports a failure.
    """

    metadata: dict[str, Any]
    outcome: str = "failure"
    error: str = _UNFINISHED
    summary: str = ""
    is_limited: bool = False
    is_interrupted: bool = False
    base: dict[str, Any] = field(default_factory=dict)
    changed_files: int = 0
    cost_usd: float | None = None
    usage: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    secrets: Secrets = field(default_factory=Secrets)
    started: float = field(default_factory=time.monotonic)

    @property
    def exit_code(self) -> int:
        return EXIT_INTERRUPTED if self.is_interrupted else _EXIT_CODES[self.outcome]

    def fail(self, reason: str) -> None:
        """Record a failure. An earlier reason stays first: it is likely to be the cause."""
        earlier = [self.error] if self.error not in ("", _UNFINISHED) else []
        self.outcome, self.error = "failure", "; ".join([*earlier, reason])

    def write(self, out: OutputFolder, status: str) -> None:
        out.write(SUMMARY, self.secrets.redact(self._summary()))
        seconds = round(time.monotonic() - self.started, 2)
        manifest = {
            "version": "v1",
            "status": status,
            "outcome": self.outcome,
            **({"error": self.error} if self.error else {}),
            "limited": self.is_limited,
            "duration": f"{seconds:g}s",
            "duration_seconds": seconds,
            "artifacts": sorted({MANIFEST, *out.artifacts()}),
            "base": self.base,
            "changed_files": self.changed_files,
            "cost_usd": self.cost_usd,
            "usage": self.usage,
            "warnings": self.warnings,
            "metadata": {"version": __version__, **self.metadata},
        }
        out.write(MANIFEST, json.dumps(self.secrets.redact(manifest), indent=2) + "\n")

    def _summary(self) -> str:
        """The text of summary.md: the agent's own, with the failure added if there was one."""
        if self.outcome != "failure":
            return self.summary or f"# {self.metadata['name']}\n\nThe agent left no summary.\n"
        if not self.summary:
            return f"# The run failed\n\n{self.error}\n"
        return f"{self.summary.rstrip()}\n\n---\n\n**The run failed:** {self.error}\n"
