"""The public client: read the blackboard, follow it, and add artefacts to it."""

import dataclasses
import functools
import logging
import math
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

from holt.blackboard.codec import read_events
from holt.blackboard.connection import Connection
from holt.blackboard.posting import post
from holt.blackboard.records import Artefact, Claim, Event, Workflow
from holt.blackboard.state import WorkflowState
from holt.blackboard.stores import PAGE, Stores
from holt.errors import HoltError, NotFoundError

_FIRST_PAGE = 8  # of workflows; pages then double, since most listings end early
_SILENCE_MS = 3000  # after this long with no event, a follower looks for a reason
_BRANCH = re.compile(r"^holt[/-]([0-9a-f]+)(-\d+)?$")  # a result's branch names its workflow
_MOST_MATCHES = 10
_T = TypeVar("_T")
_Text = TypeVar("_Text", str, list[str])
LOG = logging.getLogger(__name__)


class Blackboard:
    """One instance's records. Wherever an ID is taken, a unique prefix or `last` will do."""

    def __init__(self, connection: Connection, environ: Mapping[str, str] = os.environ) -> None:
        self._environ = environ
        self._connection = connection
        self._redis = connection.redis
        self._keys = connection.keys
        self._stores = Stores(connection)

    def post(self, artefact: Artefact) -> str:
        """Add an artefact, and return the event cursor just after it.

        It joins the workflow of its first known source, or else begins one of its own. The value of
        a secret variable in its payload is stored redacted.
        """
        payload = self._redact(artefact.payload)
        return post(self._connection, dataclasses.replace(artefact, payload=payload))

    def artefact(self, artefact_id: str) -> Artefact:
        full_id, _ = self._resolve(artefact_id, "artefact")
        return _sole("artefact", full_id, self._keys.artefact, self._stores.artefacts)

    def artefacts(
        self, *, since_ms: int = 0, until_ms: int | None = None, newest_first: bool = False
    ) -> Iterator[Artefact]:
        """Stream the artefacts made in a span of time, ends included, oldest first."""
        high = math.inf if until_ms is None else until_ms * 1000 + 999
        pages = self._stores.pages("artefact", since_ms * 1000, high, newest_first=newest_first)
        for page in pages:
            ids = [each for _, each in page]
            archived = {each for (_, each), is_live in page.items() if not is_live}
            yield from _sound("artefact", ids, self._stores.artefacts(ids, archived))

    def claim_for(self, artefact_id: str) -> Claim | None:
        """The newest claim on an artefact, if the orchestrator has made one."""
        full_id, workflow_id = self._resolve(artefact_id, "artefact")
        claims = reversed(self._state(workflow_id).claims.values())
        return next((claim for claim in claims if claim.artefact_id == full_id), None)

    def workflow(self, workflow_id: str) -> Workflow:
        """The workflow with this ID, or the one that the artefact with this ID belongs to."""
        _, full_id = self._resolve(workflow_id, "workflow")
        return _sole("workflow", full_id, self._keys.workflow, self._stores.workflows)

    def workflows(self) -> Iterator[Workflow]:
        """Stream the workflows, newest first."""
        for page in self._stores.pages("workflow", newest_first=True, size=_FIRST_PAGE):
            yield from self._read_workflows([each for _, each in page])

    def cursor(self) -> str:
        """The present moment in the event history."""
        return self._stores.cursor()

    def events(self, after: str = "0", *, timeout: float | None = None) -> Iterator[Event]:
        """Replay the events after a cursor, then follow new ones, with no gap between.

        It ends once `timeout` seconds have passed: 0 reads history alone, None never ends.
        Until then it outlasts a crash of Redis, and `holt down` followed by `holt up`.
        """
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        while True:
            block_ms = int(min(_SILENCE_MS, (deadline - time.monotonic()) * 1000))
            read = functools.partial(self._events_after, after, block_ms)
            last, events, has_more = self._connection.outages.outlast(read, deadline)
            yield from events
            if block_ms <= 0 and not has_more:
                return
            if last == after and block_ms == _SILENCE_MS:
                self._connection.outages.explain_silence()
            after = last

    def _redact(self, text: _Text) -> _Text:
        from holt.blackboard.redaction import team_secrets

        return team_secrets(self._connection, self._environ).redact(text)

    def _events_after(self, after: str, block_ms: int) -> tuple[str, list[Event], bool]:
        """The next cursor, a page of events, and whether more may be there already."""
        entries = self._stores.entries_after(after, PAGE, block_ms if block_ms > 0 else None)
        events = []
        for cursor, entry in entries:
            try:
                events += read_events(cursor, entry)
            except ValueError as error:
                LOG.warning("Skipped the malformed event %s: %s.", cursor, error)
        # The history holds an artefact's ID, not a second copy.
        ids = [it.data["id"] for it in events if it.name == "artefact_created"]
        found = {artefact.id: artefact.as_dict() for artefact in self._read_artefacts(ids)}
        whole = [
            dataclasses.replace(it, data=found[it.data["id"]])
            if it.name == "artefact_created"
            else it
            for it in events
            if it.name != "artefact_created" or it.data["id"] in found
        ]
        return entries[-1][0] if entries else after, whole, len(entries) == PAGE

    def _state(self, workflow_id: str) -> WorkflowState:
        return _sole("workflow", workflow_id, self._keys.workflow, self._stores.states)

    def _read_workflows(self, ids: Sequence[str]) -> Iterator[Workflow]:
        """Read workflows by ID, skipping with a warning any that are damaged or deleted."""
        return _sound("workflow", ids, self._stores.workflows(ids))

    def _read_artefacts(self, ids: Sequence[str]) -> list[Artefact]:
        """Read artefacts by ID, skipping with a warning any that are damaged or deleted."""
        return list(_sound("artefact", ids, self._stores.artefacts(ids)))

    def _resolve(self, prefix: str, noun: str) -> tuple[str, str]:
        """The artefact and the workflow that a prefix names."""
        if prefix.strip().lower() == "last":
            newest = next((it.id for it in self.workflows() if not it.parent_id), None)
            prefix = newest or prefix
        wanted = _BRANCH.sub(r"\1", prefix.strip().lower())
        matches = self._stores.ids_starting_with(wanted, _MOST_MATCHES + 1) if wanted else []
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


def _sole(
    noun: str,
    full_id: str,
    key_of: Callable[[str], str],
    read: Callable[[Sequence[str]], Sequence[_T | ValueError]],
) -> _T:
    if isinstance(found := read([full_id])[0], ValueError):
        raise HoltError(
            f"{noun} {full_id} is malformed",
            f"Its record cannot be read: {found}.",
            f"Repair the hash {key_of(full_id)} with redis-cli. `holt url` prints the address.",
        ) from found
    return found


def _sound(noun: str, ids: Sequence[str], found: Sequence[_T | ValueError]) -> Iterator[_T]:
    for full_id, record in zip(ids, found, strict=True):
        if isinstance(record, ValueError):
            LOG.warning("Skipped the malformed %s %s: %s.", noun, full_id, record)
        else:
            yield record
