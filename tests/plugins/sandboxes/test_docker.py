"""What the docker sandbox does beyond the contract, launch by launch on a real engine."""

import contextlib
import hashlib
import json
import os
import socketserver
import subprocess
import sys
import threading
import unittest

from holt.api import Agent, Config, Launch, Share, Site
from holt.config.loader import load_project_config
from holt.config.secrets import Secrets
from holt.jobs.process import Limits, Monitor, Stop
from holt_plugins.sandboxes.docker.ownership import job_user
from holt_plugins.sandboxes.docker.sandbox import Docker
from tests.engine import BASE, BUSYBOX, SERVICES, inspect, labelled, needs_docker, unique
from tests.engine import docker as docker_cli
from tests.jobs.base import JobTest
from tests.support import check, script


class SandboxTest(JobTest):
    def setUp(self):
        super().setUp()
        self.enterContext(self.project.entered())
        self.owner = unique()
        self.sandbox = self.sandbox_of(self.owner)
        self.said = []

    def sandbox_of(self, owner):
        sandbox = Docker(Site(owner=owner, workspace=self.root, helper_image=BASE))
        self.addCleanup(sandbox.reap)
        return sandbox

    def launch(self, text, agent=None, **more):
        agent = agent or Agent(name="Agent", image=BUSYBOX)
        argv = ["sh", "-ec", text] if isinstance(text, str) else text
        return Launch(**{"agent": agent, "argv": argv, "cwd": "/", "network": False, **more})

    def finish(self, process, timeout=60):
        watch = Monitor(Limits(timeout=timeout), Secrets(), lambda *_: None, None)
        return watch.until_done(process, Stop())

    def execute(self, text, agent=None, timeout=60, **more):
        return self.finish(self.sandbox.start(self.launch(text, agent, **more)), timeout)

    def output(self, text, agent=None, **more):
        done = self.execute(text, agent, **more)
        self.assertEqual(done.problem, "", done.output)
        return done.stdout.decode().strip()

    def containers(self, owner=None):
        return labelled(f"holt.owner={owner or self.owner}")


@needs_docker
class Confinement(SandboxTest):
    def test_privileges_and_resources_as_the_kernel_and_the_engine_see_them(self):
        resources = {
            "limits": {"cpus": 0.5, "memory": 64 << 20, "pids": 50},
            "reservations": {"memory": 32 << 20},
        }
        agent = Agent(name="Agent", image=BUSYBOX, resources=resources)
        text = 'id -u; cat /proc/1/comm; grep -E "CapBnd|NoNewPrivs" /proc/self/status; echo $TOKEN'
        process = self.sandbox.start(self.launch(text, agent, env={"TOKEN": "hunter2"}))
        found = inspect(*self.containers())
        user, *rest = self.finish(process).stdout.decode().split()
        self.assertNotEqual(user, "0")
        self.assertEqual(rest, ["docker-init", "CapBnd:", "0" * 16, "NoNewPrivs:", "1", "hunter2"])
        keys = ("NanoCpus", "Memory", "MemoryReservation", "PidsLimit")
        self.assertEqual([found["HostConfig"][it] for it in keys], [5e8, 64 << 20, 32 << 20, 50])
        del found["Config"]["Env"]
        self.assertNotIn("hunter2", str(found))
        self.assertEqual(self.containers(), [])

    def test_running_out_of_memory_is_reported_with_the_images_digest(self):
        limits = {"limits": {"memory": "16m"}}
        agent = script("tail /dev/zero", {"GoalDefined": "claim"}, image=BUSYBOX, resources=limits)
        outcome = self.run_job(agent).outcome
        self.assertIn("ran out of memory", outcome.summary)
        self.assertEqual(outcome.details["image_digest"], inspect(BUSYBOX)["Id"])
        self.assertEqual(self.execute("kill -9 $$").problem, "exited with status 137")

    def test_much_input_and_output_pass_whole_and_unread_input_does_no_harm(self):
        data = os.urandom(3 << 20)
        self.assertEqual(self.execute("cat", stdin=data).stdout, data)
        self.assertEqual(self.output("echo unread", stdin=data), "unread")

    def test_private_files_are_readable_in_there_and_stay_private(self):
        (secret := self.scratch / "pip.conf").write_text("index")
        secret.chmod(0o600)
        self.assertEqual(self.output("cat /conf", shares=[Share(secret, "/conf")]), "index")
        self.assertEqual(
            (secret.stat().st_mode & 0o777, secret.stat().st_uid), (0o600, os.getuid())
        )

    def test_a_toolchain_is_on_the_path(self):
        self.project.write({"../kit/bin/tool": "#!/bin/sh\necho works"})
        self.assertEqual(self.output("tool", toolchains=[self.scratch / "kit"]), "works")

    def test_a_program_that_the_image_lacks_is_named(self):
        outcome = self.run_job(check("git status", image=BUSYBOX)).outcome
        self.assertIn(f"git is not installed in {BUSYBOX}", outcome.summary)

    def test_a_health_check_only_warns(self):
        for command in (["true"], ["sh", "-c", "echo unwell; exit 3"]):
            agent = Agent(
                name="A",
                sandbox="docker",
                image=BUSYBOX,
                health_check={"command": command, "timeout": 60},
            )
            facts = self.runner().prepare(agent, Config(), self.said.append)
        self.assertEqual(facts, {"image": inspect(BUSYBOX)["Id"]})
        self.assertEqual(self.said, ["Warning: the health_check of A exited with status 3: unwell"])


