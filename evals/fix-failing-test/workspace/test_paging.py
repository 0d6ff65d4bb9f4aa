import unittest

from paging import page_count


class PageCount(unittest.TestCase):
    def test_partly_filled_last_page(self):
        self.assertEqual(page_count(25, 10), 3)

    def test_full_last_page(self):
        self.assertEqual(page_count(20, 10), 2)
