"""Runs holt.yml's `notify` command for each notice, apart from all other work."""

import contextlib
import dataclasses
import functools
import json
import logging
import os
import signal
import subprocess
import time
from collections.abc import Sequence

from holt.blackboard.client import Blackboard
from holt.blackboard.configs import Configs
from holt.blackboard.connection import BLOCK_MS, Connection
from holt.blackboard.daemon import through_outages
from holt.blackboard.notices import Notice, notices_after
from holt.blackboard.records import new_id, now_ms
from holt.errors import HoltError
from holt.files import write_atomically
from holt.instances.instance import Instance
from holt.jobs.pool import JobPool
from holt.jobs.process import Stop

TIMEOUT = 60
_AT_ONCE = 4
_GATHERING = 0.2  # seconds between reads, so that a busy instance is read in batches
LOG = logging.getLogger(__name__)


class Notifier:
    """Its place in the events is kept in a file, so that a restart skips no notice."""

    def __init__(self, instance: Instance, connection: Connection) -> None:
        self._instance = instance
        self._board = Blackboard(connection)
        self._configs = Configs(connection)
        self._pool = JobPool()
        self._place = instance._folder / "notified"
        try:
            self._cursor = self._place.read_text()
        except FileNotFoundError:  # what came before, or is imported, is no news
            self._move_to(f"{now_ms()}-0")

    def run(self) -> None:
        while True:
            try:
                through_outages(self._read)
            except HoltError as error:  # the archive is damaged
                LOG.warning("notify has to wait: %s", error)
                time.sleep(TIMEOUT)
            time.sleep(_GATHERING)

    def _read(self) -> None:
        notices, cursor = notices_after(self._board, self._cursor, BLOCK_MS)
        command = self._configs[self._configs.current_digest()].notify if notices else ()
        for notice in notices if command else ():
            work = functools.partial(self._run_hook, command, notice)
            self._pool.submit(new_id(), work, Stop(), lane="", width=_AT_ONCE)
        self._cursor = cursor
        if notices:
            self._move_to(cursor)

    def _move_to(self, cursor: str) -> None:
        self._cursor = cursor
        with contextlib.suppress(OSError):  # on a full disk, a restart repeats some notices
            write_atomically(self._place, cursor.encode())

    def _run_hook(self, command: Sequence[str], notice: Notice) -> None:
        event = {**dataclasses.asdict(notice), "instance": self._instance.name}
        about = f"notify, for {notice.event} of {notice.workflow_id[:8]},"
        try:
            # It prints to the pups' log, which it inherits.
            hook = subprocess.Popen(
                command, cwd=self._instance.workspace, stdin=subprocess.PIPE, start_new_session=True
            )
        except OSError as error:
            LOG.warning("%s could not start: %s", about, error)
            return
        with hook:
            try:
                hook.communicate(json.dumps(event).encode() + b"\n", TIMEOUT)
            except subprocess.TimeoutExpired:
                os.killpg(hook.pid, signal.SIGKILL)
                LOG.warning("%s was stopped after %s seconds", about, TIMEOUT)
                return
        if hook.returncode:
            LOG.warning("%s exited with status %s", about, hook.returncode)
