"""What both runtimes need to run Redis: a port, its settings, and a check that it answers."""

import socket
from collections.abc import Collection, Iterator

from holt.errors import HoltError
from holt.instances.instance import Instance

PORTS = range(6379, 6479)


def free_ports(reserved: Collection[int | None] = ()) -> Iterator[int]:
    """Each port that can be bound, lowest first. Raises `HoltError` after the last."""
    for port in PORTS:
        if port not in reserved and _can_bind(port):
            yield port
    raise HoltError(
        "no available Redis ports",
        f"Every port from {PORTS[0]} to {PORTS[-1]} is taken.",
        "Stop an instance that you no longer need:\n  holt list\n  holt down --name NAME",
    )


def _can_bind(port: int) -> bool:
    # macOS lets 127.0.0.1 be bound beside a server on all addresses, and gives us its connections.
    for address in ("127.0.0.1", ""):
        with socket.socket() as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)  # as Redis does
            try:
                probe.bind((address, port))
            except OSError:
                return False
    return True


def settings(password: str, address: str, port: int, data_folder: str) -> str:
    """The text of redis.conf. Nothing that Redis has acknowledged is lost, even to a power cut."""
    quoted = "".join(f"\\x{byte:02x}" for byte in data_folder.encode(errors="surrogateescape"))
    return (
        f'bind {address}\nport {port}\nrequirepass {password}\ndir "{quoted}"\n'
        'appendonly yes\nappendfsync always\naof-load-truncated yes\nsave ""\n'
        "maxmemory-policy noeviction\n"
    )


def answers(instance: Instance) -> bool:
    return _ping(instance) is True


def is_loading(instance: Instance) -> bool:
    import redis

    return isinstance(_ping(instance), redis.BusyLoadingError)


def _ping(instance: Instance) -> object:
    import redis

    with instance._connect().redis as client:
        try:
            return client.ping()
        except redis.RedisError as error:
            return error
