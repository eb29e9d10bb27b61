import json
import re
import zipfile
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner
from jsonschema import Draft7Validator

from fitstudy.cli import main
from fitstudy.errors import StudyError
from fitstudy.models.registry import MODEL_KINDS, get_model_spec
from fitstudy.study.json_schema import build_schema
from fitstudy.study.loader import load_study

ROOT = Path(__file__).parents[2]
SCHEMA = build_schema()
VALIDATOR = Draft7Validator(SCHEMA)
MINIMAL_STUDY = {"data": "{path: a.csv}", "target": "y", "models": "{m: {kind: logistic}}"}


def list_known_studies():
    """Return the text of each bundled, released and documented study, by its source."""
    paths = [*ROOT.glob("studies/*.yaml"), *ROOT.glob("tests/data/faults/*.yaml")]
    studies = {path.name: path.read_text(encoding="utf-8") for path in paths}
    for path in ROOT.glob("tests/data/released/*/archive.zip"):
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name.startswith("studies/")]
            studies |= {f"{path.parent.name}/{name}": archive.read(name).decode() for name in names}
    for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        blocks = re.findall(r"```yaml\n(.*?)```", path.read_text(encoding="utf-8"), re.S)
        studies |= {f"{path.name}:{index}": block for index, block in enumerate(blocks)}
    return dict(sorted(studies.items()))


def list_errors(content):
    return [error.message for error in VALIDATOR.iter_errors(content)]


def format_study(changes):
    keys = MINIMAL_STUDY | changes
    return "".join(f"{key}: {value}\n" for key, value in keys.items() if value is not None)


def test_committed_schema_is_current():
    committed = (ROOT / "schemas/study.schema.json").read_bytes()
    assert CliRunner().invoke(main, ["schema"]).stdout_bytes == committed, "run `make schema`"
    Draft7Validator.check_schema(json.loads(committed))


@pytest.mark.parametrize(
    ("source", "text"), list_known_studies().items(), ids=lambda each: each[:30]
)
def test_known_study_is_valid(source, text):
    content = yaml.safe_load(text)
    if ".md:" in source:  # an example may show only some keys
        content = yaml.safe_load(format_study({})) | content
    assert list_errors(content) == []


def test_every_key_and_option_has_description():
    sections = {key: SCHEMA["properties"][key] for key in ("data", "split", "cv")}
    sections = {key: section.get("anyOf", [section]) for key, section in sections.items()}
    objects = [SCHEMA, *(each for options in sections.values() for each in options)]
    for kind in MODEL_KINDS:
        definition = SCHEMA["definitions"][kind]
        fields = get_model_spec(kind).hyperparameter_class.model_fields
        assert definition["properties"].keys() == fields.keys()
        objects.append(definition)
    properties = (item for each in objects for item in each.get("properties", {}).items())
    assert {key for key, value in properties if not value.get("description")} == set()


@pytest.mark.parametrize(
    "changes",
    [
        {"split": "none", "features": "x", "target": "2024", "positive": "yes", "title": "null"},
        {"split": "{column: day, test_from: 2024-12-31}", "decision_threshold": "{ppv: 0.9}"},
        {"split": "{column: site, test: 3}", "decision_threshold": "0.2", "cv": "{folds: 10}"},
        {"data": "{path: a.csv, header: none, missing: -999, where: {year: [2020, null]}}"},
        {"data": "{path: a.csv, header: 3, missing: {'*': x, age: [-1]}, categorical: zip}"},
        {"models": "{模型-1: {kind: logistic, l2: [0, 1e-3], degree: [1, 2], intercept: no}}"},
        {"models": "{m: {kind: logistic, class_weight: {1: 5}, by: g, features: g, l1: auto}}"},
        {
            "models": "{m: {kind: random_forest, trees: [5, 9]}, e: {kind: ensemble, members: m}}",
            "task": "regression",
        },
        {"models": "{m: {kind: sklearn, estimator: sklearn.svm.SVC, params: {C: [1, 2]}}}"},
        {"models": "{m: {kind: provided, column: risk, type: score, cutoff: 2}}"},
    ],
)
def test_schema_and_loader_accept_short_forms(tmp_path, changes):
    (tmp_path / "study.yaml").write_text(text := format_study(changes), encoding="utf-8")
    load_study(tmp_path / "study.yaml")
    assert list_errors(yaml.safe_load(text)) == []


@pytest.mark.parametrize(
    "changes",
    [
        {"target": None},
        {"target": "[a, b]"},
        {"feature": "[x]"},
        {"metric": "f1"},
        {"task": "clustering"},
        {"data": "a.csv"},
        {"data": "{file: a.csv}"},
        {"data": "{path: a.csv, decimal: ';'}"},
        {"data": "{path: a.csv, url: 'https://example.org/a.csv'}"},
        {"split": "random"},
        {"split": "{test_fraction: 25}"},
        {"split": "{test_from: 3}"},
        {"split": "{column: day, test_from: yesterday}"},
        {"cv": "5"},
        {"cv": "{folds: 1}"},
        {"decision_threshold": "{recall: 0.9}"},
        {"decision_threshold": "50"},
        {"models": "{}"},
        {"models": "[logistic]"},
        {"models": "{m: logistic}"},
        {"models": "{my model: {kind: lda}}"},
        {"models": "{m: {degree: 2}}"},
        {"models": "{m: {kind: logit}}"},
        {"models": "{m: {kind: [lda, qda]}}"},
        {"models": "{m: {kind: lda, l2: 1}}"},
        {"models": "{m: {kind: logistic, C: 1}}"},
        {"models": "{m: {kind: logistic, l2: [1, -1]}}"},
        {"models": "{m: {kind: logistic, l2: []}}"},
        {"models": "{m: {kind: logistic, degree: two}}"},
        {"models": "{m: {kind: logistic, degree: 1.5}}"},
        {"models": "{m: {kind: logistic, intercept: maybe}}"},
        {"models": "{m: {kind: logistic, solver: normal_equation}}"},
        {"models": "{m: {kind: sklearn}}"},
        {"models": "{m: {kind: sklearn, estimator: SVC}}"},
        {"models": "{m: {kind: sklearn, estimator: sklearn.svm.SVC, C: 1}}"},
        {"models": "{m: {kind: provided}}"},
    ],
    ids=str,
)
def test_schema_and_loader_reject_mistake(tmp_path, changes):
    (tmp_path / "study.yaml").write_text(text := format_study(changes))
    with pytest.raises(StudyError):
        load_study(tmp_path / "study.yaml")
    assert list_errors(yaml.safe_load(text))


@pytest.mark.parametrize(
    "arguments", [["init", "."], ["new", str(ROOT / "data/pokemon.csv"), "--target", "attack"]]
)
def test_written_studies_name_local_schema(tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    assert CliRunner().invoke(main, arguments).exit_code == 0
    paths = list(Path("studies").iterdir())
    assert paths
    for path in paths:
        text = path.read_text(encoding="utf-8")
        location = re.match(r"# yaml-language-server: \$schema=(.+)", text)[1]
        assert json.loads((path.parent / location).read_bytes()) == SCHEMA
        assert list_errors(yaml.safe_load(text)) == []
