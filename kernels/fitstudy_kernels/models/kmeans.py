"""k-means: minimizing Σ ‖point - nearest center‖² by Lloyd's algorithm with k-means++ seeding."""

from typing import NamedTuple

import numpy as np

from fitstudy_kernels.randomness import draw_uniform
from fitstudy_kernels.runtime.interrupts import is_interrupted
from fitstudy_kernels.runtime.jit import jit_entry_point, jit_inline, jit_no_allocation


class Clustering(NamedTuple):
    """The result of one run of Lloyd's algorithm."""

    centers: np.ndarray  # (cluster_count, column_count)
    labels: np.ndarray  # (row_count,): the index of each row's nearest center
    inertia_history: np.ndarray  # the sum of squared distances in each iteration
    converged: bool

    @property
    def inertia(self) -> float:
        """The final sum of squared distances."""
        return float(self.inertia_history[-1])


def fit_kmeans(
    points: np.ndarray, cluster_count: int, seed: int = 0, restart_count: int = 10
) -> Clustering:
    """Cluster `points`, shape (row_count, column_count), and return the run of least inertia."""
    points = np.array(points, np.float64, order="C")
    if not 1 <= cluster_count <= len(points):
        raise ValueError(
            f"cluster_count must be from 1 to the row count {len(points)}, got {cluster_count}."
        )
    if not np.isfinite(points).all():
        raise ValueError("points must be finite, got NaN or infinity.")
    draws = (draw_uniform(cluster_count, seed, restart) for restart in range(restart_count))
    runs = (run_lloyd(points, points[select_initial_rows(points, uniforms)]) for uniforms in draws)
    return min(runs, key=lambda clustering: clustering.inertia)


def run_lloyd(
    points: np.ndarray, initial_centers: np.ndarray, max_iterations: int = 300
) -> Clustering:
    """Alternate between assigning rows and updating centers until no label changes."""
    centers, labels = initial_centers.copy(), np.full(len(points), -1)
    inertia_history = np.empty(max_iterations)
    iteration_count, converged = _iterate_lloyd(points, centers, labels, inertia_history)
    return Clustering(centers, labels, inertia_history[:iteration_count], converged)


@jit_inline
def _compute_squared_distance(a: np.ndarray, b: np.ndarray) -> float:
    result = 0.0
    for j in range(len(a)):
        result += (a[j] - b[j]) * (a[j] - b[j])
    return result


@jit_entry_point
def select_initial_rows(points: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    """Return one row index for each value in `uniforms`, by k-means++.

    A row's probability is proportional to its squared distance from the nearest selected row.
    """
    row_indices = np.empty(len(uniforms), np.int64)
    weights, total_weight = np.ones(len(points)), float(len(points))
    for k in range(len(uniforms)):
        if is_interrupted(k, points.size):
            break
        selected, cumulative_weight = 0, weights[0]
        while cumulative_weight <= uniforms[k] * total_weight and selected + 1 < len(points):
            selected += 1
            cumulative_weight += weights[selected]
        row_indices[k], total_weight = selected, 0.0
        for row in range(len(points)):
            distance = _compute_squared_distance(points[row], points[selected])
            weights[row] = min(weights[row], distance) if k else distance
            total_weight += weights[row]
    return row_indices


@jit_no_allocation
def _assign_labels(
    points: np.ndarray, centers: np.ndarray, labels: np.ndarray
) -> tuple[float, bool]:
    """Update `labels`; ties go to the first center. Returns the inertia and whether any changed."""
    inertia, has_changed = 0.0, False
    for row in range(len(points)):
        if is_interrupted(row, centers.size):
            return inertia, False  # The caller stops without reading the unassigned labels.
        nearest, min_distance = 0, np.inf
        for k in range(len(centers)):
            distance = _compute_squared_distance(points[row], centers[k])
            if distance < min_distance:
                nearest, min_distance = k, distance
        has_changed |= nearest != labels[row]
        labels[row] = nearest
        inertia += min_distance
    return inertia, has_changed


@jit_entry_point
def _iterate_lloyd(
    points: np.ndarray, centers: np.ndarray, labels: np.ndarray, inertia_history: np.ndarray
) -> tuple[int, bool]:
    sums, sizes = np.empty(centers.shape), np.empty(len(centers))
    for iteration in range(1, len(inertia_history) + 1):
        inertia_history[iteration - 1], has_changed = _assign_labels(points, centers, labels)
        is_last = not has_changed or iteration == len(inertia_history)
        if is_last or is_interrupted(iteration, len(points) * centers.size):
            break
        sums.fill(0.0)
        sizes.fill(0.0)
        for row in range(len(points)):
            sizes[labels[row]] += 1.0
            for j in range(points.shape[1]):
                sums[labels[row], j] += points[row, j]
        for k in range(len(centers)):
            if sizes[k]:  # The center of an empty cluster is unchanged.
                for j in range(points.shape[1]):
                    centers[k, j] = sums[k, j] / sizes[k]
    return iteration, not has_changed
