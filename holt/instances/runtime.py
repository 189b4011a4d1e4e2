"""Where Redis and the orchestrator run. The pups are on the host under every runtime."""

import importlib
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Protocol

from holt.instances.instance import Instance

if TYPE_CHECKING:
    from holt.config.model import Config
    from holt.instances.supervision import Supervision

Say = Callable[[str], None]
RUNTIMES = {"local": "holt.instances.local:LocalRuntime"}


class PortTaken(Exception):
    """Another program took the port between our check and Redis's start."""


class Runtime(Protocol):
    def prepare(self, config: "Config", say: Say) -> None:
        """Check and fetch what it needs before anything is made. Raises `HoltError`."""

    def start_redis(self, instance: Instance, config: "Config", host: "Supervision") -> None:
        """Return once Redis answers. Raises `PortTaken` or `HoltError`."""

    def start_orchestrator(self, instance: Instance, config: "Config", host: "Supervision") -> None:
        """Need not wait for it to be ready."""

    def stop(self, instance: Instance) -> None:
        """Remove all but the data, after the host's processes have stopped."""

    def destroy(self, instance: Instance) -> None:
        """Remove the data that lies outside the instance's folder."""

    def alive(self, instance: Instance) -> Mapping[str, bool]:
        """Whether `redis` and `orchestrator` are running."""

    def log_command(self, instance: Instance, service: str) -> str:
        """What the user can type to see a service's log."""


def runtime_named(name: str) -> Runtime:
    module, _, class_name = RUNTIMES[name].partition(":")
    runtime: Runtime = getattr(importlib.import_module(module), class_name)()
    return runtime


def choose_runtime(wanted: str, say: Say) -> str:
    return "local" if wanted == "auto" else wanted
