"""The runner must notice when engines disagree."""

import unittest

from runner.engines import Measurement
from runner.processes import BenchmarkError
from runner.report import agree, check_agreement
from runner.workloads import BY_NAME


class Agreement(unittest.TestCase):
    def test_only_the_last_digit_of_a_decimal_may_move_and_only_by_one(self) -> None:
        self.assertTrue(agree("rows=5 max=1.0000", "rows=5 max=0.9999"))
        self.assertFalse(agree("rows=5 max=1.0000", "rows=5 max=1.0002"))
        self.assertFalse(agree("rows=5 max=1.0000", "rows=6 max=1.0000"))

    def test_a_disagreement_names_the_workload_and_both_results(self) -> None:
        row = {"troupe": Measurement(1, 1, "rows=1"), "spark": Measurement(1, 1, "rows=2")}
        with self.assertRaisesRegex(BenchmarkError, "join: troupe gives 'rows=1' but spark 'rows=2'"):
            check_agreement({BY_NAME["join"]: row})


if __name__ == "__main__":
    unittest.main()
