"""Finds instances, by name or by workspace, and says whether they are running."""

import logging
import time
from pathlib import Path

from holt.durations import format_duration
from holt.errors import HoltError, NotFoundError
from holt.instances.instance import Instance, instances_folder
from holt.instances.pidfile import PidFile
from holt.instances.runtime import runtime_named

RUNNING, DEGRADED, STOPPED = "Running", "Degraded", "Stopped"
LOG = logging.getLogger(__name__)


class Resolver:
    """It remembers nothing, so its answers are never stale."""

    def instances(self) -> list[Instance]:
        """All of this user's instances, by name."""
        found = []
        for record in sorted(instances_folder().glob("*/instance.json")):
            try:
                found.append(Instance._load(record.parent.name))
            except HoltError as error:
                LOG.warning("Skipped: %s. %s", error.title, error.explanation)
        return found

    def status(self, instance: Instance) -> str:
        """`Running`, `Degraded` or `Stopped`: all, some or none of its parts are up."""
        alive = self._parts(instance).values()
        return RUNNING if all(alive) else DEGRADED if any(alive) else STOPPED

    def named(self, name: str) -> Instance:
        return Instance._load(name)

    def for_workspace(self, root: Path) -> Instance:
        """The one instance of a workspace that is up, or else its only stopped one."""
        known = self._in_workspace(root)
        up = known if len(known) == 1 else [it for it in known if self.status(it) != STOPPED]
        if len(up or known) == 1:
            return (up or known)[0]
        if not known:
            raise NotFoundError(
                "no Holt instances found",
                f"No instance belongs to this workspace:\n  {root}",
                "Start one, then try again:\n  holt up",
            )
        listed = "".join(f"\n  - {it.name} ({self._since(it, bool(up))})" for it in up or known)
        raise HoltError(
            "multiple instances found",
            f"This workspace has {len(up or known)} {'running' if up else 'stopped'}:{listed}",
            f"Say which one you mean, for example:\n  --name {(up or known)[0].name}",
        )

    def _in_workspace(self, root: Path) -> list[Instance]:
        resolved = root.resolve()
        return [instance for instance in self.instances() if instance.workspace == resolved]

    def _parts(self, instance: Instance) -> dict[str, bool]:
        host = {name: PidFile(instance._folder, name).is_alive() for name in ("supervisor", "pups")}
        return {**runtime_named(instance.runtime).alive(instance), **host}

    def _require_up(self, instance: Instance) -> None:
        if (
            not PidFile(instance._folder, "supervisor").is_alive()
            and self.status(instance) == STOPPED
        ):
            raise HoltError(
                f"instance '{instance.name}' is not running",
                "It is stopped, with all its data kept.",
                f"Start it:\n  holt up --name {instance.name}",
            )

    @staticmethod
    def _since(instance: Instance, is_up: bool) -> str:
        return f"started {uptime(instance)} ago" if is_up else "stopped"


def uptime(instance: Instance) -> str:
    return format_duration(max(round(time.time() - instance._started_at_ms / 1000), 0))


def connection_failed(instance: Instance, cause: object) -> HoltError:
    log = runtime_named(instance.runtime).log_command(instance, "redis")
    return HoltError(
        "Redis connection failed",
        f"Instance '{instance.name}' did not answer at 127.0.0.1:{instance.redis_port}: {cause}",
        f"See what Redis logged:\n  {log}\n\n"
        + instance._restart_steps("Restarting keeps all data:"),
    )
