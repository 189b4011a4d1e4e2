"""The github-pr publisher, from a run's output."""

import json
import shutil

from tests.plugins.github.base import TOKEN, GitHubTest

ISSUE = {"issue": "GH-7"}


class PullRequestTest(GitHubTest):
    def test_a_run_becomes_one_pull_request_and_the_users_files_stay_as_they_are(self):
        self.output(
            {"greeting.txt": "hi\n", "logo.bin": bytes(range(256)), "run": "#!/bin/sh\n"},
            metadata=ISSUE,
        )
        self.project.commit({"unpushed.txt": "mine"})
        self.project.write({"README": "edited", "untracked.txt": "mine"})
        before = self.users_files()
        done = self.publish("--draft")
        self.assertEqual(self.users_files(), before)
        pull = self.hub.pulls[1]
        self.assertEqual(
            (done["target"], done["branch"], done["pr_url"]),
            ("acme/widgets:main", "holt/fix-7", pull["html_url"]),
        )
        self.assertEqual((pull["title"], pull["draft"]), ("Add a greeting", True))
        self.assertRegex(pull["body"], r"(?s)^Fixes #7\n\n.*It says hi\.$")
        self.assertEqual(
            self.hub.git("diff", "--name-only", "main", "holt/fix-7").split(),
            ["greeting.txt", "logo.bin", "run"],
        )
        self.assertIn("100755", self.hub.git("ls-tree", "holt/fix-7", "run"))
        result = self.result()
        self.assertEqual(list(result), ["provider", "target", "published_at", "success", "actions"])
        self.assertEqual(
            [it["type"] for it in result["actions"]],
            ["applied_patch", "created_commit", "created_branch", "pushed_branch", "created_pr"],
        )
        self.assertEqual(
            result["actions"][-1]["metadata"], {"pr_number": "1", "pr_url": pull["html_url"]}
        )

        self.git("reset", "--quiet", "--hard")
        self.someone_pushes("main", {"later.txt": "x"})
        writes = self.server.writes()
        self.env["GITHUB_TOKEN"] = "dummy-app-token"
        self.assertEqual(self.publish()["pr_url"], pull["html_url"])
        self.assertEqual(self.server.writes(), writes)

    def test_a_second_attempt_replaces_the_first_but_never_a_persons_commit(self):
        self.output(metadata=ISSUE)
        self.publish()
        self.output({"greeting.txt": "hello there\n"}, "Greet better", metadata=ISSUE)
        self.assertIn("updated_pr", self.publish()["actions"])
        self.assertEqual([it["title"] for it in self.hub.pulls.values()], ["Greet better"])
        self.assertEqual(self.hub.git("rev-parse", "holt/fix-7~"), self.base)
        self.output({"greeting.txt": "third\n"}, metadata=ISSUE)
        for amend in (True, False):
            theirs = self.someone_pushes("holt/fix-7", {"theirs.txt": str(amend)}, amend=amend)
            self.refused("the branch holt/fix-7 holds someone else's commits")
            self.assertEqual(self.hub.git("rev-parse", "holt/fix-7"), theirs)

    def test_a_new_attempt_does_not_undo_a_review_fix(self):
        self.output(metadata=ISSUE)
        self.publish()
        self.output({"fix.txt": "as the reviewer asked"})
        fixed = self.publish("--target", "#1")["commit"]
        self.output({"greeting.txt": "again\n"}, metadata=ISSUE)
        self.refused("the branch holt/fix-7 holds someone else's commits")
        self.assertEqual(self.hub.git("rev-parse", "holt/fix-7"), fixed)

    def test_a_push_that_arrives_while_we_work_is_not_overwritten(self):
        self.output(metadata=ISSUE)
        theirs = self.someone_pushes("elsewhere", {"theirs.txt": "x"}, start="main")
        self.server.fail(
            "POST /acme/widgets.git/git-receive-pack",
            meanwhile=lambda: self.hub.git("branch", "holt/fix-7", theirs),
        )
        self.refused("cannot push to")
        self.assertEqual((self.hub.git("rev-parse", "holt/fix-7"), self.hub.pulls), (theirs, {}))

    def test_an_agent_cannot_choose_a_branch_that_is_in_use(self):
        self.hub.git("branch", "release", "main")
        self.someone_pushes("main", {"later.txt": "x"})
        before = self.hub.git("for-each-ref")
        for branch, title, status in (
            ("main", "the branch main is the pull request's base", 1),
            ("release", "the branch release holds someone else's commits", 1),
            ("--mirror", "'--mirror' is not a valid branch name", 2),
        ):
            self.output(summary=f"Title\n\nBranch: {branch}\n")
            self.refused(title, status=status)
        self.assertEqual(self.hub.git("for-each-ref"), before)
        self.output(summary="Title\n\nBranch: `fix/greeting`\n")
        self.assertEqual(self.publish()["branch"], "fix/greeting")

    def test_a_persons_branch_is_added_to_on_request_and_their_description_is_kept(self):
        self.open_pull()
        theirs = self.hub.git("rev-parse", "feature")
        self.output()
        self.publish("--branch", "feature")
        self.assertEqual(self.hub.git("rev-parse", "feature~"), theirs)
        self.assertEqual(
            ([it["body"] for it in self.hub.pulls.values()], len(self.hub.comments)), (["Mine."], 1)
        )

    def test_no_pull_request_comes_of_an_empty_patch_a_failed_run_a_conflict_or_a_dry_run(self):
        self.output({})
        self.assertEqual(self.publish()["actions"], ["no_op"])
        for manifest in ({"outcome": "failure"}, {"outcome": "needs_human"}, {"status": "running"}):
            self.output(**manifest)
            self.refused("failed work is not published")
        self.output({"README": "ours\n"})
        self.assertIn("created_pr", self.publish("--dry-run")["actions"])
        self.someone_pushes("main", {"README": "theirs\n"})
        self.assertIn("README", self.refused("the patch does not apply"))
        self.assertEqual(self.server.writes(), [])

    def test_a_closed_pull_request_is_not_opened_again(self):
        self.output()
        branch = self.publish()["branch"]
        self.hub.pulls[1]["state"] = "closed"
        self.hub.git("branch", "-D", branch)
        self.assertEqual(self.publish()["actions"], ["no_op"])
        self.assertEqual((self.branches(), len(self.hub.pulls)), (["main"], 1))

    def test_a_post_that_fails_makes_exactly_one_pull_request(self):
        for number, (status, took_effect) in enumerate(
            ((502, True), (502, False), (0, True), (422, True)), 1
        ):
            self.output({"greeting.txt": str(number)})
            self.server.fail("POST /repos/acme/widgets/pulls", status, took_effect=took_effect)
            self.assertEqual(self.publish()["pr_url"], self.hub.pulls[number]["html_url"])
            self.assertEqual(len(self.hub.pulls), number)

    def test_a_failure_after_the_push_is_recorded_and_the_next_run_finishes(self):
        self.output()
        self.server.fail("POST /repos/acme/widgets/pulls", 503, times=3)
        self.refused("GitHub could not do it")
        pushed = self.result()["actions"][-1]
        self.assertEqual(pushed["type"], "pushed_branch")
        done = self.publish()
        self.assertEqual(
            (done["actions"], done["commit"]),
            (["no_op", "created_pr"], pushed["metadata"]["commit"]),
        )

    def test_killed_after_each_write_it_repeats_none(self):
        number, thread = self.open_pull(), self.hub.add_review_comment("Why?")
        self.output(fix=[{"comment_id": thread, "status": "fixed", "message": "Done."}])
        for target, writes in (
            ("acme/widgets", ["git-receive-pack", "POST /repos/acme/widgets/pulls"]),
            (
                f"acme/widgets#{number}",
                ["git-receive-pack", "POST /repos/acme/widgets/issues", "/replies"],
            ),
        ):
            for write in writes:
                process = self.spawn(
                    "publish",
                    "--provider",
                    "github-pr",
                    "--out",
                    self.out,
                    "--target",
                    target,
                    env={**self.env, "TMPDIR": str(self.scratch)},
                )
                self.server.fail(write, 0, took_effect=True, meanwhile=process.kill)
                self.assertEqual(process.wait(), -9, process.stderr.read())
                self.assertFalse(self.result()["success"])
            self.publish("--target", target)
        self.assertEqual(len(self.server.writes()), 5, self.server.writes())

    def test_a_fork_holds_the_branch_when_it_is_the_origin(self):
        self.git("remote", "rename", "origin", "upstream")
        self.git("remote", "add", "origin", self.hub.add_repository("dev/widgets"))
        self.someone_pushes("develop", {"later.txt": "x"}, start="main")
        self.output()
        branch = self.publish("--target", "upstream:develop")["branch"]
        self.assertEqual(
            (self.hub.pulls[1]["head"], self.hub.pulls[1]["base"]),
            (("dev/widgets", branch), ("acme/widgets", "develop")),
        )
        self.assertEqual(self.branches(), ["develop", "main"])

    def test_the_token_is_in_no_argument_or_file_and_beats_a_checkouts_header(self):
        log = self.scratch / "arguments"
        self.program(
            "git",
            f'echo "$@" >> {log}; cat "$GIT_DIR/config" >> {log} 2>/dev/null; exec {shutil.which("git")} "$@"',
        )
        self.git("config", "credential.helper", f"store --file {self.scratch / 'stored'}")
        self.git(
            "config", f"http.{self.server.url}/.extraheader", "AUTHORIZATION: basic eDpzdGFsZQ=="
        )
        self.output()
        done = self.holt("publish", "--provider", "github-pr", "--out", self.out, "--debug")
        self.assertIn("push --force-with-lease", log.read_text())
        self.assertNotIn(
            TOKEN, log.read_text() + done.stdout + done.stderr + json.dumps(self.result())
        )
        self.assertFalse((self.scratch / "stored").exists())

    def test_bad_targets_are_refused(self):
        self.output()
        self.refused("unknown publisher 'gitlab'", provider="gitlab")
        self.refused("acme/widgets has no branch 'nope'", "--target", "acme/widgets:nope")
        self.refused("not found on GitHub", "--target", "acme/gadgets")
        self.refused("'widgets' is not a GitHub repository", "--target", "widgets", status=2)
        self.env["GITHUB_TOKEN"] = "dummy-reader-token"
        self.refused("you cannot push to acme/widgets")
        self.git(
            "remote",
            "set-url",
            "origin",
            "https://me:dummy-password@elsewhere.invalid/acme/widgets.git",
        )
        self.refused("elsewhere.invalid is not 127.0.0.1")
        self.assertEqual(self.server.writes(), [])
