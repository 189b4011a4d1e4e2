"""A program written against a release keeps working. Each folder here describes one release."""

import json
import unittest
from pathlib import Path

from tests.api.release import surface
from tests.api.release.tour import tour
from tests.support import HoltTest

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/surface.json"))
POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


def promised(part):
    found = [json.loads((it / "surface.json").read_text())[part].items() for it in RELEASES]
    assert found and all(found)
    return [entry for entries in found for entry in entries]


class Surface(unittest.TestCase):
    def test_public_names_take_the_same_calls(self):
        today = surface.names()
        for name, members in promised("names"):
            for member, parameters in members.items():
                with self.subTest(f"{name}.{member}"):
                    self.assertIn(member, today[name])
                    if parameters is not None:
                        self.assert_takes_the_same_calls(today[name][member], parameters)

    def assert_takes_the_same_calls(self, now, then):
        by_position = [it["name"] for it in then if it["kind"] in POSITIONAL]
        still = [it["name"] for it in now if it["kind"] in POSITIONAL]
        self.assertEqual(still[: len(by_position)], by_position)
        self.assertLessEqual({it["name"] for it in then}, {it["name"] for it in now})
        self.assertLessEqual(*({it["name"] for it in its if it["required"]} for its in (now, then)))

    def test_commands_take_the_same_arguments(self):
        today = surface.commands()
        for command, arguments in promised("commands"):
            with self.subTest(command):
                for name, then in arguments.items():
                    now = today[command][name]
                    self.assertEqual(now["takes_value"], then["takes_value"], name)
                    if now["choices"]:
                        self.assertLessEqual(set(then["choices"] or [None]), set(now["choices"]))
                needed = (today[command], arguments)
                self.assertLessEqual(*({it for it in its if its[it]["required"]} for its in needed))

    def test_holt_yml_takes_the_same_keys_and_plugins(self):
        for part in (surface.config_keys, surface.plugin_names):
            self.assertEqual(dict(promised(part.__name__)).keys() - set(part()), set())

    def test_commands_print_the_same_fields_and_exit_the_same_way(self):
        today = tour()
        for label, then in promised("tour"):
            with self.subTest(label):
                self.assertEqual(today[label]["status"], then["status"])
                self.assertEqual(set(then["fields"]) - set(today[label]["fields"]), set())


class Receipts(HoltTest):
    def test_a_releases_receipts_still_verify(self):
        for release in RELEASES:
            self.git("fetch", "--quiet", str(release / "receipts.bundle"), "+refs/*:refs/*")
            signers = ("--allowed-signers", release / "allowed_signers")
            for branch, flags, signature in (
                ("unsigned", (), "unsigned"),
                ("signed", signers, "trusted"),
            ):
                found = self.json("verify", branch, "--require", "Tests", *flags)
                self.assertEqual(
                    (found["status"], found["gates"], found["signature"]),
                    ("verified", ["Tests"], signature),
                )
