"""Runs the tests of this folder at the same time, since each mostly waits for its consumer group.

Arguments choose the tests whose names contain them.
"""

import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def cases(suite):
    for each in suite:
        yield from cases(each) if isinstance(each, unittest.TestSuite) else [each]


class Together(unittest.TestSuite):
    def run(self, result, debug=False):
        with ThreadPoolExecutor(self.countTestCases()) as pool:
            list(pool.map(lambda case: case(result), self))
        return result


found = cases(unittest.defaultTestLoader.discover(str(Path(__file__).parent), "*_test.py"))
chosen = [case for case in found if any(word in case.id() for word in sys.argv[1:] or [""])]
sys.exit(not unittest.TextTestRunner().run(Together(chosen)).wasSuccessful())
