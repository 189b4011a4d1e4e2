"""A program that listens inside a sandbox's network, and leads each port to a Unix socket.

It joins only the network namespace, so the sandbox needs no program of its own for this and sees
neither this process nor the sockets. Arguments: the sandbox's process ID, then PORT=PATH for each
forward. It closes its stdout once it listens, and exits when its stdin is closed.
"""

# A job waits for this program. `socket` and `threading` would more than double its time to start.
import _socket
import _thread
import ctypes
import fcntl
import os
import sys

_NS_GET_USERNS = 0xB701
_LIBC = ctypes.CDLL(None, use_errno=True)


def _enter_network_of(pid: str) -> None:
    network = os.open(f"/proc/{pid}/ns/net", os.O_RDONLY)
    # The right to join a network comes with the user namespace that owns it.
    for namespace in (fcntl.ioctl(network, _NS_GET_USERNS), network):
        if _LIBC.setns(namespace, 0):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _accept(listener: _socket.socket, path: str) -> None:
    while True:
        try:
            if (descriptor := _LIBC.accept(listener.fileno(), None, None)) >= 0:
                _thread.start_new_thread(_serve, (_socket.socket(fileno=descriptor), path))
        except (OSError, RuntimeError):  # out of threads, for now
            continue


def _serve(client: _socket.socket, path: str) -> None:
    """Pour both ways. The sockets close when neither thread holds them any more."""
    try:
        client.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
        (host := _socket.socket(_socket.AF_UNIX)).connect(path)
        _thread.start_new_thread(_pour, (client, host))
    except (OSError, RuntimeError):
        return
    _pour(host, client)


def _pour(source: _socket.socket, sink: _socket.socket) -> None:
    try:
        try:
            while data := source.recv(1 << 16):
                sink.sendall(data)
        finally:
            sink.shutdown(_socket.SHUT_WR)
    except OSError:
        return


def main(pid: str, *forwards: str) -> None:
    try:
        _enter_network_of(pid)
        for port, _, path in (forward.partition("=") for forward in forwards):
            # Any address: loopback is the only one, and it may not be up yet.
            (listener := _socket.socket()).bind(("", int(port)))
            listener.listen()
            _thread.start_new_thread(_accept, (listener, path))
    except OSError as error:
        sys.exit(str(error))
    os.write(1, b"ready")
    os.close(1)
    os.close(2)
    os.read(0, 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
