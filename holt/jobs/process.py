"""Watches one sandboxed process: its timers, its output and the order to stop."""

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from holt.config.secrets import Secrets
from holt.durations import format_duration
from holt.jobs.sandbox import Process, Stream

KEPT_OUTPUT = 10 * 1024 * 1024
_TICK = 1.0
_STREAMS: tuple[Stream, ...] = ("stdout", "stderr")
LineHandler = Callable[[str], float | None]


class Stop:
    """An order to end a job, which any thread may give.

    `lost` says that the job's last process was killed, and not by holt.
    """

    def __init__(self) -> None:
        self.reason = ""
        self.lost = False
        self._lock = threading.Lock()
        self._requested = threading.Event()
        self._running: list[Process] = []

    def request(self, reason: str = "cancelled") -> None:
        with self._lock:
            self.reason = self.reason or reason
            running = list(self._running)
        self._requested.set()
        for process in running:
            process.kill()

    def wait(self, seconds: float) -> None:
        """Sleep for that long, or until the job is stopped."""
        self._requested.wait(seconds)

    @contextlib.contextmanager
    def after(self, seconds: float | None, reason: str) -> Iterator[None]:
        """Stop the job if the block takes longer than that. None is no limit."""
        timer = threading.Timer(min(seconds or 0, threading.TIMEOUT_MAX), self.request, [reason])
        if seconds is not None:
            timer.start()
        try:
            yield
        finally:
            timer.cancel()

    @contextlib.contextmanager
    def guarding(self, process: Process) -> Iterator[None]:
        with self._lock:
            self._running.append(process)
        try:
            if self.reason:
                process.kill()
            yield
        finally:
            with self._lock:
                self._running.remove(process)


@dataclass(frozen=True, kw_only=True)
class Completed:
    """A process that has ended. Each stream keeps its last 10 MiB.

    `stopped` is empty if it exited by itself, else one of `timeout`, `idle`, `lingered`,
    `overflow`, `memory` and `cancelled`. `problem` says in words why it did not succeed.
    `hint` is set when the sandbox seems to lack a program that the host has.
    """

    exit_code: int
    stdout: bytes = b""
    stderr: bytes = b""
    output: bytes = b""  # the end of both streams, as they were interleaved
    stopped: str = ""
    problem: str = ""
    hint: str = ""
    details: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Limits:
    timeout: float
    idle_timeout: float | None = None
    output_bytes: int = KEPT_OUTPUT
    is_over: Callable[[], bool] = lambda: False


class Monitor:
    _INTERLEAVED = 256 * 1024

    def __init__(
        self,
        limits: Limits,
        secrets: Secrets,
        log: Callable[[Stream, bytes], None],
        on_line: LineHandler | None,
    ) -> None:
        self._limits = limits
        self._redacting = {stream: secrets.stream() for stream in _STREAMS}
        self._log = log
        self._on_line = on_line
        self._kept = {"stdout": bytearray(), "stderr": bytearray()}
        self._seen = {"stdout": 0, "stderr": 0}
        self._interleaved = bytearray()
        self._unfinished_line = bytearray()
        self._deadlines = {"timeout": time.monotonic() + limits.timeout}

    def until_done(
        self, process: Process, stop: Stop, on_start: Callable[[Process], None] | None = None
    ) -> Completed:
        stopped = ""
        try:
            with stop.guarding(process):
                if on_start:
                    on_start(process)
                stopped = self._follow(process)
        finally:
            process.kill()
            ended = process.wait()
        for stream, replacer in self._redacting.items():
            self._take(stream, replacer.flush())
        if self._on_line and self._unfinished_line:
            self._on_line(self._unfinished_line.decode(errors="replace"))
        stopped = "cancelled" if stop.reason else "memory" if ended.out_of_memory else stopped
        stop.lost = not stopped and ended.code == 128 + signal.SIGKILL
        return Completed(
            exit_code=ended.code,
            stdout=bytes(self._kept["stdout"]),
            stderr=bytes(self._kept["stderr"]),
            output=bytes(self._interleaved),
            stopped=stopped,
            problem=self._problem(stopped, ended.code, stop),
            details=ended.details,
        )

    def _follow(self, process: Process) -> str:
        self._heard_from_it()
        while True:
            timer, deadline = min(self._deadlines.items(), key=lambda item: item[1])
            if (left := deadline - time.monotonic()) <= 0:
                return timer
            if self._limits.is_over():
                return "lingered"
            chunks = self._read(process, min(left, _TICK))
            if chunks is None:
                return ""
            for stream, data in chunks:
                self._heard_from_it()
                self._seen[stream] += len(data)
                self._take(stream, self._redacting[stream].feed(data))
                if self._seen[stream] >= self._limits.output_bytes:
                    return "overflow"

    def _read(self, process: Process, wait: float) -> Sequence[tuple[Stream, bytes]] | None:
        """Read output, without counting time in which holt itself was paused."""
        due = time.monotonic() + wait
        chunks = process.read(wait)
        if (late := time.monotonic() - due) > _TICK:
            self._deadlines = {timer: at + late for timer, at in self._deadlines.items()}
        return chunks

    def _heard_from_it(self) -> None:
        if self._limits.idle_timeout:
            self._deadlines["idle"] = time.monotonic() + self._limits.idle_timeout

    def _take(self, stream: Stream, data: bytes) -> None:
        self._log(stream, data)
        for kept, size in (
            (self._kept[stream], KEPT_OUTPUT),
            (self._interleaved, self._INTERLEAVED),
        ):
            kept.extend(data)
            del kept[:-size]
        if self._on_line and stream == "stdout":
            self._unfinished_line += data
            if b"\n" in data:
                *lines, self._unfinished_line = self._unfinished_line.split(b"\n")
                for line in lines:
                    if (grace := self._on_line(line.decode(errors="replace"))) is not None:
                        self._deadlines.setdefault("lingered", time.monotonic() + grace)

    def _problem(self, stopped: str, code: int, stop: Stop) -> str:
        limits = self._limits
        return {
            "": f"exited with status {code}" if code else "",
            "timeout": f"timed out after {format_duration(limits.timeout)}",
            "idle": f"printed nothing for {format_duration(limits.idle_timeout or 0)}",
            "lingered": "",
            "overflow": f"printed more than its limit of {limits.output_bytes >> 20} MiB",
            "memory": "ran out of memory",
            "cancelled": f"was stopped: {stop.reason}",
        }[stopped]
