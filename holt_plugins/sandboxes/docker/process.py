"""A launch that is running in a container."""

import contextlib
import logging
from collections.abc import Callable

from holt.api import Exit, HoltError
from holt.containers.engine import Engine, unless_status
from holt_plugins.sandboxes.docker.attachment import Attachment, Chunks

KILLED = 137
LOG = logging.getLogger(__name__)


class ContainerProcess:
    """A process in a container.

    `ending` finds out how it ended. `cleanup` then undoes all that the launch needed.
    """

    def __init__(
        self,
        attachment: Attachment,
        ending: Callable[[bool], Exit],
        cleanup: contextlib.ExitStack,
    ) -> None:
        self._attachment = attachment
        self._ending = ending
        self._cleanup = cleanup
        self._killed = False

    def read(self, timeout: float) -> Chunks | None:
        return self._attachment.read(timeout)

    def write(self, data: bytes | None) -> None:
        self._attachment.write(data)

    def kill(self) -> None:
        """End `read`, and leave the killing to `wait`, so that no caller waits on Docker."""
        if not self._attachment.ended:
            self._killed = True
            self._attachment.hang_up()

    def wait(self) -> Exit:
        with self._cleanup:
            while self._attachment.read(None) is not None:
                pass
            return self._ending(self._killed)


def how_it_ended(engine: Engine, container: str) -> tuple[int, bool]:
    """Its exit status, and whether it ran out of memory."""
    with unless_status(404), engine.trying("wait for a container") as api:
        code = int(api.wait(container, timeout=api.timeout)["StatusCode"])
        return code, bool(code and api.inspect_container(container)["State"]["OOMKilled"])
    return KILLED, False  # someone removed it


def discard(engine: Engine, container: str) -> None:
    """Remove a container, and only log a failure.

    A failure here must not hide the job's result. `reap` tries again.
    """
    try:
        engine.remove_container(container)
    except HoltError as error:
        LOG.warning("%s: %s", error.title, error.explanation)
