import json
import os
import select
import socket
from unittest import mock

from holt.instances.local import find_server
from holt.instances.pidfile import wait_until
from tests.support import HoltTest, QuickProject, script, writer

IDLE = {"Idle": script("true", {"Nothing": "claim"})}


class Lifecycle(HoltTest):
    def test_concurrent_ups_get_their_own_names_and_ports(self):
        self.team(IDLE)
        other = self.enterContext(QuickProject())  # another HOLT_HOME, so no lock is shared
        other.commit({"holt.yml": (self.root / "holt.yml").read_text()})
        ups = [self.spawn("up", "--force", "-f", "json") for _ in range(2)]
        ups.append(self.spawn("up", "-f", "json", cwd=other.root, env=other.env))
        started = [json.loads(process.communicate()[0]) for process in ups]
        self.assertEqual({it["name"] for it in started[:2]}, {"default-1", "default-2"})
        self.assertEqual(len({it["redis_port"] for it in started}), 3)

    def test_a_slow_up_holds_up_no_other_workspace(self):
        self.team(IDLE)
        other = self.scratch / "other"
        self.git("clone", "--quiet", ".", str(other))

        def meanwhile(*_):
            self.assertEqual(self.spawn("up", "--name", "quick", cwd=other).wait(), 0)
            self.assertEqual(self.spawn("down", "--name", "quick", cwd=other).wait(), 0)

        with mock.patch("holt.instances.local.LocalRuntime.prepare", side_effect=meanwhile) as slow:
            self.assertIn("Using the local runtime", self.holt("up").stderr)
        slow.assert_called_once()

    def test_a_missing_or_hung_docker_is_never_asked_about_a_local_instance(self):
        hung = self.enterContext(socket.socket(socket.AF_UNIX))
        hung.bind(str(self.scratch / "docker.sock"))
        hung.listen()
        self.env["DOCKER_HOST"] = f"unix://{self.scratch}/docker.sock"
        self.up(IDLE)
        self.forage(state="unclaimed")
        for command in ("list", "hoard", "down", "list"):
            self.holt(command)
        self.holt("destroy", "--yes")
        self.assertEqual(select.select([hung], [], [], 0)[0], [])
        with mock.patch("holt.instances.docker.discovery.PATIENCE", 0.1):
            self.fails("no Holt instances found", "hoard")
        hung.close()
        self.fails("no Holt instances found", "hoard")
        self.assertIn(
            "--runtime local", self.fails("Docker is not reachable", "up", "--runtime=docker")
        )
        self.assertEqual(self.json("list"), [])

    def test_up_outwaits_its_limit_while_redis_loads_a_large_record(self):
        self.up(IDLE)
        client = self.board()._redis
        client.eval("for n = 1, 2000 do redis.call('SET', n, n) end", 0)
        client.bgrewriteaof()
        self.eventually(lambda: not client.info()["aof_rewrite_in_progress"])
        self.holt("down")
        slow = "--key-load-delay 1000 --loading-process-events-interval-bytes 1024"
        self.project.write({"../bin/redis-server": f'#!/bin/sh\nexec {find_server()} "$@" {slow}'})
        self.env["PATH"] = f"{self.scratch}/bin{os.pathsep}{self.env['PATH']}"

        def runs_out_once_redis_is_loading(condition, timeout):
            log = self.folder() / "logs/redis.log"
            self.eventually(lambda: condition() or log.read_text().count("Server initialized") > 1)
            if condition():  # another test took the port first, so `up` will try the next
                return True
            patched.side_effect = wait_until
            return False

        with mock.patch("holt.instances.supervision.wait_until") as patched:
            patched.side_effect = runs_out_once_redis_is_loading
            self.assertIn("loading a large record", self.holt("up").stderr)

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
