import dataclasses
import json
import unittest

from holt import formats
from holt.config.model import Config
from tests.blackboard.test_saved_instance import RECORD


class Formats(unittest.TestCase):
    def test_an_attribute_can_be_renamed_only_with_its_format(self):
        renamed = dataclasses.make_dataclass("Renamed", [("new_name", int)])
        self.assertRaisesRegex(TypeError, "new_name", formats.declare, renamed, "old_name")
        formats.declare(renamed, "old_name=new_name")
        self.assertEqual(formats.encode(renamed(3)), {"old_name": 3})
        self.assertEqual(formats.decode(renamed, {"old_name": 3}), renamed(3))

    def test_a_configuration_of_format_1_keeps_its_digest(self):
        lines = map(json.loads, RECORD.read_text().splitlines())
        saved = next(line for line in lines if line["record"] == "config")
        self.assertEqual(Config._from_json(json.dumps(saved["config"])).digest, saved["id"])
