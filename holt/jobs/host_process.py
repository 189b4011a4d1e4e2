"""A `Process` for sandboxes that run their command as a child of holt's own process."""

import contextlib
import os
import selectors
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence

from holt.feeder import StdinFeeder
from holt.jobs.sandbox import Exit, Stream

_CHUNK = 1 << 16
_EXIT_CHECK = 0.2


class HostProcess:
    """Starts `argv` in a process group of its own. Extend `kill` to reach what leaves it."""

    def __init__(
        self,
        argv: Sequence[str],
        *,
        env: Mapping[str, str],
        stdin: bytes = b"",
        cwd: str = "/",
        pass_fds: Sequence[int] = (),
        keep_stdin: bool = False,
    ) -> None:
        self._child = subprocess.Popen(
            argv,
            env=env,
            cwd=cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=pass_fds,
            start_new_session=True,
            bufsize=0,
        )
        assert self._child.stdin and self._child.stdout and self._child.stderr
        self._pipes = (self._child.stdout, self._child.stderr)
        self._reaping = threading.Lock()
        self._selector = selectors.PollSelector()
        self._stdin = StdinFeeder(self._send, self._child.stdin.close)
        self._stdin.write(stdin)
        if not keep_stdin:
            self._stdin.write(None)
        self._selector.register(self._child.stdout, selectors.EVENT_READ, "stdout")
        self._selector.register(self._child.stderr, selectors.EVENT_READ, "stderr")

    def read(self, timeout: float) -> list[tuple[Stream, bytes]] | None:
        if not self._selector.get_map():  # it may close its output and still run on
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._child.wait(timeout)
            return [] if self._child.returncode is None else None
        # Asked first: it may print its last words and exit just after the pipes were looked at.
        had_exited = self._child.poll() is not None
        ready = self._selector.select(min(timeout, _EXIT_CHECK))
        if had_exited and not ready:
            return None  # only something that it left behind holds the pipes open
        chunks = []
        for key, _ in ready:
            if data := os.read(key.fd, _CHUNK):
                chunks.append((key.data, data))
            else:
                self._selector.unregister(key.fileobj)
                key.fileobj.close()  # type: ignore[union-attr]
        return chunks

    def write(self, data: bytes | None) -> None:
        self._stdin.write(data)

    def _send(self, data: bytes) -> None:
        assert self._child.stdin
        unsent = memoryview(data)
        while unsent:
            unsent = unsent[self._child.stdin.write(unsent) :]

    def kill(self) -> None:
        with self._reaping, contextlib.suppress(ProcessLookupError, PermissionError):
            if self._pipes:
                os.killpg(self._child.pid, signal.SIGKILL)

    def wait(self) -> Exit:
        code = self._child.wait()
        self._stdin.write(None)
        with self._reaping:
            for pipe in self._pipes:
                pipe.close()
            self._pipes = ()  # type: ignore[assignment]
        return Exit(128 - code if code < 0 else code)
