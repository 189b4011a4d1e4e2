"""What the prompts of a job are made from."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from holt.config.model import Agent
from holt.jobs.outcome import Task


class PromptSource(Protocol):
    """The part of a `Workbench` that prompts read."""

    agent: Agent
    task: Task
    is_writer: bool
    input_dir: Path
    workdir: str
    input_path: str
    output_path: str
    _protect: Sequence[str]

    def _recent_subjects(self, count: int) -> list[str]: ...

    def diff(self) -> str: ...

    def list_files(self, *, at_base: bool = False) -> Mapping[str, str]: ...

    def read_file(self, path: str, *, at_base: bool = False) -> bytes | None: ...
