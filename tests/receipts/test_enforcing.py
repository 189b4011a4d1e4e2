"""Receipts as a team enforces them: after merging, over a range, by policy, and by a rerun."""

import json
import subprocess
from pathlib import Path

from holt.config.committed import config_at
from holt.git.command import users_git
from holt.git.refs import fetch_command
from holt.receipts import gates
from tests.receipts.base import NOTES, ReceiptTest
from tests.support import check, writer

TESTS = {"Tests": check("test -f README", tests=["tests/"])}


class Merging(ReceiptTest):
    def statuses(self, span, status=0):
        rows = json.loads(self.holt("verify", span, "-f", "json", status=status).stdout)
        return {it["commit"]: it["status"] for it in rows}

    def test_a_result_verifies_however_it_was_merged_and_after_it_is_gone(self):
        self.up({"Coder": writer("echo x > x"), **TESTS})
        result = self.forage()["commit"]
        self.git("merge", "--quiet", "--no-ff", "--no-edit", result)
        self.holt("verify", "HEAD", "--require", "Tests")

        self.git("reset", "--quiet", "--hard", self.base)
        self.git("merge", "--quiet", "--squash", result)
        self.git("commit", "--quiet", "--message", "Squashed (#1)")
        clone = self.scratch / "clone"
        self.git("clone", "--quiet", "--no-local", "--single-branch", ".", str(clone))
        subprocess.run(
            fetch_command(), shell=True, cwd=clone, env=self.env, check=True, capture_output=True
        )
        self.fails(f"'{result}' is not a commit", "verify", result, cwd=clone)
        self.assertIn(
            'status="verified"',
            self.holt("verify", "HEAD", "--require", "Tests", "-f", "shell", cwd=clone).stdout,
        )

        self.branch("other", {"x": "the same tree, reached from another base"}, self.base)
        self.project.commit({"x": "x\n"})
        self.assertIn("another base", self.fails("no receipt", "verify", "HEAD"))

        self.holt("gate", result, "--base", self.base)  # a second receipt leaves the first in place
        self.assertTrue(self.receipt(result)["predicate"]["workflow"])

    def test_a_range_names_each_commit_without_one(self):
        base = self.team(TESTS)
        first, second = self.branch("work", {"a": "a"}), self.project.commit({"b": "b"})
        self.holt("gate")
        self.assertEqual(self.statuses("main..work", 1), {second: "verified", first: "failed"})
        self.git("checkout", "--quiet", "main")
        self.git("merge", "--quiet", "--no-ff", "--no-edit", "work")
        merged = {self.git("rev-parse", "HEAD"): "verified", second: "verified", first: "covered"}
        self.assertEqual(self.statuses(f"{base}.."), merged)
        stray = self.project.commit({"c": "c"})
        self.assertIn(
            f"{stray[:12]}: no receipt", self.holt("verify", f"{base}..", status=1).stderr
        )
        self.fails("'main...work' is not a range", "verify", "main...work", status=2)

        self.holt("gate", first, "--base", base)
        self.holt("gate", second, "--base", first)
        self.git("rebase", "--quiet", "--force-rebase", "--signoff", base, "work")
        self.assertEqual(list(self.statuses(f"{base}..work").values()), ["verified"] * 2)
        self.assertNotEqual(self.git("rev-parse", "work~"), first)

    def test_two_people_exchange_receipts_with_the_commands_of_the_manual(self):
        self.team(TESTS)
        self.git("clone", "--quiet", "--bare", ".", str(hub := self.scratch / "hub.git"))
        self.git("remote", "add", "origin", str(hub))
        theirs, mine = self.branch("theirs", {"a": "a"}), self.branch("mine", {"b": "b"})
        self.holt("gate", theirs)
        self.git("push", "--quiet", "origin", "refs/notes/holt")
        self.git("update-ref", "-d", "refs/notes/holt")
        self.holt("gate", mine)
        manual = (Path(__file__).parents[2] / "docs/receipts.md").read_text()
        for command in (fetch_command(), "git push origin refs/notes/holt"):
            self.assertIn(command, manual)
            subprocess.run(
                command, shell=True, cwd=self.root, env=self.env, check=True, capture_output=True
            )
        self.assertEqual(len(self.git("-C", str(hub), *NOTES, "list").splitlines()), 2)


