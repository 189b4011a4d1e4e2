import codecs
import tempfile
import unittest
from pathlib import Path

import yaml

from holt.config import schema
from holt.config.loader import load_config
from holt.config.model import Config, expand_environment
from holt.errors import HoltError

SAMPLE = Path(__file__).parents[2] / "etc" / "holt.yml.sample"


class ConfigTest(unittest.TestCase):
    def load(self, content, name="holt.yml"):
        root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        self.warnings = []
        return load_config(root, self.warnings.append)

    def problems(self, content):
        with self.assertRaises(HoltError) as caught:
            self.load(content)
        return caught.exception.explanation.splitlines()


class Loading(ConfigTest):
    def test_the_sample_loads_and_shows_every_key(self):
        config = self.load(SAMPLE.read_text())
        self.assertEqual(self.warnings, [])
        self.assertEqual(Config._from_json(config._to_json()).digest, config.digest)
        data = yaml.safe_load(SAMPLE.read_text())
        self.assertEqual({str(key) for key in schema.TOP} - set(data), set())
        shown = {key for agent in data["agents"].values() for key in agent}
        self.assertEqual(set(schema.AGENT) - shown, {"role", "strategy", "replicas", "prompts"})

    def test_all_errors_come_at_once_with_line_and_key(self):
        problems = self.problems(
            "version: 2\nagents:\n  Coder:\n    comand: [x]\n    bids: {Goal: exclusiv}\n"
            "    timeout: soon\n    timeout: 3s\n"
        )
        self.assertEqual(
            problems,
            [
                "holt.yml:1: version: this holt reads version 1.0, not '2'",
                "holt.yml:3: agents.Coder.command: this key is required",
                "holt.yml:5: agents.Coder.bids.Goal: 'exclusiv' is not one of review, claim, exclusive, "
                "ignore (did you mean 'exclusive'?)",
                "holt.yml:6: agents.Coder.timeout: 'soon' is not a duration such as 90s, 30m or 1h30m",
                "holt.yml:7: agents.Coder.timeout: duplicate key, also on line 6",
                "holt.yml:4: agents.Coder.comand: unknown key, ignored (did you mean 'command'?)",
            ],
        )

    def test_variables_are_expanded_late_and_never_stored(self):
        config = self.load(
            "version: 1.0\nagents: {A: {command: x, bidding_strategy: claim, "
            "environment: [KEY, 'B=${KEY}/$UNSET/$$5']}}"
        )
        expanded = expand_environment(config.agents["A"], {"KEY": "secret"})
        self.assertEqual(expanded, {"KEY": "secret", "B": "secret//$5"})


CLEAN = """\
version: "1.0"
budget: {usd: 5}
agents:
  Coder:
    command: [run, café]
    environment: ["A=1", "KEY=${KEY}"]
    bids: {GoalDefined: exclusive}
    workspace: {mode: rw}
    network: none
    timeout: 30m
"""


