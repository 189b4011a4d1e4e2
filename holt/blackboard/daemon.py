"""What the orchestrator and the pups share as background processes."""

import logging
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import redis

from holt.blackboard.connection import Connection
from holt.blackboard.outages import OUTAGES

_T = TypeVar("_T")
_LONGEST_PAUSE = 0.5
LOG = logging.getLogger(__name__)


def connect_from_environment(archive: Path | None = None) -> Connection:
    """Connect as the supervisor said to, and keep the password from any child process."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    return Connection(
        os.environ["HOLT_INSTANCE_NAME"],
        os.environ.get("HOLT_REDIS_HOST", "127.0.0.1"),
        int(os.environ["HOLT_REDIS_PORT"]),
        os.environ.pop("HOLT_REDIS_PASSWORD"),
        archive,
    )


def through_outages(action: Callable[[], _T]) -> _T:
    """Run an action that is safe to repeat, again and again, until Redis lets it finish."""
    pause, reported = 0.02, ""
    while True:
        began = time.monotonic()
        try:
            return action()
        except redis.RedisError as error:
            refuses_writes = any(word in str(error) for word in ("MISCONF", "maxmemory"))
            if not isinstance(error, (*OUTAGES, redis.WatchError)) and not refuses_writes:
                raise
            if time.monotonic() - began > _LONGEST_PAUSE:
                pause, reported = 0.02, ""
            if reported != (reported := str(error)):
                LOG.warning("waiting for Redis: %s", error)
        time.sleep(pause)
        pause = min(pause * 2, _LONGEST_PAUSE)
