"""k-means on the six stats, and the agreement of its clusters with the Pokémon types."""

import numpy as np

from fitstudy.errors import StudyError
from fitstudy.lessons.common.pokemon_dataset import STATS
from fitstudy.lessons.common.study_data import standardize_columns
from fitstudy.lessons.inputs import LessonInputs
from fitstudy.lessons.serialization import LessonResult
from fitstudy_kernels.models.kmeans import fit_kmeans
from fitstudy_kernels.randomness import draw_permutation

_PLOTTED_CLUSTER_COUNT = 4
_PERMUTATION_COUNT = 999
_RESTART_COUNT = 10


def compute_results(inputs: LessonInputs) -> LessonResult:
    """Return the inertia for each k, the plotted clusters and a permutation test of the purity."""
    pokemon = inputs.load_pokemon()
    stats, type_codes = pokemon.stats[:, 1:], pokemon.type_codes  # Total is the sum of the others
    type_count = len(np.unique(type_codes))
    cluster_counts = range(1, max(_PLOTTED_CLUSTER_COUNT, type_count) + 1)
    if (distinct_count := len(np.unique(stats, axis=0))) < cluster_counts[-1]:
        raise StudyError(f"k-means needs {cluster_counts[-1]} distinct rows, got {distinct_count}.")
    points = standardize_columns(stats)
    fits = {k: fit_kmeans(points, k, restart_count=_RESTART_COUNT) for k in cluster_counts}
    labels, total_inertia = fits[_PLOTTED_CLUSTER_COUNT].labels, fits[1].inertia
    return {
        "stats": STATS[1:],
        "restart_count": _RESTART_COUNT,
        "cluster_counts": list(cluster_counts),
        "inertia_fractions": [fit.inertia / total_inertia for fit in fits.values()],
        "type_inertia_fraction": _compute_inertia(points, type_codes) / total_inertia,
        "clusters": [
            _describe_cluster(stats[labels == k], type_codes[labels == k], pokemon.type_names)
            for k in np.unique(labels)
        ],
        "type_count": type_count,
        "purity_test": _run_permutation_test(fits[type_count].labels, type_codes),
    }


def _compute_inertia(points: np.ndarray, labels: np.ndarray) -> float:
    """Return the sum of squared distances of `points` from the mean of their label."""
    groups = (points[labels == label] for label in np.unique(labels))
    return float(np.sum([len(group) * group.var(axis=0).sum() for group in groups]))


def _describe_cluster(
    stats: np.ndarray, type_codes: np.ndarray, type_names: tuple[str, ...]
) -> LessonResult:
    type_counts = np.bincount(type_codes)
    return {
        "stats": stats,
        "means": stats.mean(axis=0),
        "majority_type": type_names[type_counts.argmax()],
        "majority_fraction": type_counts.max() / len(type_codes),
    }


def _run_permutation_test(labels: np.ndarray, type_codes: np.ndarray) -> LessonResult:
    """Return the purity of `labels`, with its mean and central 95% under permuted types."""
    orders = (draw_permutation(len(labels), 0, stream) for stream in range(_PERMUTATION_COUNT))
    null_purities = np.sort([_compute_purity(labels, type_codes[order]) for order in orders])
    tail_count = (_PERMUTATION_COUNT + 1) // 40
    return {
        "purity": _compute_purity(labels, type_codes),
        "null_mean": null_purities.mean(),
        "low": null_purities[tail_count - 1],
        "high": null_purities[-tail_count],
        "permutation_count": _PERMUTATION_COUNT,
    }


def _compute_purity(labels: np.ndarray, type_codes: np.ndarray) -> float:
    """Return the fraction of rows that have the most frequent type of their cluster."""
    counts = np.zeros((labels.max() + 1, type_codes.max() + 1), np.int64)
    np.add.at(counts, (labels, type_codes), 1)
    return float(counts.max(axis=1).sum() / len(type_codes))
