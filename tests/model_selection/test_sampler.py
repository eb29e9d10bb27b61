import numpy as np
import pytest
from scipy.stats import chisquare

from fitstudy.model_selection.sampler import StratifiedGroupSampler
from fitstudy.statistics.random_streams import subsample_indices


def make_sampler(seed, is_grouped=False):
    rng = np.random.default_rng(seed)
    classes = rng.choice(4, 150, p=[0.6, 0.3, 0.07, 0.03]).astype(float)
    groups = rng.integers(0, 40, 150).astype(float) if is_grouped else None
    return StratifiedGroupSampler(
        np.sort(rng.choice(150, 101 + seed, replace=False)), classes, groups
    )


@pytest.mark.parametrize("seed", range(10))
def test_holdout_preserves_class_proportions(seed):
    sampler = make_sampler(seed)
    class_indices = sampler.classes[sampler.row_indices].astype(int)
    is_held_out = sampler.draw_holdouts(30, seed, 0)[0]
    assert is_held_out.sum() == 30
    assert (
        np.abs(
            np.bincount(class_indices, is_held_out)
            - np.bincount(class_indices) * 30 / len(class_indices)
        ).max()
        < 1
    )


@pytest.mark.parametrize("seed", range(10))
def test_partition_is_balanced_overall_and_by_class(seed):
    sampler = make_sampler(seed)
    table = np.zeros((4, 7), int)
    np.add.at(
        table,
        (sampler.classes[sampler.row_indices].astype(int), sampler.draw_partition(7, seed, 0)),
        1,
    )
    assert np.ptp(table, axis=1).max() <= 1
    assert np.ptp(table.sum(axis=0)) <= 1


@pytest.mark.parametrize("seed", range(10))
def test_groups_are_not_divided(seed):
    sampler = make_sampler(seed, is_grouped=True)
    groups = sampler.groups[sampler.row_indices]
    is_held_out = sampler.draw_holdouts(9, seed, 0)[0]
    assert len(set(groups[is_held_out])) == 9
    assert not set(groups[is_held_out]) & set(groups[~is_held_out])
    assert len(set(zip(groups, sampler.draw_partition(5, seed, 0), strict=True))) == len(
        set(groups)
    )


def test_groups_are_stratified_by_modal_class():
    classes = np.array([1, 1, 0, 0, 0, 1, 1, 0, 0], float)
    groups = np.array([7, 7, 7, 2, 2, 2, 9, 4, 4], float)
    assert StratifiedGroupSampler(np.arange(9), classes, groups).strata.tolist() == [0, 0, 1, 1]


def test_single_row_class_is_never_held_out():
    is_held_out = StratifiedGroupSampler(
        np.arange(7), np.array([0, 0, 0, 1, 2, 2, 2.0]), None
    ).draw_holdouts(4, 0, 0, draw_count=50)
    assert not is_held_out[:, 3].any()
    assert (is_held_out.sum(axis=1) == 4).all()


def test_holdouts_are_uniformly_distributed():
    is_held_out = StratifiedGroupSampler(np.arange(6), None, None).draw_holdouts(
        2, 3, 0, draw_count=6000
    )
    counts = np.unique(is_held_out, axis=0, return_counts=True)[1]
    assert len(counts) == 15
    assert chisquare(counts).pvalue > 0.001


def test_holdout_is_independent_of_batch_size():
    sampler = make_sampler(0)
    np.testing.assert_array_equal(
        sampler.draw_holdouts(30, 5, 0, draw_count=8)[6], sampler.draw_holdouts(30, 5, 6)[0]
    )


def test_subsample_takes_one_index_from_each_range():
    assert (subsample_indices(1000, 100) // 10).tolist() == list(range(100))
    assert subsample_indices(3, 100).tolist() == [0, 1, 2]
