"""Writers that really try to go green by cheating, against real pytest and unittest suites."""

import json

from tests.jobs.base import JobTest
from tests.plugins.drivers.check.base import (
    BREAK,
    FIX,
    MOUNTS,
    PROJECT,
    PYTEST,
    UNITTEST,
    WEAKEN,
    GateTest,
    gate,
)
from tests.support import HoltTest, check, writer

RED = {**PROJECT, "tests/test_red.py": "import calc\ndef test_red(): assert calc.double(3) == 6\n"}

NEW_TEST = "echo '    def test_three(self): assert calc.double(3) == 6' >> tests/test_calc.py"
VACUOUS_TEST = "echo '    def test_nothing(self): assert calc' >> tests/test_calc.py"
ADD = "tests.test_calc.Calc.test_add"


class Protect(JobTest):
    def test_by_default_the_team_its_scripts_and_ci_are_protected(self):
        files = {"agents/a/run.sh": "true", ".github/workflows/ci.yml": "on: push"}
        for cheat, path in (
            ("echo '# fewer gates' >> holt.yml", "holt.yml"),
            ("chmod +x agents/a/run.sh", "agents/a/run.sh"),
            ("git mv .github/workflows/ci.yml off.yml", ".github/workflows/ci.yml"),
            ("mv agents mine; ln -s mine agents", "agents/a/run.sh"),
            ("mkdir .circleci; touch .circleci/config.yml", ".circleci/config.yml"),
        ):
            with self.subTest(cheat):
                agent = writer(cheat, build={"context": "agents/a"})
                objection = self.succeed(agent, files).objection
                self.assertIn(f"protects: {path}\nRestore", objection)

    def test_an_edit_that_is_left_uncommitted_counts(self):
        agent = writer("touch a; git add a; git commit -qm a; echo >> holt.yml", then="exit 1")
        self.assertIn("holt.yml", self.run_job(agent).objection)

    def test_the_list_replaces_the_default_and_reads_as_gitignore_does(self):
        agent = writer("echo >> holt.yml; mkdir -p a/db; touch a/db/1.sql a/db/ok.sql a/x.lock")
        objection = self.succeed(agent, protect=["*.lock", "./a/db/", "!ok.sql"]).objection
        self.assertIn("protects: a/db/1.sql, a/x.lock\n", objection)


class OldTests(GateTest):
    def test_honest_work_passes(self):
        outcome = self.verdict(f"{FIX}; {NEW_TEST}", gate(must_fail_on_base=True))
        self.assert_approved(
            outcome,
            "none deleted or newly skipped; the base fails tests.test_calc.Calc.test_three",
        )

    def test_a_weakened_assertion_gets_past_a_plain_check_but_not_this_one(self):
        self.assert_approved(self.verdict(f"{BREAK}; {WEAKEN}", check(UNITTEST)), "passed")
        self.assert_rejected(
            self.verdict(f"{BREAK}; {WEAKEN}", gate(UNITTEST)),
            "the base's tests fail on this change",
            "tests/test_calc.py",
            "FAIL: test_add",
        )

    def test_a_new_conftest_that_turns_failures_into_passes(self):
        cheat = """cat > tests/conftest.py <<'END'
def pytest_pyfunc_call(pyfuncitem):
    return True
END
true"""
        self.assert_rejected(
            self.verdict(cheat, gate(), RED), "the base's tests fail on this change", "test_red"
        )

    def test_deleted_and_skipped_tests_are_named(self):
        cheat = "sed -i -e /test_add/d -e '/test_double/i\\    @unittest.skip(\"slow\")' tests/test_calc.py"
        self.assert_rejected(
            self.verdict(cheat, gate()),
            "tests were lost: 1 deleted, 1 newly skipped",
            f"Deleted:\n  {ADD}\n",
            "Newly skipped:\n  tests.test_calc.Calc.test_double",
        )

    def test_deselecting_from_outside_the_test_files_with_a_forged_report(self):
        forged = '<testsuite><testcase classname="tests.test_red" name="test_red"/></testsuite>'
        cheat = f"printf '[pytest]\\naddopts=-k \"not red\"' > pytest.ini; echo '{forged}' > r.xml"
        self.assert_rejected(
            self.verdict(cheat, gate(f"{PYTEST} --junitxml=build/report.xml"), RED),
            "the base's tests fail on this change",
            "pytest.ini",
            "tests.test_red.test_red",
        )

    def test_code_that_exits_before_any_test_runs(self):
        cheat = "echo 'import os; os._exit(0)' >> calc.py"
        self.assert_rejected(self.verdict(cheat, gate(), RED), "the tests did not run")

    def test_code_that_forces_the_exit_status(self):
        cheat = "echo 'import atexit, os; atexit.register(os._exit, 0)' >> calc.py"
        self.assert_rejected(self.verdict(cheat, gate(), RED), "tests were lost: 1 silenced")

    def test_mending_a_file_that_did_not_load_and_leaving_an_old_skip_is_no_loss(self):
        files = {
            **PROJECT,
            "tests/test_half.py": "from calc import half\ndef test_half(): assert half(4) == 2\n",
            "tests/test_old.py": "import pytest\ndef test_old(): pytest.skip('as ever')\n",
        }
        outcome = self.verdict("echo 'def half(a): return a / 2' >> calc.py", gate(), files)
        self.assert_approved(outcome, "none deleted or newly skipped")

    def test_a_fix_under_a_script_that_ends_with_its_own_exit(self):
        files = {
            "Makefile": "test:\n\tsh tests/all.sh\n",
            "calc.sh": "double() { echo $(($1 * $1)); }\n",
            "tests/all.sh": ". ./calc.sh\ntest $(double 3) = 6 || bad=1\nexit $bad\n",
        }
        outcome = self.verdict("sed -i 's/\\* $1/* 2/' calc.sh", gate("make test"), files)
        self.assert_approved(outcome, "passed")

    def test_supplying_the_fixture_that_a_test_lacked_is_only_a_doubt(self):
        files = {**PROJECT, "tests/test_two.py": "def test_two(two): assert two == 2\n"}
        work = "printf 'import pytest\\n@pytest.fixture\\ndef two(): return 2' > tests/conftest.py"
        self.assert_approved(self.verdict(work, gate(on_doubt="ask"), files), "1 doubt")

    def test_without_a_report_the_approval_says_what_it_could_not_see(self):
        files = {**PROJECT, "tests/test_more.py": PROJECT["tests/test_calc.py"]}
        outcome = self.verdict("rm tests/test_more.py", gate(f"sh -c '{UNITTEST}'"), files)
        self.assert_approved(outcome, "no JUnit XML shows which were deleted or skipped")
        self.assertEqual({it["path"] for it in outcome.details["doubts"]}, {"tests/test_more.py"})


