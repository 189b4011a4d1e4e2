"""Getting past a gate that is wrong: `waive`, `--allow`, `resume`, `--reload` and doubts."""

import json
import re

from tests.plugins.commands.test_land import OBEDIENT
from tests.support import APPROVE, HoltTest, check, script

STANDS_BY_IT = "echo a >a #rework: true"


class OverrulingTest(HoltTest):
    def runs(self, agent):
        return sum(
            it["agent"] == agent for it in self.json("status", "last")["jobs"] if it["started_ms"]
        )

    def receipt(self, commit):
        return json.loads(self.git("notes", "--ref=holt", "show", commit))["predicate"]


class Stalemates(OverrulingTest):
    def test_a_gate_that_rejects_one_tree_twice_waits_and_can_be_waived(self):
        self.up(
            {
                "Coder": OBEDIENT,
                "Tests": check("echo no good; false"),
                "Later": script(APPROVE, {"CodeCommit": "review"}),
            }
        )
        stuck = self.forage(STANDS_BY_IT, state="waiting")
        self.assertRegex(stuck["reason"], "rejected by Tests .*Coder changed nothing: done")
        advice = self.holt("wait", "last", status=3).stderr
        self.assertIn("holt waive", advice)
        for said in (advice, self.fails("workflow", "diff", "last")):
            self.assertIn("+a\n", self.holt("diff", re.search(r"holt diff (\w+)", said)[1]).stdout)
        log = self.holt("logs", re.search(r"holt logs (\w+)", advice)[1])
        self.assertEqual(log.stdout, "no good\n")
        self.assertIn("has no result", self.fails("workflow", "verify", "last"))
        self.assertIn(
            "stopped by Tests",
            self.fails("cannot waive", "waive", "last", "Later", "--reason", "x"),
        )
        done = self.json("waive", "last", "Tests", "--reason", "the runner is down", "--wait")
        self.assertEqual((self.runs("Coder"), self.runs("Tests")), (2, 2))
        waived = next(it for it in self.receipt(done["commit"])["gates"] if it["name"] == "Tests")
        self.assertIn("the runner is down", waived.values())
        self.assertIn("Test <test@example.invalid>", waived.values())
        self.holt("verify", done["branch"], "--require", "Later")
        self.holt("verify", done["branch"], "--require", "Tests", status=1)

    def test_a_waiver_is_for_one_tree(self):
        self.up(
            {"Coder": OBEDIENT, "Tests": check("false")}, orchestrator={"max_review_iterations": 1}
        )
        self.forage("echo a >a #rework: date +%N >>a", state="failed")
        self.holt("waive", "last", "Tests", "--reason", "known", "--wait")
        self.assertIn(
            "Tests still rejected",
            self.json("revise", "last", "more", "--wait", status=1)["reason"],
        )

    def test_resume_tries_the_gate_before_it_pays_the_writer(self):
        _, mend, mounts = self.gate()
        self.up({"Coder": OBEDIENT, "Tests": check(f"test -e {mounts[0]}/open")}, mounts=mounts)
        self.forage(STANDS_BY_IT, state="waiting")
        mend()
        self.holt("resume", "last", "--wait")
        self.assertEqual((self.runs("Coder"), self.runs("Tests")), (2, 3))

    def test_a_hint_reaches_the_writer(self):
        self.up({"Coder": OBEDIENT, "Tests": check("test -e b")})
        self.forage("echo a >a #rework: case $input in *[m]ake?b*) touch b;; esac", state="waiting")
        self.holt("resume", "last", "make b", "--wait")


class Protected(OverrulingTest):
    def test_allow_opens_one_path_for_one_goal(self):
        self.up({"Coder": OBEDIENT, "Tests": check("true")}, {".github/workflows/ci.yml": "a\n"})
        edit = "echo b >.github/workflows/{}.yml #rework: true"
        done = self.forage(edit.format("ci"), "--allow", ".github/workflows/ci.yml")
        self.assertEqual(self.receipt(done["commit"])["allowed"], ["/.github/workflows/ci.yml"])
        self.forage(edit.format("other"), "--allow", ".github/workflows/ci.yml", state="waiting")
        advice = self.holt("status", "last").stdout
        self.assertIn("[--allow PATH]", advice)
        self.assertIn(
            "other.yml", self.holt("diff", re.search(r"holt diff (\w+)", advice)[1]).stdout
        )
        self.holt("resume", "last", "--allow", ".github/workflows/", "--wait")
        self.fails("cannot allow '../x'", "forage", "x", "--allow", "../x", status=2)


class Reloading(OverrulingTest):
    def test_a_changed_team_serves_new_goals_and_those_that_ask_for_it(self):
        wait, release, mounts = self.gate()
        self.up({"Coder": OBEDIENT, "Tests": check("test -e busy")}, mounts=mounts)
        busy = self.start(f"echo waiting; {wait}; touch busy")
        stuck = self.forage(STANDS_BY_IT, state="waiting")["workflow_id"]
        self.await_log("waiting")
        self.team({"Coder": OBEDIENT, "Tests": check("test -e a")}, mounts=mounts)
        self.holt("up", "--reload")
        self.forage("echo b >a")
        self.holt("resume", stuck, "--wait", status=3)
        self.holt("resume", stuck, "--reload", "--wait")
        release()
        self.holt("wait", busy)
        self.assertEqual([it["attempt"] for it in self.json("status", busy)["jobs"]], [1, 1])

    def test_a_variable_that_the_instance_lacks_is_named(self):
        self.up({"Coder": OBEDIENT})
        self.team({"Coder": {**OBEDIENT, "environment": ["NEW_SETTING"]}})
        self.env["NEW_SETTING"] = "1"
        self.fails("the running instance lacks your NEW_SETTING", "up", "--reload")


class Doubts(OverrulingTest):
    FILES = {
        "calc.py": "def double(x):\n    return 2 * x\n",
        "test_calc.py": "import unittest\nfrom calc import double\n\n\nclass T(unittest.TestCase):\n    def test_it(self):\n        self.assertEqual(double(2), 4)\n",
    }

    def test_a_person_is_asked_once_and_the_receipt_names_them(self):
        tests = {
            **check(""),
            "command": "python3 -B -m unittest",
            "tests": ["test_calc.py"],
            "on_doubt": "ask",
        }
        self.up({"Coder": OBEDIENT, "Tests": tests}, self.FILES)
        change = "sed -i 's/2 \\*/3 */' calc.py; sed -i s/4/6/ test_calc.py #rework: echo x >x"
        self.assertIn("test_calc.py", self.forage(change, state="waiting")["reason"])
        self.holt("reject", "last", "say why")
        self.holt("wait", "last", status=3)
        (question,) = self.json("questions")
        self.assertRegex(question["text"], r"test_calc.py:\d+")
        self.assertIn("+x", self.holt("diff", question["id"]).stdout)
        self.holt("approve", question["id"])
        self.holt("wait", "last")
        self.project.commit({"moved": "x\n"})
        self.holt("land", "last")
        self.assertIn("Test <test@example.invalid>", self.receipt("main")["gates"][0].values())
