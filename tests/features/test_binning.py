import numpy as np
import pytest

from fitstudy.dataset import Column, Table
from fitstudy.errors import StudyError
from fitstudy.features.binning import fit_binning


def build_table(values, levels=None):
    return Table((Column("x", levels),), np.array(values, float)[:, None])


def fit_column(table, bin_count=255, row_indices=None):
    row_indices = np.arange(len(table)) if row_indices is None else np.array(row_indices)
    return fit_binning(table, ["x"], row_indices, None, bin_count)


def get_bins(binning, table):
    return binning.bin_rows(table, np.arange(len(table))).bins[0]


def test_few_distinct_values_get_one_bin_each():
    table = build_table([3, 1, np.nan, 1, 10, -0.0, 0.0])
    binning = fit_column(table)
    assert binning.edges.tolist() == [0.5, 2, 6.5]
    assert get_bins(binning, table).tolist() == [3, 2, 0, 2, 4, 1, 1]


def test_adjacent_and_extreme_floats_are_separated():
    table = build_table([-1.7e308, -1.6e308, 5e-324, 1e-323, 1, np.nextafter(1, 2), 1.7e308])
    assert get_bins(fit_column(table), table).tolist() == [1, 2, 3, 4, 5, 6, 7]


@pytest.mark.parametrize("bin_count", [2, 7, 64, 255, 1000])
def test_bins_match_searchsorted(bin_count):
    values = np.random.default_rng(0).standard_cauchy(5000)
    binning = fit_column(build_table(values), bin_count)
    values = np.concatenate([values, binning.edges])
    expected = 1 + np.searchsorted(binning.edges, values)
    np.testing.assert_array_equal(get_bins(binning, build_table(values)), expected)


def test_bins_are_equal_in_middle_and_narrow_in_tails():
    table = build_table(np.random.default_rng(0).normal(size=10_000))
    counts = np.bincount(get_bins(fit_column(table, 100), table))[1:]
    assert (counts[10:-10] == 100).all()
    assert max(counts[0], counts[-1]) <= 3


def test_frequent_value_leaves_bins_to_others():
    table = build_table(np.concatenate([np.zeros(9000), 1 + np.arange(1000)]))
    assert 90 < len(fit_column(table, 100).edges) < 115


def test_only_training_rows_determine_edges():
    assert fit_column(build_table([1, 2, 3, 100]), row_indices=[0, 2]).edges.tolist() == [2]


def test_levels_are_matched_by_name():
    binning = fit_column(build_table([0, 1, 2], ("b", "c", "d")), row_indices=[0, 2])
    table = build_table([0, 1, 2, 3, np.nan], ("a", "b", "c", "d"))
    assert get_bins(binning, table).tolist() == [0, 1, 0, 2, 0]


def test_transform_raises_on_changed_column_type():
    with pytest.raises(StudyError, match="'x' must be numeric"):
        fit_column(build_table([0, 1])).transform(build_table([0, 1], ("a", "b")))
