"""The Sandbox protocol: where a job's processes run."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol, Self

from holt import plugins
from holt.config.model import Agent, Config
from holt.errors import HoltError

Stream = Literal["stdout", "stderr"]


@dataclass(frozen=True)
class Share:
    """A host folder or file that must appear at `target`, by a mount or by a copy.

    What a process writes to a writable share must be back at `source` when `wait` returns.
    Read-only shares with the same `content_key` hold the same bytes, so one copy serves them all.
    `layers` are for a sandbox with `copy_on_write`: folders, the lowest first, whose files show
    beneath those of `source` as in Linux's overlay file system. They must never be written to.

    Two fields help a sandbox that copies. `parts` gives smaller shares, beneath `target`, to copy
    instead of this one. `common` lists paths in it that many jobs have alike, which a cache suits.
    """

    source: Path
    target: str
    writable: bool = False
    content_key: str = ""
    layers: Sequence[Path] = ()
    parts: "Callable[[], Sequence[Share]] | None" = None
    common: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Site:
    """On whose behalf a sandbox works.

    `owner` names the instance or run, for marking and later reaping what it starts. `hidden`
    lists host paths that must stay unseen, even inside a share or a system folder. `options` holds
    its own keys in holt.yml. `helper_image` has Python 3, for any container of its own.
    """

    owner: str
    workspace: Path
    hidden: Sequence[Path] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    helper_image: str = Config.orchestrator_base_image


@dataclass(frozen=True, kw_only=True)
class Launch:
    """One process to run, with all that it may see. Paths are as `Sandbox.locate` gave them.

    The sandbox adds HOME and PATH to `env`; `path` goes first in the latter. `toolchains` are
    the host folders of `mounts`. Without `network`, only loopback exists. With it or without,
    each port in `forwards` must lead from 127.0.0.1 to a Unix socket on the host; on the host's
    own loopback it already does. Launches with the same non-empty `reuse` may share one warm
    environment. With `keep_stdin`, stdin stays open after `stdin` is sent, for `Process.write`.
    A start that takes long says why through `say`, and gives up once `is_stopped`.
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
    keep_stdin: bool = False
    say: Callable[[str], None] = lambda text: None
    is_stopped: Callable[[], bool] = lambda: False


@dataclass(frozen=True)
class Exit:
    """How a process ended. `details` is recorded with the job, such as an image's digest."""

    code: int
    out_of_memory: bool = False
    details: Mapping[str, str] = field(default_factory=dict)


class Process(Protocol):
    def read(self, timeout: float) -> Sequence[tuple[Stream, bytes]] | None:
        """Output that arrives within `timeout` seconds, or None once there will be no more."""

    def write(self, data: bytes | None) -> None:
        """Send more to the stdin of a launch with `keep_stdin`; None closes it.

        Any thread may call it, and it does not wait for the process to read.
        """
        raise HoltError("this sandbox cannot write to a running process")

    def kill(self) -> None:
        """End it and all that it started. May be called from any thread, more than once."""

    def wait(self) -> Exit:
        """Wait until nothing of it is running and its shares are back on the host."""


class Session(Protocol):
    """What one job's processes share, such as a pod."""

    def start(self, launch: Launch) -> Process:
        """Start a process, as `Sandbox.start` would."""


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """What a kind of sandbox can do. Holt asks this, and never goes by a sandbox's name."""

    #: It confines its processes, which then run on Linux whatever the host is.
    isolates: bool = True
    #: An agent may name an `image`.
    accepts_image: bool = True
    #: Every agent runs in an image, and the sandbox deals with `build.context` itself.
    needs_image: bool = False
    #: It honours `Launch.keep_stdin` and `Process.write`.
    streams_stdin: bool = False
    #: It honours `Share.layers`, wherever `Sandbox.can_layer` says so.
    copy_on_write: bool = False

    @classmethod
    def of(cls, sandbox: str) -> Self:
        """Those of the installed sandbox with this name."""
        return getattr(plugins.load(plugins.SANDBOXES, sandbox), "capabilities", cls())


class Sandbox(Protocol):
    """Where processes run. Subclass it to inherit the defaults.

    One object serves many jobs, on many threads.
    """

    capabilities: ClassVar[Capabilities] = Capabilities()
    #: Its keys under `sandboxes.NAME` in holt.yml, as a voluptuous schema.
    options: ClassVar[Mapping[Any, Any]] = {}

    def __init__(self, site: Site) -> None:
        """Note the site. It must be cheap, and leave it to `prepare` to say what cannot run."""

    def prepare(self, agent: Agent, say: Callable[[str], None]) -> Mapping[str, str]:
        """Make ready to run this agent, or raise `HoltError`. Return facts such as its `image`."""
        return {}

    def local_image(self, names: Sequence[str]) -> str:
        """The first of these images that needs no pull, for `doctor` to try the sandbox with."""
        return ""

    def session(self, agent: Agent) -> AbstractContextManager[Session]:
        """Open what one job's processes share. Holt leaves the block when the job ends."""
        return nullcontext(self)

    def fingerprint(self, agent: Agent) -> str:
        """Changes whenever the system that the agent runs on does, as an image's digest would."""
        return ""

    def can_layer(self, folder: Path) -> bool:
        """With `copy_on_write`: whether that works on this machine, for what is in a folder."""
        return True

    def can_forward(self, agent: Agent) -> bool:
        """Whether `Launch.forwards` will work for an agent that did not ask for any."""
        return True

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

    def orphans(self) -> Mapping[str, Callable[[], None]]:
        """For `gc`: what dead processes of this HOLT_HOME left, by name, and how to remove it."""
        return {}


def open_session(sandbox: Sandbox, agent: Agent) -> AbstractContextManager[Session]:
    """A job's session, also in a sandbox that does not inherit the default."""
    return sandbox.session(agent) if hasattr(sandbox, "session") else nullcontext(sandbox)
