"""Seeded synthetic datasets with overlapping classes and correlated, unevenly scaled columns."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np


class DatasetShape(NamedTuple):
    """The size of a dataset. A `class_count` of 1 means regression."""

    row_count: int
    column_count: int
    class_count: int

    def __str__(self) -> str:
        classes = f", {self.class_count} classes" if self.class_count > 1 else ""
        return f"{self.row_count:,} × {self.column_count}{classes}"

    def replace_class_count(self, class_count: int) -> DatasetShape:
        """Return the same shape with `class_count` classes."""
        return self._replace(class_count=class_count)


SMALL = DatasetShape(140, 6, 2)
ODD = DatasetShape(3_001, 13, 3)
MANY_CLASSES = DatasetShape(100_000, 7, 18)
WIDE = DatasetShape(20_000, 500, 3)
LARGE = DatasetShape(1_000_000, 32, 10)
SHAPES = {"small": SMALL, "odd": ODD, "many": MANY_CLASSES, "wide": WIDE, "large": LARGE}


@lru_cache(maxsize=1)
def make_dataset(shape: DatasetShape, batch: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Return x and y. Each `batch` has different rows from the same distribution."""
    row_count, column_count, class_count = shape
    parameter_random, row_random = np.random.default_rng(0), np.random.default_rng([1, batch])
    draw_parameters = parameter_random.standard_normal
    means = draw_parameters((class_count, column_count)) * 1.2 / np.sqrt(column_count)
    low_rank = draw_parameters((column_count, 3)) @ draw_parameters((3, column_count))
    mixing = np.eye(column_count) + low_rank / np.sqrt(3 * column_count)
    offsets, scales = draw_parameters(column_count), np.exp(1.5 * draw_parameters(column_count))
    y = row_random.integers(class_count, size=row_count)
    z = row_random.normal(size=(row_count, column_count)) + means[y]
    x = (z @ mixing + offsets) * scales
    return x, (y if class_count > 1 else z @ means[0] + row_random.normal(size=row_count))
