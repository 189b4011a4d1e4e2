"""A job as it is asked for, and what comes back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from holt.config.model import Agent, Config
from holt.jobs.inbox import Inbox
from holt.jobs.outcome import Outcome, Task


@dataclass(frozen=True, kw_only=True)
class Job:
    """One agent's piece of work.

    `base` is where the whole piece of work began, `start` where this job does. Both are commits in
    the store, or '' for none. A writer's work is kept at `ref`. Without `input_dir` and
    `output_dir`, the job gets empty ones that do not outlive it. Prompts that the driver saved are
    kept as `prompts_stem` plus `.system.md` and `.user.md`. A coding agent takes up the
    `earlier_conversation`, saves its own at `conversation_path`, and tells `on_cost` as it spends.
    """

    id: str
    agent: Agent
    config: Config
    task: Task
    base: str
    start: str
    ref: str
    log_path: Path | None = None
    prompts_stem: Path | None = None
    workdir: str = "/workspace"
    input_dir: Path | None = None
    output_dir: Path | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    is_bid: bool = False
    conflicts: Sequence[str] = ()  # the files in which its writer was given conflict markers
    base_branch: str = ""  # the user's branch that `base` was taken from, if known
    purpose: str = "job"  # only jobs of the same purpose take over each other's checkouts
    inbox: Inbox = field(default_factory=Inbox)
    conversation_path: Path | None = None
    earlier_conversation: Path | None = None
    on_cost: Callable[[float], None] = lambda usd: None

    @property
    def is_writer(self) -> bool:
        return self.agent.writable and self.task.claim_type != "review" and not self.is_bid


@dataclass(frozen=True, kw_only=True)
class JobResult:
    """What a job came to.

    `commit` is all of a writer's work, and for any other job where it started. `objection` says why
    the work is unacceptable whatever the gates might think. `outage` says why the sandbox was
    unavailable, in which case the job should run again.
    """

    outcome: Outcome
    commit: str = ""
    tree: str = ""
    payload_commit: str = ""
    refs: tuple[str, ...] = ()
    objection: str = ""
    outage: str = ""
