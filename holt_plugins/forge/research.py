"""Follows the specialists' jobs, against one deadline."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field

from holt.api import Outcome
from holt.durations import format_duration
from holt.service.runs import Supervisor, Update
from holt.text import first_line


def finishes_by(deadline: float, action: Callable[[], object]) -> bool:
    """Run what cannot be stopped, such as a pull. Return False, and leave it, if it is late."""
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
    """Reports on the jobs of a batch, from the thread that calls `follow`."""

    say: Callable[[str], None]
    warn: Callable[[str], None]
    on_end: Callable[[str, Outcome], None]
    on_stopped: Callable[[str, Outcome], None]
    stale_after: float
    _stale_at: dict[str, float] = field(default_factory=dict)

    def follow(self, supervisor: Supervisor, deadline: float) -> None:
        """Report each job that ends in time. However this returns, no job is left running."""
        try:
            for update in supervisor.updates():
                if update:
                    self._report(update)
                if (now := time.monotonic()) >= deadline:
                    break
                self._warn_of_stale(now)
        finally:
            supervisor.stop("the forge is over")
            for update in supervisor.updates():
                if update and update.result:  # it may have finished at the last moment
                    outcome = update.result.outcome
                    (self.on_end if outcome.status == "done" else self.on_stopped)(
                        update.name, outcome
                    )

    def _report(self, update: Update) -> None:
        if update.result:
            self._stale_at.pop(update.name, None)
            self.on_end(update.name, update.result.outcome)
        elif update.text:
            self.say(f"  {update.name}: {first_line(update.text)}")
        else:
            self._stale_at[update.name] = time.monotonic() + self.stale_after
            self.say(f"  {update.name}: started")

    def _warn_of_stale(self, now: float) -> None:
        for name in [name for name, at in self._stale_at.items() if at <= now]:
            del self._stale_at[name]
            self.warn(f"{name} may be stale: it has run for {format_duration(self.stale_after)}.")
