from fractions import Fraction

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.signal import lfilter
from scipy.special import expit, ndtr

from fitstudy.dataset import Column, Dataset, Table
from fitstudy.models import standard_errors
from fitstudy.models.coefficients import summarize_coefficients
from fitstudy.models.fitting import fit_model
from fitstudy.models.registry import parse_hyperparameters
from fitstudy.models.training_set import TrainingSet


def summarize_arrays(kind, x, y, positive_class=None, groups=None, time_order=None, **options):
    table = Table(tuple(Column(f"x{index}") for index in range(x.shape[1])), x)
    classes = () if kind == "linear" else tuple("abc"[: int(y.max()) + 1])
    dataset = Dataset(table, list(table.column_indices), y, classes, groups, time_order)
    training_set = TrainingSet(dataset, np.arange(len(y)))
    model = fit_model(training_set, parse_hyperparameters({"kind": kind, **options}))
    return summarize_coefficients(model, training_set, positive_class)


def get_fields(summary, *names):
    rows = [[getattr(each, name) for name in names] for each in summary.coefficients]
    return np.array(rows, float).squeeze()


def simulate_rows(kind, design, rng, row_count=400):
    """Return x, y and the dataset's options, for the true coefficients 0, 0.5 and 0."""
    noise, options = rng.normal(size=(3, row_count)), {}
    if design == "grouped":
        options["groups"] = groups = rng.permutation(row_count) // 8
        noise = (noise + rng.normal(size=(3, row_count // 8))[:, groups]) / np.sqrt(2)
    elif design == "autocorrelated":
        options["time_order"] = np.arange(row_count)
        noise = lfilter([np.sqrt(1 - 0.8**2)], [1, -0.8], noise)
        noise[1] = np.linspace(-1, 1, row_count)  # a trend
    x = noise[:2].T.copy()
    if kind == "linear":
        return x, 0.5 * x[:, 0] + noise[2], options
    return x, 1.0 * (ndtr(noise[2]) < expit(0.5 * x[:, 0])), options


@pytest.mark.parametrize("design", ["independent", "grouped"])
@pytest.mark.parametrize(("kind", "reference"), [("linear", sm.OLS), ("logistic", sm.Logit)])
def test_intervals_match_statsmodels(monkeypatch, kind, reference, design):
    monkeypatch.setattr(standard_errors, "_CHUNK_SIZE", 100)  # groups span several chunks
    x, y, options = simulate_rows(kind, design, np.random.default_rng(0))
    x += 5
    summary = summarize_arrays(kind, x, y, degree=2, interactions=False, **options)
    terms = sm.add_constant(np.column_stack([x, x**2]))
    robust = {"cov_type": "cluster", "cov_kwds": options, "use_t": True} if options else {}
    expected = reference(y, terms).fit(**robust)
    np.testing.assert_allclose(get_fields(summary, "std_error"), expected.bse, 1e-6)
    np.testing.assert_allclose(get_fields(summary, "low", "high"), expected.conf_int(), 1e-6)
    standardized = [np.nan, *(expected.params * terms.std(axis=0))[1:]]
    np.testing.assert_allclose(get_fields(summary, "standardized_value"), standardized, 1e-6)
    assert ("over 50 groups" in summary.standard_error_method) == (design == "grouped")


def test_clustered_multiclass_errors_match_binary_fits_and_statsmodels(make_blobs):
    x, y = make_blobs(300, 2, 3)
    groups = np.arange(300) // 4
    one_vs_rest = summarize_arrays("logistic", x, y, groups=groups, multiclass="one_vs_rest")
    binary = [summarize_arrays("logistic", x, 1 * (y == k), groups=groups) for k in range(3)]
    expected = np.concatenate([get_fields(each, "std_error") for each in binary])
    np.testing.assert_allclose(get_fields(one_vs_rest, "std_error"), expected, 1e-6)

    fit = sm.MNLogit(y, sm.add_constant(x)).fit(cov_type="cluster", cov_kwds={"groups": groups})
    centering = np.kron((np.eye(3) - 1 / 3)[:, 1:], np.eye(3))
    expected = np.sqrt(np.diag(centering @ fit.cov_params() @ centering.T))
    softmax = summarize_arrays("logistic", x, y, groups=groups)
    np.testing.assert_allclose(get_fields(softmax, "std_error"), expected, 1e-6)


@pytest.mark.parametrize(("positive_class", "index"), [("a", 0), ("b", 1), (None, 1)])
def test_odds_ratios_describe_the_positive_class(make_blobs, positive_class, index):
    x, y = make_blobs(200, 2, 2)
    coefficients = summarize_arrays("logistic", x, y, positive_class).coefficients
    expected = sm.Logit(y == index, sm.add_constant(x)).fit()
    assert {each.class_name for each in coefficients} == {"ab"[index]}
    np.testing.assert_allclose(
        [list(each.odds_ratio.model_dump().values()) for each in coefficients],
        np.exp(np.column_stack([expected.params, expected.conf_int()])),
        1e-6,
    )


def test_penalized_odds_ratio_has_no_interval_and_overflow_has_no_value(make_blobs):
    x, y = make_blobs(200, 2, 2)
    summary = summarize_arrays("logistic", x * [1, 1e-9], y, l2=1)
    _, ordinary, huge = summary.coefficients
    assert ordinary.odds_ratio.value == pytest.approx(np.exp(ordinary.value))
    assert ordinary.odds_ratio.low is huge.odds_ratio is summary.standard_error_method is None


def test_separable_rare_level_leaves_the_other_standard_errors(make_blobs):
    x, y = make_blobs(300, 2, 2)
    is_rare = np.isin(np.arange(300), [1, 3])
    summary = summarize_arrays("logistic", np.column_stack([x, is_rare]), y)
    expected = sm.Logit(y[~is_rare], sm.add_constant(x[~is_rare])).fit().bse
    np.testing.assert_allclose(get_fields(summary, "std_error"), [*expected, np.nan], 1e-5)


def test_grouped_and_ordered_rows_get_the_wider_interval():
    x, y, options = simulate_rows("linear", "grouped", np.random.default_rng(1))
    time_order = np.arange(len(y))
    designs = [options, {"time_order": time_order}, {**options, "time_order": time_order}]
    grouped, ordered, both = (
        get_fields(summarize_arrays("linear", x, y, **d), "high") for d in designs
    )
    np.testing.assert_array_equal(both, np.maximum(grouped, ordered))


def test_single_group_gives_no_standard_errors():
    x, y, _ = simulate_rows("linear", "independent", np.random.default_rng(0))
    summary = summarize_arrays("linear", x, y, groups=np.zeros(len(y)))
    assert np.isnan(get_fields(summary, "std_error")).all()
    assert summary.standard_error_method is None


@pytest.mark.parametrize("design", ["independent", "grouped", "autocorrelated"])
@pytest.mark.parametrize("kind", ["linear", "logistic"])
def test_intervals_cover_the_true_coefficients(kind, design):
    rng, covered = np.random.default_rng(0), []
    for _ in range(600):
        x, y, options = simulate_rows(kind, design, rng)
        low, high = get_fields(summarize_arrays(kind, x, y, **options), "low", "high").T
        covered.append((low <= [0, 0.5, 0]) & (high >= [0, 0.5, 0]))
    assert np.mean(covered, axis=0) == pytest.approx([0.95] * 3, abs=0.03)


def test_reference_level_is_the_first_that_occurs_in_the_training_rows():
    codes = np.array([0, 1, 2, 1, 2, 1.0])
    table = Table((Column("color", ("blue", "green", "red")),), codes[:, None])
    training_set = TrainingSet(Dataset(table, ["color"], np.arange(6)), np.arange(1, 6))
    model = fit_model(training_set, parse_hyperparameters({"kind": "linear"}))
    assert summarize_coefficients(model).reference_levels == {"color": "green"}


@pytest.mark.parametrize("kind", ["lda", "logistic"])
@pytest.mark.parametrize("class_count", [2, 3])
def test_intercepts_are_correctly_rounded(fit_arrays, make_blobs, kind, class_count):
    x, y = make_blobs(200, 6, class_count)
    fit = fit_arrays(kind, x + 1e6, y)
    center = list(map(Fraction, fit.model.predictor.center))
    intercepts = [
        Fraction(row[0]) - sum(Fraction(w) * c for w, c in zip(row, center, strict=True))
        for row in fit.model.predictor.coefficients
    ]
    expected = [intercepts[1] - intercepts[0]] if class_count == 2 else intercepts
    assert fit.coefficients[:, 0].tolist() == list(map(float, expected))
