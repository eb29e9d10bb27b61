"""Published results from Ng's exercises and from The Elements of Statistical Learning."""

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def load_exercise(reference_data):
    def read_arrays(name):
        table = np.loadtxt(reference_data / f"ng/{name}.txt", delimiter=",")
        return table[:, :-1], table[:, -1]

    return read_arrays


def test_profit_coefficients_match_published_values(fit_arrays, load_exercise):
    x, y = load_exercise("ex1data1")
    assert fit_arrays("linear", x, y).coefficients[0] == pytest.approx(
        [-3.895781, 1.193034], abs=1e-6
    )
    options = {"solver": "gradient_descent", "learning_rate": 0.01, "max_steps": 1500}
    [coefficients] = fit_arrays("linear", x, y, standardize=False, **options).coefficients
    assert coefficients == pytest.approx([-3.630291, 1.166362], abs=1e-6)


def test_house_price_fit_matches_published_values(fit_arrays, load_exercise):
    result = fit_arrays("linear", *load_exercise("ex1data2"))
    assert result.coefficients[0] == pytest.approx([89597.9095, 139.210674, -8738.01911], 1e-8)
    assert result.predict_response([[1650, 3]])[0, 0] == pytest.approx(293081.46, abs=0.01)


def test_admission_fit_matches_published_values(fit_arrays, load_exercise):
    result = fit_arrays("logistic", *load_exercise("ex2data1"))
    assert result.coefficients[0] == pytest.approx([-25.161334, 0.206232, 0.201472], abs=1e-6)
    assert result.count_correct() == 89


@pytest.mark.parametrize(("l2", "correct_count"), [(1, 98), (10, 88), (100, 72)])
def test_microchip_accuracy_matches_published_values(fit_arrays, load_exercise, l2, correct_count):
    result = fit_arrays("logistic", *load_exercise("ex2data2"), degree=6, l2=l2, standardize=False)
    assert result.count_correct() == correct_count


@pytest.mark.parametrize(
    ("kind", "error_counts"),
    [
        ("least_squares", (252, 308)),
        ("lda", (167, 257)),
        ("qda", (6, 244)),
        ("logistic", (118, 237)),
        ("gaussian_nb", (148, 249)),
    ],
)
def test_vowel_error_counts_match_published_values(fit_arrays, reference_data, kind, error_counts):
    train, test = (
        np.loadtxt(reference_data / f"esl/vowel.{part}", delimiter=",", skiprows=1)
        for part in ("train", "test")
    )
    result = fit_arrays(kind, train[:, 2:], train[:, 1])
    assert (
        528 - result.count_correct(),
        462 - result.count_correct(test[:, 2:], test[:, 1] - 1),
    ) == error_counts


def test_heart_disease_coefficients_match_published_values(fit_arrays, reference_data):
    table = pd.read_csv(reference_data / "esl/SAheart.data")
    table["famhist"] = table["famhist"] == "Present"
    x = table[["sbp", "tobacco", "ldl", "famhist", "obesity", "alcohol", "age"]]
    expected = [-4.1296, 0.005761, 0.079526, 0.184779, 0.939185, -0.034543, 0.000607, 0.042541]
    assert fit_arrays("logistic", x, table["chd"]).coefficients[0] == pytest.approx(
        expected, abs=1e-6
    )


def test_prostate_test_error_matches_published_value(fit_arrays, reference_data):
    table = pd.read_csv(reference_data / "esl/prostate.data", sep="\t", index_col=0)
    train, test = table[table["train"] == "T"], table[table["train"] == "F"]
    predicted = fit_arrays("linear", train.iloc[:, :8], train["lpsa"]).predict_response(
        test.iloc[:, :8]
    )
    assert np.mean((predicted[:, 0] - test["lpsa"]) ** 2) == pytest.approx(0.521274, abs=1e-6)
