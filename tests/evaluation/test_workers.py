"""Workers and shards change how long a study takes, and no byte of its results."""

import numpy as np
import pandas as pd
import pytest

from fitstudy.model_selection import workers
from fitstudy.parallel import run_tasks
from fitstudy.progress import track_progress
from fitstudy.study import workload

MODELS = {
    "tuned": {"kind": "logistic", "l2": [0.1, 10]},
    "lasso": {"kind": "logistic", "l1": "auto"},
    "boosted": {"kind": "gradient_boosting", "trees": 10},
    "forest": {"kind": "random_forest", "trees": 10},
    "overflowing": {"kind": "qda", "features": ["huge"], "degree": 3},
    "average": {"kind": "ensemble"},
}
OUTPUTS = ("models", "fits", "evaluation", "predictions")


def make_frame():
    generator = np.random.default_rng(0)
    x = generator.normal(size=(150, 3))
    y = np.where(x[:, 0] + generator.normal(size=150) > 0, "yes", "no")
    return pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "huge": x[:, 2] * 1e120, "y": y})


def test_results_are_independent_of_workers_and_shards(run_study, monkeypatch):
    worker_counts = []

    def record_workers(tasks, worker_count, initializer):
        worker_counts.append(worker_count)
        return run_tasks(tasks, worker_count, lambda: None)

    monkeypatch.setattr(workload, "_SINGLE_THREAD_SECONDS", 1e-9)
    monkeypatch.setattr(workers, "run_tasks", record_workers)
    keys = {"models": MODELS, "features": ["a", "b"], "resamples": 3, "cv": {"repeats": 1}}
    runs, progress = [], []
    for thread_count, shard_count in ((1, 1), (3, 1), (2, 12)):
        monkeypatch.setattr(workers, "get_thread_count", lambda count=thread_count: count)
        with track_progress(lambda *counts: progress.append(counts)):
            runs.append(run_study(make_frame(), shard_count, **keys))
        assert bool(worker_counts) == (thread_count > 1)
        assert progress[-1][0] == progress[-1][1] > 0
    assert max(worker_counts) == 3
    assert "cv" in runs[0].evaluation.failures["overflowing"]
    for name in OUTPUTS:
        assert len({getattr(run.paths, name).read_bytes() for run in runs}) == 1


def test_outside_estimators_get_no_workers_in_a_users_process(run_study, monkeypatch):
    monkeypatch.setattr(workload, "_SINGLE_THREAD_SECONDS", 1e-9)
    monkeypatch.setattr(workers, "get_thread_count", lambda: 2)
    monkeypatch.setattr(workers, "run_tasks", lambda *_: pytest.fail("OpenMP could deadlock"))
    model = {"kind": "sklearn", "estimator": "sklearn.naive_bayes.GaussianNB"}
    assert "outside" in run_study(make_frame(), models={"outside": model}, features=["a"]).models
