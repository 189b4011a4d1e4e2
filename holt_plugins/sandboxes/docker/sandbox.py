"""Puts a launch together: its image, user, mounts and network, in a new or a warm container."""

import contextlib
import dataclasses
import logging
import os
import shutil
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from holt import plugins
from holt.api import Agent, Capabilities, Exit, HoltError, Launch, Process, Sandbox, Session, Site
from holt.containers.engine import NoEngine, Record
from holt.containers.images import Image
from holt.containers.orphans import why_unusable
from holt.parsing import values
from holt_plugins.sandboxes.docker import accounts, layout, ownership
from holt_plugins.sandboxes.docker.agent_images import AgentImages
from holt_plugins.sandboxes.docker.containers import Containers
from holt_plugins.sandboxes.docker.forwards import Sidecars
from holt_plugins.sandboxes.docker.process import KILLED, ContainerProcess, discard, how_it_ended
from holt_plugins.sandboxes.docker.remote import RemoteEngine
from holt_plugins.sandboxes.docker.warm import WarmContainers
from holt_plugins.sandboxes.remote.layout import Layout, agents_scripts
from holt_plugins.sandboxes.remote.link import Link
from holt_plugins.sandboxes.remote.session import RemoteSession, explain_missing

_PROBE_TIMEOUT = 30
LOG = logging.getLogger(__name__)


