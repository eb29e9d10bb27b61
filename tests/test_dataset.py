import numpy as np
import pytest

from fitstudy.dataset import Column, Dataset, Table

COLUMNS = (Column("x"), Column("color", ("blue", "red")))
VALUES = np.array([[0.5, 1.0], [1.5, 0.0], [2.5, 1.0]])


@pytest.mark.parametrize("values", [VALUES, np.asfortranarray(VALUES), VALUES[::2]])
def test_strides_locate_every_value(values):
    flat_values, column_count, row_stride, column_stride = Table(COLUMNS, values).strided_values
    assert column_count == 2
    for (row, column), expected in np.ndenumerate(values):
        assert flat_values[row * row_stride + column * column_stride] == expected
    assert values.flags.writeable


def test_dataset_raises_on_target_of_wrong_length():
    with pytest.raises(ValueError, match=r"target must have shape \(3,\), got \(2,\)"):
        Dataset(Table(COLUMNS, VALUES), ["x"], [0, 1])
