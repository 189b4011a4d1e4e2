"""The docker runtime and the resolver's Docker side, on real containers."""

import json
import os
import shlex
import signal
import socket
from unittest import mock

import psutil

from holt.containers import orphans
from holt.files import remove
from holt.instances.redis_server import PORTS
from holt.instances.supervision import stop_processes
from tests.engine import (
    BASE,
    BUSYBOX,
    SERVICES,
    docker,
    inspect,
    labelled,
    needs_docker,
    unique,
)
from tests.support import APPROVE, REJECT, HoltTest, QuickProject, check, script, writer

IDLE = {"Idle": script("true", {"Nothing": "claim"})}


class DockerTest(HoltTest):
    def up_on_docker(self, agents=IDLE, *flags):
        self.name = unique()
        self.team(agents, services=SERVICES)
        return self.json("up", "--runtime=docker", "--name", self.name, *flags)

    def containers(self):
        return labelled(f"holt.home={self.env['HOLT_HOME']}")


@needs_docker
class EndToEnd(DockerTest):
    def test_init_up_forage_and_down_with_no_redis_installed(self):
        self.holt("init")
        with open(self.root / "holt.yml", "a") as config:
            config.write(f"services: {json.dumps(SERVICES)}\n")
        self.project.commit()
        self.env["MY_SECRET"] = "hunter2"
        taken = self.enterContext(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        self.enterContext(mock.patch("holt.instances.redis_server.PORTS", [taken, *PORTS]))
        with mock.patch("holt.instances.local.find_server", return_value=None):
            started = self.holt("up", "-f", "json")
        self.assertIn("Using the docker runtime", started.stderr)
        name, port = (json.loads(started.stdout)[key] for key in ("name", "redis_port"))
        self.assertRegex(name, r"^default-\d+$")
        self.assertNotEqual(port, taken)
        goal = self.json("forage", "--watch", "--goal", "hello world")
        self.assertTrue(goal["claim_id"])
        self.assertIn("hello world", self.show(self.json("wait", goal["artefact_id"]), "GOALS.md"))
        self.assert_containers_are_as_documented(name, port)
        self.holt("down")
        self.assertEqual(self.containers(), [])
        self.assertEqual(labelled(f"holt.instance.name={name}", "network"), [])
        self.assertEqual(labelled(f"holt.instance.name={name}", "volume"), [f"holt-data-{name}"])

    def assert_containers_are_as_documented(self, name, port):
        instance = self.instance()
        for part, more in (("orchestrator", {}), ("redis", {"holt.redis.port": str(port)})):
            found = inspect(f"holt-{part}-{name}")
            config = found["Config"]
            expected = {
                "holt.project": "true",
                "holt.instance.name": name,
                "holt.instance.run_id": instance._run_id,
                "holt.workspace.path": str(self.root),
                "holt.component": part,
                **more,
            }
            self.assertLessEqual(expected.items(), config["Labels"].items())
            self.assertEqual(list(found["NetworkSettings"]["Networks"]), [f"holt-network-{name}"])
            self.assertEqual(found["HostConfig"]["RestartPolicy"]["Name"], "unless-stopped")
            self.assertNotIn("bind", [mount["Type"] for mount in found["Mounts"]])
            self.assertNotIn("hunter2", str(found))
            self.assertNotIn(instance._password, str({**found, "Config": {**config, "Env": None}}))
            kind, *health = config["Healthcheck"]["Test"]
            command = health[0] if kind == "CMD-SHELL" else shlex.join(health)
            self.assertEqual(
                docker("exec", found["Id"], "sh", "-c", f"{command} && id -u"), "65534"
            )

    def test_three_agents_review_and_rework_in_containers(self):
        wants_review = 'grep -q \'"type":"CodeCommit"\' && echo review || echo ignore'
        agents = {
            "Coder": writer("echo line >> work", image=BASE),
            "Tests": check("test -s work", image=BUSYBOX),
            "Reviewer": script(
                f"if [ $(wc -l < work) = 2 ]; then {APPROVE}; else {REJECT}; fi",
                image=BUSYBOX,
                bid_script=["sh", "-c", wants_review],
            ),
        }
        self.up_on_docker(agents)
        self.assertEqual(self.show(self.forage(), "work"), "line\nline")
        reviews = self.artefacts(type="Review", produced_by_role="Reviewer")
        self.assertEqual([it["payload"] for it in reviews], ["not good enough", "{}"])
        images = self.board()._redis.hgetall(f"holt:{self.name}:agent_images")
        self.assertEqual(images["Coder"], inspect(BASE)["Id"])
        roles = {inspect(it)["Config"]["Labels"].get("holt.agent.role") for it in self.containers()}
        self.assertEqual(roles, {None, "Reviewer"})  # only its warm container stays
        self.holt("down")
        self.assertEqual(self.containers(), [])

    def test_down_clears_up_after_a_crash_under_the_local_runtime(self):
        self.up({"Slow": script("sleep 999", {"GoalDefined": "claim"}, image=BUSYBOX)})
        self.start()
        # Not just any container: one that reads the image's accounts comes and goes first.
        self.eventually(lambda: any("-worker-" in it for it in self.containers()))
        self.assertEqual(self.orphans(), [])
        doomed = [
            self.pid("supervisor"),
            *(it.pid for it in psutil.Process(self.pid("pups")).children()),
        ]
        for pid in [*doomed, self.pid("pups")]:  # the undertaker too, as in a power cut
            os.kill(pid, signal.SIGKILL)
        self.eventually(lambda: [it.name for it in self.orphans()] == self.containers() != [])
        self.holt("down")
        self.assertEqual(self.containers(), [])

    def orphans(self):
        with self.project.entered():
            return orphans.orphans()


@needs_docker
class Resolving(DockerTest):
    def test_one_is_found_from_anywhere_in_its_workspace_and_several_need_a_name(self):
        self.team(IDLE, {"deep/down/file": ""})
        self.fails("no Holt instances found", "hoard")
        self.git("clone", "--quiet", ".", str(self.scratch / "library"))
        self.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library", "lib")
        self.up_on_docker()
        (link := self.scratch / "link").symlink_to(self.root)
        self.assertIn(self.name, self.holt("forage", "--goal", "x", cwd=link / "deep/down").stdout)
        self.fails("no Holt instances found", "hoard", cwd=self.root / "lib")
        self.holt("up", "--force", "--runtime=local", "--name=beside")
        self.assertIn(self.name, self.fails("multiple instances found", "hoard"))
        self.holt("down", "--name=beside")
        self.assertEqual(len(self.json("hoard")), 1)
        self.env["DOCKER_HOST"] = f"unix://{self.scratch}/another.sock"
        self.assertEqual(self.json("down")["status"], "Stopped")  # on the engine where it began
        del self.env["DOCKER_HOST"]
        self.assertEqual(self.containers(), [])

    def test_each_broken_part_is_named_and_up_mends_it(self):
        self.up_on_docker()
        redis, orchestrator = (f"holt-{part}-{self.name}" for part in ("redis", "orchestrator"))
        forage = ("forage", "--watch", "--goal", "x")
        docker("stop", orchestrator)
        with mock.patch("holt.service.goals.CLAIM_TIMEOUT", 0.2):
            stderr = self.fails("timeout waiting for claim", *forage)
        self.assertIn(f"docker logs {orchestrator}", stderr)
        listed = self.holt("list")
        self.assertIn("Degraded", listed.stdout)
        self.assertIn("not running: orchestrator", listed.stderr)

        marks = inspect(redis)["Config"]["Labels"]
        docker("stop", redis)
        self.assertIn("is stopped", self.fails(f"instance '{self.name}' is not running", *forage))

        # A container with the right labels and a port, but no Redis in it.
        with self.project.entered():
            stop_processes(self.instance())
        port = marks["holt.redis.port"] = self.reserved_port()
        self.replace(redis, marks)
        stderr = self.fails("Redis connection failed", *forage)
        self.assertIn(f"127.0.0.1:{port}", stderr)
        self.assertIn(f"docker logs {redis}", stderr)

        del marks["holt.redis.port"]
        self.replace(redis, marks)
        self.fails("Redis port not found", *forage)

        self.assertEqual(self.json("up")["status"], "Running")
        self.eventually(lambda: self.json("status")[0]["state"] == "unclaimed")

    def reserved_port(self):
        """One that refuses connections, and that no one else can take meanwhile."""
        unheard = self.enterContext(socket.socket())
        unheard.bind(("127.0.0.1", 0))
        return unheard.getsockname()[1]

    def replace(self, name, marks):
        docker("rm", "--force", name)
        flags = [f"--label={key}={text}" for key, text in marks.items()]
        docker(
            "run", "--detach", "--network=none", f"--name={name}", *flags, BUSYBOX, "sleep", "999"
        )

    def test_labels_tell_whose_an_instance_is_even_without_its_record(self):
        self.up_on_docker()
        goal = self.start()
        stranger = self.enterContext(QuickProject())
        stranger.commit({"holt.yml": (self.root / "holt.yml").read_text()})
        refused = stranger.holt("up", "--runtime=docker", "--name", self.name, status=1).stderr
        self.assertIn(f"instance '{self.name}' already exists", refused)
        self.assertIn(str(self.root), refused)
        self.assertIn("not found", stranger.holt("down", "--name", self.name, status=1).stderr)

        record = self.folder(self.name) / "instance.json"
        away = {**json.loads(record.read_text()), "engine": f"unix://{self.scratch}/away.sock"}
        record.write_text(json.dumps(away))
        self.assertIn("not running: docker", self.holt("list").stderr)
        self.assertEqual(self.json("hoard", goal)["payload"], "do it")  # Redis needs no engine

        record.unlink()
        self.assertEqual(self.json("hoard", goal)["payload"], "do it")

        self.holt("down")
        remove(self.folder(self.name))
        with stranger.entered():
            self.assertEqual(orphans.orphans(), [])
        with self.project.entered():
            (volume,) = orphans.orphans()
            self.assertEqual((volume.kind, volume.name), ("volume", f"holt-data-{self.name}"))
            volume.remove()
        self.assertEqual(labelled(f"holt.instance.name={self.name}", "volume"), [])

    def test_a_default_name_that_the_engine_has_is_skipped(self):
        number = int.from_bytes(os.urandom(4)) + 1000
        self.folder(f"default-{number}").mkdir(parents=True)
        taken = f"holt-redis-default-{number + 1}"
        docker("create", f"--name={taken}", BUSYBOX)
        self.addCleanup(docker, "rm", taken)
        self.team(IDLE, services=SERVICES)
        self.assertEqual(self.json("up", "--runtime=docker")["name"], f"default-{number + 2}")


@needs_docker
class ChoosingTheEngine(HoltTest):
    def why_unusable(self, **env):
        with self.project.entered(), mock.patch.dict(os.environ, env):
            return orphans.why_unusable()

    def test_docker_host_wins_over_the_context_which_wins_over_the_default(self):
        real = docker("context", "inspect", "--format={{.Endpoints.docker.Host}}")
        self.env.pop("DOCKER_HOST", None)
        self.env.pop("DOCKER_CONTEXT", None)
        self.env["DOCKER_CONFIG"] = str(self.scratch / "docker")
        with self.project.entered():
            docker("context", "create", "real", f"--docker=host={real}")
            docker("context", "create", "away", f"--docker=host=unix://{self.scratch}/away.sock")
            docker("context", "use", "away")
        self.assertIn("the context 'away': No such file", self.why_unusable().explanation)
        self.assertIsNone(self.why_unusable(DOCKER_CONTEXT="real"))
        self.assertIsNone(self.why_unusable(DOCKER_HOST=real))
        self.assertIn("no such context", self.why_unusable(DOCKER_CONTEXT="typo").explanation)
