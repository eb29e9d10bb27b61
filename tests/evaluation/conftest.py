import itertools
from pathlib import Path

import pandas as pd
import pytest
import yaml

from fitstudy.evaluation import serialization
from fitstudy.models.serialization import load_models
from fitstudy.paths import StudyPaths
from fitstudy.stages import run_study_stages
from fitstudy.study.loader import load_study


class StudyRun:
    """The stored results of one study."""

    def __init__(self, paths):
        self.paths = paths
        self.split = serialization.load_split(paths.split)
        self.summaries = serialization.load_fit_summaries(paths.fits)
        self.evaluation = serialization.load_evaluation(paths.evaluation)
        self.models = load_models(paths.models)
        self.predictions = list(serialization.load_predictions(paths.predictions))

    def get_warnings(self, code):
        return [warning.message for warning in self.evaluation.warnings if warning.code == code]


@pytest.fixture
def run_study(tmp_path, monkeypatch):
    """Run the stages from `table` to `evaluate` on some columns, in a new work directory."""
    counter = itertools.count()

    def run_stages(columns, shard_count=1, files=None, **keys):
        work_directory = tmp_path / str(next(counter))
        (work_directory / "studies").mkdir(parents=True)
        monkeypatch.chdir(work_directory)
        for name, content in {"table.csv": columns, **(files or {})}.items():
            pd.DataFrame(content).to_csv(name, index=False)
        keys = {"target": "y", **keys, "data": {**keys.get("data", {}), "path": "table.csv"}}
        study_path = Path("studies/example.yaml")
        study_path.write_text(yaml.safe_dump(keys, sort_keys=False))
        paths = StudyPaths(work_directory / "results" / "example", shard_count=shard_count)
        run_study_stages(load_study(study_path), paths)
        return StudyRun(paths)

    return run_stages
