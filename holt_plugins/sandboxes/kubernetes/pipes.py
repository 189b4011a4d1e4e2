"""A `kubectl` that keeps running: a watch, or the stream to a helper."""

import os
import select
import subprocess
import tempfile

from holt.api import HoltError
from holt_plugins.sandboxes.kubernetes.kubectl import Kubectl


class Pipes:
    """Its exit status is never asked for: an exec ends with 0 when its node dies."""

    def __init__(self, kubectl: Kubectl, *args: str) -> None:
        self._kubectl = kubectl
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 - until `close`
        pipe = subprocess.PIPE
        self._process = kubectl.spawn(*args, stdin=pipe, stdout=pipe, stderr=self._stderr)
        assert self._process.stdin and self._process.stdout
        self._stdin, self._stdout = self._process.stdin, self._process.stdout
        self._poll = select.poll()
        self._poll.register(self._stdout, select.POLLIN)

    def send(self, data: bytes) -> None:
        unsent = memoryview(data)
        try:
            while unsent:
                unsent = unsent[self._stdin.write(unsent) :]
        except ValueError as error:  # it has been closed
            raise BrokenPipeError from error

    def receive(self, timeout: float) -> bytes | None:
        if not self._poll.poll(timeout * 1000):
            return b""
        return os.read(self._stdout.fileno(), 1 << 18) or None

    def hang_up(self) -> None:
        self._process.kill()

    def complaint(self) -> HoltError | None:
        """What it printed on stderr, if anything."""
        said = os.pread(self._stderr.fileno(), 1 << 16, 0)
        return self._kubectl.error(said) if said.strip() else None

    def close(self) -> None:
        with self._stderr, self._process:
            self.hang_up()
