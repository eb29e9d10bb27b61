"""The fitted transformation from a table to a design matrix."""

import math
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from fitstudy.dataset import Column, Table
from fitstudy.errors import StudyError
from fitstudy.features.splines import SplineTerm, fit_spline_terms
from fitstudy.features.terms import (
    Term,
    TermInput,
    TermSpec,
    format_term,
    list_indicators,
    list_terms,
)
from fitstudy_kernels.design_matrix import (
    ABOVE,
    EQUALS,
    INPUT_DTYPE,
    NO_SPLINES,
    NUMBER,
    SPLINE,
    UNWEIGHTED,
    DesignMatrixSpec,
)
from fitstudy_kernels.linalg.gram import compute_moments
from fitstudy_kernels.linalg.normal_equation import TermMetadata

# Spreadsheets store 15 digits, so a column that is the sum of others is only that precise.
_INPUT_RELATIVE_PRECISION = 4e-15
_SPLINE_ERROR_AMPLIFICATION = 1e3
# A numeric column gets an indicator if the weight of its missing values reaches either limit.
MIN_MISSING_FRACTION = 0.05
MIN_MISSING_COUNT = 20


@dataclass(eq=False)
class Expansion:
    """A model's terms, with the statistics of the training rows that they depend on.

    Threads may share an instance, and may transform different tables at the same time.

    Parameters
    ----------
    columns : tuple of Column
        The columns that the terms read, with the levels that occur in the training rows.
        `has_missing` is true if the column has an indicator of missing values.
    terms : list of Term
        The first is the intercept.
    imputation_values : dict
        For each input, its value where the column is missing or has an unseen level.
    centering : dict
        For each centered input, its mean and standard deviation.
    by, threshold
        As in `TermSpec`.
    splines : dict
        The function of each spline input. Its imputation value is that of the function's argument.
    """

    columns: tuple[Column, ...]
    terms: list[Term]
    imputation_values: dict[TermInput, float]
    centering: dict[TermInput, tuple[float, float]]
    by: str | None = None
    threshold: float | None = None
    splines: dict[TermInput, SplineTerm] = field(default_factory=dict)
    # The columns of the last transformed table, and their result of `_match_columns`.
    _last_match: tuple[Any, Any] = field(default=(None, None), init=False, repr=False)

    @cached_property
    def term_names(self) -> tuple[str, ...]:
        return tuple(map(format_term, self.terms))

    @property
    def reference_levels(self) -> dict[str, str]:
        """For each categorical column with indicator terms, the level that they are relative to."""
        names = {term[0].column for term in self.terms if len(term) == 1}
        return {
            column.name: column.levels[0]
            for column in self.columns
            if column.levels and column.name in names
        }

    @cached_property
    def term_metadata(self) -> TermMetadata:
        """The factor of each term's penalty, and the relative precision of its values.

        Intercepts are not penalized, including those for the levels of `by`. Centering amplifies
        the rounding error of an input by |mean| / standard deviation.
        """
        penalty_factors = [
            self.splines[term[-1]].penalty_factor
            if term and term[-1].spline_index
            else any(factor.column != self.by for factor in term)
            for term in self.terms
        ]
        ratios = {
            factor: abs(mean) / standard_deviation
            for factor, (mean, standard_deviation) in self.centering.items()
            if standard_deviation
        } | dict.fromkeys(self.splines, _SPLINE_ERROR_AMPLIFICATION)
        amplification = [
            1 + max((ratios.get(factor, 0) for factor in term), default=0) for term in self.terms
        ]
        return TermMetadata(
            np.array(penalty_factors, np.float64),
            _INPUT_RELATIVE_PRECISION * np.array(amplification),
        )

    @cached_property
    def is_indicator(self) -> np.ndarray:
        """Whether each term is the indicator of a level or of missing values."""
        return np.array(
            [len(x) == 1 and (x[0].level is not None or x[0].is_missing) for x in self.terms]
        )

    @cached_property
    def _inputs(self) -> list[TermInput]:
        return list(dict.fromkeys(factor for term in self.terms for factor in term))

    @cached_property
    def _factor_indices(self) -> np.ndarray:
        """For each term, the indices of its factors in `_inputs`, padded with -1."""
        input_indices = {factor: index for index, factor in enumerate(self._inputs)}
        factor_indices = np.full((len(self.terms), max(map(len, self.terms))), -1, np.int64)
        for row, term in zip(factor_indices, self.terms, strict=True):
            row[: len(term)] = [input_indices[factor] for factor in term]
        return factor_indices

    def transform(self, table: Table, sample_weights: np.ndarray | None = None) -> DesignMatrixSpec:
        """Return the design matrix of `table`, whose columns and levels are matched by name.

        Nothing is copied: kernels compute the terms from the result, one tile of rows at a time.
        They apply `sample_weights`, one for each row of `table`, to Gram matrices and moments.
        """
        # One read and one write of `_last_match`, so no thread can use another table's match.
        columns, match = self._last_match
        if columns is not table.columns:
            match = self._match_columns(table)
            self._last_match = (table.columns, match)
        weights = UNWEIGHTED if sample_weights is None else sample_weights
        return DesignMatrixSpec._make((*table.strided_values, *match, weights))

    def _match_columns(self, table: Table) -> tuple[np.ndarray, ...]:
        """Return the fields from `unseen_levels` to `spline_pieces` of the design of `table`."""
        level_codes, unseen_levels = {}, []
        for column in self.columns:
            levels = table.get_column(column.name).levels
            if (levels is None) != (column.levels is None):
                expected = "numeric" if column.levels is None else "categorical"
                raise StudyError(f"column '{column.name}' must be {expected}, as in training.")
            training_levels = set(column.levels or ())
            for code, level in enumerate(levels or ()):
                level_codes[TermInput(column.name, level)] = code
                if level not in training_levels:
                    unseen_levels.append((table.column_indices[column.name], code))
        splines = [spline.pieces for spline in self.splines.values()]
        piece_bounds = accumulate(map(len, splines), initial=0)
        piece_ranges = dict(zip(self.splines, pairwise(piece_bounds), strict=True))
        inputs = [
            (
                table.column_indices[factor.column],
                *self._select_encoding(factor, level_codes),
                self.imputation_values.get(factor, np.nan),
                self.centering[factor][0] if factor in self.centering else 0.0,
                *piece_ranges.get(factor, (0, 0)),
            )
            for factor in self._inputs
        ]
        return (
            np.array(unseen_levels, np.int64).reshape(-1, 2),
            np.array(inputs, INPUT_DTYPE),
            self._factor_indices,
            np.concatenate([NO_SPLINES, *splines]),
        )

    def _select_encoding(
        self, factor: TermInput, level_codes: dict[TermInput, int]
    ) -> tuple[int, float]:
        """Return the kernels' `encoding` and `level` for `factor`."""
        if factor.spline_index:
            return SPLINE, 0.0
        if factor.level is not None or factor.is_missing:
            # No value equals NaN, so an indicator of missing values is 0 unless it is imputed as 1.
            return EQUALS, level_codes.get(factor, np.nan)
        return (NUMBER, 0.0) if self.threshold is None else (ABOVE, self.threshold)

    def to_json(self) -> dict[str, Any]:
        """Return the stored form. Its keys are part of format 1 of models.json."""
        return {
            "columns": {column.name: column.levels for column in self.columns},
            "inputs": list(map(self._serialize_input, self._inputs)),
            "terms": [
                [index for index in row if index >= 0] for row in self._factor_indices.tolist()
            ],
            "by": self.by,
            "threshold": self.threshold,
        }

    def _serialize_input(self, factor: TermInput) -> list[Any]:
        statistics = [self.imputation_values.get(factor), self.centering.get(factor)]
        extension: list[Any] = ["missing"] if factor.is_missing else []
        if factor.spline_index:
            pieces, penalty_factor = self.splines[factor]
            extension = ["spline", factor.spline_index, penalty_factor, pieces.tolist()]
        return [factor.column, factor.level, *statistics, *extension]

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """Invert `to_json`. Raise LookupError, TypeError or ValueError if `stored` is invalid."""
        columns = {
            name: Column(name, None if levels is None else tuple(levels))
            for name, levels in stored["columns"].items()
        }
        inputs, imputation_values, centering, splines = [], {}, {}, {}
        for column_name, level, imputation_value, moments, *extension in stored["inputs"]:
            factor = TermInput(column_name, level, is_missing=extension == ["missing"])
            if factor.is_missing:
                columns[column_name] = columns[column_name]._replace(has_missing=True)
            elif (level is None) != (columns[column_name].levels is None):
                raise ValueError(f"level {level!r} does not match the type of '{column_name}'.")
            elif extension:
                _, spline_index, penalty_factor, pieces = extension
                factor = factor._replace(spline_index=int(spline_index))
                pieces = np.array(pieces, np.float64).reshape(
                    max(1, len(pieces)), NO_SPLINES.shape[1]
                )
                splines[factor] = SplineTerm(pieces, float(penalty_factor))
            inputs.append(factor)
            if imputation_value is not None:
                imputation_values[factor] = float(imputation_value)
            if moments is not None:
                mean, standard_deviation = moments
                centering[factor] = (float(mean), float(standard_deviation))
        terms = [tuple(inputs[index] for index in indices) for indices in stored["terms"]]
        if terms[0] or not all(terms[1:]):
            raise ValueError("the intercept must be the first term, and occur once.")
        threshold = None if stored["threshold"] is None else float(stored["threshold"])
        return cls(
            tuple(columns.values()),
            terms,
            imputation_values,
            centering,
            stored["by"],
            threshold,
            splines,
        )


