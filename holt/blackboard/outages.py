"""How a command's reads outlast a Redis that is away, and what the user is told meanwhile."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import redis

OUTAGES = (redis.ConnectionError, redis.TimeoutError)
_RESTART_GRACE = 5.0
_LONGEST_PAUSE = 0.5
_T = TypeVar("_T")
LOG = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Location:
    """Where an instance's Redis is now.

    `port` is None while Redis is down. `trouble` is a sentence, or empty if all is well.
    """

    port: int | None
    is_supervised: bool
    trouble: str


class Outages:
    """Repeats reads while Redis is away.

    Without `locate`, as in a background process, an outage is simply raised.
    """

    def __init__(self, pool: Any) -> None:
        self.locate: Callable[[], Location] | None = None
        self._pool = pool
        self._said = ""

    def outlast(self, read: Callable[[], _T], until: float = 0) -> _T:
        """Repeat a read up to the monotonic time `until`, or while Redis is being restarted."""
        began, pause = time.monotonic(), 0.02
        try:
            return read()
        except OUTAGES as error:
            if not self.locate:
                raise
            latest = error
        while True:
            time.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)
            found, now = self.locate(), time.monotonic()
            if now < until:
                if not (found.is_supervised and self._said):  # not each step of a restart
                    self._say(f"Waiting to reconnect. {found.trouble or 'Redis does not answer.'}")
            elif not found.is_supervised or now > began + _RESTART_GRACE:
                raise latest
            if found.port:
                self._move_to(found.port)
                try:
                    result = read()
                except OUTAGES as error:
                    latest = error
                else:
                    if self._said:
                        self._said = ""
                        LOG.warning("Reconnected; nothing was missed.")
                    return result

    def explain_silence(self) -> None:
        """Say once what is wrong, if anything is, when no event has come for a while."""
        if self.locate:
            self._say(self.locate().trouble)

    def _say(self, text: str) -> None:
        if text and text != self._said:
            LOG.warning("%s", text)
        self._said = text

    def _move_to(self, port: int) -> None:
        if port != self._pool.connection_kwargs["port"]:
            self._pool.disconnect()
            self._pool.connection_kwargs["port"] = port
            self._pool.reset()
