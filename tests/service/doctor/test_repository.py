from holt.config.loader import load_config
from holt.service.doctor import repository
from holt.workspace.repository import Workspace
from tests.support import HoltTest, check


class Repository(HoltTest):
    def found(self, examine, **gates):
        self.team(gates)
        with self.project.entered():
            findings = examine(Workspace.find(self.root), load_config(self.root))
            return {(it.check, it.status): it.detail for it in findings}

    def test_hooks_are_named_until_a_gate_runs_them(self):
        self.assertEqual(self.found(repository.check_hooks, Tests=check("true")), {})
        self.git("config", "core.hooksPath", "hooks")
        self.project.write({"hooks/commit-msg": "#!/bin/sh\n", ".pre-commit-config.yaml": ""})
        found = self.found(repository.check_hooks, Tests=check("true"))
        self.assertRegex(found["hooks", "warning"], "commit-msg hook and .*pre-commit-config")
        found = self.found(repository.check_hooks, Tests=check("pre-commit run; hooks/commit-msg"))
        self.assertEqual(list(found), [("hooks", "ok")])

    def test_a_check_with_no_tests_or_with_paths_that_name_nothing(self):
        gates = {
            "Bare": check("true"),
            "Lost": check("true", tests=["t/"], paths=["nowhere/"]),
            "Sound": check("true", tests=["t/"], paths=["README"]),
        }
        self.assertEqual(
            list(self.found(repository.check_patterns, **gates)),
            [("tests of Bare", "warning"), ("paths of Lost", "warning")],
        )

    def test_a_filter_that_jobs_do_not_run(self):
        self.git("config", "filter.crypt.clean", "cat")
        self.team({"Tests": check("true")}, {".gitattributes": "key filter=crypt\n", "key": "k"})
        (found,) = (it for it in self.json("doctor") if it["check"] == "checkout")
        self.assertEqual(found["status"], "warning")
        self.assertIn("crypt", found["detail"])
