"""The maximum-likelihood Gaussian of each class, one posterior, and samples from the fit."""

import numpy as np

from fitstudy.lessons.generative.reference_gaussian import (
    ReferenceGaussian,
    build_covariance_claims,
    compute_ellipse,
    compute_log_density,
    compute_log_odds,
    fit_gaussian,
    transform_standard_normal,
)
from fitstudy.lessons.generative.water_study import CLASSES, TWO_STATS, WATER, WaterStudy
from fitstudy.lessons.inputs import LessonInputs
from fitstudy.lessons.serialization import LessonResult
from fitstudy_kernels.elementary import exp, sigmoid
from fitstudy_kernels.randomness import draw_normal

_TIRTOUGA_STATS = np.array([[103.0, 45.0]])
_SAMPLES_PER_CLASS = 60


def compute_results(inputs: LessonInputs) -> LessonResult:
    """Return the Gaussians, the posterior of Tirtouga and the claims water.* and normal.*."""
    class_rows = WaterStudy(inputs).get_training_rows(TWO_STATS)
    gaussians = [fit_gaussian(x) for x in class_rows]
    row_count = sum(map(len, class_rows))
    classes = [
        _describe_class(code, gaussians[code], x, row_count) for code, x in enumerate(class_rows)
    ]
    claims = {"water.prior": classes[WATER]["prior"]}
    for name, gaussian in zip(CLASSES, gaussians, strict=True):
        claims |= {f"{name.lower()}.mean.{i}": mean for i, mean in enumerate(gaussian.mean)}
        claims |= build_covariance_claims(name.lower(), gaussian)
    [posterior] = sigmoid(compute_log_odds(gaussians, _TIRTOUGA_STATS))
    return {
        "classes": classes,
        "tirtouga": {"stats": _TIRTOUGA_STATS[0], "posterior": posterior},
        "profile": _compute_likelihood_profile(gaussians[WATER], class_rows[WATER]),
        "claims": claims,
    }


def _describe_class(
    code: int, gaussian: ReferenceGaussian, x: np.ndarray, total_row_count: int
) -> LessonResult:
    z = draw_normal(2 * _SAMPLES_PER_CLASS, 0, code).reshape(2, -1)
    samples = transform_standard_normal(gaussian, z)
    return {
        **gaussian._asdict(),
        "name": CLASSES[code],
        "prior": gaussian.row_count / total_row_count,
        "points": x.T,
        "ellipses": [compute_ellipse(gaussian, radius) for radius in (1, 2)],
        "density_at_tirtouga": exp(compute_log_density(gaussian, _TIRTOUGA_STATS))[0],
        "samples": samples,
        "negative_count": int((samples < 0).any(axis=0).sum()),
    }


def _compute_likelihood_profile(gaussian: ReferenceGaussian, x: np.ndarray) -> LessonResult:
    """Return the log-likelihood of `x` as the first mean varies by ±1 standard deviation."""
    shifts = np.linspace(-1, 1, 41) * np.sqrt(gaussian.covariance[0, 0])
    shifted = [gaussian._replace(mean=gaussian.mean + np.array([shift, 0])) for shift in shifts]
    return {
        "means": gaussian.mean[0] + shifts,
        "log_likelihoods": [compute_log_density(candidate, x).sum() for candidate in shifted],
    }
