"""A graph and a contest, with the real Claude Code and Codex against the scripted model."""

import re

from tests.plugins.drivers.models import use_models
from tests.plugins.drivers.models.steps import Run
from tests.support import HoltTest, check

WRITES = {"bids": {"GoalDefined": "exclusive"}, "workspace": {"mode": "rw"}}
TEAM = {"Claude": {"driver": "claude", **WRITES}, "Codex": {"driver": "codex", **WRITES}}
PLAN = """Two steps will do.

```yaml
tasks:
  - {id: word, goal: Write the word}
  - {id: copy, goal: Copy that file, after: [word]}
```"""


class WithModels(HoltTest):
    def test_a_model_splits_a_goal_and_each_task_knows_of_the_whole(self):
        model = use_models(self)
        model.script(Run("echo hi >word"), "Add the word", when="# Goal\n\nWrite the word")
        model.script(Run("cp word copy"), "Copy the word", when="# Goal\n\nCopy that file")
        model.script(Run("touch planned"), PLAN, when="# Split the goal into tasks")
        planner = {
            "driver": "codex",
            "bids": {"SplitRequest": "exclusive"},
            "workspace": {"mode": "rw"},
        }
        self.up({"Claude": TEAM["Claude"], "Planner": planner, "Tests": check("test -e word")})
        done = self.forage("Greet twice", "--split", "--yes")
        self.assertEqual(
            self.git("log", "--format=%s", f"main..{done['branch']}"), "Copy the word\nAdd the word"
        )
        self.assertEqual(self.git("diff", "--name-only", "main", done["branch"]), "copy\nword")
        self.assertIn("Greet twice", model.requests[-1].text)
        self.assertIn("- word (Write the word): Add the word", model.requests[-1].text)

    def test_claude_code_meets_codex_and_a_model_judges(self):
        model = use_models(self)
        model.script(
            lambda asked: Run(f"seq {2 if asked.api == 'openai' else 1} >answer"), "Answer"
        )

        def prefer_the_longer(asked):
            changes = re.findall(r"Change (\d)\n(.*?)```", asked.text, re.DOTALL)
            self.judged = "".join(diff for _, diff in changes)
            return f"It is complete.\n\nWinner: {next(number for number, diff in changes if '+2' in diff)}"

        model.script(prefer_the_longer, when="# Choose the best change")
        self.up({**TEAM, "Tests": check("test -s answer")}, best_of={"judge": "Claude"})
        done = self.forage("Answer it", "--best-of", "2")
        self.assertEqual(
            [(it["agent"], it["is_winner"]) for it in done["contenders"]],
            [("Claude", False), ("Codex", True)],
        )
        self.assertEqual(self.show(done, "answer"), "1\n2")
        self.assertNotRegex(self.judged, "(?i)codex|claude")