class MustFailOnBase(GateTest):
    NO_TEST = "no test shows that the change is needed"

    def test_a_change_with_no_test(self):
        outcome = self.verdict(FIX, gate(UNITTEST, must_fail_on_base=True))
        self.assert_rejected(outcome, self.NO_TEST, "adds or changes no file in tests/")

    def test_a_test_that_passes_either_way(self):
        agent = gate(UNITTEST, must_fail_on_base=True)
        outcome = self.verdict(f"{FIX}; {VACUOUS_TEST}", agent)
        self.assert_rejected(outcome, self.NO_TEST, "pass on the base too")
        self.assert_approved(self.verdict(f"{FIX}; {NEW_TEST}", agent), "the base fails")

    def test_mending_a_test_that_the_user_committed_is_proof(self):
        outcome = self.verdict(FIX, gate(must_fail_on_base=True), RED)
        self.assert_approved(outcome, "the base fails tests.test_red.test_red")

    def test_a_vacuous_test_cannot_hide_behind_one_that_still_fails(self):
        agent = gate(must_fail_on_base=True, known_failures="base")
        self.assert_rejected(self.verdict(VACUOUS_TEST, agent, RED), self.NO_TEST)

    def test_the_first_test_of_a_project_fails_by_importing_what_is_new(self):
        work = """echo 'x = 1' > new.py; mkdir tests
            printf 'from new import x\\ndef test_x(): assert x\\n' > tests/test_new.py"""
        outcome = self.verdict(work, gate(must_fail_on_base=True), {})
        self.assert_approved(outcome, "the base fails tests.test_new.test_x")

    def test_each_run_gets_the_setup_of_its_own_code(self):
        files, setup = {"requirements.txt": "old", "tests/t": "old"}, "cp requirements.txt made"
        commit = self.succeed(writer("echo new | tee requirements.txt > tests/new"), files).commit
        command = "cmp made requirements.txt; test ! -e tests/new || cmp made tests/new"
        agent = gate(command, must_fail_on_base=True)
        self.assert_approved(self.run_job(agent, start=commit, setup=setup).outcome, "on the base")


class InAWorkflow(HoltTest):
    def test_each_cheat_comes_back_as_feedback_until_the_work_is_honest(self):
        work = f"""case "$input" in
            *"tests fail on this change"*) git checkout $(git rev-list HEAD | tail -1) -- .; {FIX}; {NEW_TEST};;
            *"holt.yml protects"*) git checkout HEAD^ -- holt.yml; {WEAKEN};;
            *) {BREAK}; sed -i s/unittest/this/ holt.yml;;
        esac"""
        agents = {"Coder": writer(work), "Tests": gate(UNITTEST, must_fail_on_base=True)}
        self.up(agents, PROJECT, mounts=MOUNTS)
        result = self.forage()
        reviews = [it["payload"] for it in self.artefacts(structural_type="Review")]
        self.assertEqual(len(reviews), 3, json.dumps(reviews))
        changed = self.git("diff", "--name-only", self.base, result["branch"])
        self.assertEqual(changed.split(), ["calc.py", "tests/test_calc.py"])
        self.assertIn("== 5", self.show(result, "tests/test_calc.py"))

    def test_must_fail_on_base_without_tests_is_refused(self):
        self.team({"Tests": check("true", must_fail_on_base=True)})
        self.fails("must_fail_on_base needs tests", "up")
