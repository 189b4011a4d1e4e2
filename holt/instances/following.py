"""Keeps a command's connection with its instance, through restarts and a change of port."""

from collections.abc import Mapping

from holt.blackboard.client import Blackboard
from holt.blackboard.outages import Location
from holt.errors import HoltError, NotFoundError
from holt.instances import health
from holt.instances.instance import Instance
from holt.instances.resolver import Resolver


def board_of(instance: Instance, environ: Mapping[str, str]) -> Blackboard:
    connection = instance._connect()
    connection.outages.locate = lambda: _locate(instance)
    return Blackboard(connection, environ)


def _locate(known: Instance) -> Location:
    try:
        instance = Instance._load(known.name)
    except NotFoundError:
        instance = None
    if instance is None or instance._owner != known._owner:
        raise HoltError(
            f"instance '{known.name}' was destroyed",
            "Its records are gone. Its branches and refs are still in your repository.",
            "See what is left:\n  holt list\n  git for-each-ref refs/holt refs/heads/holt",
        )
    parts = Resolver()._parts(instance)
    if not any(parts.values()):
        trouble = f"is stopped; `holt up --name {instance.name}` resumes it"
    elif problems := health.problems(instance, parts):
        trouble = f"is degraded: {'; '.join(problems)}"
    else:
        trouble = ""
    return Location(
        # While its Redis is down the port may be anyone's, and must not be sent the password.
        port=instance.redis_port if parts["redis"] else None,
        is_supervised=parts["supervisor"],
        trouble=trouble and f"Instance '{instance.name}' {trouble}.",
    )
