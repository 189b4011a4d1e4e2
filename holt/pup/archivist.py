"""Keeps Redis small: moves the finished workflows beyond the newest few to the archive."""

import functools
import itertools
import logging
import math
import time
from collections.abc import Iterator

from holt.blackboard import archiving, retention
from holt.blackboard.connection import Connection
from holt.blackboard.daemon import through_outages
from holt.blackboard.stores import Stores
from holt.instances.health import full_disk
from holt.instances.instance import Instance

_EVERY = 1  # seconds between looks
_AFTER_TROUBLE = 60
_AT_ONCE, _BYTES_AT_ONCE = 100, 8 << 20
_SMALL_FILE = 16 << 20
LOG = logging.getLogger(__name__)


class Archivist:
    def __init__(self, instance: Instance, connection: Connection) -> None:
        self._instance = instance
        self._connection = connection
        self._stores = Stores(connection)
        self._settled: object = None
        self._warn_once = functools.cache(LOG.warning)

    def run(self) -> None:
        while True:
            time.sleep(_EVERY)
            try:
                through_outages(self.sweep)
            except Exception as error:  # the jobs go on regardless
                LOG.warning("finished workflows stay in Redis: %s", error)
                time.sleep(_AFTER_TROUBLE)

    def sweep(self) -> None:
        """Move all that is due. This costs three reads if nothing has happened since the last."""
        connection, is_done = self._connection, True
        if (keep := retention.keep(connection)) is None:
            return
        held = connection.read("ZCARD", connection.keys.workflows_by_time)
        if (now := (keep, held, self._stores.cursor())) == self._settled:
            return
        for batch in self._batches(held - keep):
            if full_disk(self._instance):
                return
            is_done &= archiving.move_workflows(connection, batch) == len(batch)
        if newest := connection.archive.places("workflow", (math.inf, ""), 0, -1, 1):
            while not full_disk(self._instance) and archiving.move_events(
                connection, int(newest[0][0] // 1000)
            ):
                pass
            self._compact()
        self._settled = now if is_done else None

    def _batches(self, excess: int) -> Iterator[list[archiving.Move]]:
        batch, size = [], 0
        for move in self._due(excess):
            batch.append(move)
            size += sum(len(row[-1]) for row in (move.row, *move.artefact_rows))
            if len(batch) == _AT_ONCE or size > _BYTES_AT_ONCE:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def _due(self, excess: int) -> Iterator[archiving.Move]:
        """The oldest finished workflows, but for those that an open one would soon ask for."""
        open_ids = self._connection.read("SMEMBERS", self._connection.keys.open_workflows)
        places = itertools.chain.from_iterable(self._stores.pages("workflow", only_live=True))
        finished = (it for it in places if it[1] not in open_ids)
        for place in itertools.islice(finished, max(excess - len(open_ids), 0)):
            try:
                state = (move := archiving.prepare(self._connection, place)).state
            except ValueError as error:
                self._warn_once(f"the malformed workflow {place[1]} stays in Redis: {error}")
                continue
            related = {state.workflow.parent_id, *state.watchers, *(it.id for it in state.children)}
            if not (state.workflow.is_open or related & open_ids):
                yield move

    def _compact(self) -> None:
        """Have Redis rewrite a file that is mostly deleted records, which `up` would replay.

        By itself, it waits until the file has doubled.
        """
        info = self._connection.redis.info()
        is_due = info["aof_current_size"] > max(_SMALL_FILE, info["used_memory"] * 2)
        if is_due and not (info["aof_rewrite_in_progress"] or info["aof_rewrite_scheduled"]):
            self._connection.read_many([["BGREWRITEAOF"]])  # it may just have begun one
