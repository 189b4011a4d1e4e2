"""What a coding agent's driver is given, and the command line that it makes of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from holt.jobs.models import verdict
from holt.jobs.models.conversation import Conversation
from holt.jobs.models.credentials import Credential
from holt.jobs.models.trusted import TrustedFiles
from holt.jobs.prompts import Prompts
from holt.jobs.workbench import Workbench

MAX_RETRIES = 8


@dataclass(frozen=True, kw_only=True)
class ModelJob:
    """What a driver builds its command from. Paths and the URL are those inside the sandbox.

    `conversation` is None if none is kept. `skills_path` holds a `skills` folder, if the agent has
    any. Each of `mcp_servers` has a `command` and `args`, or a `type`, a `url` and `headers`.
    """

    bench: Workbench
    prompts: Prompts
    prompt_folder: str
    executable: str
    credential: Credential
    url: str
    dummy_key: str
    conversation: Conversation | None = None
    skills_path: str = ""
    mcp_servers: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    _files: TrustedFiles | None = None

    @property
    def options(self) -> Mapping[str, Any]:
        return self.bench.agent.options

    @property
    def verdict_schema(self) -> str:
        """The JSON Schema that a reviewer's last message must fit. Empty for any other job."""
        return verdict.SCHEMA if self.bench.task.claim_type == "review" else ""

    @property
    def max_retries(self) -> int:
        return int(self.options.get("max_retries", MAX_RETRIES))

    @property
    def can_be_told(self) -> bool:
        """Whether a person's message may come, and could be written to the running program."""
        return self.bench._job.inbox.is_open and self.bench.capabilities.streams_stdin

    def start_folder(self, command: Sequence[str]) -> str:
        """A copy of the base commit if a command names one of its files, else ''."""
        return self._files.start_folder(command) if self._files else ""

    def write_file(self, name: str, text: str) -> str:
        """Give the program a read-only file, which ends with the job. Return its path."""
        assert self._files
        on_host, inside = self._files.given
        (on_host / name).write_text(text, errors="replace")
        return f"{inside}/{name}"

    def next_prompt(self) -> str:
        """What a person has said during the turn that just ended, as a prompt. Empty if nothing."""
        texts = self.bench._job.inbox.take(is_last=True)
        if prompt := self._quote(texts):
            self.bench.record("Prompt", prompt)
        return prompt

    def _quote(self, texts: Sequence[str]) -> str:
        if not texts:
            return ""
        said = "\n\n".join(self.bench._context.secrets.redact(texts))
        return (
            f"# A message from the person who set the goal\n\n{said}\n\n"
            "Act on it, from the checkout as it is now. Your last message must still be about the "
            "whole of your work.\n"
        )


@dataclass(frozen=True)
class Invocation:
    """A command line, with its variables and its stdin.

    With `keep_stdin`, the transcript's `on_start` gets the process, to write more to it.
    """

    argv: Sequence[str]
    env: Mapping[str, str]
    stdin: str
    keep_stdin: bool = False
