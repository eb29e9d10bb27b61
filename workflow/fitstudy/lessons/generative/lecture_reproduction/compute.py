"""A replay of the lecture's arithmetic, including its two errors.

The Normal covariance is centered on the Water mean, and a singular covariance is inverted.
"""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from fitstudy.lessons.common.pokemon_dataset import STATS
from fitstudy.lessons.generative.reference_gaussian import (
    ReferenceGaussian,
    build_covariance_claims,
    compute_ellipse,
    compute_log_densities_by_order,
    compute_log_odds,
    fit_gaussian,
    replace_with_pooled_covariance,
)
from fitstudy.lessons.generative.water_study import (
    LECTURE_HYPERPARAMETERS,
    MODEL_TITLES,
    NORMAL,
    SIX_STATS,
    TWO_STATS,
    WaterStudy,
)
from fitstudy.lessons.inputs import LessonInputs
from fitstudy.lessons.published_values import load_published_values
from fitstudy.lessons.serialization import LessonResult
from fitstudy_kernels.elementary import log, sigmoid

_NO_INVERSE = -1  # the correct count of a column order in which the inversion fails


def compute_results(inputs: LessonInputs) -> LessonResult:
    """Return the replays on two and on seven stats, the replayed values and the claims replay.*."""
    study = WaterStudy(inputs)
    two_stats, seven_stats = _replay_two_stats(study), _replay_seven_stats(study)
    replays = two_stats.pop("replays")
    replays["story.qda2"] = two_stats["step"]["replayed_count"] / study.test_row_count
    claims = {"replay." + name.removeprefix("story."): value for name, value in replays.items()}
    # The lecture used one table for both steps, so one column order must give both values.
    if seven_stats["matching_orders"]:
        for name, step in seven_stats["steps"].items():
            replays[f"story.{name}"] = step["published_count"] / study.test_row_count
    return {
        "two_stats": two_stats,
        "seven_stats": seven_stats,
        "test_row_count": study.test_row_count,
        "claims": claims,
        "replays": replays,
    }


def fit_miscentered_gaussians(
    study: WaterStudy, stats: tuple[str, ...]
) -> tuple[ReferenceGaussian, ReferenceGaussian]:
    """Return the Normal and Water Gaussians of `stats`, both centered on the Water mean."""
    normal_rows, water_rows = study.get_training_rows(stats)
    water = fit_gaussian(water_rows)
    return fit_gaussian(normal_rows, center=water.mean), water


def _replay_two_stats(study: WaterStudy) -> LessonResult:
    gaussians = fit_miscentered_gaussians(study, TWO_STATS)
    normal_rows = study.get_training_rows(TWO_STATS)[NORMAL]
    normal_fits = {"correct": fit_gaussian(normal_rows), "replayed": gaussians[NORMAL]}
    x, is_water = study.get_test_rows(TWO_STATS)
    replayed_count = int(((compute_log_odds(gaussians, x) > 0) == is_water).sum())
    replays = build_covariance_claims("normal", normal_fits["replayed"])
    published = load_published_values()
    return {
        "step": {**_describe_step(study, "qda2"), "replayed_count": replayed_count},
        "entries": [
            {"published": published[name].printed, "replayed": replays[name], "correct": correct}
            for name, correct in build_covariance_claims("normal", normal_fits["correct"]).items()
        ],
        "entries_agree": all(
            published[name].is_equal_as_printed(value) for name, value in replays.items()
        ),
        "points": normal_rows.T,
        "ellipses": {name: compute_ellipse(fit, 2) for name, fit in normal_fits.items()},
        "boundary": _compute_replayed_boundary(study, gaussians),
        "replays": replays,
    }


def _compute_replayed_boundary(
    study: WaterStudy, gaussians: Sequence[ReferenceGaussian]
) -> LessonResult:
    """Return the serialized decision boundary of `gaussians`, on the grid of the correct QDA."""
    boundary = study.compute_posterior_map("qda")["boundary"]
    x, y = np.meshgrid(boundary["x"], boundary["y"])
    log_odds = compute_log_odds(gaussians, np.column_stack([x.ravel(), y.ravel()])).reshape(x.shape)
    return {
        **boundary,
        "predicted": (log_odds > 0).astype(int),
        "probability": sigmoid(log_odds).round(4),
    }


def _replay_seven_stats(study: WaterStudy) -> LessonResult:
    column_orders = np.array(list(permutations(range(len(STATS)))))
    gaussians = fit_miscentered_gaussians(study, STATS)
    pooled_gaussians = replace_with_pooled_covariance(*gaussians)
    counts = {
        "qda7": _count_correct_by_order(study, gaussians, column_orders),
        "lda7": _count_correct_by_order(study, pooled_gaussians, column_orders),
    }
    steps = {name: _describe_step(study, name) | _summarize_counts(counts[name]) for name in counts}
    is_match = np.all([counts[name] == steps[name]["published_count"] for name in counts], axis=0)
    x = np.vstack(study.get_training_rows(STATS))
    return {
        "stats": STATS,
        "order_count": len(column_orders),
        "steps": steps,
        "matching_orders": column_orders[is_match].tolist(),
        "inconsistent_total_count": int((x[:, 0] != x[:, 1:].sum(axis=1)).sum()),
        "six_stat_correct_counts": {
            name: study.count_correct(
                study.fit_model(LECTURE_HYPERPARAMETERS[name].kind, SIX_STATS)
            )
            for name in counts
        },
    }


def _count_correct_by_order(
    study: WaterStudy, gaussians: Sequence[ReferenceGaussian], column_orders: np.ndarray
) -> np.ndarray:
    """Return the number of correct test rows for each column order, or `_NO_INVERSE`."""
    x, is_water = study.get_test_rows(STATS)
    normal_scores, water_scores = (
        compute_log_densities_by_order(gaussian, x, column_orders) + log(gaussian.row_count)
        for gaussian in gaussians
    )
    is_finite = (np.isfinite(normal_scores) & np.isfinite(water_scores)).all(axis=1)
    correct_counts = ((water_scores > normal_scores) == is_water).sum(axis=1)
    return np.where(is_finite, correct_counts, _NO_INVERSE)


def _describe_step(study: WaterStudy, model_name: str) -> LessonResult:
    """Return the published and the correct accuracy of `model_name`, as counts of test rows.

    "published_count" is None if no count of the test rows rounds to the published accuracy.
    """
    published = load_published_values()[f"story.{model_name}"]
    nearest_count = round(float(published.printed) * study.test_row_count)
    is_attainable = published.is_equal_as_printed(nearest_count / study.test_row_count)
    return {
        "title": MODEL_TITLES[model_name],
        "published": float(published.printed),
        "published_count": nearest_count if is_attainable else None,
        "correct_count": study.get_accuracy(model_name)["correct_count"],
    }


def _summarize_counts(correct_counts: np.ndarray) -> LessonResult:
    """Return the histogram of `correct_counts`, and the number of failed inversions."""
    has_failed = correct_counts == _NO_INVERSE
    values, order_counts = np.unique(correct_counts[~has_failed], return_counts=True)
    return {
        "replayed_counts": values,
        "order_counts": order_counts,
        "failure_count": int(has_failed.sum()),
    }
