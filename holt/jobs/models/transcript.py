"""What is known of an agent's run so far, from the JSON events that it prints."""

import abc
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from holt.text import first_line

_PROGRESS_WIDTH = 200


Trouble = Literal["bad_key", "usage_limit", "budget", "steps", "other"]


@dataclass(frozen=True)
class Usage:
    """A count of tokens. `input` counts the `cached` tokens too."""

    input: int
    cached: int
    output: int

    def cost(self, prices: Mapping[str, float]) -> float:
        """The cost in dollars, from prices for a million tokens."""
        fresh = (self.input - self.cached) * prices["input"]
        cached = self.cached * prices.get("cached_input", prices["input"])
        return round((fresh + cached + self.output * prices["output"]) / 1e6, 6)


class Transcript(abc.ABC):
    """Reads a program's events, and holds what is known of its run. None always means unknown.

    Set `is_complete` at its last event, with the agent's final `message`, or else with `trouble`
    and the provider's `error`.
    """

    def __init__(self, options: Mapping[str, Any], progress: Callable[[str], None]) -> None:
        self.options = options
        self.progress = progress
        self.is_complete = False
        self.message = ""
        self.trouble: Trouble | None = None
        self.error = ""
        self.model: str = options.get("model", "")
        self._usage: Usage | None = None
        self.cost_usd: float | None = None
        self._is_abandoned = False

    def _take(self, line: str) -> None:
        if self._is_abandoned:
            return
        try:
            self.on_event(json.loads(line))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            self.tell(line)  # not an event, or one from a version that we do not know

    @abc.abstractmethod
    def on_event(self, event: dict[str, Any]) -> None:
        """Update the attributes from one line of the program's stdout."""

    def count_tokens(self, input: int, cached: int, output: int) -> None:
        """Note the run's totals so far. `input` counts the `cached` tokens too."""
        if input or output:  # every real turn takes some, so zeros mean unknown
            self._usage = Usage(input, cached, output)

    def tell(self, text: str) -> None:
        """Report one step of the agent's, cut to a line."""
        if text.strip():
            self.progress(first_line(text, _PROGRESS_WIDTH))

    def abandon(self, trouble: Trouble, error: str = "") -> None:
        """Have the agent stopped now, since nothing good can come of the rest."""
        self.trouble, self.error, self._is_abandoned = trouble, error, True
