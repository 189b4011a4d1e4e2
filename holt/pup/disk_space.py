"""A full disk holds jobs back instead of failing them one after another."""

import contextlib
import logging
import threading
import time
from collections.abc import Iterator

from holt.instances.health import full_disk
from holt.instances.instance import Instance
from holt.jobs.process import Stop

_CHECK_EVERY = 0.25
LOG = logging.getLogger(__name__)


class DiskSpace:
    def __init__(self, instance: Instance) -> None:
        self._instance = instance
        self._recovering: set[int] = set()

    def is_lacking(self) -> bool:
        return full_disk(self._instance) is not None

    def wait(self, stop: Stop) -> None:
        """Return when a job may start, or is stopped."""
        self.wait_for_space(stop)
        while self._recovering and not stop.reason:
            time.sleep(_CHECK_EVERY)

    @contextlib.contextmanager
    def regained(self, stop: Stop) -> Iterator[None]:
        """Wait for free space, then hold new jobs back until the block is left."""
        self._recovering.add(threading.get_ident())
        try:
            self.wait_for_space(stop)
            yield
        finally:
            self._recovering.discard(threading.get_ident())

    def wait_for_space(self, stop: Stop) -> None:
        if folder := full_disk(self._instance):
            LOG.warning("the disk that holds %s is full; waiting for room", folder)
        while self.is_lacking() and not stop.reason:
            time.sleep(_CHECK_EVERY)
