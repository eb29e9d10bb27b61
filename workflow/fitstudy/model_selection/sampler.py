"""Random assignment of rows to splits and folds, stratified by class and keeping groups whole."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

lazy from fitstudy_kernels.randomness import hash_keys
lazy from fitstudy_kernels.sampling import assign_stratified_parts


@dataclass(frozen=True, eq=False)
class StratifiedGroupSampler:
    """Draws *units* from some rows of a table: groups if there are any, otherwise single rows.

    Attributes
    ----------
    row_indices : ndarray of shape (row_count,)
        The sorted table rows to draw from.
    classes, groups : ndarray of shape (table_row_count,) or None
        The class index and the group code of every row of the table.
    keys : int64 ndarray of shape (table_row_count,) or None
        A hash of each row's identifier. With keys, the part of a unit follows from the rank of
        its hashed key in its stratum, so adding, removing or reordering rows moves few others.
    """

    row_indices: np.ndarray
    classes: np.ndarray | None = None
    groups: np.ndarray | None = None
    keys: np.ndarray | None = None

    def select_rows(self, row_indices: np.ndarray) -> Self:
        """Return a sampler for other rows of the same table."""
        return replace(self, row_indices=row_indices)

    @cached_property
    def unit_indices(self) -> np.ndarray | None:
        """The group of each row, numbered consecutively from 0; None without groups."""
        if self.groups is None:
            return None
        codes = self.groups[self.row_indices].astype(np.int64)
        return (np.cumsum(np.bincount(codes) > 0) - 1)[codes]

    @cached_property
    def unit_count(self) -> int:
        if self.unit_indices is None:
            return len(self.row_indices)
        return int(self.unit_indices.max(initial=-1)) + 1

    @cached_property
    def strata(self) -> np.ndarray:
        """The class of each unit; for a group, its most frequent class."""
        if self.classes is None:
            return np.zeros(self.unit_count, np.int64)
        class_indices = self.classes[self.row_indices].astype(np.int64)
        if self.unit_indices is None:
            return class_indices
        strata = _find_modal_classes(class_indices, self.unit_indices)
        # Strata with one group are merged. Otherwise none of these groups could be held out.
        return np.where(np.bincount(strata)[strata] == 1, strata.max() + 1, strata)

    def draw_holdouts(self, count: int, seed: int, stream: int, draw_count: int = 1) -> np.ndarray:
        """Hold out `count` units, but never all units of a stratum.

        Returns
        -------
        is_held_out : bool ndarray of shape (draw_count, row_count)
            Draw `d` uses the random stream `stream + d`.
        """
        sizes = np.bincount(self.strata)
        held_out_counts = _allocate_proportionally(count, sizes)
        quotas = np.column_stack([sizes - held_out_counts, held_out_counts])
        return self._assign_parts(quotas, seed, stream, draw_count).view(bool)

    def draw_partition(self, part_count: int, seed: int, stream: int) -> np.ndarray:
        """Return each row's part. Parts differ by at most one unit, overall and in each stratum."""
        boundaries = np.concatenate([[0], np.cumsum(np.bincount(self.strata))])
        cumulative_quotas = (boundaries[:, None] + np.arange(part_count)[::-1]) // part_count
        return self._assign_parts(np.diff(cumulative_quotas, axis=0), seed, stream, 1)[0]

    def _assign_parts(
        self, quotas: np.ndarray, seed: int, stream: int, draw_count: int
    ) -> np.ndarray:
        parts = np.empty((draw_count, self.unit_count), np.uint8)
        if self.keys is None:
            assign_stratified_parts(self.strata, quotas, seed, int(stream), parts)
        else:
            unit_keys = self._collect_unit_keys(self.keys[self.row_indices])
            by_rank = np.tile(np.arange(quotas.shape[1]), len(quotas)).repeat(quotas.ravel())
            for draw, unit_parts in enumerate(parts):
                order = np.lexsort((hash_keys(unit_keys, seed, int(stream) + draw), self.strata))
                unit_parts[order] = by_rank
        return parts if self.unit_indices is None else parts.take(self.unit_indices, axis=1)

    def _collect_unit_keys(self, row_keys: np.ndarray) -> np.ndarray:
        if self.unit_indices is None:
            return row_keys
        unit_keys = np.full(self.unit_count, np.iinfo(np.int64).max)
        np.minimum.at(unit_keys, self.unit_indices, row_keys)
        return unit_keys


def _find_modal_classes(class_indices: np.ndarray, unit_indices: np.ndarray) -> np.ndarray:
    class_count = class_indices.max() + 1
    pairs, counts = np.unique(unit_indices * class_count + class_indices, return_counts=True)
    units, classes = np.divmod(pairs, class_count)
    order = np.lexsort((-counts, units))
    return classes[order][np.diff(units, prepend=-1) > 0]


def _allocate_proportionally(total: int, sizes: np.ndarray) -> np.ndarray:
    """Divide `total` by largest remainder. Each count is below its size, so some may be lost."""
    capacities = np.maximum(sizes - 1, 0)
    counts = np.minimum(total * sizes // sizes.sum(), capacities)
    while (remainder := min(total, capacities.sum()) - counts.sum()) > 0:
        order = np.argsort(counts * sizes.sum() - total * sizes, kind="stable")
        counts[order[(counts < capacities)[order]][:remainder]] += 1
    return counts
