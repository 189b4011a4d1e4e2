"""What `up` makes of the data that it finds: none, that of an older format, or of a newer."""

from holt.blackboard.connection import Connection
from holt.blackboard.keys import FORMAT_VERSION
from holt.blackboard.retention import DEFAULT_KEEP
from holt.instances.instance import Instance, newer_format
from holt.instances.runtime import Say


def bring_up_to_date(instance: Instance, connection: Connection, say: Say) -> None:
    """Mark the data as of this format. Format 1 gets no `keep`, so all its keys stay in Redis."""
    keys, transaction = connection.keys, connection.transaction()
    found = connection.redis.get(keys.format)
    if found and int(found) > FORMAT_VERSION:
        raise newer_format(instance.name, found)
    if not found:
        transaction.do("SET", keys.keep, DEFAULT_KEEP)
    if found != str(FORMAT_VERSION):
        transaction.do("SET", keys.format, FORMAT_VERSION)
        transaction.commit()
    if connection.redis.exists(keys.has_archive) and not instance._archive.exists():
        say(f"⚠ {instance._archive} is missing. Until it is put back, so are the older workflows.")
