"""Counts what a job asks of its model at the relay, which sees it whatever the program reports."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from holt.jobs.network.refusals import Refusal, refusal_of
from holt.jobs.network.usage import AnswerReader, Usage

_MODEL_PATHS = ("/messages", "/responses", "/responses/compact", "/completions")
_WORTH_WAITING = 120  # seconds; beyond that a job gives up its sandbox, and is resumed later


@dataclass(kw_only=True)
class Meter:
    """One job's tokens and refusals. The relay's thread writes it, and any other may read it.

    `refusal` is that of the last request. `halt` is the one that ended the job's use of the model:
    a bad key, a spent `budget_usd`, or a limit that lifts late or outlasts `max_retries`. From then
    on no request is passed on. `on_cost` gets the cost so far, after each answer.
    """

    prices: Mapping[str, float] | None = None
    budget_usd: float | None = None
    max_retries: int | None = None
    on_cost: Callable[[float], None] = lambda usd: None
    is_exact: bool = True
    model: str = ""
    refusal: Refusal | None = None
    halt: Refusal | None = None
    _usage: Usage = field(default_factory=Usage)
    _limited_in_a_row: int = 0
    _open: tuple["Exchange", ...] = ()
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def total(self) -> Usage:
        """The tokens so far, with those of the answers that are still coming."""
        with self._lock:
            return sum((each.usage for each in self._open), self._usage)

    @property
    def cost_usd(self) -> float | None:
        return total.cost(self.prices) if self.prices and (total := self.total) else None

    def admits(self) -> bool:
        """Whether another request may go out. Asked first, so that a last answer is never cut."""
        cost = self.cost_usd
        if not self.halt and self.budget_usd is not None and cost and cost >= self.budget_usd:
            self.halt = Refusal("budget", "the job's budget is spent")
        return not self.halt

    def exchange(self, method: str, path: str) -> "Exchange | None":
        """Begin to follow a request, if it is one that a model answers."""
        if method != "POST" or not path.rstrip("/").endswith(_MODEL_PATHS):
            return None
        self._open = (*self._open, exchange := Exchange())
        return exchange

    def settle(self, exchange: "Exchange") -> None:
        """Count a request that has ended, in whatever way."""
        exchange.reader.finish()
        with self._lock:
            self._open = tuple(each for each in self._open if each is not exchange)
            self._usage += exchange.usage
        if not exchange.status:
            return
        self.is_exact &= exchange.reader.is_exact or not exchange.usage
        self.model = self.model or exchange.reader.model
        self.refusal = refusal_of(exchange.status, exchange.headers, exchange.reader.error)
        if not self.refusal:
            self._limited_in_a_row = 0
        elif self.refusal.kind != "other":
            self._limited_in_a_row += 1
            if self._is_hopeless(self.refusal):
                self.halt = self.halt or self.refusal
        if exchange.usage and (cost := self.cost_usd):
            self.on_cost(cost)

    def _is_hopeless(self, refusal: Refusal) -> bool:
        lifts_late = (refusal.resume_at or 0) > time.time() + _WORTH_WAITING
        lasts = self.max_retries is not None and self._limited_in_a_row > self.max_retries
        return refusal.kind == "bad_key" or lifts_late or lasts


class Exchange:
    """One request to a model, and as much of its answer as has come."""

    def __init__(self) -> None:
        self.status = 0
        self.headers: Mapping[str, str] = {}
        self.request_bytes = 0
        self.reader = AnswerReader(is_stream=False)

    def begin(self, status: int, headers: Mapping[str, str], request_bytes: int) -> None:
        self.reader = AnswerReader(is_stream="json" not in headers.get("Content-Type", ""))
        self.status, self.headers, self.request_bytes = status, headers, request_bytes

    @property
    def usage(self) -> Usage:
        if not 200 <= self.status < 300:
            return Usage()
        # An error in place of an answer costs only what the provider has counted.
        return self.reader.usage(0 if self.reader.error else self.request_bytes)
