"""Containers that stay up between launches, so that a bid costs an `exec` and not a start."""

import contextlib
import json
import os
import threading
from collections import defaultdict

from holt.api import Exit, Launch
from holt.containers.engine import Record, Refused
from holt_plugins.sandboxes.docker.attachment import Attachment
from holt_plugins.sandboxes.docker.containers import NOBODY, Containers
from holt_plugins.sandboxes.docker.process import KILLED, ContainerProcess, discard

_KEPT_PER_ROLE = 4  # bids that overlap each have a checkout, and so a container, of their own
# The first line of stdin says that we are listening. `kill -1` ends what the command left
# running, and spares the container's idle process, which is another user's.
_WRAPPER = 'read -r _; (exec "$@"); status=$?; kill -9 -1 2>/dev/null; exit $status'


class WarmContainers:
    def __init__(self, containers: Containers) -> None:
        self._containers = containers
        self._engine = containers.engine
        self._idle: dict[str, dict[str, str]] = defaultdict(dict)  # reuse -> shape -> container
        self._lock = threading.Lock()

    def run(
        self,
        launch: Launch,
        config: Record,
        host_config: Record,
        details: dict[str, str],
        cleanup: contextlib.ExitStack,
    ) -> ContainerProcess | None:
        """Run a launch in a warm container.

        None if no container of this image stays up, as when it has no shell.
        """
        shape = _shape(config, host_config)
        with self._lock:
            container = self._idle[launch.reuse].pop(shape, "")
        running = container and self._execute(container, launch, config)
        if not running:
            container = self._start(launch, config, host_config)
            if not (running := self._execute(container, launch, config)):
                return None
        execution, attachment = running
        reusable = False

        def ending(killed: bool) -> Exit:
            nonlocal reusable
            code = KILLED if killed else self._exit_code(execution)
            reusable = code != KILLED
            # The engine flags only a container's own end as out of memory, not an exec's.
            starved = code == KILLED and not killed and "Memory" in host_config
            return Exit(code, starved, details)

        def release() -> None:
            attachment.close()
            for surplus in self._keep(launch.reuse, shape, container) if reusable else [container]:
                discard(self._engine, surplus)

        cleanup.callback(release)
        attachment.feed(b"\n" + launch.stdin, keep_open=launch.keep_stdin)
        return ContainerProcess(attachment, ending, cleanup.pop_all())

    def forget(self) -> None:
        with self._lock:
            self._idle.clear()

    def _start(self, launch: Launch, config: Record, host_config: Record) -> str:
        idle = {
            "Image": config["Image"],
            "Entrypoint": ["/bin/sh", "-c", "read -r _"],
            "OpenStdin": True,
            "User": NOBODY if config["User"] != NOBODY else "65533:65533",
        }
        container = self._containers.create(launch, "agent", idle, **host_config)
        with contextlib.suppress(Refused), self._engine.trying("start a container") as api:
            api.start(container)  # if it fails, so will the exec
        return container

    def _execute(
        self, container: str, launch: Launch, config: Record
    ) -> tuple[str, Attachment] | None:
        with contextlib.suppress(Refused), self._engine.trying("run a command") as api:
            execution = api.exec_create(
                container,
                ["/bin/sh", "-c", _WRAPPER, "sh", *launch.argv],
                stdin=True,
                user=config["User"],
                environment=config["Env"],
                workdir=config["WorkingDir"],
            )["Id"]
            return execution, Attachment(api.exec_start(execution, socket=True))
        discard(self._engine, container)
        return None

    def _exit_code(self, execution: str) -> int:
        with contextlib.suppress(Refused), self._engine.trying("look up a command") as api:
            code = api.exec_inspect(execution)["ExitCode"]
            return KILLED if code is None else int(code)
        return KILLED

    def _keep(self, reuse: str, shape: str, container: str) -> list[str]:
        """Keep a container for the next launch, and return those that it displaces."""
        with self._lock:
            idle = self._idle[reuse]
            displaced = [idle.pop(shape)] if shape in idle else []
            idle[shape] = container
            return displaced + [idle.pop(old) for old in list(idle)[:-_KEPT_PER_ROLE]]


def _shape(config: Record, host_config: Record) -> str:
    """All that is fixed when a container starts. A mount holds on to a folder, not its path."""
    folders = [os.stat(mount["Source"]).st_ino for mount in host_config["Mounts"]]
    return json.dumps([config["Image"], config["User"], host_config, folders])
