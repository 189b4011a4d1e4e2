import unittest

from benchmarks.local_model import trial


class Bugs(unittest.TestCase):
    def test_each_fails_both_suites_and_its_fix_passes_both(self):
        for name, bug in trial.BUGS.items():
            codes = (bug["code"], bug["code"].replace(*bug["fix"]))
            found = [
                trial.passes(code, bug[cases]) for code in codes for cases in ("gate", "hidden")
            ]
            self.assertEqual(found, [False, False, True, True], name)
