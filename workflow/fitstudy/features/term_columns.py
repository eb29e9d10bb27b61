"""Storing a design matrix by columns, with one code per row for a category with many levels."""

from typing import NamedTuple

import numpy as np

from fitstudy_kernels.design_matrix import EQUALS, NUMBER, DesignMatrixSpec
from fitstudy_kernels.linalg.columns import (
    TermColumns,
    center_columns,
    fill_dense_columns,
    sum_products,
)
from fitstudy_kernels.models.wide_scores import score_wide_rows

_NO_CODES = np.empty((0, 0), np.uint32)


class TermLayout(NamedTuple):
    """The indices of the terms that are stored densely, and of each category's indicators."""

    dense_terms: np.ndarray
    categories: list[np.ndarray]

    @property
    def order(self) -> np.ndarray:
        """The index in the design matrix of each term of the `TermColumns`."""
        return np.concatenate([self.dense_terms, *self.categories])

    @property
    def column_count(self) -> int:
        """The number of stored values in each row."""
        return len(self.dense_terms) + len(self.categories)


def find_term_layout(design: DesignMatrixSpec, min_level_count: int) -> TermLayout:
    """Return the layout that has codes for each column with at least `min_level_count` levels."""
    term_count = len(design.factors)
    if term_count <= min_level_count:
        return TermLayout(np.arange(term_count), [])
    terms = np.flatnonzero((design.factors >= 0).sum(axis=1) == 1)
    input_indices = design.factors[terms, 0]
    is_indicator = design.inputs["encoding"][input_indices] == EQUALS
    terms, columns = terms[is_indicator], design.inputs["column"][input_indices[is_indicator]]
    large_columns = np.flatnonzero(np.bincount(columns) >= min_level_count)
    categories = [terms[columns == column] for column in large_columns]
    is_dense = np.ones(term_count, bool)
    for category in categories:
        is_dense[category] = False
    return TermLayout(np.flatnonzero(is_dense), categories)


def find_numeric_terms(design: DesignMatrixSpec) -> np.ndarray:
    """Return whether each term is a numeric column as it stands."""
    is_number = (design.inputs["encoding"] == NUMBER) & (design.inputs["origin"] == 0)
    first_factors = design.factors[:, 0]
    return (first_factors >= 0) & is_number[first_factors] & (design.factors[:, 1:] < 0).all(axis=1)


def score_numeric_terms(
    design: DesignMatrixSpec, row_indices: np.ndarray, center: np.ndarray, coefficients: np.ndarray
) -> np.ndarray:
    """Return `coefficients` · (terms - `center`), with shape (row_count, score_count).

    All terms of `design` are numeric columns.
    """
    input_indices = design.factors[:, 0]
    offsets = design.inputs["column"][input_indices] * design.column_stride
    statistics = np.array([design.inputs["imputation_value"][input_indices], center])
    row_starts = row_indices * design.row_stride
    return score_wide_rows(design.values, row_starts, offsets, statistics, coefficients)


def select_terms(design: DesignMatrixSpec, terms: np.ndarray) -> DesignMatrixSpec:
    """Return the design matrix of `terms`. For tiles, the first must be the intercept."""
    return design._replace(factors=design.factors.take(terms, axis=0))


def encode_category(
    design: DesignMatrixSpec, terms: np.ndarray, row_indices: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Encode the indicator `terms` of one column, for the table rows `row_indices`.

    Returns
    -------
    codes : ndarray of shape (row_count,)
        The index in `terms` of the row's level. It is len(terms) for a level without a term, and
        len(terms) + 1 for a missing value or an unseen level.
    imputation_values : ndarray of shape (len(terms),)
        The values of the terms for the last of these codes.
    """
    inputs = design.inputs[design.factors[terms, 0]]
    column, levels = inputs["column"][0], inputs["level"]
    values = design.values[row_indices * design.row_stride + column * design.column_stride]
    unseen_levels = design.unseen_levels[design.unseen_levels[:, 0] == column, 1]
    has_level = ~np.isnan(levels)
    # Of the last two elements, one serves all higher levels, and one the missing values.
    size = int(max(levels[has_level].max(initial=0), unseen_levels.max(initial=0))) + 3
    level_codes = np.full(size, len(terms), np.uint32)
    level_codes[levels[has_level].astype(np.int64)] = np.flatnonzero(has_level)
    level_codes[unseen_levels] = level_codes[-1] = len(terms) + 1
    level_indices = np.fmin(np.minimum(values, size - 2), size - 1).astype(np.int64)
    return level_codes[level_indices], inputs["imputation_value"]


def build_term_columns(
    design: DesignMatrixSpec, layout: TermLayout, row_indices: np.ndarray
) -> TermColumns:
    """Return the terms of `row_indices`, in which a missing level is a level of its own."""
    dense = np.empty((len(layout.dense_terms), len(row_indices)))
    fill_dense_columns(select_terms(design, layout.dense_terms), row_indices, dense)
    starts = np.cumsum([len(dense), *map(len, layout.categories)])
    codes = np.empty((len(layout.categories), len(row_indices)), np.uint32)
    for index, terms in enumerate(layout.categories):
        row_codes, imputation_values = encode_category(design, terms, row_indices)
        term_indices = np.full(len(terms) + 2, starts[-1])
        term_indices[:-2] = np.arange(starts[index], starts[index + 1])
        if imputation_values.max() == 1:
            term_indices[-1] = term_indices[imputation_values.argmax()]
        codes[index] = term_indices[row_codes]
    return TermColumns(dense, codes, starts)


def center_term_columns(
    columns: TermColumns, fractions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Center the dense terms in place, and return the means and the variances of all terms.

    `fractions` are the weights of the rows, and sum to 1. The intercept is left as it is, and has
    moments of 0.
    """
    means, variances = center_columns(columns.dense[1:], fractions)
    indicator_terms = np.arange(columns.starts[0], columns.starts[-1])
    frequencies = sum_products(columns, indicator_terms, fractions, False)
    return (
        np.concatenate([[0.0], means, frequencies]),
        np.concatenate([[0.0], variances, np.maximum(frequencies * (1 - frequencies), 0.0)]),
    )


def wrap_dense_columns(dense: np.ndarray) -> TermColumns:
    """Return the terms that are the rows of the C-contiguous matrix `dense`."""
    return TermColumns(dense, _NO_CODES, np.array([len(dense)]))
