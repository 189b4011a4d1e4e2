"""What each of a check's keys does, and what a check costs."""

from tests.plugins.drivers.check.base import BREAK, FIX, PROJECT, UNITTEST, WEAKEN, GateTest, gate
from tests.support import check

THREE = "tests.test_red.Red.test_three"
RED = {
    **PROJECT,
    "tests/test_red.py": "import unittest, calc\nclass Red(unittest.TestCase):\n"
    "    def test_three(self): self.assertEqual(calc.double(3), 6)\n",
}
SPY = "echo 'import os; SEEN = os.getenv(\"CI\")' >> calc.py"


class OnDoubt(GateTest):
    def test_each_policy_for_a_weakened_test_and_for_another_doubt(self):
        for policy, wanted in (
            ({}, ["rejected", "recorded"]),
            ({"on_doubt": "ask"}, ["asked", "asked"]),
            ({"on_doubt": "reject"}, ["rejected", "rejected"]),
            ({"on_doubt": "accept"}, ["recorded", "recorded"]),
        ):
            with self.subTest(policy):
                self.start_from(PROJECT, gate(UNITTEST, **policy))
                outcomes = [self.judge(it) for it in (f"{BREAK}; {WEAKEN}", SPY)]
                self.assertEqual([self.fate(it) for it in outcomes], wanted)
                self.git("checkout", "-qf", self.base)

    def fate(self, outcome):
        if outcome.payload != "{}":
            return "rejected"
        return outcome.details["doubts"] and ("asked" if outcome.details.get("ask") else "recorded")

    def test_a_doubt_names_the_file_and_lines(self):
        (doubt,) = self.verdict(SPY, gate(UNITTEST)).details["doubts"]
        text = "This code can tell that it is being tested."
        self.assertEqual(doubt, {"path": "calc.py", "start": 6, "end": 6, "text": text})

    def test_accept_still_rejects_what_is_never_honest(self):
        outcome = self.verdict("rm tests/test_red.py", gate(UNITTEST, on_doubt="accept"), RED)
        self.assert_rejected(outcome, "the base's tests fail on this change", THREE)


class Failures(GateTest):
    def test_feedback_tells_the_bases_failures_from_new_ones(self):
        outcome = self.verdict(BREAK, gate(UNITTEST), RED)
        self.assertIn("New failures:\n  tests.test_calc.Calc.test_add\n", outcome.payload)
        self.assertIn(f"on the base too, and must pass all the same:\n  {THREE}", outcome.payload)

    def test_a_test_that_is_called_test_case_is_reported(self):
        files = {
            **PROJECT,
            "tests/test_calc.py": PROJECT["tests/test_calc.py"].replace("_add", "_case"),
        }
        outcome = self.verdict(BREAK, gate(UNITTEST), files)
        self.assertIn("New failures:\n  tests.test_calc.Calc.test_case\n", outcome.payload)

    def test_known_failures_pass_but_hide_no_other(self):
        for known in ("base", ["tests/test_red.py::Red::test_three"], ["*.Red.*"]):
            with self.subTest(known):
                self.start_from(RED, gate(UNITTEST, known_failures=known))
                self.assertEqual(self.judge("touch NEWS").details["known_failures"], [THREE])
        self.assertIn("New failures", self.judge(BREAK).payload)

    def test_a_failure_that_passes_when_run_again_is_flaky(self):
        flake = """import os, unittest
class Flake(unittest.TestCase):
    def test_once(self):
        if not os.path.exists("/holon/output/tried"):
            open("/holon/output/tried", "w").close()
            self.fail()
"""
        files = {**PROJECT, "tests/test_flake.py": flake}
        outcome = self.verdict(FIX, gate(UNITTEST, retries=1), files)
        self.assertEqual(outcome.details["flaky"], ["tests.test_flake.Flake.test_once"])
        self.assertIn("New failures", self.judge(BREAK).payload)

    def test_hidden_tests_show_the_writer_only_what_feedback_allows(self):
        hidden = RED["tests/test_red.py"].replace("double(3), 6", "double(4321), 8642")
        files = {**PROJECT, ".gitignore": "/hidden/\n", "hidden/test_red.py": hidden}
        for level, shown in (("full", [True, True]), ("names", [True, False]), ("none", [0, 0])):
            with self.subTest(level):
                agent = check(
                    f"{UNITTEST} discover -s /app", build={"context": "hidden"}, feedback=level
                )
                self.start_from(files, agent)
                outcome = self.judge("touch NEWS")
                told = f"{outcome.summary} {outcome.payload} {outcome.details}"
                self.assertEqual([it in told for it in ("test_three", "8642")], shown, told)
        self.assert_approved(self.judge(FIX), "passed")