class Docker(Sandbox):
    capabilities = Capabilities(needs_image=True, streams_stdin=True)
    options = {"remote": values.boolean}

    def __init__(self, site: Site) -> None:
        self._site = site
        self._containers = Containers(site)
        self._engine = self._containers.engine
        self._images = AgentImages(self._engine, site.workspace)
        self._sidecars = Sidecars(self._containers, site.helper_image)
        self._warm = WarmContainers(self._containers)
        self._remote = RemoteEngine(self._containers, site.helper_image)
        self._latest = threading.local()  # the launch that `explain_missing` is asked about

    def prepare(self, agent: Agent, say: Callable[[str], None]) -> Mapping[str, str]:
        image = self._images.make_ready(agent, say)
        if agent.bid_script and agent.bid_image not in ("", agent.image):
            self._images.make_ready(dataclasses.replace(agent, image=agent.bid_image), say)
        for limit in layout.ignored_limits(agent, self._engine):
            say(f"Warning: this engine ignores the {limit} limit of {agent.name}")
        # Any pull should happen now, with progress, and not in a job.
        if self._is_remote:
            trial = Launch(agent=agent, argv=(), cwd="/", network=False, say=say)
            self._connect(trial, Layout.of([])).close()
        elif _will_forward(agent):
            with contextlib.ExitStack() as cleanup:
                trial = Launch(agent=agent, argv=(), cwd="/", network=False)
                self._sidecars.start(trial, image, cleanup, say)
        return {"image": image.digest}

    def local_image(self, names: Sequence[str]) -> str:
        if error := why_unusable():
            raise error
        return next((name for name in names if self._engine.inspect("image", name)), "")

    def fingerprint(self, agent: Agent) -> str:
        return self._images.current(agent).digest

    def can_forward(self, agent: Agent) -> bool:
        image = self._images.current(agent)
        trial = Launch(agent=agent, argv=(), cwd="/")
        return self._is_remote or self._sidecars.is_available(trial, image)

    def session(self, agent: Agent) -> contextlib.AbstractContextManager[Session]:
        if self._is_remote:
            return contextlib.closing(RemoteSession(self._connect, self._site))
        return contextlib.nullcontext(self)

    def start(self, launch: Launch) -> Process:
        self._latest.launch = launch
        image = self._images.current(launch.agent)
        details = {"image": image.name, "image_digest": image.digest}
        with contextlib.ExitStack() as cleanup:
            config, host_config = self._describe(launch, image, cleanup)
            if launch.forwards:
                sidecar = self._sidecars.start(launch, image, cleanup, LOG.info)
                host_config["NetworkMode"] = f"container:{sidecar}"
            elif launch.reuse and (
                process := self._warm.run(launch, config, host_config, details, cleanup)
            ):
                return process
            container = self._containers.create(launch, "worker", config, **host_config)
            cleanup.callback(discard, self._engine, container)
            attachment = self._containers.start_attached(container, stdin=_has_stdin(launch))
            cleanup.callback(attachment.close)
            if _has_stdin(launch):
                attachment.feed(launch.stdin, keep_open=launch.keep_stdin)

            def ending(killed: bool) -> Exit:
                code, starved = (KILLED, False) if killed else how_it_ended(self._engine, container)
                return Exit(code, starved, details)

            return ContainerProcess(attachment, ending, cleanup.pop_all())

    def explain_missing(self, programs: Sequence[str], toolchains: Sequence[Path]) -> str:
        if self._is_remote:
            return explain_missing(toolchains)
        launch: Launch | None = getattr(self._latest, "launch", None)
        suspects = [name for name in programs if "/" not in name and shutil.which(name)]
        if not (launch and suspects):
            return ""
        ask = 'for name; do command -v "$name" >/dev/null || echo "$name"; done'
        argv = ["/bin/sh", "-c", ask, "sh", *suspects]
        probe = dataclasses.replace(
            launch, argv=argv, stdin=b"", keep_stdin=False, forwards={}, network=False
        )
        missing = self._output_of(probe).split()
        image = launch.agent.image or "its image"
        return f"{missing[0]} is not installed in {image}. Add it there." if missing else ""

    def reap(self) -> None:
        self._warm.forget()
        try:
            self._containers.remove_all()
        except HoltError as error:
            if not isinstance(error, NoEngine):
                LOG.warning("Containers may be left. %s: %s", error.title, error.explanation)

    @property
    def _is_remote(self) -> bool:
        return bool(self._site.options.get("remote", self._engine.is_remote))

    def _connect(self, launch: Launch, volumes: Layout) -> Link:
        return self._remote.connect(launch, volumes, self._images.current(launch.agent))

    def _describe(
        self, launch: Launch, image: Image, cleanup: contextlib.ExitStack
    ) -> tuple[Record, Record]:
        caller = os.getuid(), os.getgid()
        user = ownership.job_user(caller, rootless=self._engine.is_rootless)
        shares = [*agents_scripts(launch.agent, self._site.workspace), *launch.shares]
        shares += accounts.shares(self._containers, launch, image, user)
        shares = cleanup.enter_context(ownership.lent(shares, user))
        hidden = [*self._site.hidden, Path(self._engine.socket_path or "/")]
        config = {
            "Image": image.id,
            "Entrypoint": list(launch.argv),  # which also drops the image's CMD
            "WorkingDir": launch.cwd,
            "User": f"{user[0]}:{user[1]}",
            "Env": layout.variables(launch, image),
            "OpenStdin": _has_stdin(launch),
            "StdinOnce": _has_stdin(launch),
        }
        return config, {
            "NetworkMode": "default" if launch.network else "none",
            "ShmSize": self._engine.info["MemTotal"] // 2,  # as on a host; the default is 64 MB
            **layout.mounts(shares, launch.toolchains, hidden),
            **layout.resources(launch.agent, self._engine.info["NCPU"]),
        }

    def _output_of(self, launch: Launch) -> str:
        """What a quick probe prints on stdout."""
        process, printed = self.start(launch), b""
        deadline = time.monotonic() + _PROBE_TIMEOUT
        try:
            while time.monotonic() < deadline and (chunks := process.read(1)) is not None:
                printed += b"".join(data for stream, data in chunks if stream == "stdout")
        finally:
            process.kill()
            process.wait()
        return printed.decode(errors="replace")


def _will_forward(agent: Agent) -> bool:
    keys = plugins.load(plugins.DRIVERS, agent.driver).credentials
    has_key = any(os.environ.get(name) or name in agent.environment for name in keys)
    return has_key or not isinstance(agent.network, str)


def _has_stdin(launch: Launch) -> bool:
    return bool(launch.stdin) or launch.keep_stdin
