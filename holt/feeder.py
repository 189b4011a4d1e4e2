"""Writes to a process's stdin in the background, since the process need not read it."""

import contextlib
import queue
import threading
from collections.abc import Callable


class StdinFeeder:
    """Passes what it is given to `send`, in order. Once the reader is gone, the rest is dropped."""

    def __init__(self, send: Callable[[bytes], object], close: Callable[[], object]) -> None:
        self._unsent: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        threading.Thread(target=self._feed, args=(send, close), daemon=True).start()

    def write(self, data: bytes | None) -> None:
        """Queue data. None closes stdin after all that came before."""
        self._unsent.put(data)

    def _feed(self, send: Callable[[bytes], object], close: Callable[[], object]) -> None:
        with contextlib.suppress(OSError):
            for data in iter(self._unsent.get, None):
                send(data)
        with contextlib.suppress(OSError):
            close()
