"""What a run is asked to do."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

DEFAULT_OUT = "holt-output"
LOG_LEVELS = ("debug", "info", "progress", "minimal")


@dataclass(frozen=True, kw_only=True)
class RunRequest:
    """What to run.

    With no `workspace`, it is the repository that holds the current folder, or that folder.
    `commit` replaces its working tree as the base. `required` adds to the spec's required
    artifacts, and `metadata` to the manifest's. `write_context` makes the `context` folder, once
    the output folder is the run's own.
    """

    goal: str = ""
    spec: Path | None = None
    name: str = ""
    workspace: Path | None = None
    commit: str = ""
    context: Path | None = None
    write_context: Callable[[], None] | None = None
    out: Path = Path(DEFAULT_OUT)
    agent: str = ""
    agent_keys: Mapping[str, str] = field(default_factory=dict)  # as in holt.yml
    mounts: Sequence[Path] = ()
    image: str = ""
    sandbox: str = ""
    role: str = ""
    mode: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    log_level: str = "progress"
    required: Sequence[str] = ()
    metadata: Mapping[str, str] = field(default_factory=dict)
