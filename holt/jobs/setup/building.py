"""Runs `setup` and `rebuild`, with the network and logins that the code in the checkout merits."""

import contextlib
import dataclasses
import socket
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path

from holt.errors import HoltError
from holt.jobs.context import JobContext, programs_of
from holt.jobs.network.access import NetworkAccess
from holt.jobs.network.hosts import LOOPBACK, AnyHost
from holt.jobs.process import Completed, Limits
from holt.jobs.sandbox import Launch
from holt.jobs.setup import outdating
from holt.jobs.setup.inputs import Files
from holt.jobs.setup.settings import Settings

_LIMITS = Limits(timeout=1800, output_bytes=256 << 20)


class SetupFailed(HoltError):
    """`setup` or `rebuild` failed. `blames_work` says that the agent's change is the cause."""

    def __init__(self, done: Completed, step: str = "setup") -> None:
        super().__init__(f"{step} {done.problem}")
        self.done = done
        self.step = step
        self.blames_work = False

    @property
    def is_cancelled(self) -> bool:
        return self.done.stopped == "cancelled"


class Builder:
    """Runs the steps in a job's checkout. `hosts` are those that `setup` reached on the base."""

    def __init__(self, context: JobContext, base_files: Files) -> None:
        self.hosts: set[str] = set()
        self._context = context
        self._config = context.job.config
        self._settings = Settings(context)
        self._indexes = self._settings.index_hosts(base_files)
        # In an image, loopback is the container's own even with the full network.
        self._shares_loopback = not context.capabilities.needs_image

    def rebuild(self) -> None:
        self._context.log.progress("running rebuild")
        launch = self._context.launch_setup(self._config.rebuild or (), {}, [])
        self._run(dataclasses.replace(launch, network=False), "rebuild")

    def set_up_base(self) -> None:
        """Run `setup` on the user's own code: through a proxy that only takes note of the hosts."""
        self._context.log.progress("running setup")
        if not self._can_forward():
            self._set_up(None, has_network=True, has_logins=True)
            return
        seen, notes = AnyHost(), list[str]()
        bypass = () if self._shares_loopback else (*LOOPBACK, "host.docker.internal")
        proxy = NetworkAccess(seen, self._context.environ, notes.append, bypass)
        try:
            self._set_up(proxy, has_network=True, has_logins=True)
        except SetupFailed as failed:
            if failed.done.stopped or not notes:
                raise
            # The sandbox may know a way that the proxy does not, such as SOCKS.
            self._context.log.note(f"{notes[0]}; running setup without holt's proxy")
            self._set_up(None, has_network=True, has_logins=True)
        finally:
            self.hosts |= seen.entries

    def set_up_work(self) -> None:
        """Run `setup` on an agent's code, which gains no more than the hosts that `setup` needs."""
        context, extra, own = self._context, self._config.setup_network, self._context.job.agent
        context.log.progress("running setup on this tree")
        has_logins = self._config.setup_logins == "always"
        if "full" in (extra, own.network):
            self._set_up(None, has_network=True, has_logins=has_logins)
            return
        hosts = [it for each in (extra, own.network) if not isinstance(each, str) for it in each]
        if extra != "none" and (hosts or self._can_forward()):
            hosts += filter(self._is_outside, sorted(self.hosts | self._indexes))
        notes: list[str] = []
        proxy = NetworkAccess(hosts, context.environ, notes.append) if hosts else None
        try:
            self._set_up(proxy, has_network=False, has_logins=has_logins)
        except SetupFailed as failed:
            said = "".join(f"\n[holt] {_about_setup(note)}" for note in notes)
            failed.done = dataclasses.replace(
                failed.done, output=failed.done.output + said.encode()
            )
            raise
        finally:
            for note in notes:
                context.log.note(_about_setup(note))

    def _can_forward(self) -> bool:
        asked = getattr(self._context.sandbox, "can_forward", None)
        return not asked or bool(asked(self._context.job.agent))

    def _is_outside(self, entry: str) -> bool:
        """Whether this is a server that `setup` found, and not one that it started itself."""
        host, _, port = entry.partition(":")
        if host not in LOOPBACK:
            return True
        if self._shares_loopback and port:
            with contextlib.suppress(OSError), socket.create_connection((host, int(port)), 1):
                return True
        return False

    def _set_up(self, proxy: NetworkAccess | None, *, has_network: bool, has_logins: bool) -> None:
        context = self._context
        outdating.touch_manifests(context)
        if stale := outdating.python_extensions(context):  # in the sandbox: one may be in a layer
            removing = context.launch_setup(["rm", "-f", "--", *stale], {}, [])
            self._run(dataclasses.replace(removing, network=False), "setup")
        with contextlib.ExitStack() as held:
            folder = held.enter_context(tempfile.TemporaryDirectory(dir=context.checkout.folder))
            logins_for: Collection[str] | None = self._indexes if has_logins else None
            env, shares = self._settings.for_launch(Path(folder), logins_for)
            variables: Mapping[str, str] = {}
            forwards: Mapping[int, Path] = {}
            if proxy:
                variables, forwards = held.enter_context(contextlib.closing(proxy)).for_launch()
                env = {name: it for name, it in env.items() if name.lower() != "all_proxy"}
            launch = context.launch_setup(self._config.setup, {**env, **variables}, shares)
            self._run(dataclasses.replace(launch, network=has_network, forwards=forwards), "setup")

    def _run(self, launch: Launch, step: str) -> None:
        done = self._context.run(launch, _LIMITS)
        if not done.problem:
            return
        # The sandbox may have run the system's program in place of the user's own.
        hint = self._context.sandbox.explain_missing(programs_of(launch.argv), launch.toolchains)
        if hint and not done.hint:
            done = dataclasses.replace(done, problem=f"{done.problem}. {hint}")
        raise SetupFailed(done, step)


def _about_setup(note: str) -> str:
    return note.replace(
        "it is not in the agent's `network` list",
        "setup did not use it on the base, and `setup_network` does not list it",
    )
