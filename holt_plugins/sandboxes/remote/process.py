"""A launch that is running on another machine."""

import queue
import threading
from collections.abc import Callable, Sequence
from typing import Literal

from holt.api import Exit, Process
from holt_plugins.sandboxes.remote.helper import frames
from holt_plugins.sandboxes.remote.link import Link

KILLED = 137
_UNREAD_FRAMES = 64
Chunks = Sequence[tuple[Literal["stdout", "stderr"], bytes]]


class RemoteProcess(Process):
    """It has ended only when the helper says so, after its output and its files.

    `on_end` is called once those are home.
    """

    def __init__(self, link: Link, save_every: float | None, on_end: Callable[[], None]) -> None:
        self._link = link
        self._on_end = on_end
        self._output: queue.SimpleQueue[tuple[int, bytes] | None] = queue.SimpleQueue()
        self._room = threading.Semaphore(_UNREAD_FRAMES)
        self._is_over = self._is_killed = False
        link.on_output = self._take
        if link.is_lost:
            self._take(None)
        link.request("finish", every=save_every)

    def read(self, timeout: float | None) -> Chunks | None:
        try:
            frame = None if self._is_over else self._output.get(timeout=timeout)
        except queue.Empty:
            return []
        if frame is None:
            self._is_over = True
            return None
        self._room.release()
        return [("stdout" if frame[0] == frames.STDOUT else "stderr", frame[1])]

    def write(self, data: bytes | None) -> None:
        if self._is_over:
            return
        if data is None:
            self._link.sender.post(frames.STDIN, b"")
        for start in range(0, len(data or b""), frames.CHUNK):
            self._link.sender.post(frames.STDIN, (data or b"")[start : start + frames.CHUNK])

    def kill(self) -> None:
        if not (self._is_over or self._is_killed):
            self._is_killed = True
            self._link.request("kill")

    def wait(self) -> Exit:
        while self.read(None) is not None:
            pass
        link, containers = self._link, self._link.containers
        link.on_output = lambda frame: None
        self._room.release(_UNREAD_FRAMES)
        ending = link.answer()
        link.folders, link.forwards = {}, {}
        if isinstance(ending, dict) and isinstance(code := ending.get("code"), int):
            self._on_end()
            return Exit(code, ending.get("out_of_memory") is True, containers.details)
        link.is_lost = True
        if self._is_killed or containers.ran_out_of_memory():
            return Exit(KILLED, not self._is_killed, containers.details)
        raise containers.explain_loss("the job's container ended")

    def _take(self, frame: tuple[int, bytes] | None) -> None:
        if frame:
            self._room.acquire()
        self._output.put(frame)


class NeverStarted(Process):
    """The process of a job that was stopped while it waited for its containers."""

    def read(self, timeout: float) -> Chunks | None:
        return None

    def write(self, data: bytes | None) -> None:
        return

    def kill(self) -> None:
        return

    def wait(self) -> Exit:
        return Exit(KILLED)
