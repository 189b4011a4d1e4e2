"""Keeps secrets that someone pasted into a text from being stored."""

from collections.abc import Mapping

from holt.blackboard.configs import Configs
from holt.blackboard.connection import Connection
from holt.config.secrets import Secrets


def team_secrets(connection: Connection, environ: Mapping[str, str]) -> Secrets:
    """The values in `environ` that are secret to the instance's present team."""
    configs = Configs(connection)
    digest = configs.current_digest()
    return Secrets.of(configs[digest].agents.values(), environ, configs.variables(digest))
