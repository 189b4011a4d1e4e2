import unittest

from stats import median


class Median(unittest.TestCase):
    def test_odd_count(self):
        self.assertEqual(median([5, 1, 2]), 2)

    def test_even_count(self):
        self.assertEqual(median([4, 1, 3, 2]), 2.5)
