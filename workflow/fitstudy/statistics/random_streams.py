"""The random streams of a study, and deterministic subsampling."""

from enum import IntEnum

import numpy as np

lazy from fitstudy_kernels.randomness import draw_uniform


class RandomStream(IntEnum):
    """The first stream index of each purpose, so that equal seeds give independent draws."""

    SPLIT = 0
    FOLDS = 1 << 32
    LEARNING_CURVE = 2 << 32
    RESAMPLES = 3 << 32
    RESAMPLE_FOLDS = 4 << 32
    BOOTSTRAP = 5 << 32
    SUBSAMPLE = 6 << 32
    IMPORTANCE = 7 << 32
    PENALTY_FOLDS = 12 << 32


def subsample_indices(count: int, max_count: int) -> np.ndarray:
    """Return at most `max_count` sorted indices below `count`, one from each equal range."""
    if count <= max_count:
        return np.arange(count)
    edges = np.arange(max_count + 1) * count // max_count
    offsets = draw_uniform(max_count, 0, int(RandomStream.SUBSAMPLE)) * np.diff(edges)
    return edges[:-1] + offsets.astype(np.int64)