class _ObservedValues(NamedTuple):
    """The values of one column in the training rows, without the missing ones."""

    values: np.ndarray
    weights: np.ndarray | None
    observed_weight: float
    missing_weight: float

    def compute_mean(self, values: np.ndarray) -> float:
        """Return the weighted mean of `values`, one for each observed row; 0 if there are none."""
        return float(np.average(values, weights=self.weights)) if len(values) else 0.0

    def compute_frequencies(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the sorted distinct values, and their relative frequencies."""
        if self.weights is None:
            distinct_values, counts = np.unique(self.values, return_counts=True)
            return distinct_values, counts / self.observed_weight
        distinct_values, indices = np.unique(self.values, return_inverse=True)
        return distinct_values, np.bincount(indices, self.weights) / self.observed_weight


def fit_expansion(
    term_spec: TermSpec,
    table: Table,
    row_indices: np.ndarray,
    sample_weights: np.ndarray | None = None,
) -> Expansion:
    """Fit the levels, imputation values, centering and splines of `term_spec` on `row_indices`.

    `sample_weights` has one element for each row of `table`, and is positive in `row_indices`.
    The result has an imputation value for every input, so it can transform any table.
    """
    row_weights = None if sample_weights is None else sample_weights[row_indices]
    numeric_names = tuple(
        name for name in term_spec.column_names if table.get_column(name).levels is None
    )
    moments = _compute_column_moments(numeric_names, table, row_indices, sample_weights)
    needs_values = term_spec.threshold is not None or term_spec.splines > 1
    columns, imputation_values, splines = [], {}, {}
    for name in term_spec.column_names:
        column, number = table.get_column(name), TermInput(name)
        if column.levels is None and not (needs_values or np.isnan(moments[name][0])):
            columns.append(Column(name))
            imputation_values[number] = moments[name][0]
            continue
        observed = _select_observed(table[name][row_indices], row_weights)
        if column.levels is not None:
            column, frequencies = _fit_categorical_column(column, observed)
            imputation_values |= frequencies
        else:
            if observed.missing_weight:
                mean = observed.compute_mean(observed.values)
                variance = observed.compute_mean(np.square(observed.values - mean))
                moments[name] = (mean, math.sqrt(variance))
            if term_spec.threshold is not None:
                observed = observed._replace(values=observed.values > term_spec.threshold)
            column, imputation_values[number] = _fit_numeric_column(name, observed)
            if term_spec.splines > 1:
                spline_terms = fit_spline_terms(*observed.compute_frequencies(), term_spec.splines)
                for index, spline_term in enumerate(spline_terms, 1):
                    factor = TermInput(name, spline_index=index)
                    splines[factor] = spline_term
                    imputation_values[factor] = imputation_values[number]
        if column.has_missing:
            imputation_values |= {each: float(each.is_missing) for each in list_indicators(column)}
        columns.append(column)
    return Expansion(
        tuple(columns),
        list_terms(term_spec, columns, len(row_indices), list(splines)),
        imputation_values,
        {TermInput(name): moments[name] for name in moments if term_spec.is_centered},
        term_spec.by,
        term_spec.threshold,
        splines,
    )


def _select_observed(values: np.ndarray, weights: np.ndarray | None) -> _ObservedValues:
    is_missing = np.isnan(values)
    observed = values[~is_missing]
    if weights is None:
        return _ObservedValues(observed, None, len(observed), len(values) - len(observed))
    observed_weights = weights[~is_missing]
    return _ObservedValues(
        observed, observed_weights, float(observed_weights.sum()), float(weights[is_missing].sum())
    )


def _fit_categorical_column(
    column: Column, observed: _ObservedValues
) -> tuple[Column, dict[TermInput, float]]:
    """Return `column` as it occurs in the training rows, and each level's relative frequency."""
    levels = column.levels or ()
    totals = np.bincount(observed.values.astype(np.int64), observed.weights, len(levels)).tolist()
    frequencies = {
        level: total / observed.observed_weight
        for level, total in zip(levels, totals, strict=True)
        if total
    }
    column = Column(column.name, tuple(frequencies), has_missing=observed.missing_weight > 0)
    return column, {TermInput(column.name, level): value for level, value in frequencies.items()}


def _fit_numeric_column(name: str, observed: _ObservedValues) -> tuple[Column, float]:
    """Return the column, with `has_missing` if it needs an indicator, and its imputation value."""
    mean, missing_weight = observed.compute_mean(observed.values), observed.missing_weight
    if not (missing_weight and observed.observed_weight):
        return Column(name), mean
    total_weight = observed.observed_weight + missing_weight
    if missing_weight >= min(MIN_MISSING_FRACTION * total_weight, MIN_MISSING_COUNT):
        return Column(name, has_missing=True), mean
    # In a column with a majority value, such as an indicator, the mean differs slightly from that
    # value. It would turn an exact collinearity into a near one, with huge coefficients.
    distinct_values, frequencies = observed.compute_frequencies()
    has_majority = frequencies.max() > 0.5
    return Column(name), float(distinct_values[frequencies.argmax()]) if has_majority else mean


def needs_fitting(term_spec: TermSpec, table: Table) -> bool:
    """Return whether the design matrix of `table` depends on which rows are the training rows."""
    return (
        term_spec.is_centered
        or term_spec.splines > 1
        or any(
            column.has_missing or column.levels is not None
            for column in map(table.get_column, term_spec.column_names)
        )
    )


@lru_cache(maxsize=64)
def build_stateless_expansion(term_spec: TermSpec, row_count: int = 0) -> Expansion:
    """Return the expansion for numeric columns without missing values. It cannot impute."""
    columns = tuple(map(Column, term_spec.column_names))
    terms = list_terms(term_spec, columns, row_count)
    return Expansion(columns, terms, {}, {}, None, term_spec.threshold)


def _compute_column_moments(
    names: tuple[str, ...], table: Table, row_indices: np.ndarray, sample_weights: np.ndarray | None
) -> dict[str, tuple[float, float]]:
    """Return each column's mean and standard deviation, which are NaN if it has missing values."""
    if not names:
        return {}
    design_matrix = build_stateless_expansion(TermSpec(names)).transform(table, sample_weights)
    means, variances = compute_moments(design_matrix, row_indices, np.array([len(row_indices)]))
    moments = zip(means[0, 1:].tolist(), np.sqrt(variances[0, 1:]).tolist(), strict=True)
    return dict(zip(names, moments, strict=True))
