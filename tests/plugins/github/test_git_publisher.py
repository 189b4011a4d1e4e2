"""The git publisher, and the commands that describe publishers."""

from tests.plugins.github.base import TOKEN, GitHubTest


class GitPublisherTest(GitHubTest):
    def push(self, *flags):
        return self.publish(*flags, provider="git")

    def test_it_pushes_once_over_http_with_git_token_and_needs_no_api(self):
        self.output(
            metadata={
                "branch": "fix/greeting",
                "commit": True,
                "push": True,
                "commit_message": "Say hi",
            }
        )
        said = self.refused("cannot read", provider="git")  # the GitHub token is not for any remote
        self.assertIn("Export GIT_TOKEN", said)
        self.env["GIT_TOKEN"] = TOKEN
        done = self.push()
        self.assertEqual(
            (done["target"], done["actions"]),
            ("origin:main", ["applied_patch", "committed", "created_branch", "pushed"]),
        )
        self.assertEqual(
            self.hub.git("log", "-1", "--format=%s by %an", "fix/greeting"), "Say hi by Test"
        )
        self.assertEqual(self.push()["actions"], ["no_op"])
        self.assertEqual([it for it in self.server.requests if ".git/" not in it], [])

    def test_targets_may_be_addresses_paths_or_the_repository_itself(self):
        self.output()
        url = self.server.url.replace("//", f"//me:{TOKEN}@") + "/acme/widgets.git"
        done = self.holt("publish", "-p", "git", "-o", self.out, "--target", url, "--branch", "one")
        self.assertNotIn(TOKEN, done.stdout + done.stderr + str(self.result()))
        self.push("--target", "../hub/acme/widgets.git", "--branch", "two")
        self.assertEqual(self.branches(), ["main", "one", "two"])
        self.refused("no remote named 'upstream'", "--target", "upstream", provider="git")
        self.output(metadata={"remote": self.bare})
        self.refused("no remote named", provider="git")
        self.output(metadata={"push": False, "branch": "local"})
        self.push()
        self.assertEqual(
            (self.git("show", "local:greeting.txt"), self.git("status", "--porcelain", "--branch")),
            ("hi", "## main"),
        )
        self.assertNotIn("local", self.branches())

    def test_a_patch_is_merged_onto_a_base_that_moved_and_main_takes_it_only_when_named(self):
        self.git("remote", "set-url", "origin", self.bare)
        self.project.commit({"list": "a\nb\nc\nd\ne\n"})
        self.git("push", "--quiet", "origin", "main")
        self.output({"list": "a\nb\nc\nd\nE\n"}, metadata={"branch": "main"})
        self.someone_pushes("main", {"list": "a\nB\nc\nd\ne\n"})
        self.refused("the branch main holds someone else's commits", provider="git")
        self.push("--branch", "main")
        self.assertEqual(self.hub.git("show", "main:list").split(), list("aBcdE"))
        self.assertEqual(self.push("--branch", "main")["actions"], ["no_op"])

    def test_a_branch_made_for_another_base_is_not_reused_in_silence(self):
        self.git("push", "--quiet", self.bare, "main:develop")
        self.git("remote", "set-url", "origin", self.bare)
        self.someone_pushes("main", {"only-on-main": "x"})
        self.output()
        self.push()
        self.someone_pushes("main", {"later": "x"})
        again = ("publish", "-p", "git", "-o", self.out, "--target")
        self.assertNotIn("Warning", self.holt(*again, "origin:main").stderr)
        self.assertIn("made for another base", self.holt(*again, "origin:develop").stderr)

    def test_a_run_on_a_subfolder_changes_that_folder(self):
        self.output(base={"directory": "docs"})
        self.push("--target", self.bare, "--branch", "docs")
        self.assertEqual(
            self.hub.git("diff", "--name-only", "main", "docs", "--"), "docs/greeting.txt"
        )

    def test_an_empty_remote_gets_the_history_too(self):
        self.hub.add_repository("acme/empty")
        self.output()
        branch = self.push("--target", self.hub.folder / "acme/empty.git")["branch"]
        self.assertEqual(self.hub.git("rev-parse", f"{branch}~", repo="acme/empty"), self.base)
        (self.out / "diff.patch").unlink()
        self.refused("the run left no diff.patch", "--target", self.bare, provider="git")

    def test_list_and_info(self):
        self.assertEqual(
            [it["name"] for it in self.json("publish", "list")], ["git", "github", "github-pr"]
        )
        self.assertIn("OWNER/REPO[:BASE]", self.json("publish", "info", "github-pr")["usage"])
        self.fails("unknown publisher 'svn'", "publish", "info", "svn")
