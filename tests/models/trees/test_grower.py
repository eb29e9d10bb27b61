"""One tree against a brute-force search over all thresholds and level subsets."""

from itertools import combinations

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

GREEDY = {"row_fraction": 1, "feature_fraction": 1, "category_penalty": 0, "split_noise": 0}
ONE_BOOSTED_TREE = GREEDY | {
    "kind": "gradient_boosting",
    "trees": 1,
    "learning_rate": 1,
    "split_feature_fraction": 1,
    "path_smoothing": 0,
}
ONE_FOREST_TREE = GREEDY | {
    "kind": "random_forest",
    "trees": 1,
    "random_thresholds": False,
    "path_smoothing": 0,
}


def list_left_masks(values, is_categorical):
    is_missing = np.isnan(values)
    distinct = np.unique(values[~is_missing])
    if is_categorical:
        subsets = (s for size in range(len(distinct) + 1) for s in combinations(distinct, size))
        masks = [np.isin(values, subset) for subset in subsets]
    else:
        masks = [values <= threshold for threshold in distinct]
    return masks + [mask | is_missing for mask in masks]


def grow_reference_tree(x, residuals, hessians, leaf_count, min_rows, l2=0, categorical=()):
    """Return each row's leaf value. `residuals` and `hessians` are rows × outputs."""

    def score_rows(rows):
        return (residuals[rows].sum(0) ** 2 / (hessians[rows].sum(0) + l2)).sum()

    def find_split(rows):
        splits = [
            (score_rows(rows[mask]) + score_rows(rows[~mask]) - score_rows(rows), mask)
            for column in range(x.shape[1])
            for mask in list_left_masks(x[rows, column], column in categorical)
            if min_rows <= mask.sum() <= len(rows) - min_rows
        ]
        return *max(splits, key=lambda split: split[0], default=(0, None)), rows

    leaves = [find_split(np.arange(len(x)))]
    while len(leaves) < leaf_count:
        leaves.sort(key=lambda leaf: leaf[0])
        if leaves[-1][0] < 1e-9:
            break
        _, mask, rows = leaves.pop()
        leaves += [find_split(rows[mask]), find_split(rows[~mask])]
    values = np.empty(residuals.shape)
    for *_, rows in leaves:
        values[rows] = residuals[rows].sum(0) / (hessians[rows].sum(0) + l2)
    return values


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("leaves", "min_rows", "l2"), [(2, 1, 0), (12, 1, 2), (30, 5, 0)])
def test_boosted_tree_matches_brute_force(fit_trees, make_table, seed, leaves, min_rows, l2):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(150, 5)).round(seed + 1)
    y = x[:, 0] * x[:, 1] + rng.normal(size=150)
    x[rng.random(x.shape) < 0.1 * seed] = np.nan
    options = ONE_BOOSTED_TREE | {"leaves": leaves, "min_leaf_rows": min_rows, "l2": l2}
    actual = fit_trees(options, x, y).predict_response(make_table(x))
    residuals = y[:, None] - y.mean()
    steps = grow_reference_tree(x, residuals, np.ones((150, 1)), leaves, min_rows, l2)
    np.testing.assert_allclose(actual, y.mean() + steps, atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_categorical_splits_match_brute_force(fit_trees, make_table, seed):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.choice([3, 5, 31, 32, 64, 69], 200), rng.integers(5, size=200)]) * 1.0
    y = rng.normal(size=(70, 5))[x[:, 0].astype(int), x[:, 1].astype(int)] + rng.normal(size=200)
    x[rng.random(x.shape) < 0.1] = np.nan
    options, level_counts = {"leaves": 8, "min_leaf_rows": 1, "l2": 0}, {0: 70, 1: 5}
    model = fit_trees(ONE_BOOSTED_TREE | options, x, y, level_counts=level_counts)
    steps = grow_reference_tree(x, y[:, None] - y.mean(), np.ones((200, 1)), 8, 1, 0, (0, 1))
    actual = model.predict_response(make_table(x, level_counts))
    np.testing.assert_allclose(actual, y.mean() + steps, atol=1e-5)


@pytest.mark.parametrize("class_count", [2, 4])
def test_second_boosted_tree_is_newton_step(fit_trees, make_table, class_count):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 3))
    y = np.digitize(x[:, 0] + rng.normal(size=200), np.linspace(-1, 1, class_count + 1)[1:-1])
    options = ONE_BOOSTED_TREE | {"leaves": 3, "min_leaf_rows": 1, "l2": 5}
    first, second = (fit_trees(options | {"trees": count}, x, y, class_count) for count in (1, 2))
    table, outputs = make_table(x), slice(class_count == 2, None)
    probabilities = first.predict_response(table)[:, outputs]
    residuals = np.eye(class_count)[y][:, outputs] - probabilities
    expected = grow_reference_tree(x, residuals, probabilities * (1 - probabilities), 3, 1, 5)
    actual = second.decision_function(table) - first.decision_function(table)
    np.testing.assert_allclose(actual[:, outputs], expected, atol=1e-5)


