"""Cross-validation splitters. Each divides rows into parts, and forms folds from whole parts."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from fitstudy.dataset import Dataset
from fitstudy.model_selection.sampler import StratifiedGroupSampler
from fitstudy.statistics.clustering import assign_time_blocks


class Fold(NamedTuple):
    """Part numbers. Folds of one partition with equal `train_parts` can share a fit."""

    train_parts: tuple[int, ...]
    validation_parts: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Splitter(ABC):
    """One partition of the rows of `sampler`, and the folds that are formed from it.

    Attributes
    ----------
    row_parts : ndarray of shape (row_count,)
        The part of each row of `sampler.row_indices`.
    folds : tuple of Fold
    """

    title: ClassVar[str]  # as a methods paragraph names it
    is_random: ClassVar[bool]  # whether another random stream gives other folds

    sampler: StratifiedGroupSampler
    row_parts: np.ndarray
    folds: tuple[Fold, ...]

    @classmethod
    @abstractmethod
    def supports_dataset(cls, dataset: Dataset) -> bool:
        """Return whether this splitter is the valid one for `dataset`."""

    @classmethod
    @abstractmethod
    def from_rows(
        cls, dataset: Dataset, sampler: StratifiedGroupSampler, count: int, seed: int, stream: int
    ) -> Self:
        """Divide the rows of `sampler` into `count` folds, or fewer if the rows are too few."""

    @abstractmethod
    def make_inner_splitter(self, fold: Fold) -> Self:
        """Return a splitter of the training rows of `fold`, on the same partition."""

    @abstractmethod
    def subsample_rows(
        self, row_indices: np.ndarray, unit_count: int, seed: int, stream: int
    ) -> np.ndarray:
        """Return `unit_count` units of a fold's training rows, for a learning curve."""

    def get_row_indices(self, parts: tuple[int, ...]) -> np.ndarray:
        """Return the sorted table rows in `parts`."""
        is_selected = np.zeros(256, bool)
        is_selected[list(parts)] = True
        return self.sampler.row_indices.compress(is_selected.take(self.row_parts))

    def get_split_indices(self, fold: Fold) -> tuple[np.ndarray, np.ndarray]:
        """Return the training rows and the validation rows of `fold`."""
        return self.get_row_indices(fold.train_parts), self.get_row_indices(fold.validation_parts)


class KFoldSplitter(Splitter):
    """Random folds that keep the class proportions and whole groups."""

    title, is_random = "cross-validation", True

    @classmethod
    def supports_dataset(cls, dataset: Dataset) -> bool:
        return dataset.time_order is None

    @classmethod
    def from_rows(
        cls, dataset: Dataset, sampler: StratifiedGroupSampler, count: int, seed: int, stream: int
    ) -> Self:
        count = min(count, sampler.unit_count)
        if count < 2:
            return cls(sampler, np.zeros(len(sampler.row_indices), np.uint8), ())
        # With two parts, an inner fold would have no training rows.
        part_count = 4 if count == 2 else count
        row_parts = sampler.draw_partition(part_count, seed, stream)
        return cls(sampler, row_parts, _list_folds(tuple(range(part_count)), count))

    def make_inner_splitter(self, fold: Fold) -> Self:
        return replace(self, folds=_list_folds(fold.train_parts, len(fold.train_parts)))

    def subsample_rows(
        self, row_indices: np.ndarray, unit_count: int, seed: int, stream: int
    ) -> np.ndarray:
        sampler = self.sampler.select_rows(row_indices)
        is_dropped = sampler.draw_holdouts(sampler.unit_count - unit_count, seed, stream)[0]
        return row_indices.compress(~is_dropped)


@dataclass(frozen=True, eq=False)
class ForwardChainingSplitter(Splitter):
    """Folds that validate on one block of consecutive rows, and train on all earlier rows.

    There is one block more than folds, as in scikit-learn's `TimeSeriesSplit`. The first block
    has two parts, so that the earliest fold has an inner fold. The latest fold is listed first.
    """

    title, is_random = "forward-chaining cross-validation", False

    times: np.ndarray  # of each row of `sampler.row_indices`

    @classmethod
    def supports_dataset(cls, dataset: Dataset) -> bool:
        return dataset.time_order is not None

    @classmethod
    def from_rows(
        cls, dataset: Dataset, sampler: StratifiedGroupSampler, count: int, seed: int, stream: int
    ) -> Self:
        assert dataset.time_order is not None
        times = dataset.time_order[sampler.row_indices]
        row_parts = assign_time_blocks(times, count + 1) + 1
        is_first = row_parts == 1
        row_parts[is_first] = assign_time_blocks(times[is_first], 2)
        last_part = int(row_parts.max())
        # A first block of one time point cannot be divided, so the second one joins it.
        first_part = 2 if (row_parts == 1).any() or last_part <= 3 else 3
        parts = range(last_part, first_part - 1, -1)
        folds = tuple(Fold(tuple(range(part)), (part,)) for part in parts)
        ungrouped = replace(sampler, groups=None)
        return cls(ungrouped, row_parts.astype(np.uint8), folds, times)

    def make_inner_splitter(self, fold: Fold) -> Self:
        earlier = tuple(each for each in self.folds if each.train_parts < fold.train_parts)
        *train_parts, last_part = fold.train_parts
        return replace(self, folds=earlier or (Fold(tuple(train_parts), (last_part,)),))

    def subsample_rows(
        self, row_indices: np.ndarray, unit_count: int, seed: int, stream: int
    ) -> np.ndarray:
        """Keep the latest rows."""
        times = self.times[self.sampler.row_indices.searchsorted(row_indices)]
        latest = np.argsort(times, kind="stable")[-unit_count:]
        return row_indices[np.sort(latest)]


def _list_folds(parts: tuple[int, ...], fold_count: int) -> tuple[Fold, ...]:
    validation_sets = (parts[index::fold_count] for index in range(fold_count))
    return tuple(
        Fold(tuple(part for part in parts if part not in validation), validation)
        for validation in validation_sets
    )


SPLITTERS: tuple[type[Splitter], ...] = (KFoldSplitter, ForwardChainingSplitter)


def select_splitter_class(dataset: Dataset) -> type[Splitter]:
    """Return the first registered splitter that supports `dataset`."""
    return next(splitter for splitter in SPLITTERS if splitter.supports_dataset(dataset))
