"""`holt context collect`, and through it the client: pages, limits, tokens and refusals."""

import json
import time

from holt.api import HoltError
from holt_plugins.github.client import Client
from holt_plugins.github.refs import parse_ref, parse_repository
from tests.plugins.github.base import TOKEN, GitHubTest


class CollectTest(GitHubTest):
    def collect(self, *args):
        return self.holt("context", "collect", *args, "--out", self.out)

    def read(self, name):
        return json.loads((self.out / "github" / name).read_text())

    def test_an_issue_with_all_its_comments(self):
        self.hub.add_issue(body=None, labels=[{"name": "bug"}], assignees=[{"login": "dev"}])
        for number in range(205):
            self.hub.add_comment(1, f"Comment {number}")
        self.hub.comments[0][1]["user"] = None
        self.collect("issue", "1")
        issue, comments = self.read("issue.json"), self.read("comments.json")
        self.assertEqual(
            [issue[key] for key in ("body", "author", "repository", "labels", "assignee")],
            ["", "reporter", "acme/widgets", ["bug"], "dev"],
        )
        self.assertEqual(
            [it["body"] for it in comments], [f"Comment {number}" for number in range(205)]
        )
        self.assertEqual(
            set(comments[0]), {"comment_id", "url", "body", "author", "created_at", "updated_at"}
        )
        self.assertRegex(
            (self.out / "github/issue.md").read_text(), r"(?s)untrusted.*ghost wrote.*> Comment 204"
        )
        manifest = json.loads((self.out / "manifest.json").read_text())
        self.assertEqual(
            [manifest[key] for key in ("provider", "kind", "owner", "repo", "number", "success")],
            ["github", "issue", "acme", "widgets", 1, True],
        )
        self.holt("context", "collect", "issue", "--repo", "acme/widgets", "1")
        self.assertTrue((self.root / "holt-input/context/github/issue.json").exists())
        self.assertEqual(self.git("status", "--porcelain"), "")
        self.output()
        self.fails(
            f"{self.out / 'manifest.json'} is not from",
            "context",
            "collect",
            "issue",
            "1",
            "-o",
            self.out,
            status=2,
        )

    def test_a_pull_request_with_every_page_of_everything(self):
        self.open_pull()
        self.hub.page_size = 2
        threads = [self.hub.add_review_comment(f"Thread {number}") for number in range(5)]
        self.hub.add_review_comment("Agreed", in_reply_to_id=threads[0])
        self.hub.resolved = {threads[1], threads[4]}
        self.hub.reviews = [{"body": "", "state": "APPROVED"}] * 2 + [
            {"body": "Needs tests", "state": "CHANGES_REQUESTED"}
        ]
        self.hub.check_runs = [
            {"name": f"job {it}", "status": "completed", "conclusion": it}
            for it in ("success", "skipped", "failure", "timed_out", "failure")
        ]
        self.hub.statuses = [
            {"context": f"ci/{it}", "state": it} for it in ("success", "success", "failure")
        ]
        self.collect("pr", "acme/widgets#1")
        found = self.read("review_threads.json")
        self.assertEqual([it["resolved"] for it in found], [False, True, False, False, True])
        self.assertEqual(
            [(it["body"], it["in_reply_to_id"]) for it in found[0]["replies"]],
            [("Agreed", threads[0])],
        )
        self.assertEqual(self.read("pr.json")["head_sha"], self.hub.git("rev-parse", "feature"))
        status = self.read("commit_status.json")
        self.assertEqual(
            (len(self.read("check_runs.json")), status["state"], len(status["statuses"])),
            (5, "failure", 3),
        )
        self.assertIn("+draft\n", (self.out / "github/pr.diff").read_text())
        self.assertRegex(
            (self.out / "github/review.md").read_text(),
            r"(?s)Thread 3.*job timed_out.*ci/failure.*Needs tests.*Resolved.*Thread 4",
        )
        self.assertTrue((self.out / "pr-fix.schema.json").exists())

        self.env.update(GITHUB_REPOSITORY="acme/widgets", PR_NUMBER="1")
        done = self.collect(
            "pr",
            "--from-env",
            "--unresolved-only",
            "--no-diff",
            "--checks-only-failed",
            "--checks-max",
            "2",
        )
        self.assertIn("only the first 2", done.stderr)
        self.assertEqual(
            [it["conclusion"] for it in self.read("check_runs.json")], ["failure", "timed_out"]
        )
        self.assertEqual(
            (len(self.read("review_threads.json")), (self.out / "github/pr.diff").exists()),
            (3, False),
        )
        self.server.fail("check-runs", 403, "Resource not accessible by integration")
        self.assertIn("left out the check runs", self.collect("pr", "1").stderr)
        asked = len(self.server.requests)
        self.collect("pr", "1", "--no-checks", "--no-diff")
        self.server.fail("", times=len(self.server.requests) - asked)  # the diff is asked for last
        self.server.fail("/pulls/1", 422, "Sorry, this diff is taking too long to generate.")
        self.assertIn("left out the diff", self.collect("pr", "1", "--no-checks").stderr)
        self.assertFalse((self.out / "github/commit_status.json").exists())

    def test_both_rate_limits_are_waited_for_aloud_up_to_a_cap(self):
        self.hub.add_issue()

        def used_up(seconds):
            return {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + seconds}

        self.server.fail("issues/1", 403, "API rate limit exceeded", used_up(100))
        self.server.fail(
            "issues/1", 429, "You have exceeded a secondary rate limit", {"retry-after": 7}
        )
        self.server.fail("comments", 403, "You have exceeded a secondary rate limit", times=2)
        stderr = self.collect("issue", "1").stderr
        self.assertAlmostEqual(self.sleeps[0], 90, delta=11)
        self.assertEqual(self.sleeps[1:], [7, 60, 120])
        self.assertRegex(stderr, r"(?s)waiting 1m\d+s.*waiting 7s.*waiting 1m.*waiting 2m")
        self.sleeps.clear()
        self.server.fail("issues/1", 403, "API rate limit exceeded", used_up(1830))
        self.assertIn(
            "wait of 30m",
            self.fails("GitHub's rate limit is used up", "context", "collect", "issue", "1"),
        )
        self.assertEqual(self.sleeps, [])

    def test_each_refusal_says_what_to_do_and_shows_no_token(self):
        self.hub.add_issue()
        for status, times, title, advice in (
            (401, 1, "GitHub rejected the token", "from GITHUB_TOKEN is wrong, expired"),
            (403, 1, "GitHub denied access", "write access"),
            (404, 1, "not found on GitHub", "private repository"),
            (422, 1, "GitHub refused the request", "Correct what it names"),
            (502, 3, "GitHub could not do it", "Try again later"),
            (0, 3, "no answer from", "GITHUB_API_URL"),
        ):
            self.server.fail("issues/1", status, f"Echo of {TOKEN}", times=times)
            stderr = self.fails(title, "context", "collect", "issue", "1")
            self.assertIn(advice, stderr)
            self.assertNotIn(TOKEN, stderr)
        self.assertFalse((self.root / "holt-input").exists())

    def test_tokens_are_taken_in_order(self):
        names = ["GITHUB_TOKEN", "GH_TOKEN", "HOLON_GITHUB_TOKEN"]
        self.env.update({name: f" dummy-{name}\r\n" for name in names})
        self.program("gh", '[ "$*" = "auth token --hostname 127.0.0.1" ] && echo dummy-gh')
        for name in [*names, "gh"]:
            with self.project.entered():
                self.assertEqual(Client().token, f"dummy-{name}")
            self.env[name] = ""
        self.program("gh", "exit 1")
        self.fails("no GitHub token", "context", "collect", "issue", "1")
        self.assertNotIn(
            "dummy",
            self.fails(
                "the token from --token is malformed",
                "context",
                "collect",
                "issue",
                "1",
                "--token",
                "dummy\ntwo",
            ),
        )

    def test_the_ways_to_name_things(self):
        with self.project.entered():
            for text in (
                "7",
                "#7",
                "GH-7",
                "acme/widgets#7",
                "acme/widgets/pr/7",
                "acme/widgets/pull/7",
                "http://127.0.0.1/acme/widgets/pull/7/files#r1",
                "http://127.0.0.1/acme/widgets/issues/7?a=b",
            ):
                self.assertEqual(str(parse_ref(text, self.root)), "acme/widgets#7", text)
            self.assertEqual(str(parse_ref("7", self.root, "other/.dotfiles")), "other/.dotfiles#7")
            for text in (
                "",
                "origin",
                "git@127.0.0.1:acme/widgets.git",
                "ssh://git@127.0.0.1:22/acme/widgets",
                "http://u:p@127.0.0.1/acme/widgets/",
            ):
                self.assertEqual(parse_repository(text, self.root), "acme/widgets", text)
            for text in (
                "",
                "0",
                "acme/widgets",
                "12/widgets",
                "acme/..#7",
                "https://elsewhere.invalid/acme/widgets/pull/7",
            ):
                self.assertRaises(HoltError, parse_ref, text, self.root)

    def test_the_stand_in_rejects_what_github_rejects(self):
        self.open_pull()
        with self.project.entered():
            client = Client()
            self.addCleanup(client.close)
            for path, body, cause in (
                ("issues/1/comments", {"body": "x" * 65537}, "too long"),
                ("issues/1/comments", {}, "body is invalid"),
                ("pulls", {"head": "feature", "base": "main", "draft": "yes"}, "draft is invalid"),
                ("pulls", {"head": "feature", "base": "main"}, "already exists"),
            ):
                with self.assertRaisesRegex(HoltError, f"422.*{cause}"):
                    client.create(f"/repos/acme/widgets/{path}", body, find=lambda: None)
