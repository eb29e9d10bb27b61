"""The datasets that the lessons of this chapter share: synthetic blobs and the Water study."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from fitstudy.errors import StudyError
from fitstudy.lessons.common.pokemon_dataset import STATS
from fitstudy.lessons.common.study_data import StudyArrays, extract_arrays, standardize_columns
from fitstudy.lessons.inputs import LessonInputs
from fitstudy_kernels.randomness import draw_normal

SINGLE_STAT = "sp_attack"


def make_blobs(
    centers: ArrayLike, rows_per_blob: int, standard_deviation: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return isotropic Gaussian points around the 2-D `centers`, and each point's blob index."""
    means = np.array(centers, np.float64)
    blob_indices = np.repeat(np.arange(len(means)), rows_per_blob)
    noise = draw_normal(2 * len(blob_indices), 0, 0).reshape(-1, 2)
    return means[blob_indices] + standard_deviation * noise, blob_indices


def load_water_arrays(inputs: LessonInputs, features: Sequence[str] = STATS) -> StudyArrays:
    """Return the columns `features` and the class of the complete rows of the study water."""
    arrays = extract_arrays(inputs.load_context("water"), features, "type1")
    if len(arrays.classes) != 2 or len(np.unique(arrays.train[1])) != 2:
        raise StudyError("The study water must have two classes, both among its training rows.")
    return arrays


def load_single_stat(inputs: LessonInputs) -> tuple[np.ndarray, np.ndarray, tuple[str, ...]]:
    """Return the standardized `SINGLE_STAT` of the training rows, their codes and the classes."""
    arrays = load_water_arrays(inputs, [SINGLE_STAT])
    x, y = arrays.train
    if not np.ptp(x) > 0:
        raise StudyError(f"The column {SINGLE_STAT} must vary among the training rows.")
    return standardize_columns(x[:, 0]), y, arrays.classes
