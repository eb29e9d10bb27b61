"""Each lesson against SciPy or scikit-learn."""

import numpy as np
import pytest
from scipy import optimize, special, stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import confusion_matrix, log_loss
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVC

from fitstudy.lessons.common.pokemon_dataset import STATS
from fitstudy.lessons.discriminative.generative_vs_discriminative import compute as comparison
from fitstudy.lessons.discriminative.polynomial_boundaries.compute import make_circle
from fitstudy_kernels.randomness import draw_permutation, draw_uniform


@pytest.fixture
def chapter(discriminative_chapter):
    return discriminative_chapter


def make_logistic(l2):
    return LogisticRegression(alpha=l2, solver="newton-cholesky", tol=1e-10)


def get_coefficients(model):
    return np.r_[model.intercept_, model.coef_.ravel()]


def read_single_stat(chapter):
    train = chapter.read_water_rows("number < 400")
    return stats.zscore(train.sp_attack.to_numpy()), (train.type1 == "Water").to_numpy(float)


def test_distant_points_move_least_squares_but_not_logistic_boundary(chapter):
    near, with_distant = (chapter.results["least_squares"][name] for name in ("near", "all"))
    for case in (near, with_distant):
        x, y = np.array(case["x"]), np.array(case["y"])
        expected = get_coefficients(LinearRegression().fit(x, 2 * y - 1))
        assert case["least_squares"]["coefficients"] == pytest.approx(expected)
        expected = get_coefficients(make_logistic(0.1).fit(x, y))
        assert case["logistic"]["coefficients"] == pytest.approx(expected, rel=1e-5)
    expected = near["logistic"]["coefficients"]
    assert with_distant["logistic"]["coefficients"] == pytest.approx(expected, rel=1e-3)
    assert with_distant["least_squares"]["error_count"] > near["least_squares"]["error_count"]


def test_regression_on_class_codes_depends_on_their_order(chapter):
    result = chapter.results["least_squares"]["three_classes"]
    for encoding in result["encodings"]:
        target = np.array(encoding["codes"])[result["y"]]
        predicted = LinearRegression().fit(result["x"], target).predict(result["x"])
        assert encoding["error_count"] == (np.digitize(predicted, [1.5, 2.5]) + 1 != target).sum()
    ordered, *permuted = (encoding["error_count"] for encoding in result["encodings"])
    assert max(ordered, result["softmax_error_count"]) < 5 < min(permuted)


def test_svm_margin_exceeds_every_perceptron_margin(chapter):
    result = chapter.results["perceptron_svm"]
    svm = result["svm"]
    reference = SVC(kernel="linear", C=1_000, tol=1e-8).fit(result["x"], result["y"])
    assert svm["coefficients"] == pytest.approx(get_coefficients(reference), rel=1e-3)
    assert svm["geometric_margin"] == pytest.approx(1 / np.linalg.norm(reference.coef_), rel=1e-3)
    margins = {perceptron["geometric_margin"] for perceptron in result["perceptrons"]}
    assert len(margins) == len(result["perceptrons"])
    assert 0 < min(margins) < max(margins) < svm["geometric_margin"]


def test_surrogate_losses_match_their_formulas(chapter):
    losses = chapter.results["perceptron_svm"]["losses"]
    margins = np.array(losses["margins"])
    assert losses["hinge"] == pytest.approx(np.maximum(0, 1 - margins))
    assert losses["cross_entropy"] == pytest.approx(-special.log_expit(margins))


def test_squared_error_converges_much_later_than_cross_entropy(chapter):
    result, (x, y) = chapter.results["cross_entropy"], read_single_stat(chapter)
    entropy, squared = result["cross_entropy"], result["squared_error"]
    expected = get_coefficients(make_logistic(0).fit(x[:, None], y))
    assert entropy["coefficients"] == pytest.approx(expected, rel=1e-4)
    expected = optimize.least_squares(
        lambda w: special.expit(w[0] + w[1] * x) - y, [0, 0], ftol=1e-14
    ).x
    assert squared["coefficients"] == pytest.approx(expected, rel=1e-4)
    assert squared["step_count"] > 50 * entropy["step_count"]


