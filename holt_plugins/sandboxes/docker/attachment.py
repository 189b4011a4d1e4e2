"""The standard streams of a container's process, over the engine's hijacked connection."""

import contextlib
import select
import socket
import struct
import threading
from typing import Any

from holt.jobs.sandbox import Stream

_HEADER = struct.Struct(">BxxxI")  # which stream, and how many bytes follow
Chunks = list[tuple[Stream, bytes]]


class Attachment:
    def __init__(self, hijacked: Any) -> None:
        self._hijacked = hijacked
        self._socket: socket.socket = getattr(hijacked, "_sock", hijacked)
        self._socket.settimeout(None)
        self._poll = select.poll()
        self._poll.register(self._socket, select.POLLIN)
        self._unparsed = bytearray()
        self.ended = False

    def send(self, data: bytes) -> None:
        self._socket.sendall(data)

    def feed(self, data: bytes) -> None:
        """Send all of stdin in the background, since the process need not read it."""

        def send_and_close() -> None:
            with contextlib.suppress(OSError):
                self.send(data)
                socket.socket.shutdown(self._socket, socket.SHUT_WR)  # beneath any TLS

        threading.Thread(target=send_and_close, daemon=True).start()

    def read(self, timeout: float | None) -> Chunks | None:
        """What arrives in time, or None at the end."""
        if not self._poll.poll(None if timeout is None else timeout * 1000):
            return []
        try:
            data = self._socket.recv(1 << 18)
        except OSError:  # a reset: it ended with some of its stdin unread
            data = b""
        if not data:
            self.ended = True
            return None
        self._unparsed += data
        chunks: Chunks = []
        while len(self._unparsed) >= _HEADER.size:
            stream, size = _HEADER.unpack_from(self._unparsed)
            if len(self._unparsed) < (end := _HEADER.size + size):
                break
            name: Stream = "stdout" if stream == 1 else "stderr"
            chunks.append((name, bytes(self._unparsed[_HEADER.size : end])))
            del self._unparsed[:end]
        return chunks

    def hang_up(self) -> None:
        """Wake any thread that reads or writes."""
        with contextlib.suppress(OSError):
            socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def close(self) -> None:
        self.hang_up()
        self._hijacked._response.close()
        self._socket.close()
