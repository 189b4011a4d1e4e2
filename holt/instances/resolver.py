"""Finds instances, by name or by workspace, and says whether they are running."""

import logging
import time
from pathlib import Path

from holt.containers import labels
from holt.durations import format_duration
from holt.errors import HoltError, NotFoundError
from holt.instances import health
from holt.instances.instance import Instance, NewerFormat, instances_folder
from holt.instances.pidfile import PidFile
from holt.instances.runtimes import runtime_of

RUNNING, DEGRADED, STOPPED = "Running", "Degraded", "Stopped"
LOG = logging.getLogger(__name__)


class Resolver:
    """Finds instances.

    It remembers nothing, so its answers are never stale. Records under HOLT_HOME say which runtime
    to ask. Docker is asked only about an instance that runs there, or when no record fits, so it
    cannot hold up a local one.
    """

    def instances(self) -> list[Instance]:
        """All of this user's instances, by name."""
        return self._readable()

    def _readable(self, needed_for: Path | None = None) -> list[Instance]:
        found = []
        for record in sorted(instances_folder().glob("*/instance.json")):
            try:
                found.append(Instance._load(record.parent.name))
            except HoltError as error:
                if isinstance(error, NewerFormat) and error.workspace == str(needed_for):
                    raise  # or `up` would start a second instance beside it
                LOG.warning("Skipped: %s. %s", error.title, error.explanation)
        return found

    def status(self, instance: Instance) -> str:
        """`Running`, `Degraded` or `Stopped`: it is healthy, is partly up, or has no part up."""
        return self._condition(instance)[0]

    def named(self, name: str) -> Instance:
        try:
            instance = Instance._load(name)
        except NotFoundError:
            if not (recovered := recover(labels.INSTANCE, name)):
                raise
            return recovered[0]
        return runtime_of(instance).locate(instance)

    def for_workspace(self, root: Path) -> Instance:
        """The one instance of a workspace that is up, or else its only stopped one."""
        known = self._in_workspace(root) or recover(labels.WORKSPACE, root.resolve())
        up = known
        if len(known) > 1:
            up = [it for it in known if is_supervised(it)] or [
                it for it in known if self.status(it) != STOPPED
            ]
        if len(up or known) == 1:
            instance = (up or known)[0]
            return runtime_of(instance).locate(instance)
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
        return [instance for instance in self._readable(resolved) if instance.workspace == resolved]

    def _condition(self, instance: Instance) -> tuple[str, list[str]]:
        """Its status and, if that is `Degraded`, the reasons."""
        parts = self._parts(instance)
        if not any(parts.values()):
            return STOPPED, []
        problems = health.problems(instance, parts)
        return DEGRADED if problems else RUNNING, problems

    def _parts(self, instance: Instance) -> dict[str, bool]:
        host = {name: PidFile(instance._folder, name).is_alive() for name in ("supervisor", "pups")}
        return {**runtime_of(instance).alive(instance), **host}

    def _require_up(self, instance: Instance) -> None:
        if not is_supervised(instance) and self.status(instance) == STOPPED:
            why = "It is stopped, with all its data kept."
        elif not (why := runtime_of(instance).why_stopped(instance)):
            return
        raise HoltError(
            f"instance '{instance.name}' is not running",
            why,
            f"Start it:\n  holt up --name {instance.name}",
        )

    @staticmethod
    def _since(instance: Instance, is_up: bool) -> str:
        return f"started {uptime(instance)} ago" if is_up else "stopped"


def recover(label: str, value: object) -> list[Instance]:
    """The instances with this label that Docker has but whose records are lost."""
    from holt.instances.docker import discovery

    return discovery.recover(f"{label}={value}")


def is_supervised(instance: Instance) -> bool:
    return PidFile(instance._folder, "supervisor").is_alive()


def uptime(instance: Instance) -> str:
    return format_duration(max(round(time.time() - instance._started_at_ms / 1000), 0))


def connection_failed(instance: Instance, cause: object) -> HoltError:
    log = runtime_of(instance).log_command(instance, "redis")
    problems = "".join(f"\n  - {each}" for each in Resolver()._condition(instance)[1])
    return HoltError(
        "Redis connection failed",
        f"Instance '{instance.name}' did not answer at 127.0.0.1:{instance.redis_port}: {cause}"
        + problems,
        f"See what Redis logged:\n  {log}\n\n"
        + instance._restart_steps("Restarting keeps all data:"),
    )
