"""The Sandbox protocol: where a job's processes run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from holt.config.model import Agent

Stream = Literal["stdout", "stderr"]


@dataclass(frozen=True)
class Share:
    """A host folder or file that must appear at `target`, by a mount or by a copy.

    What a process writes to a writable share must be back at `source` when `wait` returns.
    """

    source: Path
    target: str
    writable: bool = False


@dataclass(frozen=True, kw_only=True)
class Site:
    """On whose behalf a sandbox works.

    `owner` names the instance or run, for marking and later reaping what it starts. `hidden`
    lists host paths that must stay unseen, even inside a share or a system folder.
    """

    owner: str
    workspace: Path
    hidden: Sequence[Path] = ()


@dataclass(frozen=True, kw_only=True)
class Launch:
    """One process to run, with all that it may see. Paths are as `Sandbox.locate` gave them.

    The sandbox adds HOME and PATH to `env`; `path` goes first in the latter. `toolchains` are
    the host folders of `mounts`. Without `network`, only loopback exists. With it or without,
    each port in `forwards` must lead from 127.0.0.1 to a Unix socket on the host; on the host's
    own loopback it already does. Launches with the same non-empty `reuse` may share one warm
    environment.
    """

    agent: Agent
    argv: Sequence[str]
    cwd: str
    env: Mapping[str, str] = field(default_factory=dict)
    path: Sequence[str] = ()
    stdin: bytes = b""
    shares: Sequence[Share] = ()
    toolchains: Sequence[Path] = ()
    network: bool = True
    forwards: Mapping[int, Path] = field(default_factory=dict)
    reuse: str = ""


@dataclass(frozen=True)
class Exit:
    """How a process ended. `details` is recorded with the job, such as an image's digest."""

    code: int
    out_of_memory: bool = False
    details: Mapping[str, str] = field(default_factory=dict)


class Process(Protocol):
    def read(self, timeout: float) -> Sequence[tuple[Stream, bytes]] | None:
        """Output that arrives within `timeout` seconds, or None once there will be no more."""

    def kill(self) -> None:
        """End it and all that it started. May be called from any thread, more than once."""

    def wait(self) -> Exit:
        """Return once nothing of it is running and its shares are back on the host."""


class Sandbox(Protocol):
    """Subclass it to inherit the defaults. One object serves many jobs, on many threads."""

    def __init__(self, site: Site) -> None:
        """Must be cheap, and must not fail where the sandbox cannot run: `prepare` says that."""

    def prepare(self, agent: Agent, say: Callable[[str], None]) -> Mapping[str, str]:
        """Make ready to run this agent, or raise `HoltError`. Return facts such as its `image`."""
        return {}

    def fingerprint(self, agent: Agent) -> str:
        """Changes whenever the system that the agent runs on does, as an image's digest would."""
        return ""

    def locate(self, share: Share) -> str:
        """The path at which processes will find a share."""
        return share.target

    def start(self, launch: Launch) -> Process:
        """Start the process. A command that does not exist exits with 127."""

    def explain_missing(self, programs: Sequence[str], toolchains: Sequence[Path]) -> str:
        """What to change so that these programs, which work on the host, work in here."""
        return ""

    def reap(self) -> None:
        """End whatever this site's owner still has running, also from before a crash."""
        return
