import unittest

from report import report


class Test(unittest.TestCase):
    def test_an_empty_text_says_so(self):
        self.assertEqual(report(""), "0 min; no words")
