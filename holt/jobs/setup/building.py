"""Runs `setup` and `rebuild`, with the network and logins that the code in the checkout merits."""

import contextlib
import dataclasses
import socket
import tempfile
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from holt.errors import HoltError
from holt.jobs.context import JobContext, programs_of
from holt.jobs.network.access import NetworkAccess
from holt.jobs.network.hosts import LOOPBACK, AnyHost
from holt.jobs.network.logins import Logins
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
        self._settings = Settings(context, base_files)
        self._indexes = self._settings.index_hosts()
        # In an image, loopback is the container's own even with the full network.
        self._shares_loopback = not context.capabilities.needs_image
        # With no sandbox, an agent's code can read the user's files anyway.
        self._trusts_work = (
            self._config.setup_logins == "always" or not context.capabilities.isolates
        )
        self._unproxied = () if self._shares_loopback else (*LOOPBACK, "host.docker.internal")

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
        proxy = NetworkAccess(seen, self._context.environ, notes.append, self._unproxied)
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
        """Run `setup` on an agent's code, which gains no more than the hosts that `setup` needs.

        It gets no login: the proxy adds those to its downloads.
        """
        tree = "the base" if self._is_on_base() else "this tree"
        self._context.log.progress(f"running setup on {tree}")
        can_lend = not self._trusts_work and self._can_forward()
        logins = Logins(self._settings.logins() if can_lend else ())
        try:
            self._set_up_work(logins)
        except SetupFailed as failed:
            if failed.done.stopped or logins.have_served or not logins.origins:
                raise
            # Its tools may not trust the proxy, and may have a login of their own or need none.
            self._context.log.note("running setup again, with no login added by holt's proxy")
            try:
                self._set_up_work(Logins(()))
            except SetupFailed as again:
                raise (again if again.done.stopped else failed) from None

    def _set_up_work(self, logins: Logins) -> None:
        context, extra, own = self._context, self._config.setup_network, self._context.job.agent
        has_logins, is_full = self._trusts_work, "full" in (extra, own.network)
        hosts = [it for each in (extra, own.network) if not isinstance(each, str) for it in each]
        if extra != "none" and (hosts or self._can_forward()):
            hosts += filter(self._is_outside, sorted(self.hosts | self._indexes))
        notes: list[str] = []
        try:
            with self._trusting(logins) as trusted:
                # The proxy checks an index's certificate in the place of the user's tools.
                environ = {
                    **context.environ,
                    **({"CURL_CA_BUNDLE": str(trusted)} if trusted else {}),
                }
                proxy = None
                if is_full and logins.origins:
                    proxy = NetworkAccess(AnyHost(), environ, notes.append, self._unproxied, logins)
                elif hosts and not is_full:
                    proxy = NetworkAccess(hosts, environ, notes.append, logins=logins)
                self._set_up(proxy, has_network=is_full, has_logins=has_logins, trusted=trusted)
        except SetupFailed as failed:
            said = "".join(f"\n[holt] {_about_setup(note)}" for note in notes)
            failed.done = dataclasses.replace(
                failed.done, output=failed.done.output + said.encode()
            )
            raise
        finally:
            for note in notes:
                context.log.note(_about_setup(note))

    @contextlib.contextmanager
    def _trusting(self, logins: Logins) -> Iterator[Path | None]:
        """A file with the user's authorities and the proxy's, if the proxy has one."""
        if not logins.authority:
            yield None
            return
        with tempfile.TemporaryDirectory(dir=self._context.checkout.folder) as folder:
            path = Path(folder, "authorities.pem")
            path.write_bytes(self._settings.authorities() + logins.authority.pem)
            yield path

    def _is_on_base(self) -> bool:
        checkout = self._context.checkout
        return checkout.start == checkout.view.own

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

    def _set_up(
        self,
        proxy: NetworkAccess | None,
        *,
        has_network: bool,
        has_logins: bool,
        trusted: Path | None = None,
    ) -> None:
        context = self._context
        outdating.touch_manifests(context)
        if stale := outdating.python_extensions(context):  # in the sandbox: one may be in a layer
            removing = context.launch_setup(["rm", "-f", "--", *stale], {}, [])
            self._run(dataclasses.replace(removing, network=False), "setup")
        with contextlib.ExitStack() as held:
            folder = held.enter_context(tempfile.TemporaryDirectory(dir=context.checkout.folder))
            logins_for: Collection[str] | None = self._indexes if has_logins else None
            env, shares = self._settings.for_launch(Path(folder), logins_for, trusted)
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
        # The sandbox may have run the system's program in place of the user's own. On an
        # agent's tree, the change is the likelier cause.
        if self._is_on_base() and not done.hint:
            programs = programs_of(launch.argv)
            if hint := self._context.sandbox.explain_missing(programs, launch.toolchains):
                done = dataclasses.replace(done, problem=f"{done.problem}. Perhaps {hint}")
        raise SetupFailed(done, step)


def _about_setup(note: str) -> str:
    return note.replace(
        "it is not in the agent's `network` list",
        "setup did not use it on the base, and `setup_network` does not list it",
    )
