"""The specification of a design matrix, and the enumeration of its terms."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

from fitstudy.dataset import Column
from fitstudy.errors import StudyError

MAX_TERM_COUNT = 250_000
MAX_GRAM_TERM_COUNT = 5_000  # for a fit that stores a matrix of terms × terms
MAX_DESIGN_MATRIX_SIZE = 2_000_000_000  # rows × terms: 16 GB, if a solver stores the matrix


class TermSpec(NamedTuple):
    """The hyperparameters that determine a model's terms. The first six are study options."""

    features: tuple[str, ...]
    degree: int = 1
    interactions: bool = True
    by: str | None = None
    by_features: tuple[str, ...] | None = None
    intercept: bool = True
    threshold: float | None = None  # if set, a numeric feature x is replaced by x > threshold
    is_centered: bool = False  # whether numeric features are centered before they are multiplied
    splines: int = 1  # the degrees of freedom of each numeric feature; 1 is linear

    @property
    def column_names(self) -> tuple[str, ...]:
        """The columns that the terms read, with `by` first."""
        other_names = tuple(name for name in self.features if name != self.by)
        return other_names if self.by is None else (self.by, *other_names)


class TermInput(NamedTuple):
    """A factor of a term: a number, a spline in it, or an indicator of a level or of missing."""

    column: str
    level: str | None = None
    is_missing: bool = False
    spline_index: int = 0  # from 1, for the nonlinear terms of a spline

    def __str__(self) -> str:
        if self.spline_index:
            return f"spline{self.spline_index}({self.column})"
        if self.is_missing:
            return f"{self.column}=(missing)"
        return self.column if self.level is None else f"{self.column}={self.level}"


type Term = tuple[TermInput, ...]  # a product of inputs; the empty product is the intercept


def format_term(term: Term) -> str:
    """Return the name of `term`, such as `intercept`, `x`, `x^2`, `x*y` or `color=red`."""
    factors = [
        f"{factor}^{power}" if power > 1 else str(factor) for factor, power in Counter(term).items()
    ]
    return "*".join(factors) or "intercept"


def list_indicators(column: Column) -> list[TermInput]:
    """Return the indicator of each level of `column`, then that of its missing values, if any."""
    indicators = [TermInput(column.name, level) for level in column.levels or ()]
    if column.has_missing:
        indicators.append(TermInput(column.name, is_missing=True))
    return indicators


def list_terms(
    term_spec: TermSpec,
    columns: Sequence[Column],
    row_count: int,
    spline_inputs: Sequence[TermInput] = (),
) -> list[Term]:
    """Return the intercept, the terms of degree 1 in column order, splines, and higher degrees.

    Parameters
    ----------
    term_spec : TermSpec
    columns : sequence of Column
        Those of `term_spec.column_names`. The first level of a category is its reference level.
        A column with `has_missing` gets an indicator of missing values.
    row_count : int
        The number of training rows, which lowers the limit on the number of terms.
    spline_inputs : sequence of TermInput
        The nonlinear terms of the splines.

    Raises
    ------
    StudyError
        If there are too many terms, or `by` or `by_features` names a column of the wrong type.
    """
    numeric_inputs = [TermInput(column.name) for column in columns if column.levels is None]
    per_level_inputs = _select_per_level_inputs(term_spec, columns, numeric_inputs)
    by = term_spec.by
    by_indicators = [] if by is None else list_indicators(columns[0])
    main_terms: list[Term] = [()]
    for column in columns:
        if column.levels is None:
            main_terms += [(each,) for each in (TermInput(column.name), *list_indicators(column))]
        elif column.name != by or term_spec.intercept:
            main_terms += [(indicator,) for indicator in list_indicators(column)[1:]]

    main_terms += [(factor,) for factor in spline_inputs]
    per_level_splines = {
        factor for factor in spline_inputs if TermInput(factor.column) in per_level_inputs
    }

    # Count first: the products may be too many to enumerate.
    term_count = len(main_terms) - len(numeric_inputs)
    term_count += _count_products(term_spec, len(numeric_inputs))
    term_count += (len(by_indicators) - 1) * _count_products(term_spec, len(per_level_inputs))
    term_count += (len(by_indicators) - 1) * len(per_level_splines)
    # A large category can be stored as one code per row, so levels do not count toward the limit.
    level_count = sum(len(column.levels) - 1 for column in columns if column.levels)
    check_term_count(term_spec, term_count - 1 - level_count, row_count, MAX_TERM_COUNT)

    per_level_inputs |= per_level_splines
    terms: list[Term] = []
    for term in (*main_terms, *_iter_higher_products(term_spec, numeric_inputs)):
        is_per_level = term and per_level_inputs.issuperset(term)
        terms += [(indicator, *term) for indicator in by_indicators] if is_per_level else [term]
    return terms


def _select_per_level_inputs(
    term_spec: TermSpec, columns: Sequence[Column], numeric_inputs: list[TermInput]
) -> set[TermInput]:
    """Return the inputs that get separate terms for each level of `term_spec.by`."""
    if term_spec.by is None:
        return set()
    if columns[0].levels is None:
        raise StudyError(f"by: '{term_spec.by}' is numeric. Name a categorical column.")
    if term_spec.by_features is None:
        return set(numeric_inputs)
    for name in term_spec.by_features:
        if TermInput(name) not in numeric_inputs:
            raise StudyError(
                f"by_features: '{name}' is not one of the model's numeric features. Remove it."
            )
    return set(map(TermInput, term_spec.by_features))


def _iter_higher_products(term_spec: TermSpec, inputs: list[TermInput]) -> Iterator[Term]:
    for degree in range(2, term_spec.degree + 1):
        if term_spec.interactions:
            yield from combinations_with_replacement(inputs, degree)
        else:
            yield from ((factor,) * degree for factor in inputs)


def _count_products(term_spec: TermSpec, input_count: int) -> int:
    """Return the number of terms of degree 1 to `term_spec.degree` in `input_count` inputs."""
    if term_spec.interactions:
        return math.comb(input_count + term_spec.degree, term_spec.degree) - 1
    return input_count * term_spec.degree


def check_term_count(
    term_spec: TermSpec, term_count: int, row_count: int, max_count: int, other_remedy: str = ""
) -> None:
    """Raise StudyError if `term_count` exceeds `max_count`, or a lower limit for `row_count`.

    `term_count` excludes the intercept. `other_remedy` is a sentence that ends the message.
    """
    limit = min(max_count, MAX_DESIGN_MATRIX_SIZE // max(1, row_count))
    if term_count > limit:
        suggestion = (
            "Lower the degree, set interactions: false" if term_spec.degree > 1 else "Merge levels"
        )
        if term_spec.splines > 1:
            suggestion = "Lower splines"
        raise StudyError(
            f"degree {term_spec.degree} on {len(term_spec.features):,} features makes "
            f"{term_count:,} terms; the limit for {row_count:,} rows is {limit:,}. "
            f"{suggestion} or name fewer features. {other_remedy}".rstrip()
        )
