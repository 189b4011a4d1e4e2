"""Publishing a team's result: the very commit, its receipt, and nothing private."""

import json

from markdown_it import MarkdownIt

from tests.plugins.github.base import GitHubTest
from tests.support import check, emit, writer

NOTES = "refs/notes/holt"


class WorkflowTest(GitHubTest):
    def setUp(self):
        super().setUp()
        coder = 'case "$input" in *impossible*) exit 1;; esac; printf %s "$input" > request.json; head -c 99 /dev/urandom > model.bin'
        self.git("lfs", "install", "--local", "--skip-repo")
        (self.root / ".git/lfs/objects").mkdir(parents=True, exist_ok=True)
        self.up(
            {"Coder": writer(coder), "Tests": check("test -s request.json || echo `@x`")},
            {".gitattributes": "*.bin filter=lfs -text\n"},
        )
        self.git("push", "--quiet", "--no-verify", self.bare, "main")

    def note(self, commit, text):
        self.hub.git("notes", f"--ref={NOTES}", "add", "-m", text, commit)

    def test_from_an_issue_to_a_pull_request_that_a_stranger_can_verify(self):
        self.hub.add_issue(body="Please. Use @property; fixes #9")
        self.hub.add_comment(1, "In French, please.")
        first = self.hub.git("rev-parse", "main~")
        self.note(first, "earlier")
        self.server.fail("git-receive-pack")  # the branch goes through; the note meets a rival
        self.server.fail("git-receive-pack", meanwhile=lambda: self.note(self.base, "meanwhile"))
        done = self.json("forage", "--wait", "--issue", "1", "--publish", "github-pr")
        pull, commit, branch = self.hub.pulls[2], done["commit"], done["branch"]
        self.assertEqual(
            (done["pr_url"], pull["title"], self.hub.git("rev-parse", branch)),
            (pull["html_url"], "Add a greeting", commit),
        )
        self.assertTrue(pull["body"].startswith("Fixes #1\n"))
        self.assertIn(
            "| `Tests` | `` sh -ec 'test -s request.json \\|\\| echo `@x`' `` | ✅ passed |",
            pull["body"],
        )
        self.assertRegex(
            self.hub.git("show", f"{branch}:request.json"),
            r"(?s)untrusted.*> Please\. Use @property.*In French",
        )
        self.assertNotRegex(self.git("log", "-1", "--format=%B", commit), "@property|#9")
        self.assertEqual(
            [self.hub.git("notes", f"--ref={NOTES}", "show", it) for it in (first, self.base)],
            ["earlier", "meanwhile"],
        )
        (uploaded,) = self.hub.folder.glob("lfs-*")
        self.assertIn(
            uploaded.name.removeprefix("lfs-"), self.hub.git("show", f"{branch}:model.bin")
        )

        clone = self.scratch / "stranger"
        self.git("clone", "--quiet", self.bare, str(clone))
        self.git("-C", str(clone), "fetch", "--quiet", "origin", f"{NOTES}:{NOTES}")
        self.holt("verify", f"origin/{branch}", "--require", "Tests", cwd=clone)
        writes, again = (
            self.server.writes(),
            ("publish", "-p", "github-pr", "--workflow", done["artefact_id"][:8]),
        )
        self.assertEqual(
            (self.json(*again)["actions"], self.server.writes()), (["no_op", "no_op"], writes)
        )

        self.holt("revise", done["artefact_id"], "Once more")
        revised = self.json("wait", done["artefact_id"])["commit"]
        self.assertIn("updated_pr", self.json(*again)["actions"])
        self.assertEqual((self.hub.git("rev-parse", branch), len(self.hub.pulls)), (revised, 1))
        self.assertIn(f"holt verify {revised}", pull["body"])

    def test_uncommitted_and_failed_work_stay_at_home(self):
        for flags, title in (
            (("gitlab",), "unknown publisher"),
            (("github-pr", "--target", "acme/gadgets"), "not found on GitHub"),
        ):
            self.fails(title, "forage", "--wait", "--goal", "x", "--publish", *flags)
        self.assertEqual(self.json("status"), [])
        failed = self.forage("impossible", "--publish", "github-pr", state="failed")["workflow_id"]
        self.fails(
            "failed work is not published", "publish", "-p", "github-pr", "--workflow", failed
        )
        self.assertFalse(
            json.loads(
                (self.scratch / "state/published" / failed / "publish-result.json").read_text()
            )["success"]
        )
        self.assertEqual(self.server.writes(), [])

        self.project.write({"private.txt": "uncommitted"})
        branch = self.forage("do it", "--allow-dirty", "--publish", "github-pr")["branch"]
        self.assertEqual(self.hub.git("rev-parse", f"{branch}~"), self.base)
        self.assertEqual(
            self.hub.git("diff", "--name-only", "main", branch).split(),
            ["model.bin", "request.json"],
        )
        self.assertEqual(self.hub.git("cat-file", "-t", self.git("hash-object", "private.txt")), "")
        self.assertEqual(
            (self.hub.git("for-each-ref", "refs/notes"), len(list(self.hub.folder.glob("lfs-*")))),
            ("", 1),
        )
        self.assertIn("No receipt", self.hub.pulls[1]["body"])


class WritersMessage(GitHubTest):
    def test_it_leads_the_pull_request_and_a_fork_is_named_for_the_receipt(self):
        self.git("remote", "rename", "origin", "upstream")
        self.git("remote", "add", "origin", fork := self.hub.add_repository("dev/widgets"))
        commit = "git add x; git commit -qm 'fix: accept commas' -m 'It choked. <details>' -m '```'"
        coder = writer(f"echo x > x; {commit}", then=emit("CodeCommit", "$(git rev-parse HEAD)"))
        tests = {"Tests": check("true"), "Api": check("false", paths=["api/"])}
        self.up({"Coder": coder, **tests}, commit={"message": "writer", "signoff": True})
        self.git("push", "--quiet", self.bare, "main")
        self.forage("hey, look at the parser", "--publish", "github-pr", "--target", "upstream")
        pull = self.hub.pulls[1]
        self.assertEqual(pull["title"], "fix: accept commas")
        self.assertTrue(pull["body"].startswith("It choked. <\u200bdetails>\n"), pull["body"])
        page = MarkdownIt().enable("table").render(pull["body"])
        self.assertRegex(page, r"(?s)<td><code>Api</code></td>.*<td>not applicable</td>")
        self.assertIn(f"git fetch {fork} {NOTES} && ", pull["body"])
        self.assertIn("Tests", self.hub.git("log", "-p", NOTES, repo="dev/widgets"))

        self.project.write({"draft": "uncommitted, so the change goes as a patch"})
        done = self.forage(
            "again", "--allow-dirty", "--publish", "github-pr", "--target", "upstream"
        )
        form = "--format=%s|%(trailers:key=Signed-off-by,valueonly)"
        self.assertEqual(
            self.hub.git("log", "-1", form, done["branch"], repo="dev/widgets"),
            "fix: accept commas|Test <test@example.invalid>",
        )
