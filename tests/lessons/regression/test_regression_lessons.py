"""Each lesson against NumPy."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fitstudy.lessons.regression.ridge import compute as ridge


@pytest.fixture
def chapter(regression_chapter):
    return regression_chapter


def read_cp_rows(chapter, split="train"):
    table = chapter.read_table("cp").query("set == @split")
    return table.cp.to_numpy(float), table.cp_new.to_numpy(float)


def add_intercept(*columns):
    return np.column_stack([np.ones(len(columns[0])), *columns])


def compute_average_error(residuals):
    return np.linalg.norm(residuals) / len(residuals)


def test_descent_path_follows_update_rule_to_least_squares_solution(chapter):
    result, (cp, y) = chapter.results["gradient_descent"], read_cp_rows(chapter)
    x, path, trace = add_intercept(cp / 100), [np.zeros(2)], result["trace"]
    for _ in range(trace["step_count"]):
        path.append(path[-1] - result["learning_rate"] * x.T @ (x @ path[-1] - y) / len(y))
    assert_allclose(trace["path"], np.array(path)[trace["step_indices"]])
    assert result["optimum"] == pytest.approx(np.linalg.lstsq(x, y)[0])
    assert trace["coefficients"] == pytest.approx(result["optimum"], rel=1e-4)


def test_surface_is_half_mean_squared_error(chapter):
    surface, (cp, y) = chapter.results["gradient_descent"]["surface"], read_cp_rows(chapter)
    b, w = np.meshgrid(surface["intercepts"], surface["slopes"])
    residuals = b[..., None] + w[..., None] * cp / 100 - y
    assert_allclose(surface["losses"], np.square(residuals).mean(axis=2) / 2)


def test_rate_above_stability_limit_diverges(chapter):
    result, x = chapter.results["learning_rate"], add_intercept(read_cp_rows(chapter)[0] / 100)
    max_eigenvalue = np.linalg.eigvalsh(x.T @ x / len(x)).max()
    assert result["max_stable_rate"] == pytest.approx(2 / max_eigenvalue)
    statuses = [run["status"] for run in result["runs"]]
    assert statuses == ["ran out of steps", "converged", "diverged"]


def test_step_count_is_proportional_to_condition_number(chapter):
    cp, _ = read_cp_rows(chapter)
    designs = map(add_intercept, (cp, cp / 100, (cp - cp.mean()) / cp.std()))
    for run, x in zip(chapter.results["feature_scaling"]["runs"], designs, strict=True):
        condition_number = np.linalg.cond(x.T @ x)
        assert run["condition_number"] == pytest.approx(condition_number)
        # For the condition number c, each step multiplies the gradient norm by (c - 1) / (c + 1).
        expected = np.log(1e6) * condition_number / 2
        assert run["step_count"] == pytest.approx(expected, rel=0.01, abs=6)
        assert run["coefficients"] == pytest.approx(run["optimum"], rel=1e-4)


def test_scaling_rate_is_optimal_in_worst_case_only(chapter):
    x = add_intercept(read_cp_rows(chapter)[0] / 100)
    eigenvalues = np.linalg.eigvalsh(x.T @ x / len(x))
    _, run, _ = chapter.results["feature_scaling"]["runs"]
    rates = run["learning_rate"] * np.array([0.5, 0.99, 1, 1.01])
    contraction_factors = np.abs(1 - np.outer(rates, eigenvalues)).max(axis=1)
    assert contraction_factors.argmin() == 2
    _, suitable_run, _ = chapter.results["learning_rate"]["runs"]
    assert suitable_run["step_count"] < run["step_count"]
    text = chapter.render_texts()["scaling"]
    assert "best fixed rate" not in text
    assert "another rate can finish sooner" in text


def test_all_solvers_converge_to_least_squares_cubic(chapter):
    result, (cp, y) = chapter.results["solvers"], read_cp_rows(chapter)
    x = add_intercept(*[(power - power.mean()) / power.std() for power in (cp, cp**2, cp**3)])
    coefficients, [sum_of_squares], *_ = np.linalg.lstsq(x, y)
    assert result["optimum"] == pytest.approx(coefficients)
    for run in result["runs"]:
        assert run["status"] == "converged"
        assert run["loss"] == pytest.approx(sum_of_squares / 2 / len(y))
        assert run["coefficients"] == pytest.approx(coefficients, rel=0.01)


def test_polynomial_claims_match_numpy(chapter):
    slope, intercept = np.polyfit(*read_cp_rows(chapter), 1)
    expected = {"cp.intercept": intercept, "cp.slope": slope}
    for degree in range(1, 6):
        polynomial = np.polynomial.Polynomial.fit(*read_cp_rows(chapter), degree)
        for split in ("train", "test"):
            x, y = read_cp_rows(chapter, split)
            expected[f"cp.degree{degree}.{split}"] = compute_average_error(polynomial(x) - y)
    assert chapter.results["polynomial_degree"]["claims"] == pytest.approx(expected, rel=1e-8)
    assert round(expected["cp.degree5.test"], 1) == 232.1


def test_species_and_ridge_claims_match_numpy(fetched_regression_chapter):
    table = fetched_regression_chapter.read_table("evolutions75")
    row_numbers, y = np.arange(1, 76), table.cp_new.to_numpy()
    masks = {
        "train": row_numbers % 5 > 0,
        "test": np.isin(row_numbers, [10, 15, 20, 30, 35, 40, 55, 60, 70, 75]),
    }
    species, cp = pd.get_dummies(table.species).to_numpy(float), table[["cp"]].to_numpy()
    others = table[["hp", "height", "weight"]].to_numpy()
    design = np.hstack([species, species * cp, species * cp**2, others, others**2])

    def compute_claims(prefix, x, strength):
        penalty = strength * np.eye(x.shape[1])[4:]
        augmented_x = np.vstack([x[masks["train"]], penalty])
        augmented_y = np.r_[y[masks["train"]], np.zeros(len(penalty))]
        residuals = x @ np.linalg.lstsq(augmented_x, augmented_y)[0] - y
        return {f"{prefix}.{name}": compute_average_error(residuals[masks[name]]) for name in masks}

    results = fetched_regression_chapter.results
    expected = compute_claims("species", design[:, :8], 0)
    assert results["grouped_regression"]["claims"] == pytest.approx(expected)
    expected = {}
    for strength in (0, 1, 10, 100, 1_000, 10_000, 100_000):
        expected |= compute_claims(f"ridge.lambda{strength}", design, strength)
    assert results["ridge"]["claims"] == pytest.approx(expected)


def test_species_lines_match_separate_least_squares_fits(chapter):
    lines = chapter.results["grouped_regression"]["species"]
    assert sum(len(line["cp"]) for line in lines) == 60
    for line in lines:
        expected = np.polyval(np.polyfit(line["cp"], line["evolved_cp"], 1), line["cp"])
        assert line["fitted"] == pytest.approx(expected)


def test_slopes_for_shifted_targets_match_ridge_normal_equation(chapter):
    train = chapter.read_table("evolutions_simulated").query("index % 5 != 4")
    x = add_intercept(train.cp)
    for case in chapter.results["ridge"]["shifts"]:
        y = train.cp_new + case["shift"]
        for name, penalty in (("unpenalized", [0, 100]), ("penalized", [100, 100])):
            _, expected = np.linalg.solve(x.T @ x + np.diag(penalty), x.T @ y)
            assert case[name]["slope"] == pytest.approx(expected)


@pytest.mark.parametrize(("name", "slug"), [("grouped_regression", "species"), ("ridge", "ridge")])
def test_simulated_rows_are_labeled_and_support_no_claim(chapter, name, slug):
    assert chapter.results[name]["claims"] == {}
    assert "These rows are simulated" in chapter.render_texts()[slug]


def test_stale_results_of_unfetched_study_support_no_claim(fetched_regression_chapter):
    assert "simulated" not in fetched_regression_chapter.render_texts()["ridge"]
    inputs = fetched_regression_chapter.inputs
    studies = {name: study for name, study in inputs.studies.items() if name != "species"}
    assert ridge.compute_results(replace(inputs, studies=studies))["claims"] == {}


def test_page_reports_overfitting_only_if_present(chapter, build_chapter):
    def copy_rows_to_both_splits(table):
        return pd.concat([table.assign(set="train"), table.assign(set="test")])

    assert "Degree 5 overfits" in chapter.render_texts()["degrees"]
    text = build_chapter("regression", cp=copy_rows_to_both_splits).render_texts()["degrees"]
    assert "no clear overfitting" in text
    assert "overfits" not in text


@pytest.mark.parametrize(("factor", "reason"), [(0, "must both vary"), (1e100, "overflow float64")])
def test_invalid_cp_skips_solver_lessons_with_reason(build_chapter, factor, reason):
    chapter = build_chapter("regression", cp=lambda table: table.assign(cp=factor * table.cp))
    texts = chapter.render_texts()
    for slug in ("descent", "learning_rate", "scaling", "solvers"):
        assert reason in texts[slug]
