"""What a driver works with: the task, the checkout, and a way to run processes on it."""

import dataclasses
import functools
import os
import tempfile
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from holt.config.model import variables_of
from holt.durations import format_duration
from holt.errors import HoltError
from holt.files import is_plain_path
from holt.jobs.base_results import remembered
from holt.jobs.context import JobContext
from holt.jobs.metering import meter_for
from holt.jobs.network.access import Relay
from holt.jobs.network.meter import Meter
from holt.jobs.process import KEPT_OUTPUT, Completed, Limits, LineHandler
from holt.jobs.prompts import Prompts, compile_prompts
from holt.jobs.sandbox import Process, Share
from holt.jobs.setup import SetupCache
from holt.workspace.patches import readable_patch
from holt.workspace.store import Store, identity_of


class Workbench:
    """What a driver works with.

    Names that end in `_dir` are folders on the host. Inside the sandbox, `checkout_dir` is
    `workdir`, `input_dir` is `input_path` and `output_dir` is `output_path`. The driver writes
    files for the agent to `input_dir`, and finds the agent's in `output_dir`. What an agent can
    write to may hold symlinks and pipes. `project_dir` is the user's own tree, where paths in
    holt.yml start. `environ` is the host's environment, for reading credentials; the agent never
    gets it. `variables` is that under the agent's own `environment`. `capabilities` are its
    sandbox's. `is_writer` says whether changes to the checkout are kept.
    """

    def __init__(self, context: JobContext, setup: SetupCache) -> None:
        self.agent = context.job.agent
        self.task = context.job.task
        self.is_writer = context.job.is_writer
        self.environ = context.environ
        self.variables = variables_of(self.agent, self.environ)
        self.capabilities = context.capabilities
        self.project_dir = context.store.workspace.root
        self.checkout_dir = context.tree.source
        self.input_dir = context.inputs.source
        self.output_dir = context.outputs.source
        self.workdir = context.workdir
        self.input_path = context.sandbox.locate(context.inputs)
        self.output_path = context.sandbox.locate(context.outputs)
        self._context = context
        self._protect = context.job.config.protect
        self._setup = setup
        self._job = context.job
        self._store = context.store
        self._listing = functools.cache(functools.partial(_entries, context.store))
        self._deadline: float | None = None
        self._noted: set[str] = set()
        self._meter: Meter | None = None

    def locate(self, share: Share) -> str:
        """Where a process will find a share that is passed to `execute`."""
        return self._context.sandbox.locate(share)

    def progress(self, text: str) -> None:
        """Say what the agent is doing, in the job's log and to whoever is watching."""
        self._context.log.progress(text)

    def record(self, title: str, text: str) -> None:
        """Add to the job's whole transcript, which `logs --full` shows, and not to its log."""
        self._context.log.record(title, text)

    def _note_once(self, text: str) -> None:
        if text not in self._noted:
            self._noted.add(text)
            self.progress(text)

    def prompts(self) -> Prompts:
        """What to tell a model about this job: the standing rules, and the work at hand."""
        prompts, secrets = compile_prompts(self, self._note_once), self._context.secrets
        return Prompts(secrets.redact(prompts.system), secrets.redact(prompts.user))

    def relay(self, upstream_base_url: str, secret: str, *, metered: bool = False) -> Relay:
        """Let the agent call one API, whatever its `network`, without ever holding the key.

        Give the agent the relay's `url` and `key`. On the host, that dummy is swapped for `secret`
        in the headers that carry keys. The relay ends with the job.

        If the API is a model's, `metered` has Holt count its tokens, bill them at the agent's
        `prices`, and pause the job at its budget or at a usage limit.
        """
        self._context.secrets.add("KEY", secret)
        if metered:
            self._meter = self._meter or meter_for(self._job)
        meter = self._meter if metered else None
        return self._context.network.relay(upstream_base_url, secret, meter=meter)

    def diff(self) -> str:
        """The patch from where the workflow began to the job's commit."""
        trees = (self._store.tree_of(self._job.base), self._store.tree_of(self._job.start))
        return readable_patch(self._store.git, *trees).decode(errors="replace")

    def _recent_subjects(self, count: int) -> list[str]:
        if not self._job.base:
            return []
        asking = ("log", "-z", "--no-merges", "--format=%s", f"-{count}", self._job.base)
        return (
            self._store.git.run(*asking, check=False)
            .stdout.decode(errors="replace")
            .split("\0")[:-1]
        )

    def list_files(self, *, at_base: bool = False) -> Mapping[str, str]:
        """Each path of the job's commit or of the base, with an ID of its mode and content."""
        return dict(self._listing(self._commit(at_base)))

    def read_file(self, path: str, *, at_base: bool = False) -> bytes | None:
        """A file of the job's commit or of the base, or None if it has no such file.

        Symlinks are followed as far as they stay inside that commit.
        """
        if "\n" in path:
            return None
        question = os.fsencode(f"{self._store.tree_of(self._commit(at_base))}:{path}\n")
        asking = ("cat-file", "--batch=%(objecttype)", "--follow-symlinks")
        answer = self._store.git.run(*asking, stdin=question, check=False).stdout
        kind, _, content = answer.partition(b"\n")
        return content[:-1] if kind == b"blob" else None

    def remember(self, name: str, compute: Callable[[], Any]) -> Any:
        """What `compute` gives for the base, as JSON. It is kept for a day, unless it is None.

        Jobs of the same agent, configuration and base share it, so it must not depend on the work.
        """
        return remembered(self._context, name, compute)

    def reset_checkout(
        self,
        *,
        at_base: bool = False,
        swapped: Collection[str] = (),
        replaced: Mapping[str, bytes] | None = None,
    ) -> None:
        """Lay the checkout anew, at the job's commit or the base, and start `timeout` again.

        The paths in `swapped` are as the other of the two has them, or lacks them. Those in
        `replaced` get that content after `setup` has run, unless a symlink leads to them.
        """
        if self.is_writer:
            raise HoltError(
                "a writer's checkout cannot be reset",
                f"{self.agent.name} would lose its work.",
                "Let it bid `review`, or set its workspace.mode to ro.",
            )
        commit = self._commit(at_base)
        if swapped:
            commit = _with_paths(self._store, commit, self._commit(not at_base), swapped)
        self._context.checkout.lay(commit)
        self._setup.populate(self._context, insist=False)
        for path, content in (replaced or {}).items():
            file = self.checkout_dir / path
            if is_plain_path(self.checkout_dir, path) and (file.is_file() or not file.exists()):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
        self._deadline = None

    def execute(
        self,
        argv: Sequence[str],
        *,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        shares: Sequence[Share] = (),
        image: str = "",
        idle_timeout: float | None = None,
        output_limit: int = KEPT_OUTPUT,
        on_line: LineHandler | None = None,
        on_start: Callable[[Process], None] | None = None,
        timeout: float | None = None,
        until: Callable[[], bool] = lambda: False,
    ) -> Completed:
        """Run a process in the checkout. The agent's `timeout` counts from the first one's start.

        `image` replaces the agent's own. With `on_line`, each line of stdout goes to it instead of
        the log. If it returns a number, the process has that many seconds left to exit. Secrets
        are redacted from the output, and from the files in `output_dir`.

        With `on_start`, stdin stays open and the function gets the process, to `write` to it. With
        `timeout`, the process has that limit instead, and does not start the agent's clock. `until`
        is asked at least once a second, and ends the process by returning True.
        """
        agent = dataclasses.replace(self.agent, image=image or self.agent.image)
        launch = self._context.launch(argv, env or {}, shares)
        if on_start and not self.capabilities.streams_stdin:
            raise HoltError(
                f"the {agent.sandbox} sandbox cannot write to a running process",
                f"The {agent.driver} driver needs that.",
                f"Give {agent.name} another `sandbox`.",
            )
        if (left := timeout) is None:
            self._deadline = self._deadline or time.monotonic() + agent.timeout
            left = max(self._deadline - time.monotonic(), 0)
        limits = Limits(
            timeout=left,
            idle_timeout=idle_timeout,
            output_bytes=output_limit,
            is_over=lambda: until() or bool(self._meter and self._meter.halt),
        )
        launch = dataclasses.replace(launch, agent=agent, stdin=stdin, keep_stdin=bool(on_start))
        done = self._context.run(launch, limits, on_line, on_start)
        if done.stopped == "timeout":
            problem = f"timed out after {format_duration(timeout or agent.timeout)}"
            done = dataclasses.replace(done, problem=problem)
        return done

    def _commit(self, at_base: bool) -> str:
        return self._job.base if at_base else self._job.start


def _entries(store: Store, commit: str) -> dict[str, str]:
    listed = store.git.paths("ls-tree", "-r", "-z", store.tree_of(commit))
    return {path: entry for entry, _, path in (line.partition("\t") for line in listed)}


def _with_paths(store: Store, commit: str, donor: str, paths: Collection[str]) -> str:
    """A throwaway commit: `commit`, with these paths as `donor` has them."""
    ours, theirs, wanted = _entries(store, commit), _entries(store, donor), set(paths)
    entries = [
        *(f"{entry}\t{path}\0" for path, entry in ours.items() if path not in wanted),
        *(f"{entry}\t{path}\0" for path, entry in theirs.items() if path in wanted),
    ]
    with tempfile.TemporaryDirectory(prefix="holt-") as scratch:
        git = store.git.with_env(GIT_INDEX_FILE=Path(scratch, "index"))
        git("update-index", "-z", "--index-info", stdin=os.fsencode("".join(entries)))
        return store.commit(git("write-tree"), [commit], "Swap files", identity_of("Holt"))
