"""`holt gate`: the base's gates on any commit, with no instance."""

from tests.plugins.drivers.models import Verdict, use_models
from tests.receipts.base import NOTES, ReceiptTest
from tests.support import APPROVE, check, emit, script

REVIEWS = {"CodeCommit": "review"}


class Gate(ReceiptTest):
    def test_it_names_each_gate_and_only_a_pass_gets_a_receipt(self):
        self.env.pop("ANTHROPIC_API_KEY", None)
        self.team(
            {
                "Coder": {"driver": "not-installed", "bids": {"GoalDefined": "exclusive"}},
                "Tests": check("test ! -e bug || { echo found a bug; exit 1; }"),
                "Api": check("false", paths=["api/"]),
                "Asked": script(APPROVE, bid_script=["echo", "review"]),
                "Unasked": script("false", bid_script=["echo", "ignore"]),
                "Model": {"driver": "claude", "bids": REVIEWS},
                "Owner": {"driver": "human", "bids": REVIEWS},
            }
        )
        self.branch("bad", {"bug": "x"})
        self.assertEqual(self.verdicts(status=1)["Tests"], "rejected")
        self.assertIn("found a bug", self.said)
        self.assertEqual(self.git(*NOTES, "list"), "")

        good = self.branch("good", {"x": "x"})
        self.git("checkout", "--quiet", "main")
        self.project.commit({".ci/run": "main has moved on"})
        self.assertEqual(
            self.verdicts("good"),
            {"Tests": "passed", "Api": "not_applicable", "Asked": "passed"}
            | dict.fromkeys(("Unasked", "Model", "Owner"), "skipped"),
        )
        self.assertIn("Model was left out: it needs a key", self.said)
        self.assertEqual(
            self.json("verify", good, "--require", "Tests")["gates"], ["Tests", "Asked"]
        )
        self.fails("gate 'Owner' did not pass", "verify", good, "--require", "Owner")
        self.assertEqual((self.json("list"), self.git("status", "--porcelain")), ([], ""))

    def test_nothing_that_judges_comes_from_the_commit(self):
        tests = check(". /app/rules", build={"context": "gates"})
        self.team({"Tests": tests}, {"gates/rules": "test ! -e bug"})
        self.git("checkout", "--quiet", "-b", "work")
        self.team({"Tests": check("true")}, {"gates/rules": "true"})
        self.project.commit({"bug": "x"})
        self.assertEqual(self.verdicts(status=1), {"protect": "rejected", "Tests": "skipped"})
        allowed = ("--allow", "holt.yml", "--allow", "gates/")
        self.assertEqual(self.verdicts(*allowed, status=1), {"Tests": "rejected"})
        self.assertNotIn("No such file", self.said)

    def test_a_doubt_waits_for_a_person_who_is_then_named(self):
        tests = check("sh tests/check", tests=["tests/"], on_doubt="ask")
        self.team({"Tests": tests}, {"tests/check": "grep -q 1 value\n", "value": "1\n"})
        self.branch("work", {"tests/check": "grep -q 2 value\n", "value": "2\n"})
        self.assertEqual(self.verdicts(status=3), {"Tests": "doubt"})
        self.fails("no receipt", "verify", "HEAD")
        self.assertEqual(self.verdicts("--accept-doubts"), {"Tests": "passed"})
        self.assertIn("settled by Test <", self.json("verify", "HEAD")["remarks"][0])

    def test_hidden_tests_run_where_they_lie_but_no_commit_can_supply_them(self):
        hidden = check("sh /app/test", build={"context": "hidden"})
        files = {".gitignore": "/hidden/\n", "hidden/test": "test -e x\n"}
        self.team({"Tests": check("true"), "Hidden": hidden}, files, protect=[])
        self.branch("work", {"x": "x"})
        self.assertEqual(self.verdicts(), {"Tests": "passed", "Hidden": "passed"})
        self.assertEqual(self.json("verify", "HEAD", "--rerun")["rerun"], ["Tests"])
        self.project.commit({".gitignore": "", "hidden/test": "true\n"})
        self.assertEqual(self.verdicts(), {"Tests": "passed", "Hidden": "skipped"})

    def test_a_model_with_a_key_reviews_the_commits_as_their_author_described_them(self):
        model = use_models(self)
        model.script(Verdict("It greets."), when="# Your verdict")
        sees_main = check("test $(git diff --name-only main) = greeting")
        self.team({"Tests": sees_main, "Model": {"driver": "claude", "bids": REVIEWS}})
        self.branch("work", {"greeting": "hello\n"})
        self.git("commit", "--quiet", "--amend", "--message", "Greet the world")
        self.assertEqual(self.verdicts(), {"Tests": "passed", "Model": "passed"})
        self.assertRegex(str(vars(model.requests[-1])), r"Greet the world.*\+hello")
        said = self.fails("the gates could not", "verify", "HEAD", "--rerun", "--require", "Model")
        self.assertIn("it needs a key", said)

    def test_bad_input_and_gates_that_do_not_answer(self):
        self.project.commit({"README": "x"})
        self.fails("'nowhere' is not a commit", "gate", "nowhere")
        self.team({"Owner": {"driver": "human", "bids": REVIEWS}})
        self.fails("holt.yml not found", "gate")
        self.team({"Odd": script(emit("Essay"), REVIEWS), "Dead": script("false", REVIEWS)})
        self.assertIn(
            "needs a person", self.fails("no gate could run", "gate", "--allow", "holt.yml")
        )
        self.project.commit({"holt.yml": "agents: ["})
        self.assertEqual(
            self.verdicts("--allow", "holt.yml", status=1), {"Odd": "failed", "Dead": "failed"}
        )
        self.project.commit({"x": "x"})
        self.fails("invalid holt.yml in", "gate")
