"""How many finished workflows an instance keeps in Redis."""

from holt.blackboard.connection import Connection

DEFAULT_KEEP = 2000


def keep(connection: Connection) -> int | None:
    """None means all: the instance was made in format 1, and its user has never set `archive`."""
    stored = connection.read("GET", connection.keys.keep)
    return int(stored) if stored and stored.isdecimal() else None


def set_keep(connection: Connection, chosen: int | None) -> None:
    """Store holt.yml's number or, if it has none and the instance archives, the default."""
    count = DEFAULT_KEEP if chosen is None else chosen
    connection.redis.set(connection.keys.keep, count, xx=chosen is None)