def test_noisy_label_accuracies_match_scikit_learn_on_same_splits(chapter, monkeypatch):
    monkeypatch.setattr(comparison, "SPLIT_COUNT", 12)
    actual = comparison.compute_results(chapter.inputs)["by_noise"][2]
    table = chapter.read_water_rows()
    x, y = table[list(STATS)].to_numpy(float), (table.type1 == "Water").to_numpy()
    references = {  # Total is collinear with the other six, so only naive Bayes depends on it
        "lda": (LinearDiscriminantAnalysis(solver="lsqr"), x[:, 1:]),
        "gaussian_nb": (GaussianNB(), x),
        "logistic": (make_logistic(0), x[:, 1:]),
    }
    scores = {kind: [] for kind in references}
    for split_index in range(12):
        train, test = np.split(draw_permutation(210, 0, split_index), [140])
        noisy_y = y ^ (draw_uniform(210, 1, split_index) < 0.2)
        for kind, (reference, features) in references.items():
            reference.fit(features[train], noisy_y[train])
            scores[kind].append(reference.score(features[test], y[test]))
    for kind in references:
        assert actual["accuracy"][kind]["value"] == pytest.approx(np.mean(scores[kind]))
    for kind, difference in actual["difference"].items():
        interval = stats.ttest_rel(scores[kind], scores["logistic"]).confidence_interval()
        assert (difference["low"], difference["high"]) == pytest.approx(tuple(interval))


def test_softmax_claims_match_scipy(chapter):
    expected = {f"softmax.{k}": p for k, p in enumerate(special.softmax([3, 1, -3]))}
    assert chapter.results["multiclass"]["claims"] == pytest.approx(expected)


@pytest.mark.parametrize("key", ["frequent_types", "all_types"])
def test_confusion_matrices_match_scikit_learn(chapter, key):
    case = chapter.results["multiclass"][key]
    table = chapter.read_table("pokemon").query("type1 in @case['classes']")
    train, test = table.query("number < 400"), table.query("number >= 400")
    references = {"softmax": make_logistic(1), "one_vs_rest": OneVsRestClassifier(make_logistic(1))}
    for strategy, reference in references.items():
        model = make_pipeline(StandardScaler(), reference).fit(train[list(STATS)], train.type1)
        predicted = model.predict(test[list(STATS)])
        expected = confusion_matrix(test.type1, predicted, labels=case["classes"])
        assert case[strategy]["confusion"] == expected.tolist()
    assert case["unseen_classes"] == (["Flying"] if key == "all_types" else [])


def test_penalty_sweep_runs_from_overfitting_to_underfitting(chapter):
    result = chapter.results["polynomial_boundaries"]
    train = make_circle(result["train_row_count"], 0)
    x, y = make_circle(result["test_row_count"], 1)
    weak, best, strong = (result["models"][name] for name in ("weak", "best", "strong"))
    for model in (result["models"]["circle"], best, strong):
        terms = PolynomialFeatures(model["degree"], include_bias=False)
        reference = make_pipeline(terms, StandardScaler(), make_logistic(model["l2"])).fit(*train)
        expected = log_loss(y, reference.predict_proba(x))
        assert model["test"]["log_loss"] == pytest.approx(expected, rel=1e-5)
    assert weak["train"]["accuracy"] > best["train"]["accuracy"] > strong["train"]["accuracy"]
    assert best["test"]["accuracy"] > max(weak["test"]["accuracy"], strong["test"]["accuracy"])


def test_gradient_formula_holds_for_both_families(chapter):
    result, (x, y) = chapter.results["exponential_family"], read_single_stat(chapter)
    losses = {
        "linear": lambda w: -stats.norm.logpdf(y, w[0] + w[1] * x).mean(),
        "logistic": lambda w: -stats.bernoulli.logpmf(y, special.expit(w[0] + w[1] * x)).mean(),
    }
    for kind, loss in losses.items():
        actual = result[kind]
        assert actual["gradient"] == pytest.approx(actual["formula_gradient"], rel=1e-12)
        expected = optimize.approx_fprime(result["test_coefficients"], loss)
        assert actual["formula_gradient"] == pytest.approx(expected, abs=1e-6)
        assert actual["mean_prediction"] == pytest.approx(y.mean())


def test_page_text_changes_when_classes_are_separable(chapter, build_chapter):
    def make_separable(pokemon):
        return pokemon.assign(speed=pokemon.speed + 1_000 * (pokemon.type1 == "Water"))

    before = chapter.render_texts()
    after = build_chapter("discriminative", pokemon=make_separable).render_texts()
    for slug, sentence in [
        ("mistakes", "never gets through the rows without a mistake"),
        ("contest", "Naive Bayes is behind throughout"),
    ]:
        assert sentence in before[slug]
        assert sentence not in after[slug]
