"""Many connections over one pair of pipes. Both ends of a forward run this file.

In Docker's sidecar it is the whole program, given to whatever Python 3 is there: so it imports
only the standard library, and its syntax is old.
"""

import contextlib
import itertools
import queue
import socket
import struct
import sys
import threading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

READY, OPEN, DATA, TAKEN, END = range(5)
_HEADER = struct.Struct(">BII")  # kind, connection, size of what follows
_WINDOW = 16  # chunks under way on one connection, so that a slow one holds up no other


def in_background(function: "Callable[..., object]", *arguments: object) -> None:
    threading.Thread(target=function, args=arguments, daemon=True).start()


def dial(path: object) -> socket.socket:
    """Connect to a Unix socket."""
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(str(path))
    except OSError:
        connection.close()
        raise
    return connection


class Tunnel:
    """One end of a tunnel. `connect` gives the socket for a port that the other end asks for."""

    def __init__(
        self, write: "Callable[[bytes], object]", connect: "Callable[[int], socket.socket]"
    ) -> None:
        self.ready = False
        self._write = write
        self._connect = connect
        self._writing = threading.Lock()
        self._unparsed = bytearray()
        self._connections: dict[int, _Connection] = {}
        self._numbers = itertools.count()

    def send(self, kind: int, number: int = 0, data: bytes = b"") -> None:
        with self._writing, contextlib.suppress(OSError):
            self._write(_HEADER.pack(kind, number, len(data)) + data)

    def listen(self, port: int) -> None:
        """Lead the connections to a port on loopback to the other end."""
        listener = socket.socket()
        listener.bind(("127.0.0.1", port))
        listener.listen(128)
        in_background(self._accept, listener, port)

    def _accept(self, listener: socket.socket, port: int) -> None:
        while True:
            accepted = listener.accept()[0]
            accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._open(next(self._numbers), port, accepted)

    def _open(self, number: int, port: int, accepted: socket.socket) -> None:
        connection = self._connections[number] = _Connection(self, number)
        self.send(OPEN, number, str(port).encode())
        in_background(self._carry, connection, lambda: accepted)

    def receive(self, data: bytes) -> None:
        self._unparsed += data
        while len(self._unparsed) >= _HEADER.size:
            kind, number, size = _HEADER.unpack_from(self._unparsed)
            end = _HEADER.size + size
            if len(self._unparsed) < end:
                return
            self._handle(kind, number, bytes(self._unparsed[_HEADER.size : end]))
            del self._unparsed[:end]

    def close(self) -> None:
        for connection in list(self._connections.values()):
            connection.abort()

    def _handle(self, kind: int, number: int, data: bytes) -> None:
        connection = self._connections.get(number)
        if kind == READY:
            self.ready = True
        elif kind == OPEN:
            connection = self._connections[number] = _Connection(self, number)
            in_background(self._carry, connection, lambda: self._connect(int(data)))
        elif connection and kind == TAKEN:
            connection.window.release()
        elif connection:
            connection.arrived.put(data)

    def _carry(self, connection: "_Connection", connect: "Callable[[], socket.socket]") -> None:
        try:
            near = connect()
        except (OSError, KeyError):
            near = socket.socket()  # unconnected, so it ends at once in both directions
        with near:
            connection.carry(near)
        del self._connections[connection.number]


class _Connection:
    def __init__(self, tunnel: Tunnel, number: int) -> None:
        self.number = number
        self.arrived: queue.Queue[bytes] = queue.Queue()
        self.window = threading.Semaphore(_WINDOW)
        self._tunnel = tunnel
        self._near: socket.socket | None = None
        self._aborted = False

    def carry(self, near: socket.socket) -> None:
        self._near = near
        outward = threading.Thread(target=self._send_all, args=[near], daemon=True)
        outward.start()
        for data in iter(self.arrived.get, b""):
            with contextlib.suppress(OSError):
                near.sendall(data)
            self._tunnel.send(TAKEN, self.number)
        with contextlib.suppress(OSError):
            near.shutdown(socket.SHUT_WR)
        outward.join()

    def abort(self) -> None:
        self._aborted = True
        self.arrived.put(b"")
        self.window.release()
        if self._near:
            with contextlib.suppress(OSError):
                self._near.shutdown(socket.SHUT_RDWR)

    def _send_all(self, near: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while self.window.acquire() and not self._aborted:
                data = near.recv(1 << 16)
                if not data:
                    break
                self._tunnel.send(DATA, self.number, data)
        self._tunnel.send(END, self.number)


def _serve(ports: "list[int]") -> None:
    def write(data: bytes) -> None:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()

    tunnel = Tunnel(write, lambda port: socket.socket())
    for port in ports:
        tunnel.listen(port)
    tunnel.send(READY)
    with open(0, "rb", buffering=0) as stdin:
        for data in iter(lambda: stdin.read(1 << 16), b""):
            tunnel.receive(data)


if __name__ == "__main__":
    _serve([int(port) for port in sys.argv[1:]])
