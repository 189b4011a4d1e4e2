"""Where Redis and the orchestrator run. The pups are on the host under every runtime."""

from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Protocol

from holt.errors import HoltError
from holt.instances.instance import Instance

if TYPE_CHECKING:
    from holt.config.model import Config
    from holt.instances.supervision import Supervision

Say = Callable[[str], None]


class PortTaken(Exception):
    """Another program took the port between our check and Redis's start."""


class NameTaken(HoltError):
    """Something outside this HOLT_HOME already goes by the instance's name."""


class Runtime(Protocol):
    """Runs an instance's Redis and orchestrator. One object serves one operation."""

    def claim(self, instance: Instance) -> Instance:
        """Take the instance's name wherever else it must be unique. Raises `NameTaken`."""
        return instance

    def reserved_ports(self) -> Collection[int]:
        """Ports to leave alone, although they may be free just now."""
        return ()

    def prepare(self, config: "Config", say: Say) -> None:
        """Check and fetch what it needs. This may take minutes. Raises `HoltError`."""

    def start_redis(self, instance: Instance, config: "Config", host: "Supervision") -> None:
        """Start Redis, and return once it answers. Raises `PortTaken` or `HoltError`."""

    def start_orchestrator(self, instance: Instance, config: "Config", host: "Supervision") -> None:
        """Start the orchestrator, without waiting for it to be ready."""

    def stop(self, instance: Instance) -> None:
        """Remove all but the data, after the host's processes have stopped."""

    def destroy(self, instance: Instance) -> None:
        """Remove the data that lies outside the instance's folder."""

    def alive(self, instance: Instance) -> Mapping[str, bool]:
        """Whether `redis` and `orchestrator` are running."""

    def locate(self, instance: Instance) -> Instance:
        """The instance with the port at which its Redis really is."""
        return instance

    def why_stopped(self, instance: Instance) -> str:
        """How someone has stopped its Redis, if the supervisor will not bring it back."""
        return ""

    def log_command(self, instance: Instance, service: str) -> str:
        """What the user can type to see a service's log."""
