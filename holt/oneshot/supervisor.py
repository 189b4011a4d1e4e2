"""Runs jobs that have no instance, and hands what they report to the calling thread."""

import contextlib
import queue
import signal
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from holt.durations import format_duration
from holt.errors import OUTAGE_DELAYS
from holt.jobs.driver import Driver
from holt.jobs.job import Job, JobResult
from holt.jobs.pool import JobPool
from holt.jobs.process import Stop
from holt.jobs.runner import JobRunner, failure_from

_TICK = 0.2


@dataclass(frozen=True)
class Update:
    """News of one job: a line of progress, its result, or with neither, that it has started."""

    name: str
    text: str = ""
    result: JobResult | None = None


class Supervisor:
    """Runs up to `width` jobs at once. `results` holds that of each job which has ended."""

    def __init__(self, runner: JobRunner, width: int = 1) -> None:
        self.results: dict[str, JobResult] = {}
        self._runner = runner
        self._width = width
        self._pool = JobPool()
        self._updates: queue.SimpleQueue[Update] = queue.SimpleQueue()
        self._unfinished: set[str] = set()

    def submit(self, name: str, make_job: Callable[[], Job], driver: Driver | None = None) -> None:
        stop = Stop()

        def work() -> None:
            self._updates.put(Update(name))
            try:
                self.results[name] = self._run(name, make_job(), stop, driver)
            except Exception as error:
                self.results[name] = JobResult(outcome=failure_from(error))
            self._updates.put(Update(name, result=self.results[name]))

        self._unfinished.add(name)
        self._pool.submit(name, work, stop, lane="", width=self._width)

    def updates(self) -> Iterator[Update | None]:
        """Yield each update until no job is left, and None a few times a second in between."""
        while self._unfinished and not (self._pool.wait(0) and self._updates.empty()):
            try:
                update = self._updates.get(timeout=_TICK)
            except queue.Empty:
                update = None
            if update and update.result:
                self._unfinished.discard(update.name)
            yield update

    def stop(self, reason: str) -> None:
        """Stop every job. Those that had started still report their results."""
        self._pool.close(reason)

    def _run(self, name: str, job: Job, stop: Stop, driver: Driver | None) -> JobResult:
        """Try again while the sandbox is unavailable, unless that would discard some work."""

        def say(text: str) -> None:
            self._updates.put(Update(name, text))

        delays = iter(OUTAGE_DELAYS)
        while True:
            result = self._runner.run(job, stop, driver=driver, on_progress=say)
            is_lossless = result.outage and not (result.refs or result.outcome.cost_usd)
            if not (is_lossless and (delay := next(delays, 0))):
                return result
            say(f"{result.outage}; trying again in {format_duration(delay)}")
            stop.wait(delay)
            if stop.reason:
                return result


@contextlib.contextmanager
def signals_interrupt() -> Iterator[None]:
    """Treat a CI's SIGTERM and a closed terminal like Ctrl-C, so that the work is kept."""
    with contextlib.ExitStack() as restore:
        for number in (signal.SIGTERM, signal.SIGHUP):
            is_ours = threading.current_thread() is threading.main_thread()
            if is_ours and signal.getsignal(number) == signal.SIG_DFL:  # `nohup` ignores SIGHUP
                signal.signal(number, signal.default_int_handler)
                restore.callback(signal.signal, number, signal.SIG_DFL)
        yield
