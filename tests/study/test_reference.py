"""docs/study-file.md describes every key and option that the code accepts."""

import re
from pathlib import Path

import pytest

from fitstudy.metrics.registry import METRICS
from fitstudy.models.registry import MODEL_KINDS, get_model_spec
from fitstudy.study.data_options import DataOptions
from fitstudy.study.loader import STUDY_KEYS, load_study
from fitstudy.tables.dataset_builder import load_dataset

ROOT = Path(__file__).parents[2]
REFERENCE = (ROOT / "docs/study-file.md").read_text(encoding="utf-8")
TERM_OPTIONS = {"kind", "features", "degree", "interactions", "by", "by_features"}


def list_options(kind):
    return set(get_model_spec(kind).hyperparameter_class.model_fields)


@pytest.mark.parametrize("example", re.findall(r"```yaml\n(.*?)```", REFERENCE, re.S))
def test_examples_load_with_bundled_data(example, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    (tmp_path / "example.yaml").write_text(example)
    assert load_dataset(load_study(tmp_path / "example.yaml")).report.counts.used > 0


def test_every_key_is_documented():
    options = [option for kind in MODEL_KINDS for option in list_options(kind)]
    keys = [*STUDY_KEYS, *DataOptions.model_fields, *options, *METRICS]
    assert [key for key in keys if f"`{key}`" not in REFERENCE] == []


@pytest.mark.parametrize("kind", sorted(MODEL_KINDS.keys() - {"baseline"}))
def test_every_kind_is_listed_with_its_options(kind):
    task = get_model_spec(kind).task or "both"
    (row,) = re.findall(rf"^\| `{kind}` \| {task} \|(.*)", REFERENCE, re.M)
    assert set(re.findall(r"`(\w+)`", row)) == list_options(kind) - TERM_OPTIONS
