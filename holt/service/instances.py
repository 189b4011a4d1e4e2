"""Starting, stopping and listing instances."""

from dataclasses import dataclass

from holt.instances.instance import Instance
from holt.instances.resolver import RUNNING, STOPPED, uptime
from holt.service.base import Service

_DESTROYED = "Destroyed"


@dataclass(frozen=True)
class Summary:
    """An instance as it stands. One that is not up has no port and no uptime."""

    name: str
    status: str
    runtime: str
    workspace: str
    redis_port: int | None
    uptime: str | None


def up(service: Service, runtime: str = "auto", *, force: bool = False) -> Summary:
    """Start the workspace's instance, or resume it. With `force`, start a second one."""
    from holt.instances import lifecycle

    config, workspace, name = service.config, service.workspace, service.name
    instance = lifecycle.up(workspace, config, service.say, name=name, runtime=runtime, force=force)
    return _summary(instance, service.resolver.status(instance))


def reload(service: Service) -> Summary:
    """Load holt.yml into the running instance, for new goals. If none runs, start it."""
    from holt.instances import lifecycle

    here = service.resolver._in_workspace(service.workspace.root)
    if not any(
        service.resolver.status(it) == RUNNING for it in here if service.name in (None, it.name)
    ):
        return up(service)
    instance = lifecycle.reload(service.instance, service.config, service.say)
    return _summary(instance, RUNNING)


def down(service: Service) -> Summary:
    from holt.instances import lifecycle

    lifecycle.down(service.instance)
    return _summary(service.instance, service.resolver.status(service.instance))


def destroy(service: Service) -> Summary:
    """Delete an instance, once the unmerged work that only it holds is back in the repository."""
    from holt.git.command import users_git
    from holt.instances import lifecycle
    from holt.workspace.tidying import restore_all

    if (service.instance.workspace / ".git").exists():
        restore_all(users_git(service.instance.workspace), service.instance._folder)
    lifecycle.destroy(service.instance)
    return _summary(service.instance, _DESTROYED)


def every(service: Service) -> list[Summary]:
    """All of the user's instances. Whatever ails one is reported as a warning."""
    found = []
    for instance in service.resolver.instances():
        status, problems = service.resolver._condition(instance)
        found.append(_summary(instance, status))
        for problem in problems:
            service.warn(f"{instance.name}: {problem}")
    return found


def url(service: Service) -> str:
    """The address of a running instance's Redis, with its password."""
    service.resolver._require_up(instance := service.instance)
    instance._connect()  # which says so if its port is unknown
    return f"redis://default:{instance._password}@127.0.0.1:{instance.redis_port}/0"


def _summary(instance: Instance, status: str) -> Summary:
    is_up = status not in (STOPPED, _DESTROYED)
    port, age = (instance.redis_port, uptime(instance)) if is_up else (None, None)
    return Summary(instance.name, status, instance.runtime, str(instance.workspace), port, age)