class Users(unittest.TestCase):
    def test_a_job_is_never_the_hosts_root(self):
        self.assertEqual(job_user((501, 20), rootless=False), (501, 20))
        self.assertEqual(job_user((0, 0), rootless=False), (1000, 1000))
        self.assertEqual(job_user((501, 20), rootless=True), (0, 0))


@needs_docker
class Warm(SandboxTest):
    def test_one_container_serves_many_launches_and_each_starts_clean(self):
        first = self.output("sleep 999 >/dev/null 2>&1 & hostname", reuse="bid", env={"A": "1"})
        text = 'hostname; echo "${A:-unset}"; cat; pidof sleep || echo alone'
        second = self.output(text, reuse="bid", stdin=b"in\n")
        self.assertEqual(second.split(), [first, "unset", "in", "alone"])
        self.assertEqual(self.execute(["no-such-program"], reuse="bid").exit_code, 127)
        self.assertEqual(len(self.containers()), 1)

    def test_one_that_hangs_or_vanishes_is_replaced(self):
        self.assertEqual(self.execute("sleep 999", reuse="bid", timeout=0.2).stopped, "timeout")
        self.assertEqual(self.containers(), [])
        first = self.output("hostname", reuse="bid")
        docker_cli("rm", "--force", *self.containers())
        self.assertNotEqual(self.output("hostname", reuse="bid"), first)


class _Digest(socketserver.StreamRequestHandler):
    """Answers only once the client has closed its half."""

    def handle(self):
        self.wfile.write(hashlib.sha256(self.rfile.read()).hexdigest().encode() * 20_000)


@needs_docker
class Forwards(SandboxTest):
    CLIENT = """
import concurrent.futures, hashlib, os, socket
def ask(port, size):
    data = os.urandom(size)
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)
        return connection.makefile("rb").read() == hashlib.sha256(data).hexdigest().encode() * 20000
with concurrent.futures.ThreadPoolExecutor(4) as pool:
    print(*pool.map(ask, [80, 80, 80, 81], [0, 10, 3 << 20, 10]))
"""

    def setUp(self):
        super().setUp()
        self.forwards = {80: self.scratch / "digest", 81: self.scratch / "nobody-listens"}
        server = socketserver.ThreadingUnixStreamServer(str(self.forwards[80]), _Digest)
        threading.Thread(target=self.enterContext(server).serve_forever, args=[0.05]).start()
        self.addCleanup(server.shutdown)

    def test_connections_reach_the_host_at_once_and_whole(self):
        agent, argv = Agent(name="Agent", image=BASE), ["python3", "-c", self.CLIENT]
        said = self.output(argv, agent, forwards=self.forwards, network=True)
        self.assertEqual(said, "True True True False")
        self.assertEqual(self.containers(), [])

    def test_an_image_without_python_borrows_the_orchestrators(self):
        self.project.write({"holt.yml": json.dumps({"services": SERVICES})})
        self.sandbox = self.runner().sandbox("docker", load_project_config(self.root, self.fail))
        text = "ls /sys/class/net | grep -c eth || true; echo | nc 127.0.0.1 80 | head -c 64"
        said = self.output(text, forwards=self.forwards)
        self.assertEqual(said.split(), ["0", hashlib.sha256(b"\n").hexdigest()])


@needs_docker
class Leftovers(SandboxTest):
    def test_reap_takes_the_owners_containers_and_no_others(self):
        other = unique()
        for sandbox in (self.sandbox, self.sandbox_of(other)):
            self.finish(sandbox.start(self.launch("true", reuse="bid")))
        self.sandbox_of(self.owner).reap()
        self.assertEqual((len(self.containers()), len(self.containers(other))), (0, 1))

    def test_a_container_does_not_outlive_a_killed_process(self):
        program = f"""
import pathlib, time
from holt.api import Agent, Launch, Site
from holt_plugins.sandboxes.docker.sandbox import Docker
sandbox = Docker(Site(owner="{self.owner}", workspace=pathlib.Path.cwd()))
job = sandbox.start(Launch(agent=Agent(name="A", image="{BUSYBOX}"), argv=["sleep", "999"], cwd="/"))
print(flush=True)
time.sleep(999)
"""
        with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as holt:
            with contextlib.ExitStack() as finally_:
                finally_.callback(holt.kill)
                holt.stdout.readline()
                self.assertEqual(len(self.containers()), 1)
            self.eventually(lambda: not self.containers())
