"""A program that listens inside a sandbox's network, and leads each port to a Unix socket.

It joins only the network namespace, so the sandbox needs no program of its own for this and sees
neither this process nor the sockets. Arguments: the sandbox's process ID, then PORT=PATH for each
forward. It closes its stdout once it listens, and exits when its stdin is closed.
"""

import contextlib
import ctypes
import fcntl
import os
import socket
import sys
import threading

_NS_GET_USERNS = 0xB701


def _enter_network_of(pid: str) -> None:
    network = os.open(f"/proc/{pid}/ns/net", os.O_RDONLY)
    libc = ctypes.CDLL(None, use_errno=True)
    # The right to join a network comes with the user namespace that owns it.
    for namespace in (fcntl.ioctl(network, _NS_GET_USERNS), network):
        if libc.setns(namespace, 0):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _accept(listener: socket.socket, path: str) -> None:
    while True:
        with contextlib.suppress(OSError, RuntimeError):  # out of descriptors or threads, for now
            client = listener.accept()[0]
            threading.Thread(target=_serve, args=(client, path), daemon=True).start()


def _serve(client: socket.socket, path: str) -> None:
    with client, contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as host:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        host.connect(path)
        outward = threading.Thread(target=_pour, args=(client, host), daemon=True)
        outward.start()
        _pour(host, client)
        outward.join()


def _pour(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def main(pid: str, *forwards: str) -> None:
    try:
        _enter_network_of(pid)
        for port, _, path in (forward.partition("=") for forward in forwards):
            # Any address: loopback is the only one, and it may not be up yet.
            listener = socket.create_server(("", int(port)))
            threading.Thread(target=_accept, args=(listener, path), daemon=True).start()
    except OSError as error:
        sys.exit(str(error))
    os.write(1, b"ready")
    os.close(1)
    os.close(2)
    os.read(0, 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
