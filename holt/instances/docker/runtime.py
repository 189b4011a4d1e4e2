"""Makes and removes an instance's network, volume and containers."""

import dataclasses
import re
from collections.abc import Collection
from typing import TYPE_CHECKING

from holt.containers import images, labels
from holt.containers.engine import Engine, Record, Refused, Unreachable, settings
from holt.errors import HoltError
from holt.instances import supervision
from holt.instances.docker import discovery, keeper, orchestrator_image, services
from holt.instances.docker.services import name_of
from holt.instances.instance import Instance
from holt.instances.redis_server import answers, is_loading
from holt.instances.runtime import NameTaken, PortTaken, Runtime, Say
from holt.instances.supervision import Supervision

if TYPE_CHECKING:
    from holt.config.model import Config

_SERVICES = ("orchestrator", "redis")
_PORT_TAKEN = re.compile("address already in use|port is already allocated|ports are not avail")
_OR_LOCAL = "Or install redis-server, and use no containers:\n  holt up --runtime local"


class DockerRuntime(Runtime):
    def __init__(self, engine: str = "") -> None:
        self._engine = Engine(engine)
        self._images: dict[str, str] = {}

    def claim(self, instance: Instance) -> Instance:
        try:
            if self._engine.is_remote:
                raise HoltError(
                    "the docker runtime needs an engine on this machine",
                    f"Redis would listen on the loopback of {self._engine.choice}.",
                    "Install redis-server. Jobs still run there:\n  holt up --runtime local",
                )
            for part in ("network", *_SERVICES):
                found = self._engine.inspect(
                    "network" if part == "network" else "container", name_of(part, instance.name)
                )
                if found:
                    _require_own(instance, found["Name"], found.get("Config", found)["Labels"])
            # Making a volume that exists returns it unchanged, so of two rivals only one wins.
            with self._engine.trying("create a volume") as api:
                volume = api.create_volume(
                    name_of("data", instance.name), labels=services.marks(instance)
                )
        except Unreachable as error:
            ways_out = f"{error.next_steps}\n{'' if instance._run_id else _OR_LOCAL}"
            raise Unreachable(error.title, error.explanation, ways_out) from error
        _require_own(instance, volume["Name"], volume["Labels"])
        return dataclasses.replace(instance, _engine=self._engine.choice)

    def prepare(self, config: "Config", say: Say) -> None:
        def obtain(name: str, key: str, needs: str) -> images.Image:
            other = f"Or name another image with {needs} as services.{key} in holt.yml."
            return images.obtain(self._engine, name, say, f"{other}\n{_OR_LOCAL}")

        self._images["redis"] = obtain(config.redis_image, "redis.image", "redis-server").name
        base = obtain(config.orchestrator_base_image, "orchestrator.base_image", "Python 3.11+")
        self._images["orchestrator"] = orchestrator_image.compose(self._engine, base, say).name

    def reserved_ports(self) -> Collection[int]:
        ports = (
            it["Labels"][labels.REDIS_PORT] for it in self._engine.containers(labels.REDIS_PORT)
        )
        return {int(port) for port in ports if port.isdecimal()}

    def start_redis(self, instance: Instance, config: "Config", host: Supervision) -> None:
        with self._engine.trying("create a network") as api:
            network = name_of("network", instance.name)
            api.create_network(network, labels=services.marks(instance), check_duplicate=True)
        try:
            self._start(instance, "redis", services.redis(instance, self._images["redis"]), host)
        except Refused as refused:
            if not _PORT_TAKEN.search(refused.explanation.lower()):
                raise
            self.stop(instance)
            raise PortTaken from None
        host.wait_for("Redis", lambda: answers(instance), lambda: is_loading(instance))

    def start_orchestrator(self, instance: Instance, config: "Config", host: Supervision) -> None:
        described = services.orchestrator(instance, self._images["orchestrator"])
        self._start(instance, "orchestrator", described, host)

    def _start(self, instance: Instance, service: str, config: Record, host: Supervision) -> None:
        name = name_of(service, instance.name)
        with self._engine.trying(f"start {name}") as api:
            container = api.create_container_from_config(config, name)["Id"]
            api.start(container)
        argv = [*supervision.python_module(keeper.__name__), self._engine.choice, container]
        host.start(service, argv, {**supervision.bare_environment(), **settings()})

    def stop(self, instance: Instance) -> None:
        """Remove the containers and the network.

        Redis has written all that it acknowledged, so even a kill loses nothing.
        """
        owned = f"{labels.OWNER}={instance._owner}"
        for container in self._engine.containers(owned):
            self._engine.remove_container(container["Id"])
        for network in self._engine.networks(owned):
            self._engine.remove("network", network["Id"])

    def destroy(self, instance: Instance) -> None:
        for volume in self._engine.volumes(f"{labels.OWNER}={instance._owner}"):
            self._engine.remove("volume", volume["Name"])

    def alive(self, instance: Instance) -> dict[str, bool]:
        found = discovery.containers_of(instance)
        if found is None:  # containers run on while their engine hangs, and so do their keepers
            kept = {name: supervision.is_alive(instance, name) for name in _SERVICES}
            return {**kept, "docker": False}
        return {name: found.get(name, {}).get("State") == "running" for name in _SERVICES}

    def locate(self, instance: Instance) -> Instance:
        found = discovery.containers_of(instance) or {}
        return discovery.with_labelled_port(instance, found.get("redis"))

    def why_stopped(self, instance: Instance) -> str:
        if (found := discovery.containers_of(instance)) is None:
            return ""
        name = name_of("redis", instance.name)
        if "redis" not in found:
            return f"Its container {name} is gone. Its data is kept."
        exited = re.match(r"Exited \((\d+)\)", found["redis"]["Status"])
        if exited and int(exited[1]) in keeper.ORDERLY_EXITS:  # any other is being restarted
            return f"Its container {name} exists but is stopped. Its data is kept."
        return ""

    def log_command(self, instance: Instance, service: str) -> str:
        return f"docker logs {name_of(service, instance.name)}"


def _require_own(instance: Instance, name: str, marks: dict[str, str] | None) -> None:
    if (marks := marks or {}).get(labels.OWNER) == instance._owner:
        return
    whose = "which this holt did not make"
    if labels.HOME in marks:
        whose = f"for {marks.get(labels.WORKSPACE)} under HOLT_HOME={marks[labels.HOME]}"
    raise NameTaken(
        f"instance '{instance.name}' already exists",
        f"Docker has {name.lstrip('/')}, {whose}.",
        "Choose another name with --name, or remove that from Docker.",
    )
