"""Runs jobs on threads, for the pups and for commands that have no instance."""

import collections
import logging
import threading
from collections.abc import Callable, Hashable

from holt.jobs.process import Stop

LOG = logging.getLogger(__name__)


class JobPool:
    """Runs jobs on threads. Each waits in a lane of a fixed width, and can be stopped by name."""

    def __init__(self) -> None:
        self._queued: dict[Hashable, collections.deque[tuple[str, Callable[[], None]]]] = {}
        self._threads: collections.Counter[Hashable] = collections.Counter()
        self._stops: dict[str, Stop] = {}
        self._changed = threading.Condition()
        self._is_closed = False

    def submit(
        self, name: str, work: Callable[[], None], stop: Stop, *, lane: Hashable, width: int
    ) -> None:
        """Queue `work`, which must heed `stop`. A name that is queued or running is ignored."""
        with self._changed:
            if self._is_closed or name in self._stops:
                return
            self._stops[name] = stop
            self._queued.setdefault(lane, collections.deque()).append((name, work))
            if self._threads[lane] < width:
                self._threads[lane] += 1
                # A daemon, so that a second Ctrl-C need not wait for it.
                threading.Thread(target=self._serve, args=[lane], daemon=True).start()

    def stop(self, name: str, reason: str) -> None:
        if stop := self._stops.get(name):
            stop.request(reason)

    def close(self, reason: str) -> None:
        """Drop the jobs that are queued, stop those that are running, and take no more."""
        with self._changed:
            self._is_closed, stops = True, list(self._stops.values())
            for queued in self._queued.values():
                queued.clear()
        for stop in stops:
            stop.request(reason)

    def wait(self, timeout: float | None = None) -> bool:
        """Wait until no job is left. Return False if the time ran out first."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._threads.total(), timeout)

    def _serve(self, lane: Hashable) -> None:
        name = ""
        while True:
            with self._changed:
                self._stops.pop(name, None)
                if not self._queued[lane]:
                    self._threads[lane] -= 1
                    self._changed.notify_all()
                    return
                name, work = self._queued[lane].popleft()
            try:
                work()
            except BaseException:  # a driver may even call sys.exit, and the lane must go on
                LOG.exception("job %s ended unexpectedly", name)
