import unittest

from words import words


class Test(unittest.TestCase):
    def test_case_and_punctuation_are_dropped(self):
        self.assertEqual(words("Go, go!"), ["go", "go"])
