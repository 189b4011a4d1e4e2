"""Reaches an engine at an ssh:// address through a local socket, as `docker` itself reaches it.

The SDK's own ssh client cannot attach to a container, and reads little of ~/.ssh/config.
"""

import contextlib
import functools
import socket
import subprocess
import tempfile
import threading
from urllib.parse import unquote, urlsplit

from holt.text import printable, tail


class Bridge:
    """Each connection to `url` gets an `ssh` of its own. `complaint` is the last that one made."""

    def __init__(self, address: str) -> None:
        parts = urlsplit(address)
        self._argv = [
            *("ssh", "-T", "-o", "BatchMode=yes", "-o", "ServerAliveInterval=15"),
            *(["-l", unquote(parts.username)] if parts.username else []),
            *(["-p", str(parts.port)] if parts.port else []),
            *("--", parts.hostname or "", "docker", "system", "dial-stdio"),
        ]
        self.complaint = ""
        self._folder = tempfile.TemporaryDirectory(prefix="holt-ssh-")
        self.url = f"unix://{self._folder.name}/s"
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(f"{self._folder.name}/s")
        self._listener.listen(128)
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        while True:
            with contextlib.suppress(OSError):  # out of descriptors, for now
                client = self._listener.accept()[0]
                threading.Thread(target=self._carry, args=[client], daemon=True).start()

    def _carry(self, client: socket.socket) -> None:
        with client, tempfile.TemporaryFile() as said:
            ends = {"stdin": client.fileno(), "stdout": client.fileno()}
            try:
                failed = subprocess.call(self._argv, stderr=said, start_new_session=True, **ends)  # type: ignore[arg-type]
            except OSError as error:
                self.complaint = f"cannot run ssh: {error.strerror}"
                return
            said.seek(0)
            self.complaint = printable(tail(said.read(), 500)).strip() if failed else ""


@functools.cache
def bridge_to(address: str) -> Bridge:
    """One for the whole process."""
    return Bridge(address)
