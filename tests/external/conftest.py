import itertools
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fitstudy.evaluation import serialization
from fitstudy.model_selection.resampling_plan import ResamplingPlan
from fitstudy.models.serialization import load_models
from fitstudy.paths import get_study_paths
from fitstudy.stages import COMPUTING_STAGES, evaluate, fit, run_study_stages
from fitstudy.stages.loading import load_context
from fitstudy.study.loader import load_study

HEADER = "data: {path: table.csv}\ncv: {folds: 3, repeats: 1}\n"


@pytest.fixture
def frame():
    """Numbers, a category and missing values, with the targets `y` (labels) and `amount`."""
    rng = np.random.default_rng(0)
    x, size = rng.normal(size=(2, 160)).round(3)
    city = rng.choice(["Bern", "Oslo", "Rome"], 160)
    signal = 1.5 * x + (city == "Oslo") + rng.normal(size=160)
    result = pd.DataFrame({"x": x, "size [m]": size, "city": pd.Categorical(city)})
    result.loc[::11, "x"] = np.nan
    result.loc[::17, "city"] = np.nan
    return result.assign(y=np.where(signal > 0.5, "yes", "no"), amount=(9 + signal).round(3))


class StudyRun:
    """The stored results of one study."""

    def __init__(self, study, paths, models):
        self.study, self.paths = study, paths
        self.context = load_context(paths, study)
        self.evaluation = serialization.load_evaluation(paths.evaluation)
        self.summaries = serialization.load_fit_summaries(paths.fits)
        self.models = models or load_models(paths.models)
        self.predictions = {
            each.model: each for each in serialization.load_predictions(paths.predictions)
        }

    def list_folds(self):
        splitter = ResamplingPlan(self.context).splitter
        return [splitter.get_split_indices(fold) for fold in splitter.folds]

    def get_score(self, label, split, metric):
        return self.evaluation.scores[label][split][metric].value


@pytest.fixture
def write_study(tmp_path, monkeypatch):
    """Write studies/example.yaml in a new work directory, and return its path."""
    counter = itertools.count()

    def write_file(text):
        work_directory = tmp_path / str(next(counter))
        (work_directory / "studies").mkdir(parents=True)
        monkeypatch.chdir(work_directory)
        path = Path("studies/example.yaml")
        path.write_text(HEADER + textwrap.dedent(text).lstrip())
        return path

    return write_file


@pytest.fixture
def run_study(write_study, monkeypatch):
    """Run the stages of a study in process. `study` is YAML text or a Study."""

    def run_stages(table, study, with_report=False):
        is_text = isinstance(study, str)
        path = write_study(study if is_text else "")
        table.to_csv("table.csv", index=False)
        study, paths = load_study(path) if is_text else study, get_study_paths("example")
        models = {}
        if not is_text:  # models.json cannot hold estimator objects, so they stay in memory
            monkeypatch.setattr(fit, "save_models", lambda _, fitted, schema: models.update(fitted))
            monkeypatch.setattr(evaluate, "load_models", lambda _: models)
        run_study_stages(study, paths, [*COMPUTING_STAGES, *["report"] * with_report])
        return StudyRun(study, paths, models)

    return run_stages
