"""Find numeric columns of which a target is a linear combination or a product of powers."""

import numpy as np

from fitstudy_kernels.elementary import log

MAX_ROWS = 500  # callers pass a sample of this size
MAX_COLUMNS = 30  # in one relation
MAX_NARROW_COLUMNS, MAX_COLUMNS_IF_WIDE = 2_000, 4  # which bounds the time
MAX_UNEXPLAINED_VARIANCE = 1e-5  # allows for values that were rounded when they were saved
MIN_SPARE_ROWS = 10  # distinct rows beyond those that the columns could fit by chance


def find_determining_columns(features: np.ndarray, target: np.ndarray) -> list[int]:
    """Return the indices of a minimal set of columns that determines `target`, or none.

    Parameters
    ----------
    features : ndarray of shape (row_count, column_count)
        NaN marks a missing value.
    target : ndarray of shape (row_count,)
    """
    if indices := _find_linear_relation(features, target):
        return indices
    with np.errstate(invalid="ignore"):
        is_positive = ~(features <= 0).any(axis=0)
    if target.min() <= 0 or not is_positive.any():
        return []
    indices = _find_linear_relation(log(features[:, is_positive]), log(target))
    return np.flatnonzero(is_positive)[indices].tolist()


def _find_linear_relation(features: np.ndarray, target: np.ndarray) -> list[int]:
    """Search the complete rows, after dropping as few incomplete columns as leave enough rows."""
    is_missing = np.isnan(features)
    for max_missing_fraction in (0.5, 0.1, 0.0):
        candidates = np.flatnonzero(is_missing.mean(axis=0) <= max_missing_fraction)
        is_complete = ~is_missing[:, candidates].any(axis=1)
        x, y = features[is_complete][:, candidates].T.copy(), target[is_complete]
        if selected := _select_forward(x, y):
            for index in list(selected):
                others = [each for each in selected if each != index]
                selected = others if _select_forward(x[others], y) else selected
            return sorted(candidates[selected].tolist())
        if is_complete.all():
            break
    return []


def _select_forward(columns: np.ndarray, target: np.ndarray) -> list[int]:
    """Add the most correlated of `columns` until no residual is left; [] if that never happens."""
    # The more columns there are to choose from, the more rows each one can fit by chance.
    rows_per_step = max(2, len(columns).bit_length() // 2)
    step_count = min(
        len(columns),
        MAX_COLUMNS if len(columns) <= MAX_NARROW_COLUMNS else MAX_COLUMNS_IF_WIDE,
        (len(np.unique(target)) - MIN_SPARE_ROWS) // rows_per_step,
    )
    if step_count < 1:
        return []
    columns, residual = _standardize_rows(columns), _standardize_rows(target[None])[0]
    selected = []
    for _ in range(step_count):
        norms, products = np.square(columns).sum(axis=1), (columns * residual).sum(axis=1)
        gains = np.where(norms > 1e-12, np.square(products) / np.maximum(norms, 1e-12), -1)
        if gains[index := int(gains.argmax())] < 0:
            break
        selected.append(index)
        direction = columns[index] / np.sqrt(norms[index])
        residual = residual - (residual * direction).sum() * direction
        columns = columns - (columns * direction).sum(axis=1, keepdims=True) * direction
        if np.square(residual).sum() < MAX_UNEXPLAINED_VARIANCE:
            return selected
    return []


def _standardize_rows(values: np.ndarray) -> np.ndarray:
    """Center each row and scale it to unit length. Constant rows become zero."""
    centered = values - values[:, :1]
    centered = centered - centered.mean(axis=1, keepdims=True)
    centered /= np.maximum(np.abs(centered).max(axis=1, keepdims=True), 1e-300)
    return centered / np.maximum(np.sqrt(np.square(centered).sum(axis=1, keepdims=True)), 1.0)
