from holt_plugins.commands.status import FIELDS
from tests.cli.terminal import TerminalTest
from tests.support import COMMIT, writer

GOAL = "Make the parser accept trailing commas"


class Tables(TerminalTest):
    def test_they_fit_an_ordinary_terminal(self):
        person = {"driver": "human", "bids": {"CodeCommit": "review"}}
        self.up({"Coder": writer("touch f"), "Owner": person})
        done, _ = (self.forage(GOAL, state="waiting")["workflow_id"] for _ in range(2))
        self.holt("approve", done)
        self.holt("wait", done)
        screens = {
            "status": self.screen("status", columns=80),
            "by flag": self.holt("status", "--max-width", "80").stdout,
            "questions": self.screen("questions", "--quiet", columns=80),
        }
        for screen in screens.values():
            self.assertLessEqual(max(map(len, screen.splitlines())), 80, screen)
        every_column = self.screen("status", *(f"--column={it}" for it in FIELDS), columns=90)
        self.assertLessEqual(max(map(len, every_column.splitlines())), 90, every_column)
        self.assertIn("| Make the parser", screens["status"])
        (question,) = self.json("questions")
        self.assertIn(f"| {question['id'][:8]} |", screens["questions"])
        self.assertIn(f"| holt/{done[:8]} |", self.screen("status", columns=160))

    def test_sorting_keeps_every_row_and_puts_unknowns_last(self):
        cost = """$(echo "$input" | grep -o 'cost [0-9a-z]*' | cut -d' ' -f2)"""
        priced = COMMIT.replace('"summary"', f""""cost_usd":'{cost}',"summary\"""")
        self.up({"Coder": writer("touch f", then=priced)}, budget={"usd": 0})
        for amount in ("9", "null", "10"):
            self.forage(f"cost {amount}")
        for form, expected in (("value", "9 10"), ("table", "9.00 10.00 unknown")):
            flags = ("--sort-column", "cost_usd", "-c", "cost_usd", "-f", form)
            words = self.holt("status", *flags).stdout.split()
            shown = [it.removesuffix(".0") for it in words if it[0] not in "+|c"]
            self.assertEqual(shown, expected.split())
