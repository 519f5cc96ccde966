import unittest

from commonest import commonest


class Test(unittest.TestCase):
    def test_commonest_comes_first(self):
        self.assertEqual(commonest("a b B c b a", 2), ["b", "a"])
