"""The IDs that start with what someone has typed, for completion."""

import itertools
from collections.abc import Iterable

from holt.service.base import Service

_MOST_IDS = 50
_SHORT_ID = 8


def shortened(ids: Iterable[str], prefix: str) -> list[str]:
    """IDs as holt prints them, or whole once more than that has been typed."""
    size = _SHORT_ID if len(prefix) <= _SHORT_ID else None
    return [each[:size] for each in ids if each.startswith(prefix)]


def workflow_ids(service: Service, prefix: str) -> list[str]:
    board = service.board
    if prefix:
        pairs = board._stores.ids_starting_with(prefix, 20 * _MOST_IDS)
        return shortened((each for each, workflow_id in pairs if each == workflow_id), prefix)
    return shortened((it.id for it in itertools.islice(board.workflows(), _MOST_IDS)), prefix)


def artefact_ids(service: Service, prefix: str) -> list[str]:
    board = service.board
    if prefix:
        return shortened(dict(board._stores.ids_starting_with(prefix, _MOST_IDS)), prefix)
    newest = next(board._stores.pages("artefact", newest_first=True, size=_MOST_IDS), {})
    return shortened((each for _, each in reversed(newest)), prefix)
