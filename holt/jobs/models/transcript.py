"""What is known of an agent's run so far, from the JSON events that it prints."""

import abc
import json
from collections.abc import Callable, Mapping
from typing import Any, Literal

from holt.jobs.models.job import ModelJob
from holt.jobs.network.usage import Usage
from holt.jobs.process import Completed
from holt.jobs.sandbox import Process
from holt.text import first_line

_PROGRESS_WIDTH = 200


Trouble = Literal["bad_key", "usage_limit", "budget", "steps", "other"]


class Transcript(abc.ABC):
    """Reads a program's events, and holds what is known of its run. None always means unknown.

    Set `is_complete` at its last event, with the agent's final `message`, or else with `trouble`
    and the provider's `error`. `job` is set before the program starts.
    """

    job: ModelJob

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
        self._warnings: list[str] = []

    def _take(self, line: str) -> None:
        if self._is_abandoned:
            return
        try:
            self.on_line(line)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            self.tell(line)  # not an event, or one from a version that we do not know

    def on_line(self, line: str) -> None:
        """Read one line of the program's stdout, which is usually an event."""
        self.on_event(json.loads(line))

    @abc.abstractmethod
    def on_event(self, event: dict[str, Any]) -> None:
        """Update the attributes from one line of the program's stdout."""

    def on_start(self, process: Process) -> None:
        """Take the process of an invocation with `keep_stdin`, to write to it."""
        return

    def on_exit(self, done: Completed | None) -> None:
        """Take the program's end. `done` is None if its sandbox failed."""
        return

    def steer(self, prompt: str) -> bool:
        """Pass on a person's message within the turn, if that can be done. Any thread may call."""
        return False

    def worth_keeping(self, name: str, text: str) -> str | None:
        """What to save of a file of the conversation, if anything. Never settings or hooks."""
        return text

    def record(self, title: str, text: str) -> None:
        """Add to the whole transcript what is too long for the log, such as a tool's output."""
        self.job.bench.record(title, text)

    def count_tokens(self, input: int, cached: int, output: int) -> None:
        """Note the run's totals so far. `input` counts the `cached` tokens too."""
        if input or output:  # every real turn takes some, so zeros mean unknown
            self._usage = Usage(input, cached, output)

    def tell(self, text: str) -> None:
        """Report one step of the agent's, cut to a line."""
        if text.strip():
            self.progress(first_line(text, _PROGRESS_WIDTH))

    def step(self, text: str, given: Any = None) -> None:
        """Report a tool call, and record whatever of it, or of its input, that line leaves out."""
        self.tell(text)
        line = first_line(text, _PROGRESS_WIDTH)
        fields = given if isinstance(given, dict) else {"input": given or text.strip()}
        texts = {
            key: it if isinstance(it, str) else json.dumps(it, ensure_ascii=False)
            for key, it in fields.items()
        }
        unsaid = (f"{key}: {it}" for key, it in texts.items() if it not in line)
        self.record("Input", "\n".join(unsaid))

    def warn(self, text: str) -> None:
        """Tell the person of something that did not stop the job."""
        self._warnings.append(text)
        self.progress(f"warning: {text}")

    def abandon(self, trouble: Trouble, error: str = "") -> None:
        """Have the agent stopped now, since nothing good can come of the rest."""
        self.trouble, self.error, self._is_abandoned = trouble, error, True
