"""`setup`, `copy`, `mounts`, submodules and LFS, with real toolchains."""

import os
import shutil
import sys
import unittest

from tests.jobs.base import JobTest
from tests.support import QuickProject, check, writer


class Toolchains(JobTest):
    def test_a_pytest_project_with_dependencies_from_the_package_index(self):
        files = {
            "requirements.txt": "pytest\nsix\n",
            "test_it.py": "import six\n\ndef test_it():\n    assert six.text_type is str\n",
        }
        python = os.path.realpath(sys.executable)
        setup = f"{python} -m venv .venv && .venv/bin/pip install -q -r requirements.txt"
        self.approve(
            {**check(""), "command": ["pytest"]}, files, setup=setup, mounts=[sys.base_prefix]
        )
        self.assertIn("1 passed", self.log.read_text())

    @unittest.skipUnless(shutil.which("npm"), "npm is not installed")
    def test_a_node_project_with_a_vendored_dependency(self):
        files = {
            "package.json": '{"scripts":{"test":"node test.js"},"dependencies":{"pad":"file:vendor/pad"}}',
            "vendor/pad/package.json": '{"name":"pad","version":"1.0.0"}',
            "vendor/pad/index.js": "module.exports = text => ' ' + text",
            "test.js": "require('assert').equal(require('pad')('a'), ' a'); console.log('padded')",
        }
        prefix = os.path.dirname(os.path.dirname(shutil.which("npm")))
        self.approve(
            check("npm test"), files, setup="npm install --offline --no-audit", mounts=[prefix]
        )
        self.assertIn("padded", self.log.read_text())

    def test_a_toolchain_under_home_names_its_mounts_line_and_then_works(self):
        self.project.write({"../home/.tools/bin/mytool": "#!/bin/sh\necho works"})
        self.env["HOME"] = str(self.scratch / "home")
        self.env["PATH"] += f":{self.scratch}/home/.tools/bin"
        for agent in ({**check(""), "command": ["mytool"]}, check("true; mytool")):
            outcome = self.run_job(agent).outcome
            self.assertEqual(outcome.status, "failed")
            self.assertIn("mounts: [~/.tools]", outcome.summary)
        self.assertIn(
            "mounts: [~/.tools]", self.run_job(check("true"), setup="mytool").outcome.summary
        )
        self.approve(check("mytool; ~/.tools/bin/mytool"), mounts=["~/.tools"])


class Setup(JobTest):
    SETUP = "mkdir -p env/bin; date +%N > env/stamp; cp /bin/true env/bin/tool; echo x >> README"

    def stamp(self, files=None):
        agent = writer("tool; cp env/stamp seen; echo spoilt > env/stamp; git add -f env")
        result = self.succeed(agent, files, setup=self.SETUP)
        self.assertEqual(self.changed(result), ["seen"])
        return self.stored(result, "seen")

    def test_products_are_cached_fresh_on_path_and_never_committed(self):
        first = self.stamp()
        self.assertEqual(self.stamp({"src.py": "changed"}), first)
        self.assertNotIn(self.stamp({"requirements.txt": "changed"}), (first, "spoilt"))

    def test_work_that_breaks_setup_is_rejected_and_can_be_mended(self):
        setup = "test ! -e requirements.txt"
        broken = self.succeed(writer("echo nonsense > requirements.txt"), setup=setup).commit
        review = self.succeed(check("true"), start=broken, setup=setup).outcome
        self.assertIn("setup exited with status 1 on this commit", review.payload)
        self.succeed(writer("rm requirements.txt"), start=broken, setup=setup)

    def test_copied_files_reach_the_job_but_no_commit(self):
        files = {".gitignore": ".env*", ".env.test": "KEY=1", ".env": "PRIVATE=1"}
        agent = writer("test ! -e .env; wc -c < .env.test > size; : > .gitignore")
        result = self.succeed(agent, files, copy=[".env.test"])
        self.assertEqual(self.changed(result), [".gitignore", "size"])


class BorrowedContent(JobTest):
    def test_submodules_come_from_the_users_checkout(self):
        library = self.enterContext(QuickProject())
        library.commit({"lib.txt": "from the library"})
        self.git(
            "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.root), "lib"
        )
        for _ in range(2):
            result = self.succeed(writer("test ! -e lib/junk; cp lib/lib.txt seen; touch lib/junk"))
            self.assertEqual(
                (self.changed(result), self.stored(result, "seen")), (["seen"], "from the library")
            )

    @unittest.skipUnless(shutil.which("git-lfs"), "git-lfs is not installed")
    def test_lfs_files_have_their_content_and_are_committed_as_pointers(self):
        self.git("lfs", "install", "--local")
        self.git("lfs", "track", "*.bin")
        agent = writer("cp big.bin seen; echo new > new.bin")
        result = self.succeed(agent, {"big.bin": "large content"})
        self.assertEqual(
            (self.changed(result), self.stored(result, "seen")),
            (["new.bin", "seen"], "large content"),
        )
        self.assertIn("oid sha256:", self.stored(result, "new.bin"))
        with self.project.entered():
            self.runner().store.export_refs(*result.refs)
        self.git("checkout", "-q", result.commit)
        self.assertEqual((self.root / "new.bin").read_text(), "new\n")

    @unittest.skipUnless(shutil.which("git-lfs"), "git-lfs is not installed")
    def test_the_first_lfs_file_is_a_pointer_too(self):
        self.git("lfs", "install", "--local")
        self.base = self.project.commit({".gitattributes": "*.bin filter=lfs -text\n"})
        shutil.rmtree(self.root / ".git/lfs", ignore_errors=True)
        result = self.succeed(writer("echo new > new.bin"))
        self.assertIn("oid sha256:", self.stored(result, "new.bin"))


class OtherRepositories(JobTest):
    def test_shallow_and_partial_clones_and_sha256(self):
        source = self.enterContext(QuickProject())
        source.git("config", "uploadpack.allowFilter", "true")
        for text in "12":
            source.commit({"file": text})
        makers = {
            "shallow": ["clone", "-q", "--depth=1", source.root.as_uri(), "."],
            "partial": ["clone", "-q", "--filter=blob:none", source.root.as_uri(), "."],
            "sha256": ["init", "-q", "--object-format=sha256"],
        }
        for name, command in makers.items():
            with self.subTest(name):
                for folder in (self.root, self.scratch / "state"):
                    shutil.rmtree(folder, ignore_errors=True)
                self.root.mkdir()
                self.git(*command)
                vars(self).pop("_runner", None)
                result = self.succeed(writer("git log >&2; echo x > x"))
                with self.project.entered():
                    self.runner().store.export_refs(*result.refs)
                self.assertEqual(self.git("show", f"{result.refs[0]}:x"), "x")
