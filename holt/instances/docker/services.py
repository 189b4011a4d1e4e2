"""The names and settings of an instance's network, volume and two containers."""

from holt.containers import labels
from holt.containers.engine import Record
from holt.instances import redis_server
from holt.instances.docker import orchestrator_image
from holt.instances.instance import Instance
from holt.instances.supervision import redis_environment

PASSWORD_VARIABLE = "REDISCLI_AUTH"
_PORT = 6379
# A new volume takes the permissions of the folder that it covers, and in every image anyone may
# write to this one. So Redis need not start as root to take its data over.
_DATA = "/var/tmp"
# The settings hold the password, so they arrive in a variable and go in through stdin.
_START_REDIS = """server=$(command -v redis-server || command -v valkey-server) ||
{ echo 'this image has no redis-server or valkey-server'; exit 127; }
exec "$server" - <<END
$HOLT_REDIS_SETTINGS
END"""
_PING_REDIS = '"$(command -v redis-cli || command -v valkey-cli)" ping | grep -q PONG'
_PING_FROM_ORCHESTRATOR = (
    "from holt.blackboard import daemon; daemon.connect_from_environment().redis.ping()"
)
_SECOND = 10**9


def name_of(part: str, instance_name: str) -> str:
    """The engine's name for one part of an instance.

    `part` is `network`, `data`, `redis` or `orchestrator`.
    """
    return f"holt-{part}-{instance_name}"


def marks(instance: Instance) -> dict[str, str]:
    return {
        **labels.common(instance._owner, instance.workspace),
        labels.INSTANCE: instance.name,
        labels.RUN: instance._run_id,
    }


def redis(instance: Instance, image: str) -> Record:
    settings = redis_server.settings(instance._password, "0.0.0.0", _PORT, _DATA)
    config = _service(instance, "redis", image, ["CMD-SHELL", _PING_REDIS], every=10)
    config["Labels"][labels.REDIS_PORT] = str(instance.redis_port)
    config["HostConfig"] |= {
        "PortBindings": {
            f"{_PORT}/tcp": [{"HostIp": "127.0.0.1", "HostPort": str(instance.redis_port)}]
        },
        "Mounts": [{"Type": "volume", "Source": name_of("data", instance.name), "Target": _DATA}],
    }
    return config | {
        "Entrypoint": ["/bin/sh", "-c", _START_REDIS],
        "Env": [f"HOLT_REDIS_SETTINGS={settings}", f"{PASSWORD_VARIABLE}={instance._password}"],
        "ExposedPorts": {f"{_PORT}/tcp": {}},
    }


def orchestrator(instance: Instance, image: str) -> Record:
    env = {
        **redis_environment(instance),
        "HOLT_REDIS_HOST": "redis",  # the container's own name may be too long for DNS
        "HOLT_REDIS_PORT": str(_PORT),
        "PYTHONPATH": orchestrator_image.FOLDER,
    }
    check = ["CMD", "python3", "-c", _PING_FROM_ORCHESTRATOR]
    return _service(instance, "orchestrator", image, check, every=30) | {
        "Entrypoint": ["python3", "-P", "-m", "holt.orchestrator"],
        "Env": [f"{name}={text}" for name, text in env.items()],
    }


def _service(instance: Instance, part: str, image: str, check: list[str], every: int) -> Record:
    network = name_of("network", instance.name)
    return {
        "Image": image,
        "User": "65534:65534",
        "WorkingDir": "/",
        "Labels": {**marks(instance), labels.COMPONENT: part},
        "Healthcheck": {"Test": check, "Interval": every * _SECOND, "Timeout": 10 * _SECOND},
        "NetworkingConfig": {"EndpointsConfig": {network: {"Aliases": [part]}}},
        "HostConfig": {
            "NetworkMode": network,
            "RestartPolicy": {"Name": "unless-stopped"},
            "Init": True,
            "CapDrop": ["ALL"],
            "SecurityOpt": ["no-new-privileges"],
            "ReadonlyRootfs": True,
            "Tmpfs": {"/tmp": ""},
            "LogConfig": {"Type": "json-file", "Config": {"max-size": "10m", "max-file": "2"}},
        },
    }
