import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from fitstudy_kernels.models.kmeans import fit_kmeans, run_lloyd, select_initial_rows


@pytest.mark.parametrize("seed", range(5))
def test_lloyd_matches_scikit_learn_from_same_centers(seed):
    points = np.random.default_rng(seed).normal(size=(200, 1 + seed))
    actual = run_lloyd(points, points[:6])
    expected = KMeans(6, init=points[:6], n_init=1, tol=0).fit(points)
    assert actual.converged
    np.testing.assert_array_equal(actual.labels, expected.labels_)
    np.testing.assert_allclose(actual.centers, expected.cluster_centers_, atol=1e-12)
    assert actual.inertia == pytest.approx(expected.inertia_)
    assert (np.diff(actual.inertia_history) <= 0).all()


def test_fit_recovers_separated_clusters():
    random = np.random.default_rng(0)
    labels = np.repeat(np.arange(8), 30)
    points = random.normal(0, 20, (8, 4))[labels] + random.normal(size=(240, 4))
    assert adjusted_rand_score(labels, fit_kmeans(points, 8).labels) == 1


def test_seeding_probability_is_proportional_to_squared_distance():
    points = np.array([[0.0], [1.0], [3.0]])
    second_rows = [
        select_initial_rows(points, np.array([0, draw]))[1] for draw in np.arange(0.005, 1, 0.01)
    ]
    assert np.bincount(second_rows).tolist() == [0, 10, 90]


def test_seed_determines_result_and_restarts_reduce_inertia():
    points = np.random.default_rng(0).normal(size=(300, 3))
    assert fit_kmeans(points, 9).centers.tobytes() == fit_kmeans(points, 9).centers.tobytes()
    assert fit_kmeans(points, 9, seed=1).inertia != fit_kmeans(points, 9).inertia
    assert (
        fit_kmeans(points, 9, restart_count=20).inertia
        < fit_kmeans(points, 9, restart_count=1).inertia
    )


def test_labels_match_centers_when_max_iterations_is_reached():
    points = np.random.default_rng(0).normal(size=(300, 2))
    clustering = run_lloyd(points, points[:9], max_iterations=2)
    assert not clustering.converged
    distances = np.square(points[:, None] - clustering.centers).sum(axis=2)
    np.testing.assert_array_equal(clustering.labels, distances.argmin(axis=1))


def test_fewer_distinct_rows_than_clusters_leave_some_clusters_empty():
    clustering = fit_kmeans(np.array([[1.0], [1.0], [1.0], [2.0]]), 3)
    assert (clustering.inertia, len(set(clustering.labels))) == (0, 2)


@pytest.mark.parametrize(
    ("points", "message"), [([[1.0]], "row count 1, got 2"), ([[1.0], [np.nan]], "must be finite")]
)
def test_fit_raises_on_invalid_points(points, message):
    with pytest.raises(ValueError, match=message):
        fit_kmeans(np.array(points), 2)