def test_forest_tree_matches_brute_force(fit_trees, make_table):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(255, 3)), rng.normal(size=255)
    x[rng.random(x.shape) < 0.1] = np.nan
    model = fit_trees(ONE_FOREST_TREE | {"min_leaf_rows": 2}, x, y)
    expected = grow_reference_tree(x, y[:, None], np.ones((255, 1)), 255, 2)
    np.testing.assert_allclose(model.predict_response(make_table(x)), expected, atol=1e-5)


def test_full_tree_reproduces_training_target(fit_trees, make_table, make_mixed_data):
    x, y, level_counts = make_mixed_data(3000)
    model = fit_trees(ONE_FOREST_TREE | {"bins": 4096}, x, y, 0, level_counts)
    np.testing.assert_allclose(
        model.predict_response(make_table(x, level_counts))[:, 0], y, atol=1e-4
    )


def test_multiclass_forest_tree_minimizes_gini_impurity(fit_trees, make_table):
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(200, 3)), rng.uniform(1, 1.01, 200)  # Weights break ties.
    y = np.digitize(x[:, 0] + x[:, 1] / 2 + rng.normal(size=200) / 4, [-1, -0.3, 0.3, 1])
    options = ONE_FOREST_TREE | {"min_leaf_rows": 1, "calibrate": False}
    model = fit_trees(options, x, y, 5, sample_weights=weights)
    np.testing.assert_allclose(model.predict_response(make_table(x)), np.eye(5)[y], atol=0.005)
    reference = DecisionTreeClassifier().fit(x, y, weights).tree_
    splits = model.predictor.trees.splits
    children = [reference.children_left[0], reference.children_right[0]]
    expected = reference.feature[[0, *children]].tolist()
    assert splits["feature"][[0, splits[0]["left"], splits[0]["right"]]].tolist() == expected
    # scikit-learn also splits pure nodes whose impurity is a rounding error.
    assert len(splits) == (reference.impurity > 1e-9).sum()


def test_path_smoothing_shrinks_leaves_toward_parent(fit_trees, make_table):
    x, y = np.repeat([[0.0], [1], [2]], [4, 2, 2], axis=0), np.repeat([0.0, 10, 14], [4, 2, 2])
    model = fit_trees(ONE_FOREST_TREE | {"path_smoothing": 4}, x, y)
    # The root has the value 6, and its children (0 + 4·6) / 8 = 3 and (48 + 4·6) / 8 = 9.
    expected = [3, (20 + 4 * 9) / 6, (28 + 4 * 9) / 6]
    np.testing.assert_allclose(model.predict_response(make_table(x))[[0, 4, 6], 0], expected)


def test_threshold_is_midway_between_rows(fit_trees, make_table):
    model = fit_trees(ONE_FOREST_TREE, np.array([[0.0], [1], [5], [6]]), np.array([0.0, 0, 1, 1]))
    predictions = model.predict_response(make_table(np.array([[2.99], [3.01], [-1e300], [1e300]])))
    np.testing.assert_allclose(predictions[:, 0], [0, 1, 0, 1], atol=1e-7)


@pytest.mark.parametrize("level_counts", [None, {0: 3}])
@pytest.mark.parametrize("majority", [0, 1])
def test_unseen_values_follow_larger_side(fit_trees, make_table, majority, level_counts):
    x = np.array([[0.0], [1], [majority]])
    model = fit_trees(ONE_FOREST_TREE, x, 10 * x[:, 0], level_counts=level_counts)
    table = make_table(np.array([[np.nan], [2 if level_counts else np.nan]]), level_counts)
    np.testing.assert_allclose(model.predict_response(table), 10 * majority, atol=1e-5)


def test_random_thresholds_are_uniform(fit_trees, make_table):
    x = np.arange(101.0)[:, None]
    options = ONE_BOOSTED_TREE | {"leaves": 2, "min_leaf_rows": 1, "random_thresholds": True}
    models = [fit_trees(options | {"seed": seed}, x, x[:, 0]) for seed in range(200)]
    left_counts = [(model.predict_response(make_table(x)) < 50).sum() for model in models]
    assert np.histogram(left_counts, 4, (1, 100))[0].min() > 30
