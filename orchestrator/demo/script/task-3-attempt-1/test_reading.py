import unittest

from reading import minutes


class Test(unittest.TestCase):
    def test_part_of_a_minute_counts(self):
        self.assertEqual(minutes("word " * 201), 2)
