"""`Launch.forwards`: a sidecar listens on loopback, and the job joins its network.

Connections reach the host over the sidecar's stdin and stdout. A mounted Unix socket would be
simpler, but does not cross into the virtual machine that Docker runs in on macOS.
"""

import contextlib
import threading
import time
from collections.abc import Callable
from pathlib import Path

from holt.api import HoltError, Launch
from holt.containers import images
from holt.containers.images import Image
from holt.text import tail
from holt_plugins.sandboxes.docker.attachment import Attachment
from holt_plugins.sandboxes.docker.containers import NOBODY, Containers
from holt_plugins.sandboxes.docker.process import discard
from holt_plugins.sandboxes.remote.helper import tunnel

_START_TIMEOUT = 60
OTHER_IMAGE = "Or name any image with python3 as services.orchestrator.base_image in holt.yml."


class _NoSidecar(HoltError):
    pass


class Sidecars:
    """Starts the containers that forward ports.

    A sidecar needs Python: the agent's image if it has one, else the orchestrator's base.
    """

    def __init__(self, containers: Containers, python_image: str) -> None:
        self._containers = containers
        self._python_image = python_image
        self._without_python: set[str] = set()
        self._available: dict[str, bool] = {}

    def start(
        self,
        launch: Launch,
        image: Image,
        cleanup: contextlib.ExitStack,
        say: Callable[[str], None],
    ) -> str:
        """Start a sidecar, and return its ID once it listens."""
        if image.id not in self._without_python:
            try:
                return self._start_in(image, launch, cleanup)
            except _NoSidecar:
                self._without_python.add(image.id)
        python = images.obtain(self._containers.engine, self._python_image, say, OTHER_IMAGE)
        return self._start_in(python, launch, cleanup)

    def is_available(self, launch: Launch, image: Image) -> bool:
        """Whether a sidecar can start. A pull counts only if the agent's image was pulled too."""
        if image.id not in self._available:
            engine = self._containers.engine
            was_pulled = (engine.inspect("image", image.id) or {}).get("RepoDigests")
            has_helper = was_pulled or engine.inspect("image", self._python_image)
            works = False
            with contextlib.suppress(HoltError), contextlib.ExitStack() as cleanup:
                if has_helper:
                    self.start(launch, image, cleanup, lambda text: None)
                else:
                    self._start_in(image, launch, cleanup)
                works = True
            self._available[image.id] = works
        return self._available[image.id]

    def _start_in(self, image: Image, launch: Launch, cleanup: contextlib.ExitStack) -> str:
        program = Path(tunnel.__file__).read_text()
        config = {
            "Image": image.id,
            "Entrypoint": ["python3", "-I", "-S", "-c", program, *map(str, launch.forwards)],
            "User": NOBODY,
            "WorkingDir": "/",
            "OpenStdin": True,
            "StdinOnce": True,
        }
        network = {
            "NetworkMode": "default" if launch.network else "none",
            "Sysctls": {"net.ipv4.ip_unprivileged_port_start": "0"},
        }
        with contextlib.ExitStack() as undo:
            sidecar = self._containers.create(launch, "forwarder", config, **network)
            undo.callback(discard, self._containers.engine, sidecar)
            attachment = self._containers.start_attached(sidecar, stdin=True)
            undo.callback(attachment.close)
            near_end = tunnel.Tunnel(
                attachment.send, lambda port: tunnel.dial(launch.forwards[port])
            )
            _await_ready(attachment, near_end, image)
            pump = threading.Thread(target=_pump, args=[attachment, near_end], daemon=True)
            pump.start()
            undo.callback(pump.join)
            undo.callback(attachment.hang_up)
            cleanup.push(undo.pop_all())
        return sidecar


def _await_ready(attachment: Attachment, near_end: tunnel.Tunnel, image: Image) -> None:
    deadline, said = time.monotonic() + _START_TIMEOUT, b""
    while not near_end.ready:
        left = deadline - time.monotonic()
        if left <= 0 or (chunks := attachment.read(left)) is None:
            raise _NoSidecar(
                f"the network forwarder did not start in {image.name}",
                tail(said, 500),
                "Name an image with python3 as services.orchestrator.base_image in holt.yml.",
            )
        said += b"".join(data for stream, data in chunks if stream == "stderr")
        near_end.receive(b"".join(data for stream, data in chunks if stream == "stdout"))


def _pump(attachment: Attachment, near_end: tunnel.Tunnel) -> None:
    while (chunks := attachment.read(None)) is not None:
        near_end.receive(b"".join(data for stream, data in chunks if stream == "stdout"))
    near_end.close()
