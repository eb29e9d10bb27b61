"""Stratified and bootstrap sampling of units (rows or groups), and grouping rows by class."""

import numpy as np

from fitstudy_kernels.randomness import draw_integer_below
from fitstudy_kernels.runtime.interrupts import is_interrupted
from fitstudy_kernels.runtime.jit import jit_entry_point

_DRAW_COST = 16  # one random integer, in arithmetic operations


@jit_entry_point
def assign_stratified_parts(
    strata: np.ndarray, quotas: np.ndarray, seed: int, stream: int, parts: np.ndarray
) -> None:
    """Assign units to parts, uniformly at random among the assignments that meet `quotas`.

    Parameters
    ----------
    strata : ndarray of shape (unit_count,)
        Each unit's stratum.
    quotas : ndarray of shape (stratum_count, part_count)
        The number of units of each stratum in each part.
    seed, stream : int
        Draw d uses the stream `stream + d`.
    parts : ndarray of shape (draw_count, unit_count)
        Receives each unit's part.
    """
    remaining_quotas = np.empty(quotas.shape, np.int64)
    unassigned_counts = np.zeros(len(quotas), np.int64)
    for draw in range(len(parts)):
        if is_interrupted(draw, _DRAW_COST * len(strata)):
            break
        for stratum in range(len(quotas)):
            for part in range(quotas.shape[1]):
                remaining_quotas[stratum, part] = quotas[stratum, part]
                unassigned_counts[stratum] += quotas[stratum, part]
        for unit in range(len(strata)):
            stratum = strata[unit]
            index = draw_integer_below(unassigned_counts[stratum], seed, stream + draw, unit)
            part = 0
            for candidate in range(quotas.shape[1] - 1):  # An early exit would be mispredicted.
                index -= remaining_quotas[stratum, candidate]
                part += index >= 0
            parts[draw, unit] = part
            remaining_quotas[stratum, part] -= 1
            unassigned_counts[stratum] -= 1


@jit_entry_point
def draw_bootstrap_counts(seed: int, stream: int, counts: np.ndarray) -> None:
    """Add each unit's multiplicity in each bootstrap sample to `counts`.

    `counts` has shape (unit_count, draw_count). Draw d uses the stream `stream + d`.
    """
    unit_count, draw_count = counts.shape
    for draw in range(draw_count):
        if is_interrupted(draw, _DRAW_COST * unit_count):
            break
        for index in range(unit_count):
            counts[draw_integer_below(unit_count, seed, stream + draw, index), draw] += 1


@jit_entry_point
def count_classes(codes: np.ndarray, row_indices: np.ndarray, class_count: int) -> np.ndarray:
    """Return the size of each class in `row_indices`. `codes` has shape (table_row_count, 1)."""
    class_sizes = np.zeros(class_count, np.int64)
    for row in row_indices:
        class_sizes[int(codes[row, 0])] += 1
    return class_sizes


@jit_entry_point
def group_by_class(
    codes: np.ndarray, row_indices: np.ndarray, class_sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return `row_indices` stably sorted by class, and the end index of each class in it."""
    sorted_rows, ends = np.empty(len(row_indices), np.int64), np.zeros(len(class_sizes), np.int64)
    for k in range(1, len(class_sizes)):
        ends[k] = ends[k - 1] + class_sizes[k - 1]
    for row in row_indices:
        k = int(codes[row, 0])
        sorted_rows[ends[k]] = row
        ends[k] += 1
    return sorted_rows, ends
