"""What commands share: the workspace, its configuration, the resolver and the blackboards."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from holt.errors import HoltError

if TYPE_CHECKING:
    from holt.blackboard.client import Blackboard
    from holt.config.model import Config
    from holt.instances.instance import Instance
    from holt.instances.resolver import Resolver
    from holt.workspace.repository import Workspace


class AppContext:
    """`self.app.context`. Each part is loaded on first use, and looked up anew by each command.

    Only connections outlive a command, for as long as their instance keeps running.
    """

    def __init__(self, warn: Callable[[str], None] = lambda text: None) -> None:
        self._warn = warn
        self._boards: dict[str, tuple[Instance, Blackboard]] = {}
        self._instances: dict[str | None, Instance] = {}

    @cached_property
    def workspace(self) -> "Workspace":
        """The git working tree that holds the current folder."""
        from holt.workspace.repository import Workspace

        return Workspace.find()

    @cached_property
    def config(self) -> "Config":
        """The workspace's holt.yml as it is now, which a running instance may not have loaded."""
        from holt.config.loader import load_config

        return load_config(self.workspace.root, lambda text: self._warn(f"Warning: {text}"))

    @cached_property
    def resolver(self) -> "Resolver":
        from holt.instances.resolver import Resolver

        return Resolver()

    @property
    def blackboard(self) -> "Blackboard":
        """The client of the workspace's instance."""
        return self.blackboard_for(None)

    def instance_for(self, name: str | None) -> "Instance":
        """The instance of that name, or the workspace's for None. It may be stopped."""
        if name not in self._instances:
            self._instances[name] = (
                self.resolver.for_workspace(self.workspace.root)
                if name is None
                else self.resolver.named(name)
            )
        return self._instances[name]

    def blackboard_for(self, name: str | None) -> "Blackboard":
        """The client of a running instance."""
        from holt.instances.following import board_of

        instance = self.instance_for(name)
        self.resolver._require_up(instance)
        known = self._boards.get(instance.name)
        if known is None or known[0] != instance:
            if known:
                known[1]._redis.close()
            known = self._boards[instance.name] = (instance, board_of(instance))
        return known[1]

    def _end_command(self) -> None:
        self._instances.clear()
        for name in ("workspace", "config"):
            vars(self).pop(name, None)

    def _explain_redis_error(self, error: Exception) -> HoltError:
        from holt.instances.resolver import connection_failed

        if not self._instances:
            return HoltError("Redis connection failed", str(error), "Check it:\n  holt list")
        return connection_failed(list(self._instances.values())[-1], error)
