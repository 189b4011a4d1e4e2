"""What the engine's labels say about instances. One that is slow to answer says nothing."""

import dataclasses
import secrets
from pathlib import Path

from holt.containers import labels
from holt.containers.engine import Engine, Record
from holt.errors import HoltError
from holt.files import holt_home
from holt.instances.docker import services
from holt.instances.instance import Instance, check_name

PATIENCE = 3.0


def containers_of(instance: Instance) -> dict[str, Record] | None:
    """Its containers by component, or None if the engine cannot be asked."""
    try:
        engine = Engine(instance._engine, PATIENCE)
        found = engine.containers(f"{labels.OWNER}={instance._owner}")
    except HoltError:
        return None
    return {each["Labels"].get(labels.COMPONENT, ""): each for each in found}


def with_labelled_port(instance: Instance, redis: Record | None) -> Instance:
    if redis is None:
        return instance
    port = redis["Labels"].get(labels.REDIS_PORT, "")
    return dataclasses.replace(instance, redis_port=int(port) if port.isdecimal() else None)


def recover(label: str) -> list[Instance]:
    """Write anew the records of this HOLT_HOME's instances that only the engine still knows."""
    engine, recovered = Engine(patience=PATIENCE), []
    try:
        for volume in engine.volumes(label, f"{labels.HOME}={holt_home()}"):
            instance = _described_by(volume["Labels"], engine)
            if not (instance._folder / "instance.json").exists():
                instance._save()
                recovered.append(instance)
    except HoltError:
        pass
    return recovered


def _described_by(marks: dict[str, str], engine: Engine) -> Instance:
    name = check_name(marks.get(labels.INSTANCE, ""))
    config = (engine.inspect("container", services.name_of("redis", name)) or {}).get("Config", {})
    env = dict(each.partition("=")[::2] for each in config.get("Env") or ())
    instance = Instance(
        name=name,
        workspace=Path(marks[labels.WORKSPACE]),
        runtime="docker",
        # Redis is told its password at each start, so a stopped one can have a new one.
        _password=env.get(services.PASSWORD_VARIABLE) or secrets.token_hex(24),
        _owner=marks[labels.OWNER],
        _engine=engine.choice,
        _sandboxes="docker",
    )
    return with_labelled_port(instance, config or None)
