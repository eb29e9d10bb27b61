"""Gaussian naive Bayes on the stats, and Bernoulli naive Bayes on the lecture's thirteen rows."""

import numpy as np

from fitstudy.lessons.common.array_models import fit_arrays, predict_arrays
from fitstudy.lessons.generative.reference_gaussian import compute_ellipse, fit_gaussian
from fitstudy.lessons.generative.water_study import TWO_STATS, WaterStudy
from fitstudy.lessons.inputs import LessonInputs
from fitstudy.lessons.serialization import LessonResult

_PATTERNS = ((1, 1), (1, 0), (0, 1), (0, 0))
_PATTERN_COUNTS = (1, 4, 4, 4)
_PATTERN_CLASSES = (1, 2, 2, 2)


def compute_results(inputs: LessonInputs) -> LessonResult:
    """Return the class ellipses, three accuracies, the Bernoulli example and its claim."""
    study = WaterStudy(inputs)
    bernoulli = _compute_bernoulli_example()
    return {
        "classes": [_describe_class(x) for x in study.get_training_rows(TWO_STATS)],
        "accuracies": {name: study.get_accuracy(name) for name in ("naive_bayes7", "qda7", "lda7")},
        "test_row_count": study.test_row_count,
        "bernoulli": bernoulli,
        "claims": {"thirteen_rows.posterior": bernoulli["posteriors"]["unsmoothed"][0]},
    }


def _compute_bernoulli_example() -> LessonResult:
    """Return P(class 1) of each pattern under three models."""
    x = np.repeat(_PATTERNS, _PATTERN_COUNTS, axis=0)
    y = np.repeat(_PATTERN_CLASSES, _PATTERN_COUNTS) - 1
    models = {
        "unsmoothed": fit_arrays(x, y, "bernoulli_nb", smoothing=0),
        "smoothed": fit_arrays(x, y, "bernoulli_nb", smoothing=1),
        "logistic": fit_arrays(x, y, "logistic"),
    }
    return {
        "patterns": _PATTERNS,
        "counts": _PATTERN_COUNTS,
        "classes": _PATTERN_CLASSES,
        "posteriors": {
            name: predict_arrays(model, _PATTERNS)[:, 0] for name, model in models.items()
        },
    }


def _describe_class(x: np.ndarray) -> LessonResult:
    gaussian = fit_gaussian(x)
    (a, b), (_, c) = gaussian.covariance
    return {
        "points": x.T,
        "full_ellipse": compute_ellipse(gaussian, 2),
        "diagonal_ellipse": compute_ellipse(gaussian._replace(covariance=np.diag([a, c])), 2),
        "correlation": b / np.sqrt(a * c),
    }
