"""A table knows which of its records may be unfinished or changed."""

import copy
import unittest

from holt.blackboard.records import Claim
from holt.blackboard.table import Table


class Tables(unittest.TestCase):
    def setUp(self):
        claims = [Claim(id=key, artefact_id="x", status="complete") for key in "cba"]
        self.table = Table({it.id: it for it in claims})
        self.table["open"] = Claim(id="open", artefact_id="y")

    def active_after(self, action):
        self.table.settle(lambda it: it.is_open)
        action(self.table)
        return {number: it.id for number, it in self.table.active().items()}

    def test_every_way_to_reach_a_record_makes_it_active(self):
        every = {0: "c", 1: "b", 2: "a", 3: "open"}
        for action, wanted in (
            (lambda it: list(it.read_only()), {3: "open"}),
            (lambda it: it.get("none"), {3: "open"}),
            (lambda it: it["b"], {1: "b", 3: "open"}),
            (lambda it: it.get("c"), {0: "c", 3: "open"}),
            (lambda it: it.having("artefact_id", "x"), every),
            (Table.values, every),
            (Table.items, every),
        ):
            self.assertEqual(list(self.active_after(action).items()), list(wanted.items()))

    def test_an_index_takes_in_later_records_and_a_copy_is_whole(self):
        self.assertEqual([it.id for it in self.table.having("artefact_id", "y")], ["open"])
        self.table["later"] = Claim(id="later", artefact_id="y")
        for table in (self.table, copy.deepcopy(self.table)):
            self.assertEqual([it.id for it in table.having("artefact_id", "y")], ["open", "later"])
