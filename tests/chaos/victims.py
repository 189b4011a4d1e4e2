"""The processes and containers of one instance, and of no other, to kill and pause by ID."""

import contextlib
import json
import random
from unittest import mock

import psutil

from holt.instances.pidfile import PidFile
from tests.engine import docker

SERVICES = ("supervisor", "pups", "orchestrator", "redis")


def own_ports():
    """Ports away from the usual range, so no other instance takes one while its Redis is dead."""
    first = random.SystemRandom().randrange(10_000, 30_000)
    return mock.patch("holt.instances.redis_server.PORTS", range(first, first + 20))


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


class Container:
    """The part of `psutil.Process` that a fault needs."""

    def __init__(self, container_id):
        self._id = container_id

    def _do(self, verb):
        if not docker(verb, self._id, check=False):
            raise psutil.NoSuchProcess(0)

    def kill(self):
        self._do("kill")

    def suspend(self):
        self._do("pause")

    def resume(self):
        self._do("unpause")


class Victims:
    def __init__(self, folder, uses_docker=False):
        self._uses_docker = uses_docker
        self._folder = folder
        self._record = json.loads((folder / "instance.json").read_text())
        self._seen = set()

    def process(self, service):
        with contextlib.suppress(psutil.Error):
            if pid := PidFile(self._folder, service).pid():
                self._seen.add(process := psutil.Process(pid))
                return process
        return None

    def service(self, name):
        """None while it is down."""
        if name in ("redis", "orchestrator") and self._record["runtime"] == "docker":
            found = self.containers("--filter", f"label=holt.component={name}")
            return Container(found[0]) if found else None
        return self.process(name)

    def job_processes(self):
        """Sandboxes, agents and the pups' own gits."""
        with contextlib.suppress(psutil.Error):
            if pups := self.process("pups"):
                self._seen.update(found := pups.children(recursive=True))
                return list(filter(is_running, found))
        return []

    def job_containers(self):
        return list(map(Container, self.containers("--filter", "label=holt.component=agent")))

    def containers(self, *flags):
        if not self._uses_docker:
            return []
        label = f"label=holt.owner={self._record['owner']}"
        return docker("ps", "--quiet", "--filter", label, *flags).split()

    def kill_all(self):
        """As a power cut would: none has the time to notice that another is gone."""
        hosts = [it for it in map(self.process, SERVICES) if it]
        for process in hosts:
            with contextlib.suppress(psutil.Error):
                process.suspend()
        for victim in (*self.job_processes(), *map(Container, self.containers()), *hosts):
            with contextlib.suppress(psutil.Error):
                victim.kill()
        return hosts

    def survivors(self):
        """Any that was ever seen, or that has the instance's folder in its command line."""
        named = {
            process
            for process in psutil.process_iter(["cmdline"])
            if str(self._folder) in " ".join(process.info["cmdline"] or ())
        }
        return list(filter(is_running, self._seen | named))
