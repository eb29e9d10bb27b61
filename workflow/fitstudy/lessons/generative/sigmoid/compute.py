"""The coefficients of the posterior σ(w·x + b): derived from LDA, and from logistic regression."""

import numpy as np

from fitstudy.errors import StudyError
from fitstudy.lessons.generative.reference_gaussian import (
    ReferenceGaussian,
    fit_gaussian,
    replace_with_pooled_covariance,
)
from fitstudy.lessons.generative.water_study import SIX_STATS, WATER, WaterStudy
from fitstudy.lessons.inputs import LessonInputs
from fitstudy.lessons.serialization import LessonResult
from fitstudy.models.coefficients import compute_coefficients
from fitstudy_kernels.elementary import log, sigmoid
from fitstudy_kernels.linalg.lu import invert_matrices


def compute_results(inputs: LessonInputs) -> LessonResult:
    """Return both sets of coefficients (intercept last), and their posteriors on the test rows."""
    study = WaterStudy(inputs)
    gaussians = map(fit_gaussian, study.get_training_rows(SIX_STATS))
    slopes, intercept = _compute_lda_coefficients(*replace_with_pooled_covariance(*gaussians))
    x, is_water = study.get_test_rows(SIX_STATS)
    scores = (x * slopes).sum(axis=1) + intercept
    models = {kind: study.fit_model(kind, SIX_STATS) for kind in ("lda", "logistic")}
    posteriors = {
        kind: model.predict_response(study.context.table, study.context.test_indices)[:, WATER]
        for kind, model in models.items()
    }
    fitted = {item.term: item.value for item in compute_coefficients(models["logistic"])}
    is_disagreement = (posteriors["lda"] > 0.5) != (posteriors["logistic"] > 0.5)
    grid = np.linspace(min(scores.min(), -4), max(scores.max(), 4), 101)
    return {
        "stats": SIX_STATS,
        "derived_coefficients": [*slopes, intercept],
        "fitted_coefficients": [fitted[term] for term in (*SIX_STATS, "intercept")],
        "logistic_warnings": models["logistic"].warnings,
        "correct_counts": {kind: study.count_correct(model) for kind, model in models.items()},
        "scores": scores,
        "is_water": is_water,
        "posteriors": posteriors,
        "max_deviation": np.abs(sigmoid(scores) - posteriors["lda"]).max(),
        "disagreement_count": int(is_disagreement.sum()),
        "curve": [grid, sigmoid(grid)],
    }


def _compute_lda_coefficients(
    first: ReferenceGaussian, second: ReferenceGaussian
) -> tuple[np.ndarray, float]:
    """Return w = Σ⁻¹(μ₂ − μ₁) and b = ln(n₂ / n₁) − w·(μ₁ + μ₂) / 2, for the odds of `second`."""
    [inverse], _ = invert_matrices(first.covariance[None])
    if not np.isfinite(inverse).all():
        raise StudyError("The shared covariance of the six stats has no inverse.")
    slopes = (inverse * (second.mean - first.mean)).sum(axis=1)
    midpoint = (first.mean + second.mean) / 2
    return slopes, float(log(second.row_count / first.row_count) - (slopes * midpoint).sum())
