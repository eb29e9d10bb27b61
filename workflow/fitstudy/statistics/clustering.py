"""Clusters of dependent rows: groups, and blocks of consecutive time points."""

import numpy as np

MIN_TIME_BLOCKS = 5


def list_clusterings(
    groups: np.ndarray | None, time_order: np.ndarray | None, row_indices: np.ndarray
) -> list[np.ndarray | None]:
    """Return each way to divide `row_indices` into approximately independent clusters.

    Rows that are both grouped and ordered have two, and callers report the less precise result.

    Parameters
    ----------
    groups, time_order : ndarray of shape (table_row_count,) or None

    Returns
    -------
    clusterings : list
        Each item gives the cluster of each row, numbered consecutively from 0, and has at least
        two clusters. For independent rows, the only item is None. The list is empty if the rows
        allow no estimate of variance.
    """
    if groups is None and time_order is None:
        return [None] if len(row_indices) > 1 else []
    clusterings = []
    if groups is not None:
        clusterings.append(np.unique(groups[row_indices], return_inverse=True)[1])
    if time_order is not None and len(row_indices):
        times = time_order[row_indices]
        blocks = assign_time_blocks(times, _choose_block_count(len(np.unique(times))))
        # Rows of a single time point are a cross-section, with no autocorrelation to allow for.
        if groups is None and not blocks.any():
            return list_clusterings(None, None, row_indices)
        clusterings.append(blocks)
    return [indices for indices in clusterings if indices.any()]


def assign_time_blocks(times: np.ndarray, block_count: int) -> np.ndarray:
    """Return each row's block, for up to `block_count` consecutive blocks of similar size.

    Rows with equal `times` are in the same block.
    """
    _, time_indices, counts = np.unique(times, return_inverse=True, return_counts=True)
    if len(counts) <= block_count:
        return time_indices
    blocks = (2 * np.cumsum(counts) - counts) * block_count // (2 * len(times))
    return np.unique(blocks, return_inverse=True)[1][time_indices]


def _choose_block_count(time_count: int) -> int:
    """Return the cube root of half `time_count`: long blocks tolerate strong autocorrelation."""
    block_count = MIN_TIME_BLOCKS
    while 2 * (block_count + 1) ** 3 <= time_count:
        block_count += 1
    return block_count
