"""Giving an instance its team: checking that the agents can run, and storing the configuration."""

import os
from collections.abc import Mapping
from pathlib import Path

from holt.blackboard import retention
from holt.blackboard.configs import Configs
from holt.blackboard.connection import Connection
from holt.config.model import Config, host_variables
from holt.config.secrets import credentials_of
from holt.errors import HoltError
from holt.instances.instance import Instance
from holt.instances.pidfile import PidFile
from holt.instances.runtime import Say
from holt.jobs.runner import JobRunner

#: What each agent's sandbox says of it, such as its image.
Facts = Mapping[str, Mapping[str, str]]


def check_paths(root: Path, config: Config) -> None:
    paths = {f"mounts: {mount}": root / Path(mount).expanduser() for mount in config.mounts}
    for agent in config.agents.values():
        paths[f"agents.{agent.name}.build.context"] = root / agent.build_context
    if missing := [
        f"{key}: {path} does not exist" for key, path in paths.items() if not path.exists()
    ]:
        raise HoltError("holt.yml names a missing folder", "\n".join(missing), "Correct holt.yml.")


def check_variables(instance: Instance, config: Config) -> None:
    """Refuse a team that needs a variable which was set or changed after the pups started."""
    import psutil

    pid = PidFile(instance._folder, "pups").pid()
    theirs = psutil.Process(pid).environ() if pid else os.environ
    if stale := [name for name in _variables(config) if theirs.get(name) != os.environ[name]]:
        raise HoltError(
            f"the running instance lacks your {', '.join(stale)}",
            "It has the variables of the shell that started it, and holt stores no secret.",
            instance._restart_steps("Restart it, which runs unfinished jobs again:"),
        )


def prepare(runner: JobRunner, config: Config, say: Say) -> Facts:
    return {name: runner.prepare(agent, config, say) for name, agent in config.agents.items()}


def make_current(connection: Connection, config: Config, facts: Facts) -> None:
    Configs(connection).make_current(config, _variables(config))
    retention.set_keep(connection, config.archive_keep)
    connection.redis.delete(connection.keys.agent_images)
    if images := {role: known["image"] for role, known in facts.items() if "image" in known}:
        connection.redis.hset(connection.keys.agent_images, mapping=images)


def _variables(config: Config) -> list[str]:
    """The host's variables that a team uses and that are set."""
    used: set[str] = set()
    for agent in config.agents.values():
        used.update(host_variables(agent), credentials_of(agent))
    return sorted(name for name in used if os.environ.get(name))
