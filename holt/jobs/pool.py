"""Runs jobs on threads, for the pups and for commands that have no instance."""

import collections
import heapq
import itertools
import logging
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from holt.jobs.process import Stop

LOG = logging.getLogger(__name__)


@dataclass(order=True)
class _Entry:
    rank: tuple[int, ...]
    name: str = field(compare=False)
    work: Callable[[], None] = field(compare=False)
    lane: Hashable = field(compare=False)
    width: int = field(compare=False)
    is_bounded: bool = field(compare=False)


class JobPool:
    """Runs jobs on threads. Each waits in a lane of a fixed width, and can be stopped by name.

    `limit`, unless it is 0, bounds the jobs of all lanes together. The lowest rank starts first.
    """

    def __init__(self) -> None:
        self.limit = 0
        self._queued: dict[Hashable, list[_Entry]] = {}
        self._running: collections.Counter[Hashable] = collections.Counter()
        self._bounded = 0
        self._stops: dict[str, Stop] = {}
        self._arrivals = itertools.count()
        self._changed = threading.Condition()
        self._is_closed = False

    def submit(
        self,
        name: str,
        work: Callable[[], None],
        stop: Stop,
        *,
        lane: Hashable,
        width: int,
        rank: tuple[int, ...] = (),
        is_bounded: bool = True,
    ) -> None:
        """Queue `work`, which must heed `stop`. A name that is queued or running is ignored."""
        with self._changed:
            if self._is_closed or name in self._stops:
                return
            self._stops[name] = stop
            entry = _Entry((*rank, next(self._arrivals)), name, work, lane, width, is_bounded)
            heapq.heappush(self._queued.setdefault(lane, []), entry)
            self._start_due()

    def stop(self, name: str, reason: str) -> None:
        if stop := self._stops.get(name):
            stop.request(reason)

    def close(self, reason: str) -> None:
        """Drop the jobs that are queued, stop those that are running, and take no more."""
        with self._changed:
            self._is_closed, stops = True, list(self._stops.values())
            self._queued.clear()
        for stop in stops:
            stop.request(reason)

    def wait(self, timeout: float | None = None) -> bool:
        """Wait until no job is left. Return False if the time ran out first."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._running.total(), timeout)

    def _start_due(self) -> None:
        while due := [it[0] for it in self._queued.values() if it and self._has_room(it[0])]:
            entry = heapq.heappop(self._queued[min(due).lane])
            self._running[entry.lane] += 1
            self._bounded += entry.is_bounded
            # A daemon, so that a second Ctrl-C need not wait for it.
            threading.Thread(target=self._run, args=[entry], daemon=True).start()

    def _has_room(self, entry: _Entry) -> bool:
        is_full = entry.is_bounded and 0 < self.limit <= self._bounded
        return self._running[entry.lane] < entry.width and not is_full

    def _run(self, entry: _Entry) -> None:
        try:
            entry.work()
        except BaseException:  # a driver may even call sys.exit, and the lane must go on
            LOG.exception("job %s ended unexpectedly", entry.name)
        with self._changed:
            del self._stops[entry.name]
            self._running[entry.lane] -= 1
            self._bounded -= entry.is_bounded
            self._start_due()
            self._changed.notify_all()
