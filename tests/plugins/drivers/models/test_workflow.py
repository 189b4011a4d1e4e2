"""Whole workflows with the real programs."""

from tests.plugins.drivers.models import Run, Verdict, use_models
from tests.support import HoltTest, check


class Team(HoltTest):
    def test_claude_writes_the_gate_rejects_it_reworks_and_codex_reviews(self):
        model = use_models(self)
        model.script(Run("echo helo > greeting"), "Greet")
        model.script(
            None,  # the rework continues the conversation, which has had one step
            Run("sed -i s/helo/hello/ greeting"),
            "Add a greeting\n\nIt says hello.",
            when="misspelt: helo",
        )
        model.script(Run("cat greeting; touch mine"), Verdict("It greets."), when="# Your verdict")
        self.team(
            {
                "Coder": {"driver": "claude", "bids": {"GoalDefined": "exclusive"}, "workspace": {"mode": "rw"}},
                "Reviewer": {"driver": "codex", "bids": {"CodeCommit": "review"}},
                "Tests": check('grep -q hello greeting || { echo "misspelt: $(cat greeting)"; exit 1; }'),
            }
        )  # fmt: skip
        self.assertIn("Claude Code uses the API key in ANTHROPIC_API_KEY", self.holt("up").stderr)
        result = self.forage("Greet the world")

        self.assertEqual(self.show(result, "greeting"), "hello")
        message = self.git("log", "-1", "--format=%B", result["commit"])
        self.assertTrue(message.startswith("Add a greeting\n\nIt says hello.\n\nHolt-"), message)
        self.assertEqual([it.api for it in model.requests], ["anthropic"] * 4 + ["openai"] * 2)
        self.assertRegex(model.requests[-1].tool_results[0], "(?s)hello.*Read-only file system")
        made = [(it["produced_by_role"], it["payload"] == "{}") for it in self.artefacts()]
        self.assertEqual(
            made[1:6],
            [("Coder", False), ("Tests", False), ("Coder", False), ("Tests", True), ("Reviewer", True)],
        )  # fmt: skip
        self.assertGreater(result["cost_usd"], 0)
        self.assertIn("Bash: echo helo > greeting", self.holt("logs", "Coder").stdout)
        prompts = sorted(self.folder().glob("logs/jobs/Coder/*.prompt.user.md"))
        self.assertEqual(sorted("misspelt" in it.read_text() for it in prompts), [False, True])
        (rules,) = self.folder().glob("logs/jobs/Reviewer/*.prompt.system.md")
        self.assertIn("# Your verdict", rules.read_text())
        watch = self.spawn("watch", "--since", "1h")
        self.assertTrue(any("Shell: cat greeting" in line for line in watch.stdout))
