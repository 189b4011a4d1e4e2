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
        self.assertEqual({str(key) for key in schema.TOP} - set(data), {"forge"})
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
                "holt.yml:5: agents.Coder.bids: 'exclusiv' is not one of review, claim, exclusive, "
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
