import csv
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from fitstudy.dataset import Column, Dataset, Table
from fitstudy.errors import StudyError
from fitstudy.models.coefficients import compute_coefficients
from fitstudy.models.fitting import fit_model
from fitstudy.models.hyperparameters import TermHyperparameters
from fitstudy.models.registry import MODEL_KINDS, get_model_spec
from fitstudy.models.serialization import load_model_file, load_models, save_models
from fitstudy.models.training_set import TrainingSet

RELEASE_DIRECTORY = Path(__file__).parents[1] / "data/released/0.1.0"
RELEASED_TARGETS = {"labels": "label", "numbers": "y"}  # by study
TERM_KINDS = [
    kind
    for kind in MODEL_KINDS
    if issubclass(get_model_spec(kind).hyperparameter_class, TermHyperparameters)
]


@pytest.fixture(scope="module")
def released_results(tmp_path_factory):
    """The results directory of the archive that release 0.1.0 wrote."""
    directory = tmp_path_factory.mktemp("released")
    with zipfile.ZipFile(RELEASE_DIRECTORY / "archive.zip") as archive:
        names = [name for name in archive.namelist() if name.startswith("results/")]
        archive.extractall(directory, names)
    return directory / "results"


def read_records(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def read_new_rows():
    records = read_records(RELEASE_DIRECTORY / "new_rows.csv")
    levels = sorted({record["color"] for record in records} - {""})
    codes = {level: code for code, level in enumerate(levels)}
    values = [
        [float(record["x"] or "nan"), float(record["z"] or "nan"), codes.get(record["color"])]
        for record in records
    ]
    columns = (Column("x"), Column("z"), Column("color", tuple(levels)))
    return Table(columns, np.array(values, float))


@pytest.mark.parametrize("kind", TERM_KINDS)
def test_model_round_trips_exactly(fit_arrays, make_blobs, tmp_path, kind):
    x, y = make_blobs(90, 2, 3)
    result = fit_arrays(kind, x, y + 1, degree=2)
    save_models(tmp_path / "models.json", {"m": result.model})
    loaded = load_models(tmp_path / "models.json")["m"]
    assert loaded.hyperparameters == result.model.hyperparameters
    assert loaded.warnings == result.model.warnings
    predictions = loaded.predict_response(result.dataset.table)
    assert predictions.tobytes() == result.predict_response().tobytes()
    assert compute_coefficients(loaded) == compute_coefficients(result.model)


def test_schema_round_trips(tmp_path):
    schema = {"columns": [{"name": "x", "range": [0.1, 2.5]}]}
    save_models(tmp_path / "models.json", {}, schema)
    assert load_model_file(tmp_path / "models.json") == ({}, schema)


@pytest.mark.parametrize("study", RELEASED_TARGETS)
def test_released_file_is_rewritten_with_same_bytes(released_results, tmp_path, study):
    released_path = released_results / study / "models.json"
    models, schema = load_model_file(released_path)
    assert schema is None
    save_models(tmp_path / "models.json", models)
    assert (tmp_path / "models.json").read_bytes() == released_path.read_bytes()


@pytest.mark.parametrize("study", RELEASED_TARGETS)
def test_released_models_predict_released_values(released_results, study):
    models, table = load_models(released_results / study / "models.json"), read_new_rows()
    expected_paths = list(RELEASE_DIRECTORY.glob(f"expected/{study}.*.csv"))
    assert expected_paths
    for path in expected_paths:
        model, records = models[path.name.split(".")[1]], read_records(path)
        expected = [record["prediction"] for record in records]
        responses = model.predict_response(table)
        if not model.classes:
            assert responses[:, 0].tolist() == list(map(float, expected))
            continue
        assert [model.classes[index] for index in model.predict_class_indices(table)] == expected
        if model.is_probabilistic:
            assert responses.tolist() == [
                [float(record[f"p_{name}"]) for name in model.classes] for record in records
            ]


@pytest.mark.parametrize(("study", "target"), RELEASED_TARGETS.items())
def test_refit_reproduces_released_parameters(released_results, study, target):
    directory = released_results / study
    stored_columns = json.loads((directory / "table.json").read_text())["columns"]
    columns = tuple(
        Column(name, levels and tuple(levels), has_missing)
        for name, levels, has_missing in stored_columns
    )
    table = Table(columns, np.load(directory / "table.npy"))
    classes = table.get_column(target).levels or ()
    dataset = Dataset(table, ("x", "z", "color"), table[target], classes)
    with np.load(directory / "split.npz") as split:
        training_set = TrainingSet(dataset, split["train"])
    for expected in load_models(directory / "models.json").values():
        # Release 0.1.0 had no indicators of missing values, so its own terms are refitted.
        actual = fit_model(training_set, expected.hyperparameters, expected.preprocessor)
        actual_form, expected_form = actual.predictor.to_json(), expected.predictor.to_json()
        if expected.hyperparameters.kind == "svm":  # It reaches the same minimum in fewer steps.
            weights = actual_form.pop("weights"), expected_form.pop("weights")
            np.testing.assert_allclose(*weights, rtol=1e-12)
        np.testing.assert_equal(actual_form, expected_form)


def test_load_raises_on_newer_format(tmp_path):
    (tmp_path / "models.json").write_text('{"format": 2}')
    with pytest.raises(StudyError, match="format 2 is from a newer fitstudy"):
        load_models(tmp_path / "models.json")


@pytest.mark.parametrize(
    ("label", "corrupt_model"),
    [
        ("qda", lambda stored: stored["parameters"]["whitening"].pop()),
        ("qda", lambda stored: stored.pop("expansion")),
        ("qda", lambda stored: stored.update(form="linear")),
        ("lda", lambda stored: stored["classes"].pop()),
        ("lda", lambda stored: stored.update(redundant=[99])),
        ("lda", lambda stored: stored["settings"].update(kind="unknown")),
        ("lda", lambda stored: stored["parameters"].update(low=[[0.0]])),
        ("lda", lambda stored: stored["expansion"]["terms"].reverse()),
        ("lda", lambda stored: stored["expansion"]["columns"].pop("x")),
        ("gaussian_nb", lambda stored: stored["parameters"].update(offsets=["a", "b", "c"])),
        ("network", lambda stored: stored["parameters"].update(units=[4, 3])),
        ("network", lambda stored: stored["parameters"].update(units=[-1, 3])),
    ],
)
def test_load_raises_on_damaged_model(released_results, tmp_path, label, corrupt_model):
    content = json.loads((released_results / "labels/models.json").read_text())
    corrupt_model(content["models"][label])
    (tmp_path / "models.json").write_text(json.dumps(content))
    with pytest.raises(StudyError, match=r"models\.json: the file is damaged"):
        load_models(tmp_path / "models.json")
