"""The standard streams of a container's process, over the engine's hijacked connection."""

import contextlib
import select
import socket
import ssl
import struct
import threading
from typing import Any, Literal

from holt.feeder import StdinFeeder

_HEADER = struct.Struct(">BxxxI")  # which stream, and how many bytes follow
_CHUNK = 1 << 18
_NOT_YET = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)
Stream = Literal["stdout", "stderr"]
Chunks = list[tuple[Stream, bytes]]


class Attachment:
    def __init__(self, hijacked: Any) -> None:
        self._hijacked = hijacked
        self._socket: socket.socket = getattr(hijacked, "_sock", hijacked)
        # A TLS connection serves one thread at a time, so none may wait while it uses it.
        self._socket.setblocking(False)
        self._using = threading.Lock()
        self._poll = select.poll()
        self._poll.register(self._socket, select.POLLIN)
        self._unparsed = bytearray()
        self._stdin: StdinFeeder | None = None
        self.ended = False

    def send(self, data: bytes) -> None:
        unsent, room = memoryview(data), select.poll()
        while unsent:
            with contextlib.suppress(*_NOT_YET), self._using:
                unsent = unsent[self._socket.send(unsent[:_CHUNK]) :]
                continue
            with contextlib.suppress(ValueError):  # it has been closed, which `send` will say
                room.register(self._socket, select.POLLOUT)
                room.poll(1000)

    def feed(self, data: bytes, *, keep_open: bool = False) -> None:
        """Send the start of stdin. With `keep_open`, `write` sends the rest."""
        self._stdin = StdinFeeder(self.send, self._close_stdin)
        self.write(data)
        if not keep_open:
            self.write(None)

    def write(self, data: bytes | None) -> None:
        if self._stdin:
            self._stdin.write(data)

    def _close_stdin(self) -> None:
        socket.socket.shutdown(self._socket, socket.SHUT_WR)  # beneath any TLS

    def read(self, timeout: float | None) -> Chunks | None:
        """What arrives in time, or None at the end."""
        if not self._poll.poll(None if timeout is None else timeout * 1000):
            return []
        try:
            with self._using:
                data = self._socket.recv(_CHUNK)
        except _NOT_YET:
            return []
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
        self.write(None)
        self.hang_up()
        with self._using:
            self._hijacked._response.close()  # noqa: SLF001 - the SDK has no other way to free it
            self._socket.close()
