"""Pulling from a registry on loopback, and building from an agent's folder."""

import gzip
import hashlib
import http.server
import io
import json
import socket
import tarfile
import threading

from holt.api import Agent, HoltError
from holt.containers import images
from holt.containers.engine import Engine
from holt.instances.docker import orchestrator_image
from tests.engine import BUSYBOX, SERVICES, docker, inspect, labelled, needs_docker, unique
from tests.plugins.sandboxes.test_docker import SandboxTest
from tests.support import check

MANIFEST = "application/vnd.docker.distribution.manifest.v2+json"


def digest(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


class Registry(http.server.ThreadingHTTPServer):
    """Serves one image of one layer, under any name."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Request)
        with tarfile.open(fileobj=(layer := io.BytesIO()), mode="w") as archive:
            archive.addfile(tarfile.TarInfo(unique()))
        rootfs = {"type": "layers", "diff_ids": [digest(layer.getvalue())]}
        config = json.dumps({"os": "linux", "config": {}, "rootfs": rootfs}).encode()
        packed = gzip.compress(layer.getvalue())

        def described(kind, data):
            kind = f"application/vnd.docker.{kind}"
            return {"mediaType": kind, "size": len(data), "digest": digest(data)}

        manifest = {
            "schemaVersion": 2,
            "mediaType": MANIFEST,
            "config": described("container.image.v1+json", config),
            "layers": [described("image.rootfs.diff.tar.gzip", packed)],
        }
        self.manifest = json.dumps(manifest).encode()
        self.blobs = {digest(config): config, digest(packed): packed}


class _Request(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.server.blobs.get(self.path.rpartition("/")[2], self.server.manifest)
        self.send_response(200)
        self.send_header("Content-Type", MANIFEST)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Docker-Content-Digest", digest(body))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@needs_docker
class Pulling(SandboxTest):
    def test_a_missing_image_is_pulled_once_with_progress(self):
        registry = self.enterContext(Registry())
        threading.Thread(target=registry.serve_forever, args=[0.05]).start()
        self.addCleanup(registry.shutdown)
        name = f"127.0.0.1:{registry.server_port}/{unique()}"
        self.addCleanup(docker, "rmi", name, check=False)
        for _ in range(2):
            facts = self.sandbox.prepare(Agent(name="A", image=name), self.said.append)
        self.assertEqual(facts, {"image": f"{name}@{digest(registry.manifest)}"})
        self.assertEqual(self.said.count(f"Pulling {name}"), 1)
        self.assertIn("1 of 1 layers", self.said[-1])

    def test_a_failed_pull_names_the_alternatives_and_leaves_nothing(self):
        unheard = self.enterContext(socket.socket())
        unheard.bind(("127.0.0.1", 0))
        image = f"127.0.0.1:{unheard.getsockname()[1]}/redis"
        self.team({"Tests": check("true")}, services={**SERVICES, "redis": {"image": image}})
        stderr = self.fails(f"could not pull the image {image}", "up", "--runtime=docker")
        for words in ("refused", "services.redis.image", "docker load", "--runtime local"):
            self.assertIn(words, stderr)
        self.assertEqual(self.json("list"), [])
        self.assertEqual(labelled(f"holt.home={self.env['HOLT_HOME']}", "volume"), [])

    def test_an_agent_needs_an_image_with_a_real_name(self):
        for image, title in (("", "agent A has no image"), ("../x", "invalid image name")):
            with self.assertRaisesRegex(HoltError, title):
                self.sandbox.prepare(Agent(name="A", image=image), self.said.append)


@needs_docker
class Building(SandboxTest):
    def setUp(self):
        super().setUp()
        self.image = unique("holt-test")
        self.agent = Agent(name=self.image, image=self.image, build_context="agent")
        self.built = []
        self.addCleanup(self.remove_images)

    def remove_images(self):
        names = docker("images", "--format={{.Repository}}:{{.Tag}}", f"*{self.image}").split()
        replaced = set(self.built) - {inspect(BUSYBOX)["Id"]}
        docker("rmi", *names, *replaced, check=False)

    def prepare(self, files):
        """Return whether it built."""
        self.project.write({f"agent/{name}": content for name, content in files.items()})
        self.said.clear()
        self.built.append(self.sandbox.prepare(self.agent, self.said.append)["image"])
        return any(line.startswith("Building") for line in self.said)

    def test_a_dockerfile_is_built_when_it_changes_and_its_entrypoint_is_passed_over(self):
        recipe = f'\ufeffFROM {BUSYBOX}\r\nCOPY . /app\r\nENTRYPOINT ["/app/pup"]\r\n'
        files = {"Dockerfile": recipe, ".dockerignore": "*.log\r\n", "run.sh": "#!/bin/sh\necho 1"}
        self.assertTrue(self.prepare(files))
        self.assertEqual(inspect(self.image)["Id"], self.built[0])
        self.assertFalse(self.prepare({"noise.log": "x"}))
        self.project.write({"agent/run.sh": "#!/bin/sh\necho 2"})
        said = self.output("/app/run.sh; ls -A /app", self.agent).split()
        self.assertEqual(said, ["1", ".dockerignore", "Dockerfile", "run.sh"])
        self.assertTrue(self.prepare({}))
        self.assertEqual(self.output(["/app/run.sh"], self.agent), "2")

    def test_gc_removes_old_builds_but_none_that_is_in_use_or_the_users(self):
        def gc(*flags):
            found = self.json("gc", *flags)
            return sorted(it["action"] for it in found if it["kind"] == "image")

        self.agent = Agent(name=self.image, build_context="agent")
        for number in "123":
            self.prepare({"Dockerfile": f"FROM {BUSYBOX}\nCOPY f /f\n", "f": self.image + number})
        docker("tag", self.built[1], self.image)
        container = docker("create", self.built[2], "true")
        self.addCleanup(docker, "rm", container, check=False)
        self.assertEqual(gc(), [])
        self.assertEqual(gc("--older-than", "0", "--dry-run"), ["kept", "would remove"])
        self.assertEqual(gc("--older-than", "0"), ["kept", "removed"])
        docker("rm", container)
        self.assertEqual(gc("--older-than", "0"), ["kept", "removed"])
        left = docker("images", "--all", "--quiet", "--no-trunc")
        self.assertEqual([it in left for it in self.built], [False, True, False])
        self.assertTrue(self.prepare({}))

    def test_a_failed_build_shows_its_output_unless_the_user_has_built_that_image(self):
        files = {"Dockerfile": f"FROM {BUSYBOX}\nCOPY cmd/pup /app/pup\n"}
        with self.assertRaisesRegex(HoltError, "(?s)could not build.*cmd/pup"):
            self.prepare(files)
        docker("tag", BUSYBOX, self.image)
        self.prepare(files)
        self.assertIn("its build failed", self.said[-1])
        self.assertEqual(self.output("echo runs", self.agent), "runs")

    def test_a_folder_without_a_dockerfile_is_app(self):
        self.project.write({"agent/run.sh": "#!/bin/sh\necho mounted"})
        agent = Agent(name="A", image=BUSYBOX, build_context="agent")
        self.assertEqual(self.output(["/app/run.sh"], agent), "mounted")

    def test_the_orchestrator_is_cached_by_content_and_needs_python(self):
        engine = Engine()
        base = images.find(engine, SERVICES["orchestrator"]["base_image"])
        first = orchestrator_image.compose(engine, base, lambda text: None)
        self.assertEqual(orchestrator_image.compose(engine, base, self.fail).name, first.name)
        with self.assertRaisesRegex(HoltError, "must have python3"):
            orchestrator_image.compose(engine, images.find(engine, BUSYBOX), self.said.append)
