"""What holt can ask of the helper. Each public method with a docstring is one request."""

from __future__ import annotations

import contextlib
import itertools
import os
import select
import socket
import threading
from typing import Any

from holt_plugins.sandboxes.remote.helper import CACHE, RUN, VOLUMES, archives, packing, unpacking
from holt_plugins.sandboxes.remote.helper.cache import Cache
from holt_plugins.sandboxes.remote.helper.frames import TUNNEL, Sender
from holt_plugins.sandboxes.remote.helper.running import Run
from holt_plugins.sandboxes.remote.helper.tunnel import Tunnel


class Requests:
    def __init__(self, sender: Sender) -> None:
        self.running: Run | None = None
        self.tunnel = Tunnel(lambda data: sender.send(TUNNEL, data), lambda _: socket.socket())
        self._sender = sender
        self._cache = Cache(CACHE)
        self._spool: archives.Spool | None = None
        self._spool_error: OSError | None = None
        self._names = itertools.count()
        self._runner = -1
        self._ports: set[int] = set()
        self._known: dict[int, packing.Listing] = {}
        self._servers: list[socket.socket] = []

    def spool(self, frame: bytes) -> None:
        try:
            self._spool = self._spool or archives.Spool(f"{VOLUMES}/0")
            self._spool.add(frame)
        except OSError as error:
            self._spool_error = error

    def greet(self) -> bool:
        """Say whether there is a cache."""
        os.mkfifo(f"{RUN}/start")
        return os.access(CACHE, os.W_OK)

    def restore(self, volume: int, sha256: str) -> bool:
        """Unpack an archive from the cache, if it is there. If not, it must be sent next."""
        if not (archive := self._cache.find(sha256)):
            return False
        with archive:
            unpacking.unpack(archive, f"{VOLUMES}/{volume}")
        return True

    def unpack(self, volume: int, seal: dict[str, Any]) -> None:
        """Unpack the archive that has just been sent."""
        spool, self._spool = self._spool, None
        if self._spool_error or not spool:
            raise self._spool_error or OSError("no archive has arrived")
        with spool.file:
            spool.check(seal)
            self._cache.keep(spool.file)
            unpacking.unpack(spool.file, f"{VOLUMES}/{volume}")

    def start(self, script: str, ports: list[int], emptied: list[int], watched: list[int]) -> None:
        """Start a script. What it changes in the `watched` volumes will be sent back."""
        for port in set(ports) - self._ports:
            self.tunnel.listen(port)
            self._ports.add(port)
        for volume in emptied:
            unpacking.empty(f"{VOLUMES}/{volume}")
        self._known = {volume: _scan(volume) for volume in watched}
        if self._runner < 0:
            self._runner = os.open(f"{RUN}/start", os.O_WRONLY)
        self.running = Run(self._runner, str(next(self._names)), script)

    def finish(self, every: float | None) -> dict[str, Any]:
        """Follow the script to its end, sending changes at intervals and then once more."""
        assert self.running
        ended = threading.Event()
        saver = threading.Thread(target=self._save_often, args=[ended, every], daemon=True)
        saver.start()
        try:
            ending = self.running.follow(self._sender)
        finally:
            ended.set()
            saver.join()
            self.running.close()
        self._send_changes()
        return ending

    def serve(self) -> int:
        """Accept connections from other machines, to show whether they get through."""
        self._servers.append(
            socket.create_server(("", 0), family=socket.AF_INET6, dualstack_ipv6=True)
            if socket.has_dualstack_ipv6()
            else socket.create_server(("", 0))
        )
        threading.Thread(target=_hang_up_on_all, args=[self._servers[-1]], daemon=True).start()
        return int(self._servers[-1].getsockname()[1])

    def reach(self, address: str, port: int, seconds: float) -> bool:
        """Whether a connection can be made. Several are tried at once, as a packet may be lost."""
        with contextlib.ExitStack() as held:
            family = socket.AF_INET6 if ":" in address else socket.AF_INET
            tries = [held.enter_context(socket.socket(family)) for _ in range(3)]
            for each in tries:
                each.settimeout(0)
                each.connect_ex((address, port))
            for each in select.select([], tries, [], seconds)[1]:
                with contextlib.suppress(OSError):
                    return bool(each.getpeername())
        return False

    def _save_often(self, ended: threading.Event, every: float | None) -> None:
        while not ended.wait(every):
            with contextlib.suppress(OSError, unpacking.Refused):  # the last one reports it
                self._send_changes()

    def _send_changes(self) -> None:
        for volume, before in self._known.items():
            now = _scan(volume)
            if not (paths := packing.changed(before, now)):
                continue
            size = packing.size_of(paths, now)
            if size > unpacking.MOST_BYTES or len(paths) > unpacking.MOST_PATHS:
                raise unpacking.Refused(unpacking.TOO_LARGE)
            self._sender.tell(changes_in=volume)
            seal = archives.send(self._sender, packing.pack(f"{VOLUMES}/{volume}", paths, now))
            self._sender.tell(seal=seal)
            self._known[volume] = now


def _scan(volume: int) -> packing.Listing:
    return packing.scan(f"{VOLUMES}/{volume}", unlock=True)


def _hang_up_on_all(server: socket.socket) -> None:
    while True:
        with contextlib.suppress(OSError):
            server.accept()[0].close()
