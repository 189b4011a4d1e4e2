"""`doctor`'s checks of the programs that holt needs, and of the instances that are up."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import redis
from redis.backoff import ConstantBackoff
from redis.retry import Retry

from holt.containers.orphans import why_unusable
from holt.errors import HoltError
from holt.git.command import users_git
from holt.instances import health
from holt.instances.local import find_server
from holt.instances.pidfile import wait_until
from holt.instances.redis_server import answers
from holt.instances.resolver import STOPPED, Resolver
from holt.parsing.location import file_digest
from holt.service.doctor.findings import FAILED, OK, WARNING, Finding, from_error
from holt.text import tail

_OLDEST_GIT = (2, 38)
_OLDEST_REDIS = (6, 2)
_START_TIMEOUT = 15
_INSTALL_REDIS = "Install one: apt install redis-server, dnf install valkey or brew install redis."


def _version(text: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", text)[:2])


def check_git() -> Finding:
    try:
        found = users_git(Path("/"))("--version")
    except HoltError as error:
        return from_error("git", error)
    if _version(found) < _OLDEST_GIT:
        detail = f"{found} cannot merge the work of parallel agents"
        return Finding("git", WARNING, detail, "Upgrade to git 2.38 or newer.")
    return Finding("git", OK, found)


def check_redis() -> Finding:
    if not (server := find_server()):
        missing = "neither redis-server nor valkey-server is on PATH"
        if why_unusable():
            fix = f"{_INSTALL_REDIS}\nOr start Docker."
            return Finding("redis", FAILED, f"{missing}, and Docker is not reachable", fix)
        return Finding("redis", OK, f"{missing}, so it will run in Docker")
    try:
        version = _try_server(server)
    except (OSError, redis.RedisError) as error:
        return Finding("redis", FAILED, f"{server} does not start: {error}", _INSTALL_REDIS)
    if _version(version) < _OLDEST_REDIS:
        fix = "Upgrade to 6.2 or newer, or use containers:\n  holt up --runtime docker"
        return Finding("redis", WARNING, f"{server} is {version}, older than holt is made for", fix)
    return Finding("redis", OK, f"{server} {version} starts and answers")


def _try_server(server: str) -> str:
    """Start it on a private socket, so that it takes no port, and return its version."""
    with tempfile.TemporaryDirectory(prefix="holt-") as folder:
        socket, log = Path(folder, "s"), Path(folder, "log")
        argv = [server, "--port", "0", "--unixsocket", str(socket), "--save", ""]
        with (
            open(log, "wb") as output,
            subprocess.Popen(
                argv, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            ) as process,
        ):
            try:
                wait_until(lambda: socket.exists() or process.poll() is not None, _START_TIMEOUT)
                if not socket.exists():
                    raise OSError(tail(log.read_bytes(), 300).strip() or "it printed nothing")
                with redis.Redis(
                    unix_socket_path=str(socket), protocol=2, retry=Retry(ConstantBackoff(0.1), 5)
                ) as client:
                    info: Any = client.info("server")
                    return str(info["redis_version"])
            finally:
                process.kill()


def check_instances(resolver: Resolver, root: Path) -> Iterator[Finding]:
    for instance in resolver._in_workspace(root):
        check = f"instance {instance.name}"
        try:
            if resolver.status(instance) == STOPPED:
                continue
            parts = resolver._parts(instance)
            problems = health.problems(instance, parts)
            if not problems and not answers(instance):
                problems = ["its Redis does not answer"]
        except HoltError as error:
            yield from_error(check, error)
            continue
        restart = instance._restart_steps("Restarting keeps all data:")
        if problems:
            yield Finding(check, FAILED, "; ".join(problems), restart)
        elif file_digest(root) != instance._config_file_digest:
            fix = f"Load it for new goals:\n  holt up --reload --name {instance.name}"
            yield Finding(check, WARNING, "holt.yml has changed since `holt up`", fix)
        else:
            yield Finding(check, OK, "is running, and answers")
