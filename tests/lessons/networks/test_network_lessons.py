"""Each lesson against SciPy or scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from fitstudy.lessons.common.pokemon_dataset import STATS

SIX_STATS = list(STATS[1:])


@pytest.fixture
def chapter(networks_chapter):
    return networks_chapter


def test_only_single_unit_on_raw_features_fails_on_xor(chapter):
    result = chapter.results["xor"]
    assert result["plain"]["probabilities"] == pytest.approx([0.5] * 4)
    for method in ("distances", "cascade", "learned"):
        assert result[method]["probabilities"] == pytest.approx([0, 1, 1, 0], abs=0.05)


def test_fixed_units_give_published_activations(chapter):
    result = chapter.results["xor"]
    activations = np.round(result["cascade"]["features"], 2).tolist()
    assert activations == [[0.27, 0.27], [0.73, 0.05], [0.05, 0.73], [0.27, 0.27]]
    high, middle, low = special.expit([1, -1, -3])
    expected = {"xor.high": high, "xor.middle": middle, "xor.low": low}
    assert result["claims"] == pytest.approx(expected)


def test_network_log_odds_are_linear_in_reported_features(chapter):
    learned = chapter.results["xor"]["learned"]
    features = np.column_stack([np.ones(4), learned["features"]])
    log_odds = special.logit(learned["probabilities"])
    assert features @ np.linalg.lstsq(features, log_odds)[0] == pytest.approx(log_odds, rel=1e-9)
    assert (learned["losses"][0], learned["losses"][-1]) == pytest.approx((np.log(2), 0), abs=0.01)


def test_wider_network_succeeds_for_more_seeds(chapter):
    result = chapter.results["xor"]
    narrowest, *_, widest = (case["success_count"] for case in result["success_counts"])
    assert 0 < narrowest < widest <= result["seed_count"]


@pytest.mark.parametrize("cluster_count", [2, 4, 18])
def test_inertia_matches_scikit_learn(chapter, cluster_count):
    points = stats.zscore(chapter.read_table("pokemon")[SIX_STATS])
    with threadpool_limits(1):  # its OpenMP threads busy-wait when the cores are in use
        reference = KMeans(cluster_count, n_init=10, random_state=0).fit(points)
    actual = chapter.results["kmeans"]["inertia_fractions"][cluster_count - 1]
    assert actual == pytest.approx(reference.inertia_ / points.size, rel=0.02)


def test_type_inertia_matches_pandas_and_null_purity_exceeds_majority(chapter):
    result, pokemon = chapter.results["kmeans"], chapter.read_table("pokemon")
    points = pd.DataFrame(stats.zscore(pokemon[SIX_STATS]))
    deviations = points - points.groupby(pokemon.type1).transform("mean")
    assert result["type_inertia_fraction"] == pytest.approx(np.square(deviations.to_numpy()).mean())
    majority_fraction = pokemon.type1.value_counts(normalize=True).max()
    assert majority_fraction < result["purity_test"]["low"] < result["purity_test"]["null_mean"]
    assert "far from recovering them" in chapter.render_texts()["clusters"]


def test_page_reports_clusters_that_equal_types(build_chapter):
    def make_separable(pokemon):
        type_codes = pd.factorize(pokemon.type1)[0]
        pokemon[SIX_STATS] += np.random.default_rng(0).integers(0, 50_000, (18, 6))[type_codes]
        return pokemon

    chapter = build_chapter("networks", pokemon=make_separable)
    assert chapter.results["kmeans"]["purity_test"]["purity"] == 1
    assert "recover much of the types" in chapter.render_texts()["clusters"]
