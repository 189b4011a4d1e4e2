"""The stream between holt and the helper, as frames. A lost or altered byte is noticed."""

from __future__ import annotations

import contextlib
import json
import queue
import struct
import threading
import zlib
from collections.abc import Callable, Iterator
from typing import Any

BEAT, MESSAGE, ARCHIVE, STDIN, STDOUT, STDERR, TUNNEL = range(7)
CHUNK = 1 << 18
_HEADER = struct.Struct(">BII")  # kind, size, and the CRC of the whole stream so far
_LARGEST = 8 << 20
_BEAT_EVERY = 5


class Damaged(Exception):
    """What arrived is not what was sent."""


class Broken(OSError):
    """Nothing more can be sent."""


class Sender:
    """Sends frames from any thread, and a heartbeat whenever there is nothing to send."""

    def __init__(self, write: Callable[[bytes], object]) -> None:
        self.sent_bytes = 0
        self._write = write
        self._crc = 0
        self._lock = threading.Lock()
        self._posted: queue.SimpleQueue[tuple[int, bytes] | None] = queue.SimpleQueue()
        threading.Thread(target=self._send_posted, daemon=True).start()

    def send(self, kind: int, data: bytes) -> None:
        """Send a frame, and wait until it is on its way."""
        with self._lock:
            self._crc = _checksum(kind, data, self._crc)
            try:
                self._write(_HEADER.pack(kind, len(data), self._crc) + data)
            except OSError as error:
                raise Broken(str(error)) from error
            self.sent_bytes += _HEADER.size + len(data)

    def tell(self, **message: Any) -> None:
        self.send(MESSAGE, json.dumps(message).encode())

    def post(self, kind: int, data: bytes) -> None:
        """Send a frame without waiting."""
        self._posted.put((kind, data))

    def close(self) -> None:
        self._posted.put(None)

    def _send_posted(self) -> None:
        with contextlib.suppress(OSError):  # whoever reads the stream reports its end
            while frame := self._next():
                self.send(*frame)

    def _next(self) -> tuple[int, bytes] | None:
        try:
            return self._posted.get(timeout=_BEAT_EVERY)
        except queue.Empty:
            return BEAT, b""


class Parser:
    def __init__(self) -> None:
        self._unparsed = bytearray()
        self._crc = 0

    def feed(self, data: bytes) -> Iterator[tuple[int, bytes]]:
        """The frames that this data completes."""
        self._unparsed += data
        while len(self._unparsed) >= _HEADER.size:
            kind, size, crc = _HEADER.unpack_from(self._unparsed)
            if size > _LARGEST:
                raise Damaged("a frame is too large")
            if len(self._unparsed) < (end := _HEADER.size + size):
                return
            body = bytes(self._unparsed[_HEADER.size : end])
            del self._unparsed[:end]
            self._crc = _checksum(kind, body, self._crc)
            if crc != self._crc:
                raise Damaged("a frame has the wrong checksum")
            yield kind, body


def _checksum(kind: int, data: bytes, so_far: int) -> int:
    return zlib.crc32(data, zlib.crc32(bytes([kind]), so_far))
