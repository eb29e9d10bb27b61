"""Reading the column `data.id`, whose cells are labels with their exact spelling.

A label decides the side of its row in a split, so it must not depend on other rows. Unlike the
levels of a category, `7` and `007` or `a1` and `A1` are therefore never merged.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitstudy.study.data_options import format_data_option
from fitstudy.tables.raw_column import RawColumn
from fitstudy.tables.value_parsing import MISSING_LABELS


class Identifiers(NamedTuple):
    """The distinct `labels` of a column, and each row's index into them as float64."""

    labels: tuple[str, ...]
    indices: np.ndarray

    def append_rows(self, other: Identifiers) -> Identifiers:
        """Return these rows followed by those of `other`. Equal labels get one index."""
        labels = pa.array((*self.labels, *other.labels), pa.large_string()).dictionary_encode()
        other_indices = labels.indices.to_numpy()[len(self.labels) :]
        indices = np.concatenate([self.indices, other_indices[other.indices.astype(np.int64)]])
        return Identifiers(tuple(labels.dictionary.to_pylist()), indices)


def find_missing_identifiers(column: RawColumn) -> np.ndarray:
    """Return a mask of the cells of `column`, read as text, that are empty or a marker."""
    declared = column.missing_markers
    markers = pa.array(["", *(MISSING_LABELS if declared is None else declared)], pa.large_string())
    return pc.is_in(column.unique_strings, markers).to_numpy(zero_copy_only=False)[column.values]


def read_identifiers(column: RawColumn, sort_keys: np.ndarray | None = None) -> Identifiers:
    """Convert `column`, read as text. Raise InvalidCellError if a cell is missing.

    The labels are in the order of the file, or in that of `sort_keys`, which has one per row.
    """
    assert column.unique_strings is not None, "column must be read as text"
    if (is_missing := find_missing_identifiers(column)).any():
        cell_index = int(is_missing.argmax())
        cell = column.format_cell(cell_index)
        hint = f" If {cell} is an identifier, set {format_data_option('missing')} without it."
        raise column.create_error(
            cell_index,
            f"the identifier is missing. Fill it in, or remove data.id.{hint * (cell != "''")}",
        )
    labels, indices = column.unique_strings, column.values
    if sort_keys is not None:
        order = sort_keys[np.unique(indices, return_index=True)[1]].argsort(kind="stable")
        labels, indices = labels.take(order), order.argsort()[indices]
    return Identifiers(tuple(labels.to_pylist()), indices.astype(np.float64))


def create_test_identifiers(row_numbers: Sequence[int]) -> Identifiers:
    """Return a distinct label for each row of a test file that has no column `data.id`."""
    labels = tuple(f"test row {number}" for number in row_numbers)
    return Identifiers(labels, np.arange(len(labels), dtype=np.float64))
