"""The private side of a running job: its checkout, its sandbox, and how processes are launched."""

import contextlib
import dataclasses
import functools
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from holt.config.secrets import Secrets, sandbox_environment
from holt.errors import HoltError, SandboxUnavailable
from holt.files import empty
from holt.jobs import leaks, objects, shell
from holt.jobs.job import Job
from holt.jobs.log import JobLog
from holt.jobs.network.access import NetworkAccess
from holt.jobs.process import Completed, Limits, LineHandler, Monitor, Stop
from holt.jobs.sandbox import (
    Capabilities,
    Launch,
    Process,
    Sandbox,
    Session,
    Share,
    Stream,
    open_session,
)
from holt.text import compact_json
from holt.workspace.agent_repository import SYSTEM_CONFIG
from holt.workspace.checkout import Checkout
from holt.workspace.store import Store, identity_of

_NOT_FOUND = re.compile(
    r"([\w.+-]+)['’]?: (?:command )?not found|(?:execvp|env:) ['‘]?([^\s:'’]+)['’]?: No such file"
    r"|(\S+): bad interpreter"
)
_OFFLINE = re.compile(
    rb"failure in name resolution|Could not resolve host|Network is unreachable|EAI_AGAIN"
)


class JobContext:
    """A running job's checkout, sandbox session, network and log.

    The runner and `setup` work with this; a driver gets a `Workbench` on top of it.
    """

    def __init__(
        self,
        job: Job,
        checkout: Checkout,
        sandbox: Sandbox,
        store: Store,
        *,
        environ: Mapping[str, str],
        secrets: Secrets,
        log: JobLog,
        stop: Stop,
        writable: bool,
    ) -> None:
        self.job = job
        self.checkout = checkout
        self.sandbox = sandbox
        self.capabilities = Capabilities.of(job.agent.sandbox)
        self.store = store
        self.environ = environ
        self.secrets = secrets
        self.log = log
        self.network = NetworkAccess(job.agent.network, environ, log.note)
        #: The folders that come first on PATH.
        self.path: list[str] = []
        #: The folders that are mounted beneath the checkout.
        self.layers: list[Path] = []
        #: What the sandbox said of the processes, to be recorded with the job.
        self.details: dict[str, Any] = {}
        #: When the checkout was last opened to the agent, by the file system's clock.
        self.opened_ns = 0
        #: Why the sandbox was unavailable, even if the driver caught the error.
        self.outage = ""
        self.tree = Share(checkout.tree, job.workdir, writable)
        self.inputs = Share(job.input_dir or _emptied(checkout.folder / "input"), "/holon/input")
        outputs = job.output_dir or _emptied(checkout.folder / "output")
        self.outputs = Share(outputs, "/holon/output", writable=True)
        self.workdir = sandbox.locate(self.tree)
        self._stop = stop
        #: What lasts as long as the job.
        self.held = contextlib.ExitStack()
        self.held.callback(self.network.close)
        needed = functools.partial(objects.needed_by, job, checkout)
        self._objects = Share(store.path / "objects", objects.TARGET, parts=needed)
        self._shares = [self._objects, self.inputs, self.outputs]
        if job.agent.build_context and not self.capabilities.needs_image:
            self._shares.append(Share(store.workspace.root / job.agent.build_context, "/app"))

    def close(self) -> None:
        try:
            self.held.close()
        except HoltError as error:  # the job's result stands, and `reap` tries again
            self.log.note(f"could not close the sandbox: {error.title}: {error.explanation}")

    @functools.cached_property
    def _session(self) -> Session:
        return self.held.enter_context(open_session(self.sandbox, self.job.agent))

    def can_layer(self, folder: Path) -> bool:
        """Whether what is moved from the checkout to this folder can be mounted beneath it."""
        if not self.capabilities.copy_on_write:
            return False
        asked = getattr(self.sandbox, "can_layer", None)
        is_near = folder.stat().st_dev == self.checkout.folder.stat().st_dev
        return is_near and (not asked or bool(asked(folder)))

    def open_checkout(self, lent: Sequence[str]) -> None:
        self.tree = dataclasses.replace(self.tree, common=tuple(lent))
        objects_at = self.sandbox.locate(self._objects)
        identity = identity_of(self.job.agent.name)
        self.checkout.open_to_agent(objects_at, identity, lent, self._head_below_uncommitted())
        self.opened_ns = (self.checkout.tree / ".git").stat().st_ctime_ns

    def _head_below_uncommitted(self) -> str:
        """The commit to show as HEAD in a rework, so that uncommitted work is uncommitted again.

        Otherwise a writer that checks out its last payload would lose that work. Empty if there was
        none.
        """
        job, task = self.job, self.job.task
        if not (job.is_writer and task.feedback and task.target):
            return ""
        named = self.store.find_commit(task.target.payload, job.start)
        is_below = named not in ("", job.start)
        return named if is_below and self.store.git("rev-parse", f"{job.start}^@") == named else ""

    def launch(
        self, argv: Sequence[str], env: Mapping[str, str], shares: Sequence[Share]
    ) -> Launch:
        """A process on the job's own terms."""
        proxy, forwards = self.network.for_launch()
        launch = self._launch(argv, {**proxy, **env}, [self.tree, *shares])
        return dataclasses.replace(launch, network=self.network.is_full, forwards=forwards)

    def launch_setup(
        self, argv: Sequence[str], env: Mapping[str, str], shares: Sequence[Share]
    ) -> Launch:
        """The launch of `setup` or `rebuild`, which may write to the checkout."""
        tree = dataclasses.replace(self.tree, writable=True)
        return self._launch(argv, env, [tree, *shares])

    def run(
        self,
        launch: Launch,
        limits: Limits,
        on_line: LineHandler | None = None,
        on_start: Callable[[Process], None] | None = None,
        on_output: Callable[[Stream, bytes], None] | None = None,
    ) -> Completed:
        """Run a process to its end, redacting what it prints and what it puts out.

        `on_output` gets what it prints in place of the log.
        """

        def log(stream: Stream, data: bytes) -> None:
            if stream == "stderr" or on_line is None:
                self.log.output(data)

        try:
            process = self._session.start(launch)
            monitor = Monitor(limits, self.secrets, on_output or log, on_line)
            done = monitor.until_done(process, self._stop, on_start)
        except SandboxUnavailable as error:
            self.outage = describe_outage(self.job.agent.sandbox, error)
            raise
        finally:
            leaks.scrub_folder(self.outputs.source, self.secrets, self.opened_ns)
        self.details.update(done.details)
        return self._explained(launch, done) if done.exit_code and not done.stopped else done

    def _explained(self, launch: Launch, done: Completed) -> Completed:
        if not launch.network and not launch.forwards and _OFFLINE.search(done.output):
            self.log.note("network: this agent has `network: none`; list there the hosts it needs")
        missing = _missing_programs(launch.argv, done)
        hint = self.sandbox.explain_missing(missing, launch.toolchains) if missing else ""
        if not hint:
            return done
        self.log.note(hint)
        return dataclasses.replace(done, hint=hint, problem=f"{done.problem}. {hint}")

    def _launch(
        self, argv: Sequence[str], env: Mapping[str, str], shares: Sequence[Share]
    ) -> Launch:
        job, root = self.job, self.store.workspace.root
        if self.layers:  # a driver may show the checkout in a second place
            layered = functools.partial(dataclasses.replace, layers=tuple(self.layers))
            shares = [layered(it) if it.source == self.tree.source else it for it in shares]
        return Launch(
            agent=job.agent,
            argv=argv,
            cwd=self.workdir,
            env={**self._environment(), **env},
            path=self.path,
            shares=[shares[0], *self._shares, *shares[1:]],
            toolchains=[root / Path(mount).expanduser() for mount in job.config.mounts],
            reuse=f"bid-{job.agent.name}" if job.is_bid else "",
            say=self.log.progress,
            is_stopped=lambda: bool(self._stop.reason),
        )

    def _environment(self) -> dict[str, str]:
        agent = self.job.agent
        variables = {
            **shell.variables(self.environ, on_host=not self.capabilities.needs_image),
            "HOLT_AGENT_NAME": agent.name,
            "HOLT_BASE_COMMIT": self.job.base,
            "HOLT_BIDDING_STRATEGY": agent.bidding_strategy,
            "HOLT_AGENT_COMMAND": compact_json(list(agent.command)),
            "HOLT_AGENT_BID_SCRIPT": compact_json(list(agent.bid_script)),
            "GIT_CONFIG_SYSTEM": f"{self.workdir}/.git/{SYSTEM_CONFIG}",
            # The checkout's owner need not be the sandbox's user.
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": "safe.directory",
            "GIT_CONFIG_VALUE_0": "*",
        }
        if agent.controller and self.job.is_bid:
            variables["HOLT_MODE"] = "controller"
        return {**variables, **self.job.env, **sandbox_environment(agent, self.environ)}


def _emptied(folder: Path) -> Path:
    empty(folder)
    return folder


def _missing_programs(argv: Sequence[str], done: Completed) -> list[str]:
    output = done.output[-8192:].decode(errors="replace")
    named = [name for groups in _NOT_FOUND.findall(output) for name in groups if name]
    if done.exit_code in (126, 127):
        named += programs_of(argv)
    return list(dict.fromkeys(named))


def programs_of(argv: Sequence[str]) -> list[str]:
    """The programs that a command starts, as far as its text shows."""
    if len(argv) != 3 or argv[0] != "sh":
        return list(argv[:1])
    try:
        parts = [shlex.split(part) for part in re.split(r"&&|\|\||[;|\n]", argv[2])]
    except ValueError:
        return []
    return [next((word for word in words if "=" not in word), "") for words in parts if words]


def describe_outage(sandbox: str, error: SandboxUnavailable) -> str:
    return f"the {sandbox} sandbox is unavailable: {error.title}. {error.explanation}".strip()
