"""Which program runs, and how holt installs its own."""

import dataclasses
import hashlib
import importlib.metadata
import os
import zipfile
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from holt.api import Agent, HoltError
from holt_plugins.drivers.pins import CLAUDE_CODE, CODEX
from tests.plugins.drivers.models import installed, use_models
from tests.support import HoltTest

PLATFORMS = {
    "linux-x86_64": "manylinux_2_17_x86_64",
    "linux-aarch64": "manylinux_2_17_aarch64",
    "darwin-aarch64": "macosx_11_0_arm64",
}


class Finding(HoltTest):
    """The real pip, on a folder of small wheels."""

    def setUp(self):
        super().setUp()
        use_models(self, programs=())
        self.index, self.said = self.scratch / "index", []
        self.index.mkdir()
        del self.env["HOLT_NO_AUTO_INSTALL"]
        self.env.update(
            PIP_NO_INDEX="1", PIP_FIND_LINKS=str(self.index), PIP_CONFIG_FILE=os.devnull
        )
        hashes = {target: self.publish(tag, target) for target, tag in PLATFORMS.items()}
        self.program = dataclasses.replace(CLAUDE_CODE, wheel="stand-in==1", hashes=hashes)

    def publish(self, tag, content):
        path = self.index / f"stand_in-1-py3-none-{tag}.whl"
        with zipfile.ZipFile(path, "w") as wheel:
            wheel.writestr(CLAUDE_CODE.executable, content)
            wheel.writestr(
                "stand_in-1.dist-info/METADATA",
                "Metadata-Version: 2.1\nName: stand-in\nVersion: 1\n",
            )
            wheel.writestr(
                "stand_in-1.dist-info/WHEEL", f"Wheel-Version: 1.0\nTag: py3-none-{tag}\n"
            )
        return hashlib.sha256(path.read_bytes()).hexdigest()

    def locate(self, sandbox="bwrap", **options):
        agent = Agent(name="Coder", sandbox=sandbox, options=options)
        return self.program.locate(agent, self.env, self.said.append)

    def test_the_pins_are_the_builds_under_test(self):
        for program in (CLAUDE_CODE, CODEX):
            name, version = program.wheel.split("==")
            self.assertEqual(importlib.metadata.version(name), version)
            self.assertTrue(str(installed(program.name)).endswith(program.executable))

    def test_the_one_on_path_comes_first_if_its_version_is_the_one_asked_for(self):
        (self.scratch / "programs/claude").symlink_to(installed("claude"))
        self.env["HOLON_CLAUDE_CODE_VERSION"] = CLAUDE_CODE.version
        self.assertEqual(self.locate(), installed("claude").resolve())
        self.assertEqual(self.program.describe(self.env)["source"], "PATH")
        self.env["HOLON_CLAUDE_CODE_VERSION"] = "2.0.74"
        self.assertRaisesRegex(HoltError, "2.0.74 is not installed", self.locate)

    def test_else_it_installs_once_however_many_ask(self):
        self.assertEqual(self.program.describe(self.env)["status"], "not installed")
        with ThreadPoolExecutor() as pool:
            [path] = set(pool.map(lambda _: self.locate(), range(4)))
        self.assertTrue(path.is_relative_to(self.scratch / "cache") and os.access(path, os.X_OK))
        self.assertRegex(self.said[0], "Installing Claude Code .* claude is not on PATH")
        self.env["HOLT_NO_AUTO_INSTALL"] = "1"
        self.assertEqual(self.locate(program="pinned"), path)

    def test_a_wheel_that_was_altered_leaves_nothing(self):
        for tag in PLATFORMS.values():
            self.publish(tag, "something else")
        self.assertRaisesRegex(HoltError, "(?s)could not install.*HASHES", self.locate)
        self.assertEqual([it.suffix for it in self.scratch.glob("cache/*/*")], [".lock"])

    def test_installing_can_be_forbidden(self):
        for name in ("HOLT_NO_AUTO_INSTALL", "HOLON_NO_AUTO_INSTALL"):
            with mock.patch.dict(self.env, {name: "true"}):
                self.assertRaisesRegex(HoltError, "Claude Code is not installed", self.locate)
        self.assertFalse((self.scratch / "cache").exists())

    def test_docker_on_macos_gets_the_linux_build(self):
        mine = self.scratch / "programs/claude"
        mine.write_bytes(b"\xcf\xfa\xed\xfe a Mach-O binary")
        mine.chmod(0o755)
        with mock.patch("sys.platform", "darwin"), mock.patch("platform.machine", lambda: "arm64"):
            self.assertEqual(self.locate("none"), mine)
            self.assertEqual(self.locate("docker").read_text(), "linux-aarch64")
            self.assertEqual(self.locate("none", program="pinned").read_text(), "darwin-aarch64")

    def test_a_program_that_was_named_is_never_replaced(self):
        self.assertRaisesRegex(
            HoltError, "cannot use its `program`", self.locate, program="/no/claude"
        )
