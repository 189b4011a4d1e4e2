"""What every runtime must do. Each one subclasses these, so that they cannot drift apart."""

import json
import os
import signal
import socket
import stat
from unittest import mock

import psutil
import redis

from holt.instances.redis_server import PORTS
from tests.engine import BUSYBOX, SERVICES, docker, labelled, needs_docker, unique
from tests.support import HoltTest, script

IDLE = {"Idle": script("true", {"Nothing": "claim"})}
PROCESSES = ("supervisor", "redis", "orchestrator", "pups")


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class RuntimeContract:
    runtime = ""

    def setUp(self):
        super().setUp()
        self.name = unique()
        self.up_command = ("up", "--runtime", self.runtime, "--name", self.name)
        self.team(IDLE, services=SERVICES)

    def statuses(self):
        return [(it["name"], it["status"], it["runtime"]) for it in self.json("list")]

    def test_down_keeps_data_up_resumes_and_destroy_deletes(self):
        self.assertEqual(self.json(*self.up_command)["status"], "Running")
        goal = self.forage(state="unclaimed")["workflow_id"]
        pids = [self.pid(each, self.name) for each in PROCESSES]
        self.fails("workspace in use", "up")
        self.holt("down")
        self.eventually(lambda: all(map(is_gone, pids)))
        self.assertEqual(self.statuses(), [(self.name, "Stopped", self.runtime)])
        self.fails(f"instance '{self.name}' is not running", "hoard")
        self.assertIn("orchestrator ready", self.holt("logs", "orchestrator").stdout)
        other = {"local": "docker", "docker": "local"}[self.runtime]
        self.fails(
            f"instance '{self.name}' uses the {self.runtime} runtime", "up", "--runtime", other
        )
        self.assertEqual(self.json("up")["name"], self.name)
        self.assertEqual(self.json("hoard", goal)["payload"], "do it")
        self.fails("destroy needs confirmation", "destroy", status=2)
        self.holt("destroy", "--yes")
        self.assertEqual(json.loads(self.holt("list", "--json").stdout), [])
        self.assert_nothing_left()

    def test_redis_is_private_and_only_url_shows_the_password(self):
        port = self.json(*self.up_command)["redis_port"]
        url = self.holt("url").stdout.strip()
        with redis.Redis.from_url(url) as client:
            self.assertEqual(client.config_get("appendfsync"), {"appendfsync": "always"})
        listening = (it for it in psutil.net_connections("tcp") if it.status == psutil.CONN_LISTEN)
        self.assertEqual({it.laddr.ip for it in listening if it.laddr.port == port}, {"127.0.0.1"})
        with (
            redis.Redis(port=port, protocol=2) as client,
            self.assertRaises(redis.AuthenticationError),
        ):
            client.ping()
        password = url.split(":")[2].split("@")[0]
        pids = [self.pid(each, self.name) for each in PROCESSES]
        commands = [word for pid in pids for word in psutil.Process(pid).cmdline()]
        self.assertNotIn(password, " ".join([*commands, self.holt("list").stdout]))
        self.assertEqual(stat.S_IMODE(self.folder(self.name).stat().st_mode), 0o700)

    def test_a_port_that_is_lost_in_a_race_is_skipped_and_none_left_is_an_error(self):
        taken = self.enterContext(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        with mock.patch("holt.instances.redis_server.PORTS", [taken]):
            self.fails("no available Redis ports", *self.up_command)
        self.assert_nothing_left()
        with (
            mock.patch("holt.instances.redis_server.PORTS", [taken, *reversed(PORTS)]),
            mock.patch("holt.instances.redis_server._can_bind", return_value=True),
        ):
            self.assertIn(self.json(*self.up_command)["redis_port"], PORTS)

    def test_a_failed_up_says_why_and_leaves_nothing(self):
        why = self.break_redis()
        self.assertIn(why, self.fails("Redis did not start", *self.up_command))
        self.assert_nothing_left()

    def test_a_killed_service_comes_back_with_all_the_data(self):
        self.holt(*self.up_command)
        goal = self.forage(state="unclaimed")["workflow_id"]
        before = {each: self.pid(each, self.name) for each in ("redis", "orchestrator")}
        for service in before:
            self.kill(service)
        self.eventually(lambda: all(self.pid(it, self.name) != before[it] for it in before))
        self.eventually(lambda: self.holt("hoard", goal, status=None).returncode == 0)
        self.forage(state="unclaimed")
        self.assertEqual(self.statuses(), [(self.name, "Running", self.runtime)])

    def assert_nothing_left(self):
        self.assertFalse(self.folder(self.name).exists())


class Local(RuntimeContract, HoltTest):
    runtime = "local"

    def break_redis(self):
        self.project.write({"../bin/redis-server": "#!/bin/sh\necho 'out of cheese'; exit 1"})
        self.env["PATH"] = f"{self.scratch}/bin{os.pathsep}{self.env['PATH']}"
        return "out of cheese"

    def kill(self, service):
        os.kill(self.pid(service, self.name), signal.SIGKILL)


@needs_docker
class Docker(RuntimeContract, HoltTest):
    runtime = "docker"

    def break_redis(self):
        self.team(IDLE, services={**SERVICES, "redis": {"image": BUSYBOX}})
        return "this image has no redis-server"

    def kill(self, service):
        docker("kill", f"holt-{service}-{self.name}")

    def assert_nothing_left(self):
        super().assert_nothing_left()
        for kind in ("container", "network", "volume"):
            self.assertEqual(labelled(f"holt.instance.name={self.name}", kind), [])
