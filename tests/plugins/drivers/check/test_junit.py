import os
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from holt_plugins.drivers.check import junit
from holt_plugins.drivers.check.results import Status, numbered

REPORT = """<testsuites xmlns="urn:any"><testsuite><testsuite>
  <testcase classname="a" name="pässes"><system-out><error/></system-out></testcase>
  <testcase classname="a" name="fails"><failure/></testcase>
  <testcase classname="a" name="fails"/>
  <testcase name="skipped"><skipped/></testcase>
  <testcase name="disabled" status="notrun"/>
</testsuite></testsuite></testsuites>"""


class Reading(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.complaints = []

    def read(self, data):
        (self.folder / "r.xml").write_bytes(data)
        paths = [path for path, _ in junit.xml_files([self.folder])]
        return numbered(junit.read(paths, self.complaints.append))

    def test_statuses_in_each_encoding(self):
        expected = {
            "a.pässes": Status.PASSED,
            "a.fails": Status.FAILED,
            "a.fails #2": Status.PASSED,
            "skipped": Status.SKIPPED,
            "disabled": Status.SKIPPED,
        }
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            self.assertEqual(self.read(REPORT.encode(encoding)), expected)

    def test_other_xml_pipes_and_links_are_passed_over(self):
        os.mkfifo(self.folder / "pipe.xml")
        (self.folder / "elsewhere").write_text(REPORT)
        (self.folder / "link.xml").symlink_to("elsewhere")
        self.assertEqual(
            (self.read(b"<coverage><testcase/></coverage>"), self.complaints), ({}, [])
        )

    def test_a_hostile_or_damaged_report_counts_as_none(self):
        for data, why in (
            (f'<!DOCTYPE x [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]>{REPORT}', "declares an entity"),
            (f'<!DOCTYPE x [<!ENTITY a SYSTEM "elsewhere">]>{REPORT}', "declares an entity"),
            (f'<?xml version="1.0" encoding="nonsense"?>{REPORT}', "encoding"),
            (REPORT[:-30], "line"),
            (REPORT + " " * 2000, "larger than"),
        ):
            with self.subTest(why), mock.patch.object(junit, "MAX_REPORT_BYTES", 1000):
                self.assertEqual(self.read(data.encode()), {})
                self.assertIn(why, self.complaints.pop())
