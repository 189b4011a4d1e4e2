"""The process that keeps an instance's other processes running.

`up` writes one JSON line to its stdin for each process to start, then the line `keep`. If stdin
ends before that, `up` has failed or died, and all that was started is stopped again.
"""

import contextlib
import json
import os
import select
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from holt.instances import aof_repair
from holt.instances.pidfile import PidFile, wait_until

STOP_GRACE = 10
MENDED = "mended the append-only file: "
_LONGEST_STOP = 30.0
_LONGEST_BACKOFF = 3.0
_HEALTHY_AFTER = 5.0


@dataclass
class _Service:
    name: str
    argv: list[str]
    env: dict[str, str]
    child: subprocess.Popen[bytes] | None = None
    started: float = 0
    backoff: float = 0
    due: float | None = 0  # when to start it or, if a signal has paused it, to wake it


class Supervisor:
    def __init__(self, folder: Path, longest_stop: float = _LONGEST_STOP) -> None:
        self._folder = folder
        self._longest_stop = longest_stop
        self._services: list[_Service] = []
        self._kept = False
        self._stopping = False
        self._unread = b""

    def run(self) -> None:
        wakeup, signalled = os.pipe()
        os.set_blocking(signalled, False)
        signal.set_wakeup_fd(signalled, warn_on_full_buffer=False)
        # `nohup` and `&` have these ignored, and every job's tests would inherit that.
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
            signal.signal(number, signal.SIG_DFL)
        signal.signal(signal.SIGCHLD, lambda *_: None)  # a child has ended, paused or gone on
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
        """Do what is due. Return the seconds until the next thing is, if any."""
        for service in self._services:
            if service.child and (code := service.child.poll()) is not None:
                _log(f"{service.name} ended with status {code}")
                _end_group(service.child.pid)
                mended = service.name == "redis" and code > 0 and self._mend_data()
                self._stopping |= not (self._kept or mended)
                self._schedule(service, time.monotonic())
            now = time.monotonic()
            if service.child is None:
                if (service.due or 0) <= now and not self._stopping:
                    self._start(service, now)
            elif self._kept:
                self._wake(service, service.child, now)
        now = time.monotonic()
        return min(
            (max(it.due - now, 0) for it in self._services if it.due is not None), default=None
        )

    def _wake(self, service: _Service, child: subprocess.Popen[bytes], now: float) -> None:
        """Continue a process that a signal has paused for too long, as it holds up all work."""
        if not PidFile(self._folder, service.name).is_paused():
            service.due = None
        elif service.due is None:
            service.due = now + self._longest_stop
        elif service.due <= now:
            _log(f"{service.name} was paused for {self._longest_stop:g} s; waking it")
            child.send_signal(signal.SIGCONT)
            service.due = None

    def _mend_data(self) -> bool:
        try:
            with open(self._folder / "logs" / "redis.log", "rb") as log:
                log.seek(max(log.seek(0, os.SEEK_END) - 500, 0))
                if aof_repair.COMPLAINT.encode() not in log.read():
                    return False
            if done := aof_repair.mend(self._folder / "redis"):
                _log(MENDED + done)
        except OSError as error:
            _log(f"could not check the append-only file: {error}")
            return False
        return bool(done)

    def _schedule(self, service: _Service, now: float) -> None:
        """Plan a restart: at once if it had been running well, ever later if it keeps dying."""
        ran_well = now - service.started > _HEALTHY_AFTER
        service.backoff = 0 if ran_well else min(max(service.backoff * 2, 0.05), _LONGEST_BACKOFF)
        service.child, service.due = None, now + service.backoff

    def _start(self, service: _Service, now: float) -> None:
        service.started, service.due = now, None
        log = self._folder / "logs" / f"{service.name}.log"
        try:
            service.child = PidFile(self._folder, service.name).spawn(
                service.argv, service.env, log
            )
        except OSError as error:
            _log(f"could not start {service.name}: {error}")
            self._stopping |= not self._kept
            self._schedule(service, now)


def _end_group(leader: int) -> None:
    """End what a dead process had started, such as a git, before its successor meets it."""

    def is_empty(number: int = 0) -> bool:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, number)
            return False
        return True

    # Asked first, since git then removes its locks.
    if not (is_empty(signal.SIGTERM) or wait_until(is_empty, 0.5)):
        is_empty(signal.SIGKILL)


def _log(text: str) -> None:
    try:
        print(time.strftime("%Y-%m-%d %H:%M:%S"), text, flush=True)
    except OSError:  # a full disk is no reason to stop supervising
        return


if __name__ == "__main__":
    Supervisor(Path(sys.argv[1])).run()
