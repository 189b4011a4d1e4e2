"""What is known of an agent's run so far, from the JSON events that it prints."""

import abc
import enum
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import astuple, dataclass
from typing import Any, Self

from holt.text import first_line

_PROGRESS_WIDTH = 200


class Trouble(enum.Enum):
    BAD_KEY = enum.auto()
    USAGE_LIMIT = enum.auto()
    BUDGET = enum.auto()
    STEPS = enum.auto()
    OTHER = enum.auto()


@dataclass(frozen=True)
class Usage:
    """`input` counts the `cached` tokens too."""

    input: int
    cached: int
    output: int

    @classmethod
    def total(cls, parts: Iterable[Self]) -> Self | None:
        """None if there is nothing to count, since every real turn takes tokens."""
        sums = [sum(column) for column in zip(*map(astuple, parts), strict=True)]
        return cls(*sums) if any(sums) else None

    def cost(self, prices: Mapping[str, float]) -> float:
        """In dollars, from prices for a million tokens."""
        fresh = (self.input - self.cached) * prices["input"]
        cached = self.cached * prices.get("cached_input", prices["input"])
        return round((fresh + cached + self.output * prices["output"]) / 1e6, 6)


class Transcript(abc.ABC):
    """`message` is the agent's last word once `is_complete`. None always means unknown."""

    def __init__(self, options: Mapping[str, Any], progress: Callable[[str], None]) -> None:
        self.options = options
        self.progress = progress
        self.is_complete = False
        self.message = ""
        self.trouble: Trouble | None = None
        self.error = ""
        self.model: str = options.get("model", "")
        self.usage: Usage | None = None
        self.cost_usd: float | None = None
        self.is_abandoned = False

    def take(self, line: str) -> None:
        if self.is_abandoned:
            return
        try:
            self._on_event(json.loads(line))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            self._tell(line)  # not an event, or one from a version that we do not know

    @abc.abstractmethod
    def _on_event(self, event: dict[str, Any]) -> None: ...

    def _tell(self, text: str) -> None:
        if text.strip():
            self.progress(first_line(text, _PROGRESS_WIDTH))

    def _abandon(self, trouble: Trouble, error: str = "") -> None:
        """Have the agent stopped now, since nothing good can come of the rest."""
        self.trouble, self.error, self.is_abandoned = trouble, error, True
