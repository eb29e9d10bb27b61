import numpy as np
import pytest
from sklearn.model_selection import TimeSeriesSplit

from fitstudy.dataset import Column, Dataset, Table
from fitstudy.model_selection.sampler import StratifiedGroupSampler
from fitstudy.model_selection.splitters import select_splitter_class


def make_splitter(row_count, fold_count, time_order=None):
    table = Table((Column("x"),), np.zeros((row_count, 1)))
    dataset = Dataset(table, ("x",), np.zeros(row_count), time_order=time_order)
    sampler = StratifiedGroupSampler(np.arange(row_count))
    return select_splitter_class(dataset).from_rows(dataset, sampler, fold_count, 0, 0)


@pytest.mark.parametrize("fold_count", [2, 3, 5])
def test_k_fold_validates_each_row_once(fold_count):
    splitter = make_splitter(41, fold_count)
    splits = [splitter.get_split_indices(fold) for fold in splitter.folds]
    assert len(splits) == fold_count
    assert sorted(np.concatenate([validation for _, validation in splits])) == list(range(41))
    for train, validation in splits:
        assert sorted([*train, *validation]) == list(range(41))


@pytest.mark.parametrize("fold_count", [2, 3, 5])
def test_inner_folds_divide_the_outer_training_rows(fold_count):
    splitter = make_splitter(41, fold_count)
    for fold in splitter.folds:
        inner = splitter.make_inner_splitter(fold)
        assert len(inner.folds) >= 2
        for inner_fold in inner.folds:
            row_indices = np.concatenate(inner.get_split_indices(inner_fold))
            assert sorted(row_indices) == list(splitter.get_row_indices(fold.train_parts))


@pytest.mark.parametrize("rows_per_time", [1, 7, 25])
def test_forward_chaining_trains_only_on_earlier_rows(rows_per_time):
    times = np.random.default_rng(0).permutation(150) // rows_per_time * 1.0
    splitter = make_splitter(150, 5, times)
    assert len(splitter.folds) >= 4
    for fold in splitter.folds:
        train, validation = splitter.get_split_indices(fold)
        assert times[train].max() < times[validation].min()
        inner = splitter.make_inner_splitter(fold)
        for inner_fold in inner.folds:
            inner_train, inner_validation = inner.get_split_indices(inner_fold)
            assert times[inner_train].max() < times[inner_validation].min()
            assert set(inner_validation) <= set(train)
        latest = splitter.subsample_rows(train, 10, 0, 0)
        assert sorted(times[latest]) == sorted(times[train])[-10:]


def test_forward_chaining_matches_time_series_split():
    splitter = make_splitter(120, 5, np.arange(120.0))
    expected = TimeSeriesSplit(5).split(np.arange(120))
    for fold, indices in zip(reversed(splitter.folds), expected, strict=True):
        np.testing.assert_equal(splitter.get_split_indices(fold), indices)
