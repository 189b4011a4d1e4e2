"""The gates that `init` writes, at work."""

import json
import shutil
import subprocess
import unittest

import yaml

from holt.config.loader import load_config
from tests.plugins.detection.base import package_json
from tests.support import HoltTest, writer

UNITTEST = """import unittest, calc
class T(unittest.TestCase):
    def test_it(self):
        self.assertEqual(calc.TWO, 2)
"""


class RealTeam(HoltTest):
    def init(self, files, *flags):
        self.project.commit(files)
        self.said = self.holt("init", "--agent", "claude", *flags).stderr
        return yaml.safe_load((self.root / "holt.yml").read_text())

    def start_with(self, script, files):
        """Start init's team, with a script for the coder and no reviewer."""
        top = self.init(files)
        gates = {name: it for name, it in top.pop("agents").items() if it["driver"] == "check"}
        self.up(
            {"Coder": writer(script), **gates}, **top, orchestrator={"max_review_iterations": 1}
        )

    def verdicts(self):
        self.holt("forage", "--wait", "--goal", "do it", status=None)
        return {it["produced_by_role"]: it for it in self.artefacts(structural_type="Review")}

    def test_its_gate_guards_the_tests_and_asks_about_doubts(self):
        gate = self.init({"calc.py": "TWO = 2", "test_calc.py": UNITTEST})["agents"]["Tests"]
        self.assertEqual((gate["tests"], gate["on_doubt"]), (["test_*.py"], "ask"))

    def test_in_a_monorepo_only_the_changed_projects_gate_applies(self):
        project = {"setup.cfg": "", "calc.py": "TWO = 2", "test_calc.py": UNITTEST}  # fmt: skip
        files = {f"{folder}/{name}": text for folder in ("a", "b [x]'s") for name, text in project.items()}  # fmt: skip
        files["a/calc.py"] = "TWO = 1"  # its gate would fail, if it ran
        self.start_with('echo "TWO = 3" > "b [x]\'s/calc.py"', files)
        found = self.verdicts()
        self.assertEqual(found["Tests-a"]["payload"], "{}")
        self.assertIn("3 != 2", found["Tests-b-x-s"]["payload"])

    @unittest.skipUnless(shutil.which("npm"), "needs Node")
    def test_node_tests_what_the_change_builds(self):
        self.env.update(npm_config_offline="true", npm_config_update_notifier="false")
        files = {
            "package.json": package_json("node dist/a.js", {"prepare": "mkdir -p dist; cp src/a.js dist"}),
            "src/a.js": "",
            ".gitignore": "dist\n",
        }  # fmt: skip
        self.start_with("echo '(' > src/a.js", files)
        self.assertIn("SyntaxError", self.verdicts()["Tests"]["payload"])

    def test_each_image_runs_only_its_own_projects_setup(self):
        team = self.init(
            {"a/Cargo.toml": "", "b/package.json": package_json()}, "--sandbox", "docker"
        )
        self.project.write({f"../bin/{it}": f"#!/bin/sh\necho {it} ${{PWD##*/}}" for it in ("cargo", "npm")})  # fmt: skip
        for gate, ran in {"Tests-a": "cargo a\n", "Tests-b": "npm b\n"}.items():
            env = dict(it.split("=") for it in team["agents"][gate]["environment"])
            shell = ["/bin/sh", "-ec", team["setup"]]
            env["PATH"] = f"{self.scratch}/bin"
            self.assertEqual(subprocess.check_output(shell, cwd=self.root, env=env, text=True), ran)

    def test_a_team_for_kubernetes_loads_and_every_agent_has_an_image(self):
        files = {"package.json": package_json()}
        for flags, image in (((), "^node:"), (("--image", "example.test/dev:3"), "/dev:3$")):
            self.init({**files, "flags": str(flags)}, "--force", "--sandbox", "kubernetes", *flags)
            agents = load_config(self.root, self.fail).agents
            self.assertEqual(list(agents), ["Coder", "Tests", "Reviewer"])
            for agent in agents.values():
                self.assertEqual(agent.sandbox, "kubernetes")
                self.assertRegex(agent.image, image)

    def test_pre_commit_is_offered_and_written_when_asked_for(self):
        self.fails("there is no .pre-commit", "init", "--agent", "claude", "--pre-commit")
        team = self.init({".pre-commit-config.yaml": json.dumps({"repos": []})})
        self.assertEqual(list(team["agents"]), ["Coder", "Reviewer"])
        self.assertEqual(team["agents"]["Coder"]["max_concurrent"], 1)
        self.assertIn("--pre-commit", self.said)
        team = self.init({}, "--force", "--pre-commit")
        self.assertIn("pre-commit run", team["agents"]["Hooks"]["command"])
        self.assertIn("install-hooks", team["setup"])
