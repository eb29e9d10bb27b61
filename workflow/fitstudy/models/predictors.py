"""The interface of fitted parameters, and the linear predictor that most kinds share."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, Self

lazy import numpy as np

lazy from fitstudy.features.term_columns import (
    TermLayout,
    encode_category,
    find_numeric_terms,
    find_term_layout,
    score_numeric_terms,
    select_terms,
)
lazy from fitstudy_kernels.design_matrix import DesignMatrixSpec
lazy from fitstudy_kernels.models.prediction import SCORES, predict_layered, transform_scores
lazy from fitstudy_kernels.optimize.layers import build_layers

# For dataclass fields. `dataclass` evaluates their annotations, which would import NumPy, but it
# does not evaluate a type alias.
type Array = np.ndarray

MIN_LARGE_LEVEL_COUNT = 64  # from this on, a category's scores are looked up by level
_MAX_TILED_NUMBER_COUNT = 5_000  # more numeric terms are read one row at a time


class Predictor(Protocol):
    """The fitted parameters of a model, which compute one score per class, or one prediction."""

    stored_form: ClassVar[str]  # identifies the class in models.json

    def predict(self, inputs: Any, row_indices: Array, output_transform: int, out: Array) -> bool:
        """Write the transformed scores of `row_indices` to `out`.

        Parameters
        ----------
        inputs
            The result of `Preprocessor.transform`.
        row_indices : int64 array of shape (row_count,)
        output_transform : int
            A constant of `fitstudy_kernels.models.prediction`.
        out : float64 array of shape (row_count, score_count), or (row_count, 1) for ARGMAX

        Returns
        -------
        bool
            False if a score overflowed.
        """

    def to_json(self) -> dict[str, Any]:
        """Return the parameters as JSON values and arrays."""

    @classmethod
    def from_json(cls, stored: dict[str, Any], term_count: int, score_count: int) -> Self:
        """Invert `to_json`. Raise ValueError unless the parameters match both counts.

        Kernels do not check bounds, so this must reject any array of the wrong shape.
        """


def parse_array(values: Any, *shape: int) -> Array:
    """Return the nested lists `values` as a float64 array, which must have `shape`."""
    array = np.array(values, np.float64)
    if array.shape != shape:
        raise ValueError(f"expected an array of shape {shape}, got {array.shape}.")
    return array


def _partition_terms(design: DesignMatrixSpec) -> tuple[TermLayout, Array]:
    """Return the layout of all other terms, and the numeric columns if too many for a tile."""
    terms, categories = find_term_layout(design, MIN_LARGE_LEVEL_COUNT)
    is_number = find_numeric_terms(design)
    is_number &= np.count_nonzero(is_number) > _MAX_TILED_NUMBER_COUNT
    return TermLayout(terms[~is_number[terms]], categories), np.flatnonzero(is_number)


@dataclass(eq=False, slots=True)
class LinearPredictor:
    """Computes the scores `coefficients` · (terms - `center`).

    Parameters
    ----------
    center : array of shape (term_count,)
    coefficients : array of shape (score_count, term_count)
    low_parts : array of shape (score_count, term_count), optional
        The low parts of double-double coefficients. They prevent cancellation when the
        coefficients are converted to raw units, and predictions do not use them.
    """

    stored_form: ClassVar[str] = "linear"

    center: Array
    coefficients: Array
    low_parts: Array | None = None
    # The `inputs` and `factors` of the last design matrix, and its result of `_partition_terms`.
    _last_partition: tuple[Any, Any, Any] = field(default=(None,) * 3, init=False, repr=False)

    @classmethod
    def from_one_vs_rest(cls, center: Array, coefficients: Array, class_count: int) -> Self:
        """Build a classifier. Two classes have one row of `coefficients`, for the second class."""
        if len(coefficients) == class_count:
            return cls(center, coefficients)
        padded_coefficients = np.zeros((2, len(center)))
        padded_coefficients[1] = coefficients[0]
        return cls(center, padded_coefficients)

    def recenter(self, center: Array) -> Array:
        """Return the coefficients that give the same scores for terms - `center`."""
        coefficients = self.coefficients.copy()
        coefficients[:, 0] += (coefficients * (center - self.center)).sum(axis=1)
        return coefficients

    def predict(
        self, inputs: DesignMatrixSpec, row_indices: Array, output_transform: int, out: Array
    ) -> bool:
        center, coefficients = self.center, self.coefficients
        if len(center) > MIN_LARGE_LEVEL_COUNT:
            layout, numeric_terms = self._get_partition(inputs)
            if layout.categories or len(numeric_terms):
                with np.errstate(over="ignore", invalid="ignore"):
                    scores = self._compute_scores_by_parts(
                        inputs, row_indices, layout, numeric_terms
                    )
                transform_scores(scores, output_transform, out)
                return bool(np.isfinite(scores).all())
        layers = build_layers(len(center), len(coefficients))
        return predict_layered(
            inputs, row_indices, output_transform, out, center, layers, coefficients.ravel()
        )

    def _get_partition(self, design: DesignMatrixSpec) -> tuple[TermLayout, Array]:
        inputs, factors, partition = self._last_partition
        if inputs is not design.inputs or factors is not design.factors:
            partition = _partition_terms(design)
            self._last_partition = (design.inputs, design.factors, partition)
        return partition

    def _compute_scores_by_parts(
        self, design: DesignMatrixSpec, row_indices: Array, layout: TermLayout, numeric_terms: Array
    ) -> Array:
        """Add the scores of `numeric_terms`, and of the categories and dense terms of `layout`."""
        scores = np.empty((len(row_indices), len(self.coefficients)))
        terms = layout.dense_terms
        center, coefficients = self._select_terms(terms)
        if len(terms) == 1:  # a tile of the intercept would still read all columns
            scores[:] = coefficients[:, 0]
        elif not LinearPredictor(center, coefficients).predict(
            select_terms(design, terms), row_indices, SCORES, scores
        ):
            scores[:] = np.nan
        if len(numeric_terms):
            numbers = select_terms(design, numeric_terms)
            scores += score_numeric_terms(numbers, row_indices, *self._select_terms(numeric_terms))
        for terms in layout.categories:
            codes, imputation_values = encode_category(design, terms, row_indices)
            center, coefficients = self._select_terms(terms)
            imputed_scores = (coefficients * imputation_values).sum(axis=1)
            level_scores = np.vstack([coefficients.T, np.zeros(len(coefficients)), imputed_scores])
            scores += (level_scores - (coefficients * center).sum(axis=1)).take(codes, axis=0)
        return scores

    def _select_terms(self, terms: Array) -> tuple[Array, Array]:
        return self.center[terms], self.coefficients.take(terms, axis=1)

    def to_json(self) -> dict[str, Any]:
        low_parts: Any = [] if self.low_parts is None else self.low_parts
        return {"centre": self.center, "weights": self.coefficients, "low": low_parts}

    @classmethod
    def from_json(cls, stored: dict[str, Any], term_count: int, score_count: int) -> Self:
        return cls(
            parse_array(stored["centre"], term_count),
            parse_array(stored["weights"], score_count, term_count),
            parse_array(stored["low"], score_count, term_count) if len(stored["low"]) else None,
        )