class AsPeopleWriteIt(ConfigTest):
    def test_every_way_to_save_it_means_the_same(self):
        windows = CLEAN.replace("\n", "\r\n")
        forms = {
            "CRLF": windows,
            "CR": CLEAN.replace("\n", "\r"),
            "BOM": windows.encode("utf-8-sig"),
            "UTF-16": windows.encode("utf-16"),
            "UTF-16 BE": codecs.BOM_UTF16_BE + windows.encode("utf-16-be"),
            "UTF-16 with no BOM": windows.encode("utf-16-le"),
            "UTF-32": CLEAN.encode("utf-32"),
            "Windows-1252": windows.encode("cp1252"),
            "Ctrl-Z": windows + "\x1a",
            "document marks": f"---\n{CLEAN}---\n",
            "code fence": f"```yaml\n{CLEAN}```\n",
            "pasted indentation": CLEAN.replace("    time", "\u00a0" * 4 + "time"),
            "pasted space": CLEAN.replace("version: ", "version:\u00a0"),
            "zero-width space": CLEAN.replace("    time", "    \u200btime"),
        }
        expected = self.load(CLEAN)
        self.assertEqual(expected.agents["Coder"].command, ["run", "café"])
        self.assertEqual(self.load(CLEAN, "holt.yaml"), expected)
        for name, content in forms.items():
            with self.subTest(name):
                self.assertEqual((self.load(content), self.warnings), (expected, []))

    def test_every_way_to_spell_a_value_means_the_same(self):
        environment = '["A=1", "KEY=${KEY}"]'
        for old, new in (
            ('"1.0"', "1.0"),
            ("[run, café]", "run 'café'"),
            (environment, "{A: 1, KEY: }"),
            (environment, "[A=1, KEY]"),
            (environment, "\n      - A: 1\n      - KEY"),
            ("exclusive", "Exclusive"),
            ("rw", "ＲＷ"),
            ("none", "off"),
            ("30m", "30 minutes"),
            ("30m", "0.5h"),
            ("usd: 5", "usd: $5.00"),
            ("agents:\n  Coder:\n", "x-a: &a {timeout: 1s}\nagents:\n  Coder:\n    <<: *a\n"),
            ("    timeout: 30m", "    <<: &a {timeout: 30m}"),
        ):
            with self.subTest(new):
                self.assertEqual(self.load(CLEAN.replace(old, new)), self.load(CLEAN))

    def test_a_fault_is_named_with_its_line(self):
        for old, new, expected in (
            ("    timeout", "\ttimeout", ":10: indent with spaces"),
            ("    network", "     network", ":9: this does not fit the block from line 5"),
            ("{mode: rw}", "{mode: rw", ":8: a bracket or quote that opens here"),
            ("network: none", "network:none", ":9: a key needs a colon and then a space"),
            ("[run, café]", "echo a: b", ":5: a second `: `"),
            ("[run, café]", '"C:\\Users\\me"', ":5: a backslash is special"),
            ("[run, café]", "*.sh", ":5: `*` refers to an anchor"),
            ("[run, café]", "! grep TODO .", ":5: `!` starts a YAML tag"),
            ("[run, café]", "run\x1b", ":5: the control character '\\x1b'"),
            ("agents:", "<<<<<<< HEAD\nagents:", ":3: a merge conflict"),
            ("30m\n", "30m\n---\na: b\n", ":12: a second document"),
            ("none", "ful", ":9: agents.Coder.network: expected none, full or a list"),
            ("usd: 5", "usd: '1,5'", ":2: budget.usd: expected a number"),
            (CLEAN, "# nothing\n", ":1: the file is empty"),
        ):
            with self.subTest(new):
                self.assertIn(f"holt.yml{expected}", self.problems(CLEAN.replace(old, new))[0])

    def test_each_wrong_item_has_its_own_line(self):
        content = CLEAN.replace('["A=1", "KEY=${KEY}"]', "\n      - 1A=x\n      - B\n      - C D")
        self.assertEqual(
            self.problems(content),
            [
                "holt.yml:7: agents.Coder.environment[0]: '1A' is not a variable name",
                "holt.yml:9: agents.Coder.environment[2]: 'C D' is not a variable name",
            ],
        )

    def test_what_is_probably_a_slip_warns(self):
        self.load(CLEAN.replace("timeout", "timout").replace("[run, café]", "“run it”"))
        self.assertRegex(self.warnings[0], "^holt.yml:5: agents.Coder.command: curly quotes")
        self.assertRegex(self.warnings[1], r"^holt.yml:10: .*\(did you mean 'timeout'\?\)")

    def test_a_file_that_notepad_renamed_is_pointed_out(self):
        with self.assertRaisesRegex(HoltError, "Rename holt.yml.txt to holt.yml"):
            self.load(CLEAN, "holt.yml.txt")

    def test_what_would_exhaust_memory_is_refused(self):
        laughs = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))
        for name, content in {
            "size": "#" * 2_000_000,
            "aliases": f"a0: &a0 x\n{laughs}",
            "long text": f"a: &a {'x' * 500_000}\nb: [{'*a,' * 5000}]",
            "merges": f"a: &a {{k: v}}\nb: {{<<: [{'*a,' * 60_000}]}}",
            "depth": "[" * 200 + "]" * 200,
            "a loop": "a: &a [*a]",
        }.items():
            with self.subTest(name), self.assertRaisesRegex(HoltError, "holt.yml is too large"):
                self.load(content)