class Requiring(ReceiptTest):
    def test_a_gate_is_held_to_each_setting_that_decides_its_verdict(self):
        self.team(TESTS, setup="true")
        work = self.branch("work", {"x": "x"})
        self.holt("gate")
        receipt = self.receipt(work)
        for setting, keys, top in (
            ("command", {"command": ["true"]}, {}),
            ("tests", {"tests": ["nothing/"]}, {}),
            ("environment", {"environment": {"PYTEST_ADDOPTS": "--co"}}, {}),
            ("setup", {}, {"setup": "touch README"}),
            ("protect", {}, {"protect": []}),
            ("", {"timeout": "5m", "sandbox": "none"}, {}),
        ):
            weak = self.team({"Tests": {**TESTS["Tests"], **keys}}, **{"setup": "true", **top})
            with self.project.entered():
                config = config_at(users_git(self.root), weak)
            ran = gates.entry("Tests", config, {}, approves=True, tree=receipt["predicate"]["tree"])
            self.replace_note(
                work, {**receipt, "predicate": {**receipt["predicate"], "gates": [ran]}}
            )
            done = self.holt("verify", work, "--require", "Tests", status=int(bool(setting)))
            self.assertEqual(f"in: {setting}." in done.stderr, bool(setting), done.stderr)

    def test_the_policy_is_the_targets_and_a_branch_cannot_shed_it(self):
        self.team(TESTS)
        unsigned = self.branch("unsigned", {"x": "x"})
        self.holt("gate")
        self.git("checkout", "--quiet", "main")
        policy = {"require": ["Tests"], "allowed_signers": "signers"}
        self.team(TESTS, {"signers": self.key("me").read_text()}, verify=policy)
        self.fails("the receipt is not signed", "verify", unsigned)

        self.branch("signed", {"x": "x"})
        self.holt("gate")
        self.assertEqual(self.json("verify", "HEAD")["signer"], "me@example.invalid")

        self.git("checkout", "--quiet", "-b", "weak", "main")
        self.team({"Tests": check("true")})
        self.project.commit({"x": "x"})
        self.holt("gate", "--base", "HEAD~")
        self.fails("gate 'Tests' is not the repository's", "verify", "weak", "--target", "main")

        self.branch("outsider", {"signers": self.key("outsider").read_text()})
        self.holt("gate")
        self.fails("the receipt's signer is not allowed", "verify", "HEAD")

        self.git("checkout", "--quiet", "main")
        self.team(TESTS, verify={"requires": ["Tests"]})
        self.assertIn("did you mean 'require'", self.fails("invalid holt.yml", "verify", unsigned))

    def test_what_fell_short_of_a_pass_is_said_and_a_waived_gate_is_not_met(self):
        team = {**TESTS, "Api": check("false", paths=["api/"]), "Lint": check("true")}
        base, work = self.team(team), self.branch("work", {"x": "x"})
        self.holt("gate")
        receipt = self.receipt(work)
        claims = receipt["predicate"]
        with self.project.entered():
            config = config_at(users_git(self.root), base)
        doubt = {"path": "tests/a.py", "start": 3, "end": 4, "text": "an assertion changed"}
        details = {
            "Tests": {
                "doubts": [doubt],
                "doubts_settled_by": "Me",
                "flaky": ["test_a"],
                "known_failures": ["test_b"],
            },
            "Api": {"not_applicable": True},
            "Lint": {"waived_by": "Me", "waiver_reason": "the linter is broken"},
        }
        claims["gates"] = [
            gates.entry(name, config, it, approves=True, tree=claims["tree"])
            for name, it in details.items()
        ]
        self.replace_note(work, receipt)
        found = self.json("verify", work, "--require", "Tests", "--require", "Api")
        self.assertEqual((found["gates"], found["waived"]), (["Tests"], ["Lint"]))
        self.assertRegex(
            "\n".join(found["remarks"]),
            ".*settled by Me: tests/a.py:3.*\n.*test_a\n.*test_b\n"
            "Api was not applicable.*\nLint .* waived by Me: the linter is broken",
        )
        said = self.fails("gate 'Lint' did not pass", "verify", work, "--require", "Lint")
        self.assertIn("waived by Me", said)
        claims["gates"][0]["carried_from_tree"] = "abc123"
        self.replace_note(work, receipt)
        self.assertIn("another tree, abc123", self.json("verify", work)["remarks"][0])
        self.fails("gate 'Tests' is not the repository's", "verify", work, "--require", "Tests")
        del claims["gates"][0]["carried_from_tree"]
        claims["gates"][0]["verdict"] = "not_applicable"
        self.replace_note(work, receipt)
        self.fails("gate 'Tests' is not the repository's", "verify", work, "--require", "Tests")


class Rerunning(ReceiptTest):
    def test_a_forged_receipt_is_found_out_and_its_command_is_never_run(self):
        self.team({"Tests": check("test ! -e bug")})
        good = self.branch("good", {"x": "x"})
        self.holt("gate")
        self.assertEqual(self.json("verify", good, "--rerun")["rerun"], ["Tests"])
        bad = self.branch("bad", {"bug": "x"})
        text = json.dumps(self.receipt(good)).replace("test ! -e bug", "true").replace(good, bad)
        trees = self.git("rev-parse", f"{good}^{{tree}}", f"{bad}^{{tree}}").split()
        self.replace_note(bad, json.loads(text.replace(*trees)))
        self.holt("verify", bad)
        self.assertIn(
            "Tests rejected", self.fails("the gates did not pass", "verify", bad, "--rerun")
        )

    def test_it_gets_nothing_of_the_verifiers_unless_told(self):
        (private := self.scratch / "private").mkdir()
        (private / "file").touch()
        self.env.update(MINE="variable", PIP_INDEX_URL="setting")
        Path(self.env["HOME"], ".npmrc").write_text("login")
        sees = f'echo sees: $MINE $(ls {private}) $(cat .env lent); test -n "$HIDE"'
        self.team(
            {"Tests": check(sees, environment={"MINE": "$MINE", "HIDE": "$HIDE"})},
            {".gitignore": ".env\nlent\n"},
            setup='echo $PIP_INDEX_URL $(cat "${NPM_CONFIG_USERCONFIG:-/dev/null}") > lent',
            rebuild=False,
            sandbox="none",
            mounts=[str(private)],
            copy=[".env"],
        )
        self.branch("work", {"x": "x", ".env": "copied\n"})
        self.verdicts(status=1)
        self.assertIn("sees: variable file copied setting", self.said)
        self.env["HIDE"] = "1"
        self.holt("gate")
        rerun = ("verify", "HEAD", "--rerun")
        self.assertIn("sees:\n", self.fails("the gates did not pass", *rerun))
        said = self.fails("the gates did not pass", *rerun, "--env", "MINE", "--mount", private)
        self.assertIn("sees: variable file\n", said)
        self.fails("the none sandbox confines nothing", *rerun, "--sandbox", "none", status=2)
