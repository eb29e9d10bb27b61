"""The output of a predictor that computes its response directly, not from scores."""

import numpy as np

from fitstudy_kernels.elementary import log
from fitstudy_kernels.models.prediction import ARGMAX, SCORES


def write_response(
    response: np.ndarray, is_probabilistic: bool, output_transform: int, out: np.ndarray
) -> bool:
    """Write `response` to `out` as `Predictor.predict` specifies, and return True."""
    if output_transform == ARGMAX:
        response = response.argmax(axis=1, keepdims=True)
    elif output_transform == SCORES and is_probabilistic:
        response = log(np.ascontiguousarray(response))
    out[:] = response
    return True
