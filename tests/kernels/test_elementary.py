import math
from decimal import Decimal

import numpy as np
import pytest

from fitstudy_kernels.elementary import exp, log, sigmoid


def compute_max_ulp_error(actual_values, expected_values):
    return max(
        abs(Decimal(actual) - expected) / Decimal(math.ulp(float(expected)))
        for actual, expected in zip(actual_values, expected_values, strict=True)
    )


@pytest.mark.parametrize("limit", [1e-8, 1, 30, 700])
def test_exp_is_within_one_ulp(limit):
    x = np.random.default_rng(0).uniform(-limit, limit, 2000)
    assert compute_max_ulp_error(exp(x), [Decimal(value).exp() for value in x]) < 1


@pytest.mark.parametrize("limit", [1e-8, 1, 30, 700])
def test_log_is_within_one_ulp(limit):
    x = np.exp(np.random.default_rng(0).uniform(-limit, limit, 2000))
    assert compute_max_ulp_error(log(x), [Decimal(value).ln() for value in x]) < 1


def test_special_values_follow_ieee_754():
    np.testing.assert_equal(exp([-np.inf, -800, 0, 800, np.nan]), [0, 0, 1, np.inf, np.nan])
    np.testing.assert_equal(log([-1, 0, 1, np.inf, np.nan]), [np.nan, -np.inf, 0, np.inf, np.nan])
    assert log(5e-324) == math.log(5e-324)
    np.testing.assert_equal(sigmoid(np.array([-1e4, 0, 1e4])), [0, 0.5, 1])
