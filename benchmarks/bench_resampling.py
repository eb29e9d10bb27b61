"""1,000 random splits of the 210-row Water study, through the workflow's own resampling."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedShuffleSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB

from benchmarks.timing import BenchmarkResult, run_benchmark
from fitstudy.model_selection.context import StudyContext
from fitstudy.model_selection.cross_validation import run_resampling
from fitstudy.model_selection.resampling_plan import ResamplingPlan
from fitstudy.paths import StudyPaths
from fitstudy.stages import run_study_stages
from fitstudy.stages.loading import load_context
from fitstudy.study.loader import load_study
from fitstudy.study.schema import CrossValidationOptions

PEERS = {
    "qda7": QuadraticDiscriminantAnalysis(),
    "lda7": LinearDiscriminantAnalysis(solver="lsqr"),
    "logistic7": LogisticRegression(C=np.inf, solver="newton-cholesky"),
    "naive_bayes7": GaussianNB(),
}


def run_suite() -> Iterator[BenchmarkResult]:
    """Yield one result for each model of `PEERS`."""
    study = load_study(Path("studies/water.yaml"))
    with tempfile.TemporaryDirectory() as directory:
        paths = StudyPaths(Path(directory))
        run_study_stages(study, paths, ("table", "split"))
        for name in PEERS:
            update = {"models": {name: study.models[name]}, "cv": CrossValidationOptions(repeats=1)}
            yield _time_resampling(name, load_context(paths, study.model_copy(update=update)))


def _time_resampling(name: str, context: StudyContext) -> BenchmarkResult:
    # The first feature is the sum of the others, and scikit-learn's QDA rejects collinear columns.
    # Naive Bayes keeps it, since it changes that model's predictions.
    feature_names = context.feature_names[name != "naive_bayes7" :]
    x = np.column_stack([context.table[feature] for feature in feature_names])
    splitter = StratifiedShuffleSplit(1000, test_size=70, random_state=0)
    split_indices = ResamplingPlan(context).resample_indices
    return run_benchmark(
        f"1,000 resamples, {context.candidates[0].hyperparameters.kind}",
        "210 × 7, 2 classes",
        lambda: run_resampling(context).scores[split_indices, 0, 0],
        {"cross_val_score": [lambda: cross_val_score(PEERS[name], x, context.target, cv=splitter)]},
        lambda actual, reference: abs(actual.mean() - reference.mean()) < 0.01,  # Splits differ.
        target_ratio=30,
    )
