"""The change of basis from centered terms to products of the raw columns, in exact arithmetic."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from fractions import Fraction
from itertools import product
from math import comb, prod

import numpy as np

from fitstudy.features.expansion import Expansion
from fitstudy.features.terms import Term, list_indicators


def compute_uncentering_map(expansion: Expansion, center: np.ndarray) -> list[dict[int, Fraction]]:
    """Express each centered term as a linear combination of the raw terms.

    Parameters
    ----------
    expansion : Expansion
        Its `centering` is subtracted from the inputs before they are multiplied.
    center : array of shape (term_count,)
        Subtracted from the terms after that.

    Returns
    -------
    list of dict
        For each centered term, the multiplier of each raw term, by term index.
    """
    term_indices = {term: index for index, term in enumerate(expansion.terms)}
    uncentering_map = []
    for term, offset in zip(expansion.terms, center.tolist(), strict=True):
        multipliers: dict[int, Fraction] = defaultdict(Fraction, {0: -Fraction(offset)})
        for monomial, multiplier in _expand_binomials(expansion, term):
            for index, sign in _decompose_monomial(expansion, term_indices, monomial):
                multipliers[index] += sign * multiplier
        uncentering_map.append(multipliers)
    return uncentering_map


def convert_to_raw_units(
    expansion: Expansion, center: np.ndarray, coefficients: np.ndarray
) -> np.ndarray:
    """Apply `compute_uncentering_map` in float64 to `coefficients`, of shape (..., term_count)."""
    raw_coefficients = np.zeros_like(coefficients)
    for term_index, multipliers in enumerate(compute_uncentering_map(expansion, center)):
        for raw_index, multiplier in multipliers.items():
            if multiplier:
                raw_coefficients[..., raw_index] += (
                    float(multiplier) * coefficients[..., term_index]
                )
    return raw_coefficients


def _expand_binomials(expansion: Expansion, term: Term) -> Iterator[tuple[Term, Fraction]]:
    """Yield the monomials of Π (x - mean) over the factors x of `term`, with their multipliers."""
    polynomials = []
    for factor, power in Counter(term).items():
        mean = Fraction(expansion.centering[factor][0] if factor in expansion.centering else 0)
        exponents = range(power + 1) if mean else [power]
        polynomials.append(
            [((factor,) * k, comb(power, k) * (-mean) ** (power - k)) for k in exponents]
        )
    for summands in product(*polynomials):
        monomial = tuple(factor for factors, _ in summands for factor in factors)
        yield monomial, prod((multiplier for _, multiplier in summands), start=Fraction(1))


def _decompose_monomial(
    expansion: Expansion, term_indices: dict[Term, int], monomial: Term
) -> list[tuple[int, int]]:
    """Return the indices and signs of the terms whose sum is `monomial`.

    A monomial that is not itself a term follows from the indicators of `by`, which sum to 1.
    """
    if monomial in term_indices:
        return [(term_indices[monomial], 1)]
    reference, *others = list_indicators(expansion.columns[0])
    if monomial == (reference,):
        return [(0, 1), *((term_indices[(indicator,)], -1) for indicator in others)]
    return [(term_indices[(indicator, *monomial)], 1) for indicator in (reference, *others)]
