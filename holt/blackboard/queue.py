"""Reading a stream as its one consumer, so that an entry stays until it is acknowledged."""

from collections.abc import Iterator

import redis

from holt.blackboard.connection import BLOCK_MS, Connection

BATCH = 256
Entry = tuple[str, str]


def consume(connection: Connection, stream: str) -> Iterator[list[Entry]]:
    """Yield batches of (entry ID, message), first those that were read but never acknowledged.

    A batch is empty when nothing arrived for a while.
    """
    position = "0"
    while True:
        try:
            reply = connection.redis.xreadgroup("holt", "holt", {stream: position}, BATCH, BLOCK_MS)
        except redis.ResponseError as error:
            if not str(error).startswith(("NOGROUP", "UNBLOCKED")):
                raise
            _create_group(connection, stream)  # it is new, or someone has deleted it
            continue
        entries = reply[0][1] if reply else []
        if position != ">":
            position = entries[-1][0] if entries else ">"
        yield [(entry_id, (fields or {}).get("message", "")) for entry_id, fields in entries]


def _create_group(connection: Connection, stream: str) -> None:
    try:
        connection.redis.xgroup_create(stream, "holt", id="0", mkstream=True)
    except redis.ResponseError as error:
        if "BUSYGROUP" not in str(error):
            raise
