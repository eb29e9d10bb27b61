"""Paired comparisons of models."""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import Literal

import numpy as np

from fitstudy.evaluation.results import Comparison
from fitstudy.metrics.base import MetricSpec
from fitstudy.statistics.hypothesis_tests import PairedTest, adjust_p_values
from fitstudy.statistics.ratio_estimator import RatioEstimator


def compare_on_rows(
    metric: MetricSpec,
    clusterings: Sequence[np.ndarray | None],
    first: RatioEstimator,
    second: RatioEstimator,
) -> PairedTest:
    """Test two estimators of the same rows under each clustering, and return the weakest result."""
    tests = (
        metric.compare_estimators(first.aggregate_clusters(each), second.aggregate_clusters(each))
        for each in clusterings
    )
    return max(tests, key=lambda test: test.p_value)


def compare_all_pairs[Scored](
    split: Literal["test", "cv"],
    models: Mapping[str, Scored],
    run_test: Callable[[Scored, Scored], PairedTest],
) -> list[Comparison]:
    """Apply `run_test` to the values of each pair of `models`, which are in the order of rank."""
    pairs = list(combinations(models, 2))
    tests = [run_test(models[first], models[second]) for first, second in pairs]
    adjusted_p_values = adjust_p_values([test.p_value for test in tests])
    return [
        Comparison(first=first, second=second, split=split, adjusted_p_value=p, **test._asdict())
        for (first, second), test, p in zip(pairs, tests, adjusted_p_values, strict=True)
    ]
