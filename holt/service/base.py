"""What the service's functions work on: one folder, its instance, and where progress goes."""

import os
import sys
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from holt.errors import HoltError

if TYPE_CHECKING:
    from holt.blackboard.client import Blackboard
    from holt.config.model import Config
    from holt.instances.instance import Instance
    from holt.instances.resolver import Resolver
    from holt.workspace.repository import Workspace

Say = Callable[[str], None]


def silence(text: str) -> None:
    """The `Say` of someone who does not listen."""


class Connections:
    """Keeps a client for each instance from one request to the next, while it runs unchanged."""

    def __init__(self, environ: Mapping[str, str] = os.environ) -> None:
        self._environ = environ
        self._open: dict[str, tuple[Instance, Blackboard]] = {}

    def to(self, instance: "Instance") -> "Blackboard":
        from holt.instances.following import board_of

        known = self._open.get(instance.name)
        if known is None or known[0] != instance:
            if known:
                known[1]._redis.close()
            known = self._open[instance.name] = (instance, board_of(instance, self._environ))
        return known[1]

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1][1]._redis.close()


class Service:
    """Holt for someone in `folder`. `name` picks an instance; None means the workspace's.

    Each part is looked up on first use and then kept, so make one for each request.
    """

    def __init__(
        self,
        folder: Path,
        name: str | None = None,
        *,
        say: Say = silence,
        warn: Say = silence,
        connections: Connections | None = None,
    ) -> None:
        self.folder = folder
        self.name = name
        self.say = say
        self.warn = warn
        self._connections = connections or Connections()

    @cached_property
    def workspace(self) -> "Workspace":
        """The git working tree that holds `folder`."""
        from holt.workspace.repository import Workspace

        return Workspace.find(self.folder)

    @cached_property
    def project(self) -> "Workspace":
        """The working tree to act on: a named instance's own, wherever the request came from."""
        from holt.workspace.repository import Workspace

        return Workspace(self.instance.workspace) if self.name else self.workspace

    @cached_property
    def config(self) -> "Config":
        """The workspace's holt.yml as it is now, which a running instance may not have loaded."""
        from holt.config.loader import load_config

        return load_config(self.workspace.root, self.warn)

    @cached_property
    def resolver(self) -> "Resolver":
        from holt.instances.resolver import Resolver

        return Resolver()

    @cached_property
    def instance(self) -> "Instance":
        """The chosen instance, which may be stopped."""
        if self.name is None:
            return self.resolver.for_workspace(self.workspace.root)
        return self.resolver.named(self.name)

    @cached_property
    def board(self) -> "Blackboard":
        """The client of the chosen instance, which must be running."""
        self.resolver._require_up(self.instance)
        return self._connections.to(self.instance)

    def hint(self, full_id: str) -> str:
        """An ID as a suggested command needs it: short, and with the instance if it was named."""
        return full_id[:8] + (f" --name {self.name}" if self.name else "")

    def explain(self, error: Exception) -> Exception:
        """Turn a failure of Redis into a `HoltError` that says what to do. Others pass through."""
        if not ((redis := sys.modules.get("redis")) and isinstance(error, redis.RedisError)):
            return error
        from holt.instances.resolver import connection_failed

        if "instance" not in vars(self):
            return HoltError("Redis connection failed", str(error), "Check it:\n  holt list")
        return connection_failed(self.instance, error)
