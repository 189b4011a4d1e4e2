import json
import os
import socket
import stat
from unittest import mock

import psutil
import redis

from tests.support import HoltTest, QuickProject, script, writer

IDLE = {"Idle": script("true", {"Nothing": "claim"})}
SERVICES = ("supervisor", "redis", "orchestrator", "pups")


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Lifecycle(HoltTest):
    def test_down_keeps_data_up_resumes_and_destroy_deletes(self):
        self.assertEqual(self.up(IDLE)["status"], "Running")
        goal = self.forage(state="unclaimed")["workflow_id"]
        pids = [self.pid(service) for service in SERVICES]
        self.fails("workspace in use", "up")
        self.holt("down")
        self.eventually(lambda: all(map(is_gone, pids)))
        self.assertEqual(
            [(it["name"], it["status"]) for it in self.json("list")], [("default-1", "Stopped")]
        )
        self.assertEqual(self.json("up")["name"], "default-1")
        self.assertEqual(self.json("hoard", goal)["payload"], "do it")
        self.fails("destroy needs confirmation", "destroy", status=2)
        self.holt("destroy", "--yes")
        self.assertEqual(json.loads(self.holt("list", "--json").stdout), [])
        self.assertFalse(self.folder().exists())

    def test_redis_is_private_and_only_url_shows_the_password(self):
        port = self.up(IDLE)["redis_port"]
        url = self.holt("url").stdout.strip()
        with redis.Redis.from_url(url) as client:
            self.assertEqual(
                client.config_get("bind", "appendfsync"),
                {"bind": "127.0.0.1", "appendfsync": "always"},
            )
        with (
            redis.Redis(port=port, protocol=2) as client,
            self.assertRaises(redis.AuthenticationError),
        ):
            client.ping()
        password = url.split(":")[2].split("@")[0]
        commands = [word for it in SERVICES for word in psutil.Process(self.pid(it)).cmdline()]
        self.assertNotIn(password, " ".join([*commands, self.holt("list").stdout]))
        self.assertEqual(stat.S_IMODE(self.folder().stat().st_mode), 0o700)

    def test_concurrent_ups_get_their_own_names_and_ports(self):
        self.team(IDLE)
        other = self.enterContext(QuickProject())  # another HOLT_HOME, so no lock is shared
        other.commit({"holt.yml": (self.root / "holt.yml").read_text()})
        ups = [self.spawn("up", "--force", "-f", "json") for _ in range(2)]
        ups.append(self.spawn("up", "-f", "json", cwd=other.root, env=other.env))
        started = [json.loads(process.communicate()[0]) for process in ups]
        self.assertEqual({it["name"] for it in started[:2]}, {"default-1", "default-2"})
        self.assertEqual(len({it["redis_port"] for it in started}), 3)

    def test_a_port_that_is_lost_in_a_race_is_skipped_and_none_left_is_an_error(self):
        self.team(IDLE)
        taken = self.enterContext(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        with mock.patch("holt.instances.redis_server.PORTS", [taken]):
            self.fails("no available Redis ports", "up")
        self.assertEqual(self.json("list"), [])
        with (
            mock.patch("holt.instances.redis_server.PORTS", [taken, *range(6379, 6479)]),
            mock.patch("holt.instances.redis_server._can_bind", return_value=True),
        ):
            self.assertNotEqual(self.json("up")["redis_port"], taken)

    def test_a_failed_up_leaves_nothing(self):
        self.team(IDLE)
        self.project.write({"../bin/redis-server": "#!/bin/sh\necho 'out of cheese'; exit 1"})
        self.env["PATH"] = f"{self.scratch}/bin{os.pathsep}{self.env['PATH']}"
        self.assertIn("out of cheese", self.fails("Redis did not start", "up"))
        self.assertFalse(self.folder().exists())

    def test_names(self):
        self.team(IDLE)
        self.fails("invalid instance name '../x'", "up", "--name", "../x", status=2)
        self.holt("up", "--name", "prod")
        self.fails("instance 'prod' is already running", "up", "--name", "prod")
        other = self.scratch / "other"
        self.git("clone", "--quiet", ".", str(other))
        self.fails("instance 'prod' already exists", "up", "--name", "prod", cwd=other)

    def test_unfinished_work_resumes_with_its_own_configuration_and_secrets(self):
        block, release, mounts = self.gate()
        self.env["MY_TOKEN"] = "only-in-memory"
        coder = writer(
            f'echo partial > x; echo begun >&2; {block}; echo "${{#MY_TOKEN}}" > x',
            environment=["MY_TOKEN"],
        )
        self.up({"Coder": coder}, mounts=mounts)
        goal = self.start()
        self.eventually(
            lambda: any(b"begun" in it.read_bytes() for it in self.folder().glob("logs/jobs/*/*"))
        )
        self.holt("down")
        stored = (path.read_bytes() for path in self.folder().rglob("*") if path.is_file())
        self.assertFalse(any(b"only-in-memory" in data for data in stored))
        self.team(IDLE)
        token = self.env.pop("MY_TOKEN")
        self.fails("MY_TOKEN must be set", "up")
        self.env["MY_TOKEN"] = token
        release()
        self.holt("up")
        self.assertEqual(self.show(self.json("wait", goal), "x"), "14")
        self.assertEqual(
            self.git("show", self.json("status", goal)["attempts"][0] + ":x"), "partial"
        )
