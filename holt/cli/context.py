"""What commands share: the service, the workspace, the resolver and the blackboards."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from holt.service.base import Connections, Say, Service, silence

if TYPE_CHECKING:
    from holt.blackboard.client import Blackboard
    from holt.config.model import Config
    from holt.instances.instance import Instance
    from holt.instances.resolver import Resolver
    from holt.service.public import Holt
    from holt.workspace.repository import Workspace


class AppContext:
    """What commands share, as `self.app.context`. Each part is loaded on first use.

    Each command looks its parts up anew. Only connections outlive it, for as long as their instance
    keeps running.
    """

    def __init__(self, warn: Callable[[str], None] = silence, say: Say = silence) -> None:
        self._warn: Say = lambda text: warn(f"Warning: {text}")
        self._say = say
        self._connections = Connections()
        self._services: dict[str | None, Service] = {}

    def service(self, name: str | None = None) -> Service:
        """What the built-in commands call. It is private: other plugins use `holt_for`."""
        if name not in self._services:
            self._services[name] = Service(
                Path(), name, say=self._say, warn=self._warn, connections=self._connections
            )
        return self._services[name]

    def holt_for(self, name: str | None) -> "Holt":
        """The public service for the instance of that name, or the workspace's for None."""
        from holt.service.public import Holt

        return Holt._sharing(self.service(name))

    @property
    def workspace(self) -> "Workspace":
        """The git working tree that holds the current folder."""
        return self.service().workspace

    @property
    def config(self) -> "Config":
        """The workspace's holt.yml as it is now, which a running instance may not have loaded."""
        return self.service().config

    @property
    def resolver(self) -> "Resolver":
        return self.service().resolver

    @property
    def blackboard(self) -> "Blackboard":
        """The client of the workspace's instance."""
        return self.service().board

    def instance_for(self, name: str | None) -> "Instance":
        """The instance of that name, or the workspace's for None. It may be stopped."""
        return self.service(name).instance

    def blackboard_for(self, name: str | None) -> "Blackboard":
        """The client of a running instance."""
        return self.service(name).board

    def _end_command(self) -> None:
        self._services.clear()

    def _explain(self, error: Exception) -> Exception:
        """Explain a failure of Redis. A named instance is the likelier one to have failed."""
        return self.service(next(filter(None, self._services), None)).explain(error)
