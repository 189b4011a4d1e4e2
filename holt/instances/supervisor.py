"""The process that keeps an instance's other processes running.

`up` writes one JSON line to its stdin for each process to start, then the line `keep`. If stdin
ends before that, `up` has failed or died, and all that was started is stopped again.
"""

import json
import os
import select
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from holt.instances.pidfile import PidFile

STOP_GRACE = 10
_LONGEST_PAUSE = 10.0
_HEALTHY_AFTER = 5.0


@dataclass
class _Service:
    name: str
    argv: list[str]
    env: dict[str, str]
    child: subprocess.Popen[bytes] | None = None
    started: float = 0
    pause: float = 0
    due: float = 0


class Supervisor:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._services: list[_Service] = []
        self._kept = False
        self._stopping = False
        self._unread = b""

    def run(self) -> None:
        wakeup, signalled = os.pipe()
        os.set_blocking(signalled, False)
        signal.set_wakeup_fd(signalled, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_stopping", True))
        try:
            while not self._stopping:
                timeout = self._tend()
                ready = select.select([wakeup] if self._kept else [wakeup, 0], [], [], timeout)[0]
                if wakeup in ready:
                    os.read(wakeup, 4096)
                if 0 in ready:
                    self._read_orders()
        finally:
            for service in reversed(self._services):
                PidFile(self._folder, service.name).stop(STOP_GRACE)

    def _read_orders(self) -> None:
        data = os.read(0, 1 << 16)
        *lines, self._unread = (self._unread + data).split(b"\n")
        for line in lines:
            if line == b"keep":
                self._kept = True
            else:
                self._services.append(_Service(**json.loads(line)))
        self._stopping |= not data

    def _tend(self) -> float | None:
        """Start what is due. Return the seconds until the next is, if any."""
        now = time.monotonic()
        for service in self._services:
            if service.child and (code := service.child.poll()) is not None:
                _log(f"{service.name} ended with status {code}")
                self._stopping |= not self._kept
                self._schedule(service, now)
            if service.child is None and service.due <= now and not self._stopping:
                self._start(service, now)
        waits = [max(each.due - now, 0) for each in self._services if each.child is None]
        return min(waits, default=None)

    def _schedule(self, service: _Service, now: float) -> None:
        """At once if it had been running well; ever later if it keeps dying."""
        ran_well = now - service.started > _HEALTHY_AFTER
        service.pause = 0 if ran_well else min(max(service.pause * 2, 0.05), _LONGEST_PAUSE)
        service.child, service.due = None, now + service.pause

    def _start(self, service: _Service, now: float) -> None:
        service.started = now
        log = self._folder / "logs" / f"{service.name}.log"
        try:
            service.child = PidFile(self._folder, service.name).spawn(
                service.argv, service.env, log
            )
        except OSError as error:
            _log(f"could not start {service.name}: {error}")
            self._stopping |= not self._kept
            self._schedule(service, now)


def _log(text: str) -> None:
    try:
        print(time.strftime("%Y-%m-%d %H:%M:%S"), text, flush=True)
    except OSError:  # a full disk is no reason to stop supervising
        return


if __name__ == "__main__":
    Supervisor(Path(sys.argv[1])).run()
