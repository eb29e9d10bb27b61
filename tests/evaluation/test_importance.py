import numpy as np
import pandas as pd
import pytest

LINEAR = {"linear": {"kind": "linear"}}


def make_frame(row_count, seed=0, noise_count=1):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(row_count, noise_count))).add_prefix("noise")
    frame["strong"], frame["color"] = (
        rng.normal(size=row_count),
        rng.choice(["red", "tan"], row_count),
    )
    return frame.assign(y=2 * frame.strong + (frame.color == "tan") + rng.normal(size=row_count))


@pytest.mark.parametrize("split", [{}, "none"])
@pytest.mark.parametrize(
    ("metric", "expected"),
    # Permuting a term raises the mean squared error by twice the term's variance.
    [("rmse", [2, np.sqrt(1.5) - 1, 0]), ("r2", [8 / 5.25, 0.5 / 5.25, 0])],
)
def test_importance_matches_theory(run_study, split, metric, expected):
    run = run_study(make_frame(8000), split=split, metric=metric, models=LINEAR)
    importance = run.evaluation.importance["linear"]
    assert [each.feature for each in importance] == ["strong", "color", "noise0"]
    assert [each.estimate.value for each in importance] == pytest.approx(
        expected, rel=0.15, abs=0.01
    )
    assert importance[1].estimate.low > 0


@pytest.mark.slow
def test_importance_interval_coverage(run_study):
    """The interval is for the fitted model, whose true importance follows from its coefficients."""
    is_covered = []
    for seed in range(120):
        keys = {"features": ["strong"], "split": {"test_fraction": 0.5}, "models": LINEAR}
        run = run_study(make_frame(200, seed), cv={"folds": 2, "repeats": 1}, **keys)
        intercept, slope = (each.value for each in run.summaries.fits["linear"].coefficients)
        irreducible = 1.25 + (intercept - 0.5) ** 2
        expected = np.sqrt(irreducible + 4 + slope**2) - np.sqrt(irreducible + (2 - slope) ** 2)
        estimate = run.evaluation.importance["linear"][0].estimate
        is_covered.append(estimate.low <= expected <= estimate.high)
    print(np.mean(is_covered))
    assert np.mean(is_covered) >= 0.92


def test_wide_table_is_screened_without_losing_the_important_feature(run_study):
    models = {"ridge": {"kind": "linear", "l2": 100}}
    run = run_study(make_frame(400, noise_count=450), cv={"folds": 2, "repeats": 1}, models=models)
    importance = run.evaluation.importance["ridge"]
    assert (len(importance), importance[0].feature) == (100, "strong")


def test_partial_dependence_of_linear_model_follows_its_coefficients(run_study):
    run = run_study(make_frame(400), models=LINEAR)
    coefficients = {each.term: each.value for each in run.summaries.fits["linear"].coefficients}
    strong, color = run.evaluation.partial_dependence[:2]
    slopes = np.diff(strong.curves["y"]) / np.diff(strong.values)
    assert slopes == pytest.approx(coefficients["strong"])
    assert color.levels == ["red", "tan"]
    assert np.diff(color.curves["y"]) == pytest.approx(coefficients["color=tan"])
