import re
import shlex
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from holt import api, plugins, testing
from holt.cli.app import HoltApp
from tests.api.base import PluginTest, example

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs/plugins.md").read_text()
BROKEN = {
    "asserts": "assert False, 'no'",
    "exits": "raise SystemExit(0)",
    "interrupts": "raise KeyboardInterrupt",
    "noisy": "print('noise'); import no_such_module",
    "unparsable": "def (",
    "shapeless": "It = 3",
    "stillborn": "from holt.api import Command\nclass It(Command):\n"
    "    def add_arguments(self, parser): raise SystemExit(0)\n"
    "    def take_action(self, args): pass",
}
PLAIN_CLIFF = """
from cliff.show import ShowOne
class It(ShowOne):
    "Say where we are."
    def take_action(self, args):
        return ["root"], [str(self.app.context.workspace.root)]
"""


class ThirdParties(PluginTest):
    def test_the_example_installs_with_pip_and_passes_its_own_test(self):
        source = shutil.copytree(ROOT / "examples/plugin", self.project._scratch / "source")
        offline = ("--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check")
        shutil.copy(source / "test_example.py", self.project.root)
        for argv in (["pip", "install", *offline, "--target", self.site, source], ["unittest"]):
            done = self.project._expect(self.project._run([sys.executable, "-m", *argv]), 0)
        self.assertIn("Ran 1 test", done.stderr)

    def test_the_guides_first_command_works(self):
        code = example("class Goals")
        self.install({"holt_goals": code}, "[holt.cli]\ngoals = holt_goals:Goals\n")
        board = self.project.up()
        board.post(api.Artefact(type="GoalDefined", payload="first"))
        self.assertEqual([row["title"] for row in self.project.json("goals")], ["first"])

    def test_bad_plugins_are_named_and_harm_nothing_else(self):
        lines = [f"{name} = odd_{name}:It" for name in BROKEN]
        lines += [f"{name} = odd_plain:It" for name in ("where_am_i", "list", "help", "complete")]
        modules = {f"odd_{name}": code for name, code in {**BROKEN, "plain": PLAIN_CLIFF}.items()}
        drivers = "\n[holt.drivers]\ncheck = odd_plain:It\nodd = odd_exits:It\n"
        self.install(modules, "[holt.cli]\n" + "\n".join(lines) + drivers)
        holt = self.project.holt

        rows = [it for it in self.project.json("plugins") if it["distribution"] == "odd-plugins"]
        errors = {it["name"]: it["error"] for it in rows}
        self.assertEqual({it["version"] for it in rows}, {"2.5"})
        self.assertIsNone(errors.pop("where am i"))
        self.assertEqual(set(errors), {*BROKEN, "list", "help", "complete", "check", "odd"})
        self.assertTrue(all(errors.values()), errors)
        self.assertIn("AssertionError: no", errors["asserts"])
        self.assertIn("taken by a built-in", errors["list"])

        overview = holt("--help")
        self.assertRegex(overview.stdout, r"where am i +Say where we are \(odd-plugins\)")
        self.assertIn("forage", overview.stdout)
        for name in (*BROKEN, "list"):
            self.assertIn(f"plugin '{name}' (odd-plugins)", overview.stderr)
        script = holt("complete").stdout
        subprocess.run(["bash", "-n"], input=script, text=True, check=True)
        self.assertIn(" forage ", script)
        self.assertEqual(holt("complete", "--prefix=x--", "--words", "noisy").stdout, "")
        self.assertEqual(self.project.json("list"), [])
        self.assertEqual(self.project.json("where", "am", "i"), {"root": str(self.project.root)})
        self.assertIn("plugin 'exits' could not be loaded", holt("exits", status=1).stderr)
        self.assertIn("holt where am i", holt("where", status=2).stderr)


class Manual(unittest.TestCase):
    def test_the_guide_names_all_that_is_public(self):
        spans = " ".join(re.findall(r"`([^`\n]+)`", GUIDE + (ROOT / "docs/python.md").read_text()))
        known, missing = set(re.findall(r"\w+", spans)), []
        for module in (api, testing):
            for name in module.__all__:
                public = getattr(module, name)
                members = {*vars(public), *getattr(public, "__annotations__", ())}
                missing += [
                    f"{name}.{member}"
                    for member in (name, *sorted(members))
                    if not member.startswith(("_", "test_")) and member not in {*known, "setUp"}
                ]
        self.assertEqual(missing, [])

    def test_every_command_is_documented_and_has_examples_that_parse(self):
        manual, app = (ROOT / "docs/commands.md").read_text(), HoltApp()
        for name, entry in plugins.available(plugins.COMMANDS).items():
            if not plugins.is_built_in(entry):
                continue
            with self.subTest(name):
                self.assertRegex(manual, rf"`(holt )?{name}[ `]")
                command, parser, _ = app.build_command(name.split())
                self.assertRegex(parser.format_help(), rf"(?s)examples:.*holt {name}")
                for line in command.examples:
                    if line.startswith(f"holt {name}"):
                        words = shlex.split(re.split(r" [|<>&#]", line)[0])
                        parser.parse_args(words[1 + len(name.split()) :])
