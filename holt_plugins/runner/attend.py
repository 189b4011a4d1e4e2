"""Waiting for a job in a terminal: progress, a heartbeat, and stopping it on a signal."""

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait

from holt.api import Driver
from holt.durations import format_duration
from holt.jobs.job import Job, JobResult
from holt.jobs.process import Stop
from holt.jobs.runner import JobRunner

_LOOK_EVERY = 0.2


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


class Attendant:
    """With `verbatim`, it shows all of the job's log rather than the progress lines."""

    def __init__(self, say: Callable[[str], None], heartbeat: float, *, verbatim: bool) -> None:
        self.stop = Stop()
        self._say = say
        self._heartbeat = heartbeat
        self._verbatim = verbatim
        self._started = self._last_said = time.monotonic()
        self._shown_bytes = 0

    def run(self, runner: JobRunner, job: Job, driver: Driver) -> JobResult:
        """The first interrupt stops the job and waits for its work. A second one is raised."""
        result: Future[JobResult] = Future()

        def work() -> None:
            try:
                result.set_result(runner.run(job, self.stop, driver=driver, on_progress=self._note))
            except BaseException as error:
                result.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        try:
            self._follow(job, result)
        except KeyboardInterrupt:
            self.stop.request("interrupted")
            self._show("Stopping the agent, and keeping what it has done...")
            self._follow(job, result)
        return result.result()

    def _follow(self, job: Job, result: Future[JobResult]) -> None:
        while True:
            is_done = bool(wait([result], _LOOK_EVERY).done)
            if self._verbatim and job.log_path and job.log_path.exists():
                with open(job.log_path, "rb") as log:
                    log.seek(self._shown_bytes)
                    lines, newline, rest = log.read().rpartition(b"\n")
                if fresh := lines + newline + (rest if is_done else b""):
                    self._shown_bytes += len(fresh)
                    self._show(fresh.decode(errors="replace").removesuffix("\n"))
            if is_done:
                return
            if time.monotonic() - self._last_said >= self._heartbeat:
                self._show(
                    f"Still working, after {format_duration(time.monotonic() - self._started)}"
                )

    def _note(self, text: str) -> None:
        if not self._verbatim:
            self._show(text)

    def _show(self, text: str) -> None:
        self._last_said = time.monotonic()
        with contextlib.suppress(OSError):  # the terminal may be gone; the output folder is not
            self._say(text)
