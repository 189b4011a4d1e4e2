"""Finds a runtime by its name. Each is imported only when it is used."""

from holt.instances.instance import Instance
from holt.instances.runtime import Runtime, Say


def runtime_named(name: str, engine: str = "") -> Runtime:
    if name == "docker":
        from holt.instances.docker.runtime import DockerRuntime

        return DockerRuntime(engine)
    from holt.instances.local import LocalRuntime

    return LocalRuntime()


def runtime_of(instance: Instance) -> Runtime:
    return runtime_named(instance.runtime, instance._engine)


def choose_runtime(wanted: str, say: Say) -> str:
    from holt.instances.local import find_server

    if wanted != "auto":
        return wanted
    if server := find_server():
        say(f"Using the local runtime, with {server}")
        return "local"
    say("Using the docker runtime, since no Redis server is on PATH")
    return "docker"
