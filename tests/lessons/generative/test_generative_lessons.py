"""Each lesson against SciPy or scikit-learn, on the bundled table and on a subsample of it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.stats import binomtest, multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB, GaussianNB

from fitstudy.lessons.generative.lecture_reproduction.compute import fit_miscentered_gaussians
from fitstudy.lessons.generative.reference_gaussian import (
    ReferenceGaussian,
    compute_log_densities_by_order,
    compute_log_odds,
    replace_with_pooled_covariance,
    transform_standard_normal,
)
from fitstudy.lessons.generative.water_study import WaterStudy

TWO_STATS = ["defense", "sp_defense"]
SIX_STATS = ["hp", "attack", "defense", "sp_attack", "sp_defense", "speed"]
SEVEN_STATS = ["total", *SIX_STATS]
TRAIN, TEST = "number < 400", "number >= 400"


@pytest.fixture(params=["generative_chapter", "subsampled_generative_chapter"])
def chapter(request):
    return request.getfixturevalue(request.param)


def fit_scipy_gaussians(chapter, stats, is_pooled=False, center_on_water=False):
    """Return (row count, SciPy distribution) for Normal and for Water."""
    train = chapter.read_water_rows(TRAIN)
    normal, water = (train[train.type1 == name][stats].to_numpy() for name in ("Normal", "Water"))
    deviations = normal - (water if center_on_water else normal).mean(axis=0)
    covariances = [deviations.T @ deviations / len(normal), np.cov(water.T, bias=True)]
    if is_pooled:
        covariances = [np.average(covariances, axis=0, weights=[len(normal), len(water)])] * 2
    return [
        (len(x), multivariate_normal(x.mean(axis=0), covariance))
        for x, covariance in zip((normal, water), covariances, strict=True)
    ]


def compute_posterior(gaussians, x):
    normal, water = (row_count * gaussian.pdf(x) for row_count, gaussian in gaussians)
    return water / (normal + water)


def is_correct(chapter, stats, **options):
    test = chapter.read_water_rows(TEST)
    posterior = compute_posterior(fit_scipy_gaussians(chapter, stats, **options), test[stats])
    return (posterior > 0.5) == (test.type1 == "Water")


def test_box_posterior_is_four_fifths(generative_chapter):
    boxes = generative_chapter.results["bayes"]["boxes"]
    assert [box["posterior"] for box in boxes] == ["4/5", "1/5"]


def test_gaussians_are_maximum_likelihood_estimates(chapter):
    result, expected = chapter.results["gaussians"], fit_scipy_gaussians(chapter, TWO_STATS)
    for actual, (row_count, gaussian) in zip(result["classes"], expected, strict=True):
        assert actual["prior"] == row_count / len(chapter.read_water_rows(TRAIN))
        assert_allclose(actual["mean"], gaussian.mean)
        assert_allclose(actual["covariance"], gaussian.cov)
        assert_allclose(actual["density_at_tirtouga"], gaussian.pdf([103, 45]))
        metric = {"metric": "mahalanobis", "VI": np.linalg.inv(gaussian.cov)}
        assert_allclose(cdist(np.transpose(actual["ellipses"][1]), [gaussian.mean], **metric), 2)
    assert_allclose(result["tirtouga"]["posterior"], compute_posterior(expected, [103, 45]))
    best_mean = result["profile"]["means"][np.argmax(result["profile"]["log_likelihoods"])]
    assert best_mean == pytest.approx(expected[1][1].mean[0])


def test_transform_standard_normal_factorizes_covariance():
    gaussian = ReferenceGaussian(1, np.array([3.0, -1]), np.array([[4.0, -1.5], [-1.5, 2]]))
    factor = transform_standard_normal(gaussian, np.eye(2)) - gaussian.mean[:, None]
    assert_allclose(factor @ factor.T, gaussian.covariance)


def test_accuracy_on_seven_stats_matches_scipy_on_six(chapter):
    steps, maps = (chapter.results["model_comparison"][key] for key in ("steps", "maps"))
    assert steps["qda2"]["correct_count"] == is_correct(chapter, TWO_STATS).sum()
    assert steps["qda7"]["correct_count"] == is_correct(chapter, SIX_STATS).sum()
    assert steps["lda7"]["correct_count"] == is_correct(chapter, SIX_STATS, is_pooled=True).sum()
    assert maps["lda"]["correct_count"] == is_correct(chapter, TWO_STATS, is_pooled=True).sum()


@pytest.mark.parametrize("kind", ["qda", "lda", "replayed"])
def test_posterior_map_matches_scipy(chapter, kind):
    replayed = chapter.results["lecture_reproduction"]["two_stats"]
    grid = (chapter.results["model_comparison"]["maps"] | {"replayed": replayed})[kind]["boundary"]
    gaussians = fit_scipy_gaussians(chapter, TWO_STATS, kind == "lda", kind == "replayed")
    expected = compute_posterior(gaussians, np.dstack(np.meshgrid(grid["x"], grid["y"])))
    assert_allclose(grid["probability"], expected, atol=1e-4)


def test_replay_centers_normal_covariance_on_water_mean(chapter):
    result = chapter.results["lecture_reproduction"]["two_stats"]
    (_, normal), _ = fit_scipy_gaussians(chapter, TWO_STATS, center_on_water=True)
    actual = [entry["replayed"] for entry in result["entries"]]
    assert_allclose(actual, normal.cov[np.triu_indices(2)])
    expected_count = is_correct(chapter, TWO_STATS, center_on_water=True).sum()
    assert result["step"]["replayed_count"] == expected_count


def test_log_density_is_invariant_to_column_order_if_nonsingular(generative_chapter):
    (row_count, expected), _ = fit_scipy_gaussians(generative_chapter, SIX_STATS)
    x = generative_chapter.read_water_rows(TEST)[SIX_STATS].to_numpy(float)
    column_orders = np.array([[0, 1, 2, 3, 4, 5], [4, 2, 5, 0, 3, 1]])
    gaussian = ReferenceGaussian(row_count, expected.mean, expected.cov)
    actual = compute_log_densities_by_order(gaussian, x, column_orders)
    assert_allclose(actual, [expected.logpdf(x)] * 2)


def test_replay_counts_all_orders_and_some_match_published_pair(generative_chapter):
    result = generative_chapter.results["lecture_reproduction"]["seven_stats"]
    for step in result["steps"].values():
        assert sum(step["order_counts"]) + step["failure_count"] == 5040
        assert step["replayed_counts"][0] < step["published_count"] < step["replayed_counts"][-1]
    assert [step["published_count"] for step in result["steps"].values()] == [38, 51]
    assert result["matching_orders"]
    assert result["six_stat_correct_counts"] == {"qda7": 45, "lda7": 54}


def test_table_in_matching_order_gives_published_pair(generative_chapter):
    study = WaterStudy(generative_chapter.inputs)
    result = generative_chapter.results["lecture_reproduction"]["seven_stats"]
    for order in result["matching_orders"]:
        stats = [SEVEN_STATS[index] for index in order]
        gaussians = fit_miscentered_gaussians(study, stats)
        x, is_water = study.get_test_rows(stats)
        pooled = replace_with_pooled_covariance(*gaussians)
        log_odds = np.array([compute_log_odds(gaussians, x), compute_log_odds(pooled, x)])
        assert ((log_odds > 0) == is_water).sum(axis=1).tolist() == [38, 51]


def test_all_orders_match_scipy_without_singularity(build_generative_chapter):
    noise = np.random.default_rng(0).integers(-9, 10, 800)
    chapter = build_generative_chapter(lambda pokemon: pokemon.assign(total=pokemon.total + noise))
    result = chapter.results["lecture_reproduction"]["seven_stats"]
    for name, step in result["steps"].items():
        options = {"is_pooled": name == "lda7", "center_on_water": True}
        expected = is_correct(chapter, SEVEN_STATS, **options).sum()
        assert (step["replayed_counts"], step["order_counts"]) == ([expected], [5040])
    assert result["inconsistent_total_count"] > 0


def test_mcnemar_test_counts_discordant_rows_of_qda_and_lda(chapter):
    before, after = is_correct(chapter, SIX_STATS), is_correct(chapter, SIX_STATS, is_pooled=True)
    gained, lost = (after & ~before).sum(), (before & ~after).sum()
    actual = chapter.results["split_variance"]["transitions"][1]
    assert (actual["gained_count"], actual["lost_count"]) == (gained, lost)
    assert actual["p_value"] == pytest.approx(binomtest(gained, gained + lost).pvalue)
    assert actual["better_count"] + actual["equal_count"] + actual["worse_count"] == 40
    assert (actual["better_count"] > actual["worse_count"]) == (actual["mean_gain"] > 0)


def test_derived_and_fitted_coefficients_match_scikit_learn(chapter):
    train, result = chapter.read_water_rows(TRAIN), chapter.results["sigmoid"]
    references = {
        "derived_coefficients": LinearDiscriminantAnalysis(solver="lsqr"),
        "fitted_coefficients": LogisticRegression(alpha=0, solver="newton-cholesky", tol=1e-12),
    }
    for key, reference in references.items():
        reference.fit(train[SIX_STATS], train.type1)
        assert_allclose(result[key], [*reference.coef_[0], *reference.intercept_], 1e-5)
    assert result["max_deviation"] < 1e-12


def test_gaussian_naive_bayes_matches_scikit_learn(chapter):
    train, test = chapter.read_water_rows(TRAIN), chapter.read_water_rows(TEST)
    reference = GaussianNB().fit(train[SEVEN_STATS], train.type1)
    actual = chapter.results["naive_bayes"]["accuracies"]["naive_bayes7"]["value"]
    assert actual == pytest.approx(reference.score(test[SEVEN_STATS], test.type1))


def test_naive_bayes_misclassifies_pattern_that_logistic_regression_separates(generative_chapter):
    result = generative_chapter.results["naive_bayes"]["bernoulli"]
    x, y = (np.repeat(result[key], result["counts"], axis=0) for key in ("patterns", "classes"))
    smoothed = BernoulliNB().fit(x, y).predict_proba(result["patterns"])[:, 0]
    assert_allclose(result["posteriors"]["unsmoothed"], [3 / 7, 0, 0, 0], atol=1e-12)
    assert_allclose(result["posteriors"]["smoothed"], smoothed)
    assert_allclose(result["posteriors"]["logistic"], [1, 0, 0, 0], atol=1e-3)
