import unittest

from report import report


class Test(unittest.TestCase):
    def test_both_figures_are_there(self):
        self.assertEqual(report("to be or not to be"), "1 min; to, be, or")
