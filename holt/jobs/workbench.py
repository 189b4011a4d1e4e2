"""What a driver works with: the task, the checkout, and a way to run processes on it."""

import dataclasses
import os
import re
import shlex
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from holt.config.model import expand_environment
from holt.durations import format_duration
from holt.files import empty
from holt.jobs.job import Job
from holt.jobs.log import JobLog
from holt.jobs.network.access import NetworkAccess, Relay
from holt.jobs.process import KEPT_OUTPUT, Completed, Limits, LineHandler, Stop, Watch
from holt.jobs.prompts import Prompts, compile_prompts
from holt.jobs.sandbox import Launch, Sandbox, Share, Stream
from holt.text import compact_json
from holt.workspace.checkout import Checkout
from holt.workspace.store import Store, identity_of

_NOT_FOUND = re.compile(
    r"([\w.+-]+)['’]?: (?:command )?not found|(?:execvp|env:) ['‘]?([^\s:'’]+)['’]?: No such file"
    r"|(\S+): bad interpreter"
)


class Workbench:
    """`workdir`, `input_path` and `output_path` are paths inside the sandbox.

    The driver writes files for the agent to `input_dir`, and finds the agent's in `output_dir`.
    `environ` is the host's environment, for reading credentials; the agent never gets it.
    """

    def __init__(
        self,
        job: Job,
        checkout: Checkout,
        sandbox: Sandbox,
        store: Store,
        *,
        environ: Mapping[str, str],
        log: JobLog,
        network: NetworkAccess,
        stop: Stop,
        writable: bool,
    ) -> None:
        self.agent = job.agent
        self.task = job.task
        self.environ = environ
        self.input_dir = job.input_dir or _emptied(checkout.folder / "input")
        self.output_dir = job.output_dir or _emptied(checkout.folder / "output")
        self._job = job
        self._checkout = checkout
        self._sandbox = sandbox
        self._store = store
        self._log = log
        self._network = network
        self._stop = stop
        self._deadline = time.monotonic() + job.agent.timeout
        self._path: list[str] = []
        self._details: dict[str, Any] = {}
        self._tree = Share(checkout.tree, job.workdir, writable)
        self._objects = Share(store.path / "objects", "/holt/objects")
        inputs = Share(self.input_dir, "/holon/input")
        outputs = Share(self.output_dir, "/holon/output", writable=True)
        self._shares = [self._objects, inputs, outputs]
        if job.agent.build_context and job.agent.sandbox != "docker":
            self._shares.append(Share(store.workspace.root / job.agent.build_context, "/app"))
        self.workdir = sandbox.locate(self._tree)
        self.input_path = sandbox.locate(inputs)
        self.output_path = sandbox.locate(outputs)

    def locate(self, share: Share) -> str:
        """Where a process will find a share that is passed to `execute`."""
        return self._sandbox.locate(share)

    def progress(self, text: str) -> None:
        """Say what the agent is doing, in the job's log and to whoever is watching."""
        self._log.progress(text)

    def prompts(self) -> Prompts:
        """What to tell a model about this job: the standing rules, and the work at hand."""
        return compile_prompts(self)

    def relay(self, upstream_base_url: str, secret: str) -> Relay:
        """Let the agent call one API, whatever its `network`, without ever holding the key.

        Give the agent the relay's `url` and `key`. On the host, that dummy is swapped for `secret`
        in the headers that carry keys. The relay ends with the job.
        """
        return self._network.relay(upstream_base_url, secret)

    def diff(self) -> str:
        """The patch from where the workflow began to the commit that is checked out."""
        trees = (self._store.tree_of(self._job.base), self._store.tree_of(self._job.start))
        patch = self._store.git.run("diff-tree", "--patch", "--find-renames", *trees).stdout
        return patch.decode(errors="replace")

    def read_file(self, path: str, *, at_base: bool = False) -> bytes | None:
        """A file of the checked-out commit or of the base, or None if it has no such file.

        Symlinks are followed as far as they stay inside that commit.
        """
        tree = self._store.tree_of(self._job.base if at_base else self._job.start)
        if "\n" in path:
            return None
        question = os.fsencode(f"{tree}:{path}\n")
        asking = ("cat-file", "--batch=%(objecttype)", "--follow-symlinks")
        answer = self._store.git.run(*asking, stdin=question, check=False).stdout
        kind, _, content = answer.partition(b"\n")
        return content[:-1] if kind == b"blob" else None

    def execute(
        self,
        argv: Sequence[str],
        *,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        shares: Sequence[Share] = (),
        idle_timeout: float | None = None,
        output_limit: int = KEPT_OUTPUT,
        on_line: LineHandler | None = None,
    ) -> Completed:
        """Run a process in the checkout, within what is left of the agent's `timeout`.

        With `on_line`, each line of stdout goes to it instead of the log. If it returns a
        number, the process has that many seconds left to exit.
        """
        left = max(self._deadline - time.monotonic(), 0)
        limits = Limits(timeout=left, idle_timeout=idle_timeout, output_bytes=output_limit)
        proxy, forwards = self._network.for_launch()
        launch = self._launch(
            argv, {**proxy, **(env or {})}, shares, stdin=stdin, forwards=forwards
        )
        done = self._run(launch, limits, on_line)
        if done.stopped == "timeout":
            problem = f"timed out after {format_duration(self.agent.timeout)}"
            done = dataclasses.replace(done, problem=problem)
        return done

    def _open_checkout(self, lent: Sequence[str]) -> None:
        self._checkout.open_to_agent(self.locate(self._objects), identity_of(self.agent.name), lent)

    def _launch(
        self, argv: Sequence[str], env: Mapping[str, str], shares: Sequence[Share], **more: Any
    ) -> Launch:
        return Launch(
            agent=self.agent,
            argv=argv,
            cwd=self.workdir,
            env={**self._environment(), **env},
            path=self._path,
            shares=[self._tree, *self._shares, *shares],
            toolchains=toolchains(self._job, self._store.workspace.root),
            network=self.agent.network == "full",
            reuse=f"bid-{self.agent.name}" if self._job.is_bid else "",
            **more,
        )

    def _run(self, launch: Launch, limits: Limits, on_line: LineHandler | None = None) -> Completed:
        def log(stream: Stream, data: bytes) -> None:
            if stream == "stderr" or on_line is None:
                self._log.output(stream, data)

        done = Watch(limits, log, on_line).until_done(self._sandbox.start(launch), self._stop)
        self._details.update(done.details)
        if done.exit_code and not done.stopped:
            missing = _missing_programs(launch.argv, done)
            hint = self._sandbox.explain_missing(missing, launch.toolchains) if missing else ""
            if hint:
                self._log.note(hint)
                done = dataclasses.replace(done, hint=hint, problem=f"{done.problem}. {hint}")
        return done

    def _environment(self) -> dict[str, str]:
        agent = self.agent
        variables = {
            "LANG": "C.UTF-8",
            "HOLT_AGENT_NAME": agent.name,
            "HOLT_BIDDING_STRATEGY": agent.bidding_strategy,
            "HOLT_AGENT_COMMAND": compact_json(list(agent.command)),
            "HOLT_AGENT_BID_SCRIPT": compact_json(list(agent.bid_script)),
            # The checkout's owner need not be the sandbox's user.
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": "safe.directory",
            "GIT_CONFIG_VALUE_0": "*",
        }
        if agent.controller and self._job.is_bid:
            variables["HOLT_MODE"] = "controller"
        return {**variables, **self._job.env, **expand_environment(agent, self.environ)}


def toolchains(job: Job, root: Path) -> list[Path]:
    return [root / Path(mount).expanduser() for mount in job.config.mounts]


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
