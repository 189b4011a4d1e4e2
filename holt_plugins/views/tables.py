"""Makes rows fit a table."""

from collections.abc import Iterable
from typing import Any


def shorten_ids(rows: Iterable[list[Any]], *indexes: int) -> None:
    """Cut the IDs in these columns to eight characters, which do for any command."""
    for row in rows:
        for index in indexes:
            row[index] = row[index] and row[index][:8]
