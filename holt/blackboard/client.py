"""The public client: read the blackboard, follow it, and add artefacts to it."""

import json
import logging
import time
from collections.abc import Iterator, Sequence
from typing import Any

from holt.blackboard.flow import Flow
from holt.blackboard.link import BLOCK_MS, Link
from holt.blackboard.posting import post
from holt.blackboard.records import Artefact, Claim, Event, Workflow
from holt.errors import HoltError, NotFoundError

_PAGE = 200
_MOST_MATCHES = 10
LOG = logging.getLogger(__name__)


class Blackboard:
    """One instance's records. Wherever an ID is taken, a unique prefix of it will do."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._redis = link.redis
        self._keys = link.keys

    def post(self, artefact: Artefact) -> str:
        """Add an artefact, and return the event cursor just after it.

        It joins the workflow of its first known source, or else begins one of its own.
        """
        return post(self._link, artefact)

    def artefact(self, artefact_id: str) -> Artefact:
        full_id, _ = self._resolve(artefact_id, "artefact")
        try:
            return Artefact._from_hash(self._redis.hgetall(self._keys.artefact(full_id)))
        except ValueError as error:
            raise HoltError(
                f"artefact {full_id} is malformed",
                f"Its record cannot be read: {error}.",
                f"Repair the hash {self._keys.artefact(full_id)} with redis-cli.",
            ) from error

    def artefacts(
        self, *, since_ms: int = 0, until_ms: int | None = None, newest_first: bool = False
    ) -> Iterator[Artefact]:
        """Stream the artefacts made in a span of time, ends included, oldest first."""
        high = "+inf" if until_ms is None else until_ms * 1000 + 999
        for page in self._pages(self._keys.artefacts_by_time, since_ms * 1000, high, newest_first):
            yield from self._read_artefacts(page)

    def claim_for(self, artefact_id: str) -> Claim | None:
        """The newest claim on an artefact, if the orchestrator has made one."""
        full_id, workflow_id = self._resolve(artefact_id, "artefact")
        claims = reversed(self._flow(workflow_id).claims.values())
        return next((claim for claim in claims if claim.artefact_id == full_id), None)

    def workflow(self, workflow_id: str) -> Workflow:
        """The workflow with this ID, or the one that the artefact with this ID belongs to."""
        _, full_id = self._resolve(workflow_id, "workflow")
        return Workflow(**json.loads(self._redis.hget(self._keys.workflow(full_id), "workflow")))

    def workflows(self) -> Iterator[Workflow]:
        """Stream the workflows, newest first."""
        for page in self._pages(self._keys.workflows_by_time, 0, "+inf", newest_first=True):
            pipeline = self._redis.pipeline(transaction=False)
            for workflow_id in page:
                pipeline.hget(self._keys.workflow(workflow_id), "workflow")
            yield from (Workflow(**json.loads(text)) for text in pipeline.execute() if text)

    def cursor(self) -> str:
        """The present moment in the event history."""
        newest = self._redis.xrevrange(self._keys.events, count=1)
        return str(newest[0][0]) if newest else "0"

    def events(self, after: str = "0", *, timeout: float | None = None) -> Iterator[Event]:
        """Replay the events after a cursor, then follow new ones, with no gap between.

        It ends once `timeout` seconds have passed: 0 reads history alone, None never ends.
        """
        deadline = None if timeout is None else time.monotonic() + timeout
        while True:
            left_ms = BLOCK_MS if deadline is None else int((deadline - time.monotonic()) * 1000)
            block = min(left_ms, BLOCK_MS) if left_ms > 0 else None
            reply = self._redis.xread({self._keys.events: after}, _PAGE, block)
            for after, entry in reply[0][1] if reply else ():
                yield from self._unpack(after, entry)
            if block is None and (not reply or len(reply[0][1]) < _PAGE):
                return

    def _unpack(self, cursor: str, entry: dict[str, str]) -> Iterator[Event]:
        at_ms = int(cursor.partition("-")[0])
        for name, stored in json.loads(entry["events"]):
            data = stored
            if name == "artefact_created":  # the history holds its ID, not a second copy
                found = self._read_artefacts([stored["id"]])
                if not found:
                    continue
                data = found[0].as_dict()
            yield Event(
                name=name, data=data, workflow_id=entry["workflow"], at_ms=at_ms, cursor=cursor
            )

    def _flow(self, workflow_id: str) -> Flow:
        return Flow.from_fields(self._redis.hgetall(self._keys.workflow(workflow_id)))

    def _read_artefacts(self, ids: Sequence[str]) -> list[Artefact]:
        """Skips, with a warning, any that someone has damaged or deleted."""
        pipeline = self._redis.pipeline(transaction=False)
        for artefact_id in ids:
            pipeline.hgetall(self._keys.artefact(artefact_id))
        found = []
        for artefact_id, fields in zip(ids, pipeline.execute(raise_on_error=False), strict=True):
            try:
                found.append(Artefact._from_hash(fields if isinstance(fields, dict) else {}))
            except ValueError as error:
                LOG.warning("Skipped the malformed artefact %s: %s.", artefact_id, error)
        return found

    def _pages(self, index: str, low: Any, high: Any, newest_first: bool) -> Iterator[list[str]]:
        """Page by rank, which costs the same at any depth of the index."""
        first = self._redis.zcount(index, "-inf", f"({low}")
        end = first + self._redis.zcount(index, low, high)
        while first < end:
            if newest_first:
                start, end = max(first, end - _PAGE), end - _PAGE
                yield self._redis.zrange(index, start, end + _PAGE - 1)[::-1]
            else:
                start, first = first, first + _PAGE
                yield self._redis.zrange(index, start, min(first, end) - 1)

    def _resolve(self, prefix: str, noun: str) -> tuple[str, str]:
        """The artefact and the workflow that a prefix names."""
        wanted = prefix.strip().lower().removeprefix("holt/")
        matches = self._link.ids_starting_with(wanted, _MOST_MATCHES + 1) if wanted else []
        if noun == "workflow" and len(matches) <= _MOST_MATCHES:
            matches = [pair for pair in matches if pair[0] == pair[1]] or matches
        lister = "holt status" if noun == "workflow" else "holt hoard"
        if not matches:
            raise NotFoundError(
                f"{noun} '{prefix}' not found",
                f"No {noun} on this instance has an ID that starts with '{prefix}'.",
                f"List them:\n  {lister}",
            )
        if len(matches) > 1:
            listed = "".join(f"\n  {full_id}" for full_id, _ in matches[:_MOST_MATCHES])
            raise HoltError(
                f"ambiguous ID '{prefix}'",
                f"Several IDs start with it:{listed}",
                "Type more of the one you mean.",
            )
        return matches[0]