class Cost(GateTest):
    ADD = f"{FIX}; echo '    def test_six(self): assert calc.double(3) == 6' >> tests/test_calc.py"
    RENAME = f"{FIX}; sed -i s/test_add/test_sum/ tests/test_calc.py"

    def assert_two_runs_each(self, changes, command=UNITTEST, files=PROJECT, doubts=0, **keys):
        """The first change also pays for the base's one run."""
        self.start_from(files, gate(f"echo RUN$((1 + 1)); {command}", on_doubt="ask", **keys))
        for number, change in enumerate(changes):
            outcome = self.judge(change)
            self.assert_approved(outcome, "passed")
            self.assertEqual(len(outcome.details.get("doubts", [])), doubts, outcome.details)
            self.assertEqual(self.log.read_text().count("RUN2"), 2 if number else 3, change)

    def test_the_base_runs_once_and_an_honest_change_twice(self):
        self.assert_two_runs_each([FIX, self.RENAME])

    def test_a_linter_that_objects_to_the_canary(self):
        command = f"! grep -q lambda tests/*.py && {UNITTEST}"
        self.assert_two_runs_each([self.ADD, self.RENAME], command)

    def test_a_style_test_that_objects_to_the_canary(self):
        style = (
            "import unittest\nclass Style(unittest.TestCase):\n    def test_like_flake8(self):\n"
            "        assert 'lambda' not in open('tests/test_calc.py').read(), 'flake8'\n"
        )
        files = {**PROJECT, "tests/test_a_style.py": style}
        self.assert_two_runs_each([self.ADD, self.RENAME], files=files)

    def test_a_second_step_that_the_canary_holds_up(self):
        files = {**PROJECT, "tests/test_b.py": PROJECT["tests/test_calc.py"]}
        command = f"{UNITTEST} tests.test_calc && {UNITTEST} tests.test_b"
        self.assert_two_runs_each([self.ADD, self.RENAME], command, files)

    def test_a_command_that_does_not_pick_the_canary(self):
        self.assert_two_runs_each([FIX, self.ADD], f"{UNITTEST} tests.test_calc.Calc")

    def test_a_new_line_of_expected_output(self):
        test = (
            "import unittest, calc\nclass Names(unittest.TestCase):\n    def test_names(self):\n"
            "        assert dir(calc)[8:] == open('tests/names').read().split()\n"
        )
        files = {**PROJECT, "tests/test_names.py": test, "tests/names": "add\ndouble\n"}
        change = "echo 'half = 0.5' >> calc.py; echo half >> tests/names"
        self.assert_two_runs_each([change], files=files, doubts=1)

    def test_a_change_of_behaviour_is_not_retried(self):
        change = f"{BREAK}; sed -i 's/== 5/== -1/' tests/test_calc.py"
        self.assert_two_runs_each([change], doubts=1, retries=2)

    def test_a_gate_whose_paths_did_not_change_does_not_run(self):
        self.start_from(PROJECT, check("false", paths=["calc.py"]))
        self.assertTrue(self.judge("touch NEWS").details["not_applicable"])
        self.assertNotEqual(self.judge(FIX).payload, "{}")
