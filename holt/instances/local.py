"""The local runtime: Redis and the orchestrator as processes under the supervisor."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING

from holt.errors import HoltError
from holt.files import private_folder, write_atomically
from holt.instances import supervision
from holt.instances.instance import Instance
from holt.instances.redis_server import answers, is_loading, settings
from holt.instances.runtime import PortTaken, Runtime, Say
from holt.instances.supervision import StartFailed, Supervision

if TYPE_CHECKING:
    from holt.config.model import Config


def find_server() -> str | None:
    return shutil.which("redis-server") or shutil.which("valkey-server")


def _would_misread(data: Path) -> bool:
    """Whether the Redis on PATH cannot read this data.

    Redis 6 would overlook a later one's files, and any Redis would call Valkey 9's damaged.
    """
    if not (base := next(data.glob("appendonlydir/*.base.*"), None)):
        return False
    said = subprocess.run([find_server() or "", "--version"], capture_output=True).stdout
    with open(base, "rb") as file:
        is_foreign = file.read(6) == b"VALKEY" and b"Valkey" not in said
    return is_foreign or re.search(rb" v=[0-6]\.", said) is not None


def _unreadable(instance: Instance) -> HoltError:
    return HoltError(
        "this Redis cannot read the instance's data",
        f"It was written by a newer server than {find_server()}, or by one of another make. "
        "Nothing was changed.",
        f"Put that server first on PATH, then run:\n  holt up --name {instance.name}\n"
        "From there, `holt export` and `holt import` can move the record to any server.",
    )


class LocalRuntime(Runtime):
    def prepare(self, config: "Config", say: Say) -> None:
        if not find_server():
            raise HoltError(
                "no Redis server found",
                "The local runtime starts redis-server or valkey-server, and neither is on PATH.",
                "Install one (apt install redis-server, dnf install valkey, brew install redis),\n"
                "or use containers:\n  holt up --runtime docker",
            )

    def start_redis(self, instance: Instance, config: "Config", host: Supervision) -> None:
        data = private_folder(instance._folder / "redis")
        if _would_misread(data):
            raise _unreadable(instance)
        text = settings(instance._password, "127.0.0.1", instance.redis_port or 0, str(data))
        write_atomically(path := instance._folder / "redis.conf", text.encode())
        log = instance._service_log("redis")
        logged_before = log.stat().st_size if log.exists() else 0
        host.start("redis", [find_server() or "", str(path)], supervision.bare_environment())

        def logged(words: bytes) -> bool:
            return log.exists() and words in log.read_bytes()[logged_before:]

        try:
            # Its own word first, so that the password never goes to a stranger on that port.
            host.wait_for(
                "Redis",
                lambda: logged(b"eady to accept") and answers(instance),
                lambda: logged(b"Server initialized") and is_loading(instance),
            )
        except StartFailed:
            if logged(b"Address already in use"):
                raise PortTaken from None
            if logged(b"Can't handle RDB format version"):
                raise _unreadable(instance) from None
            raise

    def start_orchestrator(self, instance: Instance, config: "Config", host: Supervision) -> None:
        env = {**supervision.bare_environment(), **supervision.redis_environment(instance)}
        host.start("orchestrator", supervision.python_module("holt.orchestrator"), env)

    def stop(self, instance: Instance) -> None:
        """Do nothing: its processes are the supervisor's, and have stopped with it."""

    def destroy(self, instance: Instance) -> None:
        """Do nothing: its data is all in the instance's folder."""

    def alive(self, instance: Instance) -> dict[str, bool]:
        return {name: supervision.is_alive(instance, name) for name in ("redis", "orchestrator")}

    def log_command(self, instance: Instance, service: str) -> str:
        return f"tail {shlex.quote(str(instance._service_log(service)))}"
