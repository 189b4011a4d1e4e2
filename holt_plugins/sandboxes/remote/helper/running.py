"""Runs a script in the job's container, through pipes to its first process, `runner.sh`."""

from __future__ import annotations

import contextlib
import os
import queue
import select
import threading
import time
from typing import Any

from holt_plugins.sandboxes.remote.helper import RUN
from holt_plugins.sandboxes.remote.helper.frames import STDERR, STDOUT, Sender
from holt_plugins.sandboxes.remote.helper.unpacking import remove

_KILL_TIMEOUT = 10


class Run:
    """One script. `runner` is the pipe on which `runner.sh` waits for a name."""

    def __init__(self, runner: int, name: str, script: str) -> None:
        self.stdin: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._runner = runner
        self._folder = f"{RUN}/{name}"
        self._give_up_at = float("inf")
        os.mkdir(self._folder)
        with open(f"{self._folder}/script", "wb") as file:
            file.write(script.encode("utf-8", "surrogateescape"))
        os.mkfifo(f"{self._folder}/stdin")
        self._stop = self._pipe("stop", os.O_RDWR)
        self._status = self._pipe("status", os.O_RDONLY)
        self._streams = {
            self._pipe("stdout", os.O_RDONLY): STDOUT,
            self._pipe("stderr", os.O_RDONLY): STDERR,
        }
        threading.Thread(target=self._feed, daemon=True).start()
        with contextlib.suppress(BrokenPipeError):  # `follow` finds that too
            os.write(runner, f"{name}\n".encode())

    def kill(self) -> None:
        if self._give_up_at == float("inf"):
            self._give_up_at = time.monotonic() + _KILL_TIMEOUT
            os.write(self._stop, b"\n")

    def follow(self, sender: Sender) -> dict[str, Any]:
        """Pass on its output, and return how it ended: with no `code` if its container failed."""
        poll, report = select.poll(), b""
        poll.register(self._runner, 0)  # which still reports that nobody reads it
        for descriptor in (self._status, *self._streams):
            poll.register(descriptor, select.POLLIN)
        is_running = True
        while is_running and time.monotonic() < self._give_up_at:
            for descriptor, _ in poll.poll(1000):
                data = b"" if descriptor == self._runner else _read(descriptor)
                if descriptor == self._status and data:
                    report = (report + data)[-100:]
                elif data:
                    sender.send(self._streams[descriptor], data)
                elif data is not None:
                    poll.unregister(descriptor)
                    is_running = is_running and descriptor in self._streams
        for descriptor, kind in self._streams.items():
            while not is_running and (data := _read(descriptor)):
                sender.send(kind, data)
        return {} if is_running else _ending(report)

    def close(self) -> None:
        self._give_up_at = 0  # a late `kill` must not write to a closed descriptor
        self.stdin.put(b"")
        for descriptor in (self._stop, self._status, *self._streams):
            os.close(descriptor)
        remove(self._folder)

    def _pipe(self, name: str, mode: int) -> int:
        os.mkfifo(f"{self._folder}/{name}")
        return os.open(f"{self._folder}/{name}", mode | os.O_NONBLOCK)

    def _feed(self) -> None:
        with contextlib.suppress(OSError):
            descriptor = os.open(f"{self._folder}/stdin", os.O_WRONLY)
            with open(descriptor, "wb") as pipe:
                for data in iter(self.stdin.get, b""):
                    pipe.write(data)
                    pipe.flush()


def _read(descriptor: int) -> bytes | None:
    try:
        return os.read(descriptor, 1 << 16)
    except BlockingIOError:
        return None


def _ending(report: bytes) -> dict[str, Any]:
    """Only the last line counts: the runner writes it when all else in there is dead."""
    words = report.rstrip().rpartition(b"\n")[2].split()
    if not (words and all(word.isdigit() for word in words)):
        return {}
    code, *oom_kills = map(int, words)
    return {"code": code, "out_of_memory": bool(code) and oom_kills[1:] > oom_kills[:1]}
