"""A project whose `origin` is acme/widgets on a stand-in GitHub."""

import json
import os
import time
from unittest import mock

from tests.plugins.github.server import Server
from tests.support import HoltTest

TOKEN = "dummy-user-token"


class GitHubTest(HoltTest):
    def setUp(self):
        super().setUp()
        for name in [
            it
            for it in self.env
            if it.startswith(("GITHUB_", "GH_")) or it.lower().endswith("_proxy")
        ]:
            del self.env[name]
        self.server = Server(self.scratch / "hub", dict(self.env))
        self.addCleanup(self.server.close)
        self.hub = self.server.hub
        self.env.update(
            GITHUB_API_URL=f"{self.server.url}/api/v3",
            GITHUB_TOKEN=TOKEN,
            HOLT_CACHE_DIR=str(self.scratch / "cache"),
            PATH=f"{self.scratch / 'bin'}{os.pathsep}{self.env['PATH']}",
        )
        self.program("gh", "exit 1")
        self.sleeps = []
        clock = mock.Mock(time=time.time, sleep=self.sleeps.append)
        self.enterContext(mock.patch("holt_plugins.github.client.time", clock))
        self.git("remote", "add", "origin", self.hub.add_repository("acme/widgets"))
        self.bare = str(self.hub.folder / "acme/widgets.git")
        self.base = self.project.commit({"README": "hello\n"})
        self.git("push", "--quiet", self.bare, "main")
        self.out = self.scratch / "out"

    def program(self, name, script):
        (self.scratch / "bin").mkdir(exist_ok=True)
        (self.scratch / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.scratch / "bin" / name).chmod(0o755)

    def output(self, files=None, summary="# Add a greeting\n\nIt says hi.", fix=None, **manifest):
        """Write what a run leaves, for a change that writes `files`."""
        self.out.mkdir(exist_ok=True)
        self.project.write({"greeting.txt": "hi\n"} if files is None else files)
        self.git("add", "--all")
        self.git(
            "diff", "--cached", "--binary", "--full-index", f"--output={self.out / 'diff.patch'}"
        )
        self.git("reset", "--quiet", "--hard")
        (self.out / "summary.md").write_text(summary)
        (self.out / "manifest.json").write_text(
            json.dumps({"status": "completed", "outcome": "success", **manifest})
        )
        if fix is not None:
            (self.out / "pr-fix.json").write_text(json.dumps({"review_replies": fix}))

    def publish(self, *flags, provider="github-pr"):
        return self.json("publish", "--provider", provider, "--out", self.out, *flags)

    def refused(self, title, *flags, provider="github-pr", status=1):
        stderr = self.fails(
            title, "publish", "--provider", provider, "--out", self.out, *flags, status=status
        )
        self.assertNotIn("dummy-", stderr + json.dumps(self.result()))
        self.assertEqual((self.result()["success"], bool(self.result()["errors"])), (False, True))
        return stderr

    def result(self):
        return json.loads((self.out / "publish-result.json").read_text())

    def branches(self, repo="acme/widgets"):
        return self.hub.git(
            "for-each-ref", "--format=%(refname:short)", "refs/heads", repo=repo
        ).split()

    def someone_pushes(self, branch, files, start=None, amend=False):
        """Commit on the remote's `branch`, which begins at `start` if it is new."""
        self.git("fetch", "--quiet", self.bare, start or branch)
        self.git("checkout", "--quiet", "--detach", "FETCH_HEAD")
        self.project.write(files)
        self.git("add", "--all")
        self.git("commit", "--quiet", *(["--amend", "--no-edit"] if amend else ["-m", "By hand"]))
        commit = self.git("rev-parse", "HEAD")
        self.git("push", "--quiet", "--force", self.bare, f"HEAD:refs/heads/{branch}")
        self.git("checkout", "--quiet", "main")
        return commit

    def open_pull(self):
        """A person's pull request from the branch `feature`."""
        self.someone_pushes("feature", {"feature.txt": "draft\n"}, start="main")
        return self.hub.add_pull("feature")

    def users_files(self):
        """Every file of the user's, .git included."""
        return {path: path.read_bytes() for path in self.root.rglob("*") if path.is_file()}
