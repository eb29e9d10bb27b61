"""Coordinate descent on a penalized weighted least-squares problem, without its Hessian matrix."""

import numpy as np

from fitstudy_kernels.linalg.columns import TermColumns, sum_by_code
from fitstudy_kernels.linalg.vector_operations import dot
from fitstudy_kernels.optimize.quadratic import minimize_coordinate
from fitstudy_kernels.runtime.interrupts import is_interrupted
from fitstudy_kernels.runtime.jit import jit_entry_point
from fitstudy_kernels.simd.vectors import fma


@jit_entry_point
def sweep_coordinates(
    columns: TermColumns,
    terms: np.ndarray,
    curvatures: np.ndarray,
    score_gradients: np.ndarray,
    diagonal: np.ndarray,
    l1: np.ndarray,
    l2: np.ndarray,
    w: np.ndarray,
) -> float:
    """Minimize over each coefficient in turn, and return Σ curvature·change².

    Parameters
    ----------
    columns : TermColumns
    terms : ndarray of shape (size,)
    curvatures, score_gradients : ndarray of shape (row_count,)
        The derivatives of the quadratic by each row's score. `score_gradients` is updated with `w`.
    diagonal : ndarray of shape (size,)
        The diagonal of the Hessian.
    l1, l2, w : ndarray of shape (size,)
        The penalties and the coefficients of `terms`.
    """
    decrease, index, row_count = 0.0, 0, len(curvatures)
    while index < len(terms) and terms[index] < len(columns.dense):
        if is_interrupted(index, 8 * row_count):
            return decrease
        column = columns.dense[terms[index]]
        gradient = dot(column, score_gradients)
        value = minimize_coordinate(w[index], gradient, diagonal[index], l1[index], l2[index])
        change = value - w[index]
        if change != 0.0:
            for row in range(row_count):
                score_gradients[row] = fma(
                    change * column[row], curvatures[row], score_gradients[row]
                )
            decrease += (diagonal[index] + l2[index]) * change * change
            w[index] = value
        index += 1
    # The indicators of one category share no row, so one pass updates all of them.
    gradients, changes = np.zeros(columns.starts[-1] + 1), np.zeros(columns.starts[-1] + 1)
    for category in range(len(columns.codes)):
        if is_interrupted(category, 8 * row_count):
            break
        codes = columns.codes[category]
        sum_by_code(codes, score_gradients, gradients)
        while index < len(terms) and terms[index] < columns.starts[category + 1]:
            gradient = gradients[terms[index]]
            value = minimize_coordinate(w[index], gradient, diagonal[index], l1[index], l2[index])
            changes[terms[index]] = change = value - w[index]
            decrease += (diagonal[index] + l2[index]) * change * change
            w[index] = value
            index += 1
        for row in range(row_count):
            score_gradients[row] = fma(changes[codes[row]], curvatures[row], score_gradients[row])
    return decrease
