"""Runs specialists' jobs side by side, against one deadline."""

import queue
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field

from holt.api import Outcome
from holt.durations import format_duration
from holt.jobs.job import Job
from holt.jobs.process import Stop
from holt.jobs.runner import JobRunner, failure_from
from holt.text import first_line


class _Started:
    pass


#: What a job's thread has to tell: that it began, what it is doing, or how it ended.
_News = _Started | str | Outcome


def finishes_by(deadline: float, action: Callable[[], object]) -> bool:
    """For what cannot be stopped, such as pulling an image: when it is late, it is left behind."""
    result: Future[object] = Future()

    def work() -> None:
        try:
            result.set_result(action())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    if not wait([result], min(deadline - time.monotonic(), threading.TIMEOUT_MAX)).done:
        return False
    result.result()
    return True


@dataclass(kw_only=True)
class Research:
    """Everything is said and reported from the thread that calls `run`."""

    runner: JobRunner
    say: Callable[[str], None]
    warn: Callable[[str], None]
    on_end: Callable[[str, Outcome], None]
    on_stopped: Callable[[str, Outcome], None]
    max_concurrent: int
    stale_after: float
    _stop: Stop = field(default_factory=Stop)
    _news: queue.SimpleQueue[tuple[str, _News]] = field(default_factory=queue.SimpleQueue)
    _stale_at: dict[str, float] = field(default_factory=dict)

    def run(self, jobs: Mapping[str, Callable[[], Job]], deadline: float) -> None:
        """Report each job that ends in time. However this returns, no job is left running."""
        pool = ThreadPoolExecutor(self.max_concurrent, "forge")
        try:
            for name, make_job in jobs.items():
                pool.submit(self._work, name, make_job)
            left = len(jobs)
            while left and (now := time.monotonic()) < deadline:
                self._warn_of_stale(now)
                wake = min([deadline, now + 3600, *self._stale_at.values()])
                try:
                    name, news = self._news.get(timeout=wake - now)
                except queue.Empty:
                    continue
                left -= isinstance(news, Outcome)
                self._take(name, news)
        finally:
            self._stop.request("the forge is over")
            pool.shutdown(cancel_futures=True)
            while not self._news.empty():
                name, news = self._news.get()
                if isinstance(news, Outcome):  # it may have finished at the last moment
                    (self.on_end if news.status == "done" else self.on_stopped)(name, news)

    def _work(self, name: str, make_job: Callable[[], Job]) -> None:
        self._news.put((name, _Started()))
        try:
            result = self.runner.run(
                make_job(), self._stop, on_progress=lambda text: self._news.put((name, text))
            )
            self._news.put((name, result.outcome))
        except Exception as error:
            self._news.put((name, failure_from(error)))

    def _take(self, name: str, news: _News) -> None:
        if isinstance(news, Outcome):
            self._stale_at.pop(name, None)
            self.on_end(name, news)
        elif isinstance(news, _Started):
            self._stale_at[name] = time.monotonic() + self.stale_after
            self.say(f"  {name}: started")
        else:
            self.say(f"  {name}: {first_line(news)}")

    def _warn_of_stale(self, now: float) -> None:
        for name in [name for name, at in self._stale_at.items() if at <= now]:
            del self._stale_at[name]
            self.warn(f"{name} may be stale: it has run for {format_duration(self.stale_after)}.")
