"""Runs in Docker: any image works as it is, unless a bundle needs a program that it lacks."""

import re
from unittest import mock

from holt.containers import images
from holt.containers.engine import Engine
from tests.engine import BASE, BUSYBOX, docker, needs_docker, unique
from tests.jobs.base import JobTest
from tests.jobs.servers import Recorder, serve
from tests.oneshot.base import RunTest, member, operation
from tests.plugins.drivers.models import KEY
from tests.support import check

NODE = b'#!/bin/sh\necho "node ran $1"\n'


@needs_docker
class ImageTest(RunTest, JobTest):
    def image(self, base, name, program):
        """`base` plus one program in /usr/local/bin."""
        engine, steps = Engine(), [f"COPY program /usr/local/bin/{name}"]
        files = {"program": program + f"# {unique()}".encode()}
        image = images.compose(engine, "holt-test", images.find(engine, base), files, steps, str)
        self.addCleanup(docker, "rmi", image.name)
        return image.name

    def built(self):
        names = re.findall(r"Building (holt-bundle:\w+)", self.stderr)
        for name in names:
            self.addCleanup(docker, "rmi", name, check=False)
        return names

    def test_an_image_with_only_a_shell(self):
        script = "test ! -e /usr/bin/git; chown $HOST_UID:$HOST_GID /holon/output; pwd > where"
        manifest = self.run_script(script, "--image", BUSYBOX)
        self.assertEqual((manifest["metadata"]["sandbox"], self.built()), ("docker", []))
        self.assertIn("+/holon/workspace", self.output("diff.patch"))
        context = self.fixture(operation("write_file", "a/b"), name="context/fixture.json").parent
        self.assertEqual(
            self.run_holt("--agent", "mock", "-c", context, "-i", BUSYBOX)["changed_files"], 1
        )

    def test_the_relays_image_can_be_named_without_a_team(self):
        self.project.commit({"holt.yml": f"services: {{orchestrator: {{base_image: {BASE}}}}}"})
        self.env["ANTHROPIC_API_KEY"] = KEY

        def never_pulled(engine, name, *_):
            self.assertIn(name, (BASE, BUSYBOX))
            return images.find(engine, name)

        with mock.patch.object(images, "obtain", never_pulled):
            manifest = self.run_script('test -n "$ANTHROPIC_BASE_URL"', "--image", BUSYBOX)
        self.assertEqual((manifest["outcome"], manifest["warnings"]), ("success", []))

    def test_setup_runs_again_when_a_tag_moves(self):
        agent, tag = check("cat built"), f"holt-test:{unique()}"
        versions = [self.image(BUSYBOX, "tool", b"#!/bin/sh\necho %d\n" % n) for n in (1, 2)]
        self.addCleanup(docker, "rmi", tag)
        for number, image in enumerate(versions, 1):
            docker("tag", image, tag)
            self.approve({**agent, "image": tag}, setup="tool > built")
            self.assertIn(f"\n{number}\n", self.log.read_text())

    def test_node_is_added_once(self):
        self.env["HOLT_NODE_IMAGE"] = self.image(BUSYBOX, "node", NODE)
        needs = {"capabilities": {"needsGit": True}}
        bundle = self.bundle("node dist/agent.js", member("dist/agent.js"), **needs)
        for builds in (1, 0):
            self.run_holt("--agent", bundle, "-i", BASE)
            self.assertEqual(len(self.built()), builds)
            self.assertIn("node ran dist/agent.js", self.stderr)

    def test_the_package_manager_is_the_second_choice(self):
        registry = serve(self, lambda request: request.reply(status=404))
        registry.RequestHandlerClass = type(
            "Plain", (Recorder,), {"timeout": 0.2}
        )  # it tries TLS first
        self.env["HOLT_NODE_IMAGE"] = f"127.0.0.1:{registry.port}/node:20"
        apk = b"""#!/bin/sh
for name in git node; do printf '#!/bin/sh\\necho %s' "$*" > /bin/$name; chmod +x /bin/$name; done
"""
        bundle = self.bundle("node", capabilities={"needsGit": True})
        self.run_holt("--agent", bundle, "-i", self.image(BUSYBOX, "apk", apk))
        self.assertEqual(len(self.built()), 1)
        self.assertIn("using the distribution's Node", self.stderr)
        self.assertIn("\nadd --no-cache nodejs git\n", self.stderr)

    def test_an_image_that_cannot_get_git_says_so(self):
        bundle = self.bundle("git", capabilities={"needsGit": True})
        image = self.image(BUSYBOX, "unused", b"")
        error = self.run_holt("--agent", bundle, "-i", image, status=1)["error"]
        # A failed build leaves its finished steps behind.
        own = docker("images", "-q", image)
        for unfinished in docker("images", "-q", "--filter=dangling=true").split():
            if own in docker("history", "-q", unfinished, check=False):
                docker("rmi", unfinished)
        self.assertRegex(error, "has no apt-get.*Use an image that has git")
