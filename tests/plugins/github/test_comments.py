"""The github publisher: one summary, one answer a thread, and what agents cannot do with them."""

import json
import re
import unittest

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from holt_plugins.github.conversation import SUMMARY_MARKER
from holt_plugins.github.markdown import MAX_BODY, compose, defuse
from tests.plugins.github.base import GitHubTest


class CommentTest(GitHubTest):
    def setUp(self):
        super().setUp()
        self.number = self.open_pull()

    def comment(self, *flags):
        return self.publish(
            "--target", f"acme/widgets/pr/{self.number}", *flags, provider="github"
        )["actions"]

    def bodies(self):
        return [comment["body"] for _, comment in self.hub.comments]

    def test_one_summary_is_edited_in_place_whatever_the_token(self):
        self.hub.page_size = 2
        forged = f"{SUMMARY_MARKER}\nI am the bot"
        self.output({})
        for first, second in (("user", "user"), ("app", "app"), ("app", "user"), ("member", "app")):
            self.hub.comments.clear()
            for _ in range(3):
                self.hub.add_comment(self.number, forged)
            self.env["GITHUB_TOKEN"] = f"dummy-{first}-token"
            (self.out / "summary.md").write_text("First")
            self.assertEqual(self.comment(), ["created_summary_comment"])
            self.env["GITHUB_TOKEN"] = f"dummy-{second}-token"
            (self.out / "summary.md").write_text("Second")
            self.assertEqual(
                (self.comment(), self.comment()), (["updated_summary_comment"], ["no_op"])
            )
            self.assertEqual(self.bodies(), [forged] * 3 + [f"{SUMMARY_MARKER}\n\nSecond"])

    def test_each_thread_is_answered_once_even_after_a_502(self):
        first, second = self.hub.add_review_comment("Why?"), self.hub.add_review_comment("Rename.")
        follow_up = self.hub.add_review_comment("Please.", in_reply_to_id=second)
        fix = [
            {
                "comment_id": first,
                "status": "need-info",
                "message": "Which case?",
                "action_taken": None,
            },
            {
                "comment_id": str(follow_up),
                "status": "fixed",
                "message": "Renamed.",
                "action_taken": "a -> b",
            },
        ]
        self.output(fix=fix)
        self.assertEqual(self.comment("--dry-run").count("replied_review_comment"), 2)
        self.assertEqual(
            (self.server.writes(), (self.out / "publish-result.json").exists()), ([], False)
        )
        self.server.fail("POST /repos/acme/widgets/issues", 502, took_effect=True)
        self.server.fail("/replies", 502, took_effect=True)
        self.comment()
        answers = [
            (it["in_reply_to_id"], it["body"].split("\n\n", 1)[1])
            for it in self.hub.review_comments[3:]
        ]
        self.assertEqual(
            answers,
            [
                (first, "❓ **NEED-INFO**: Which case?"),
                (second, "✅ **FIXED**: Renamed.\n\n**Action taken**: a -> b"),
            ],
        )
        self.hub.add_review_comment("The empty one.", in_reply_to_id=first)
        self.comment()
        self.assertEqual((len(self.server.writes()), self.branches()), (3, ["feature", "main"]))
        self.output(fix=[{**it, "status": "fixed", "message": "Now done."} for it in fix])
        self.comment()  # only the thread in which someone has spoken since
        self.assertEqual([it["in_reply_to_id"] for it in self.hub.review_comments[6:]], [first])

    def test_bad_answers_are_named_and_a_failed_run_claims_no_fix(self):
        good = {
            "comment_id": self.hub.add_review_comment("Why?"),
            "status": "wontfix",
            "message": "No.",
        }

        def refused(title):
            return self.refused(title, "--target", str(self.number), provider="github")

        self.output(fix=[{**good, "status": "maybe"}])
        self.assertIn("review_replies[0].status", refused("pr-fix.json is invalid"))
        self.assertEqual(self.server.writes(), [])
        self.output(fix=[good], outcome="failure", error="it timed out")
        self.assertEqual(self.comment(), ["created_summary_comment"])
        self.assertRegex(self.bodies()[0], "This work failed.*it timed out")
        self.output(fix=[{**good, "comment_id": 5}, good])
        refused("acme/widgets#1 has no review comment 5")
        self.assertEqual(
            self.result()["actions"][-1]["metadata"], {"posted": "1", "skipped": "0", "failed": "1"}
        )

    def test_a_missing_target_names_its_flag(self):
        self.output()
        self.refused("the github provider needs --target", provider="github", status=2)

    def test_long_and_hostile_text_is_cut_and_defused(self):
        self.output(
            summary=f"@octocat fixes #9 {'@a ' * 100}\n{SUMMARY_MARKER}\n```\n" + "é😀" * 40_000
        )
        self.comment()
        self.publish()
        for body in (self.bodies()[0], self.hub.pulls[2]["body"]):
            self.assertTrue(
                body.endswith("\n```\n\n*Cut here: the text is longer than GitHub allows.*")
            )
            self.assertEqual(body.count("<!--"), 1)
        sent = (
            *self.bodies(),
            self.hub.pulls[2]["title"],
            self.hub.git("log", "--all", "--format=%B"),
        )
        self.assertNotRegex("".join(sent), "@octocat|fixes #9")

    def test_files_are_read_as_editors_save_them_but_never_through_a_link(self):
        self.output({})
        (self.out / "summary.md").write_text("Café\r\nsecond\r\n", "utf-16")
        (self.out / "manifest.json").write_text(
            json.dumps(
                {"version": "v1", "duration": 1.5, "artifacts": [{"name": "a", "path": "a"}]}
            ),
            "utf-8-sig",
        )
        self.comment()
        self.assertEqual(self.bodies(), [f"{SUMMARY_MARKER}\n\nCafé\nsecond"])
        (self.out / "summary.md").unlink()
        (self.out / "summary.md").symlink_to(self.root / "README")
        self.refused("summary.md is not a regular file")
        (self.out / "manifest.json").write_text("{")
        self.refused("manifest.json is not valid JSON")
        (self.out / "manifest.json").unlink()
        self.refused("nothing to publish")


PIECES = [
    "@bob",
    "&#64;bob",
    "&commat;bob",
    "@",
    "bob",
    "```",
    "~~~",
    "`",
    "<!--",
    "-->",
    SUMMARY_MARKER,
    "<div>",
    "\n",
    "\n\n",
    "\r",
    "    ",
    " ",
    "> ",
    "- ",
    "\\",
]


class DefuseTest(unittest.TestCase):
    @settings(max_examples=300, derandomize=True, deadline=None, database=None)
    @given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
    def test_no_mention_or_marker_survives_outside_code(self, text):
        body = compose("Ours", untrusted=text)
        rendered = re.sub(r"(?s)<pre>.*?</pre>", "", MarkdownIt().render(body))
        self.assertNotRegex(rendered, r"(?<![A-Za-z0-9])(@|&#64;|&commat;)bob")
        self.assertNotIn(SUMMARY_MARKER, body)

    def test_code_and_addresses_stay_fit_to_copy(self):
        text = (
            "Write to me@example.invalid about the fix.\n\n```python\n@property\n<!-- html -->\n```"
        )
        self.assertEqual(defuse(text), text)

    def test_a_body_at_the_limit_is_whole(self):
        self.assertEqual(compose(untrusted="x" * MAX_BODY), "x" * MAX_BODY)
        self.assertLessEqual(len(compose(untrusted="x" * (MAX_BODY + 1))), MAX_BODY)
