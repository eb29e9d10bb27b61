import hashlib
import json
import zipfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import yaml

from fitstudy.diff.estimate_changes import EstimateChange
from fitstudy.diff.previous_run import PreviousRun
from fitstudy.diff.records import StoredEstimate
from fitstudy.diff.sources import DirectorySource, open_source
from fitstudy.diff.study_changes import format_diff
from fitstudy.errors import StudyError
from fitstudy.paths import get_study_file, get_study_paths, list_files
from fitstudy.report.formatting import format_number
from fitstudy.stages import run_study_stages
from fitstudy.study.loader import load_study

RELEASED_ARCHIVE = Path(__file__).parents[1] / "data/released/0.1.0/archive.zip"
X, Z, NOISE = np.random.default_rng(0).normal(size=(3, 80))
FRAME = pd.DataFrame({"x": X, "z": Z, "color": ["red", "blue"] * 40, "y": 2 * X + NOISE})
STUDY = {"target": "y", "split": "none", "models": {"line": {"kind": "linear"}}}


def build_results(directory, frame=FRAME, name="s", **keys):
    (directory / "studies").mkdir(parents=True, exist_ok=True)
    with chdir(directory):
        frame.to_csv("t.csv", index=False)
        content = {"data": {"path": "t.csv"}, **STUDY, **keys}
        get_study_file(name).write_text(yaml.safe_dump(content))
        study = load_study(get_study_file(name))
        run_study_stages(study, get_study_paths(name))
    return study


def compare_sources(before, after, names=("s",), max_gigabytes=1):
    with open_source(before, max_gigabytes) as source:
        return format_diff(source, DirectorySource(after), list(names))


def write_archive(path, directory, replaced=None, is_resigned=True):
    files = {p.relative_to(directory).as_posix(): p.read_bytes() for p in list_files(directory)}
    files["fitstudy-archive.json"] = b'{"format": 1, "fitstudy": "0"}'
    members = files | (replaced or {})
    listed = members if is_resigned else files
    lines = (f"{hashlib.sha256(data).hexdigest()}  {name}\n" for name, data in listed.items())
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in (members | {"SHA256SUMS": "".join(lines)}).items():
            archive.writestr(name, data)
    return path


@pytest.fixture(scope="module")
def before(tmp_path_factory):
    build_results(directory := tmp_path_factory.mktemp("before"))
    return directory


def test_equal_results_are_stated_as_such(before, tmp_path):
    for other in (before, write_archive(tmp_path / "a.zip", before)):
        assert compare_sources(other, before).startswith(f"Nothing changed since {other}:")


def test_changed_rows_columns_settings_and_selection_are_listed(before, tmp_path):
    frame = FRAME.drop(columns="z").assign(w=NOISE**3, y=FRAME.y + 9 * X**2)[:70]
    frame.loc[0, "color"], frame.loc[1, "y"] = "green", None
    models = {**STUDY["models"], "curve": {"kind": "linear", "degree": 2, "features": ["x"]}}
    build_results(tmp_path, frame, models=models, cv={"folds": 4})
    lines = [line.strip() for line in compare_sources(before, tmp_path).splitlines()]
    assert lines[3:13] == [
        "Rows: 80 -> 69 (training 80 -> 69, test 0)",
        "Rows of the file: 80 -> 70 read, 0 -> 1 without a target",
        "Columns added: w",
        "Columns removed: z",
        "Levels of 'color' added: green",
        "Settings:",
        "models.curve: (not set) -> {degree: 2, features: [x], kind: linear}",
        "cv: (not set) -> {folds: 4}",
        "Models added: curve",
        "Selected model changed: line -> curve",
    ]


def test_coefficient_change_is_measured_against_its_earlier_interval(before, tmp_path):
    build_results(tmp_path, FRAME.assign(y=FRAME.y + X))
    text = compare_sources(before, tmp_path)
    fit = smf.ols("y ~ x + z + color", FRAME).fit()
    stored = json.loads((before / get_study_paths("s").fits).read_text())["fits"]["line"]
    [coefficient] = (each for each in stored["coefficients"] if each["term"] == "x")
    row = next(line for line in text.splitlines() if line.split()[:2] == ["line", "x"])
    assert format_number(fit.params["x"]) in row
    assert format_number(fit.params["x"] + 1) in row
    assert row.endswith(f"outside, {1 / (coefficient['high'] - fit.params['x']):.2f} margins")
    assert "Values changed in: y\n" in text


def test_reordered_rows_are_not_changed_values(before, tmp_path):
    build_results(tmp_path, FRAME[::-1])
    text = compare_sources(before, tmp_path)
    assert "Same values in another order in: x, z, color and y" in text
    assert "Values changed" not in text


def test_scores_of_another_target_are_not_compared(before, tmp_path):
    build_results(tmp_path, target="z")
    text = compare_sources(before, tmp_path)
    assert "not comparable" in text
    assert "RMSE" not in text


def test_other_positive_class_moves_no_coefficient(tmp_path):
    for name in ("red", "blue"):
        build_results(tmp_path / name, target="color", positive=name, models={"m": {"kind": "lda"}})
    assert "  coefficient  " not in compare_sources(tmp_path / "red", tmp_path / "blue")


@pytest.mark.parametrize(
    ("value", "expected"),
    [(9.5, ("−0.500", "inside, 0.50 margins")), (16, ("+6.00", "outside, 1.50 margins"))],
)
def test_margin_is_that_of_the_direction_of_the_change(value, expected):
    earlier = StoredEstimate(value=10, low=9, high=14)
    change = EstimateChange((), earlier, StoredEstimate(value=value), format_number)
    assert change.format_cells()[2:] == expected


def test_archive_of_the_first_release_is_compared(tmp_path):
    with zipfile.ZipFile(RELEASED_ARCHIVE) as archive:
        frame = pd.read_csv(archive.open("data/t.csv"))
    keys = {"features": ["x", "z", "color"], "models": {"linear": {"kind": "linear"}}, "split": {}}
    for name in ("numbers", "other"):
        build_results(tmp_path, frame[:120], name, **keys)
    text = compare_sources(RELEASED_ARCHIVE, tmp_path, ["numbers", "other"])
    for expected in (
        f"labels: results only in {RELEASED_ARCHIVE}",
        "other: results only here",
        "Rows: 150 -> 120 (training 112 -> 90, test 38 -> 30)",
        "curved[l2=0.1] -> linear (fitstudy 0.1.0 ranked the models on the test rows)",
        "1.680 (1.343 to 2.197)",
        "1.88 (1.68 to 2.08)",
    ):
        assert expected in text


def test_other_study_is_not_loaded_and_its_text_is_escaped(before, tmp_path):
    study = b'data: {path: t.csv}\ntarget: y\ntitle: "\\e[2J"\nmodels: {m: {estimator: this.s}}\n'
    archive = write_archive(tmp_path / "a.zip", before, {"studies/s.yaml": study})
    text = compare_sources(archive, before)
    assert "title: \\x1b[2J -> (not set)" in text
    assert "models.m: {estimator: this.s} -> (not set)" in text


@pytest.mark.parametrize("name", ["evaluation.json", "fits.json", "table.json", "table.npy"])
@pytest.mark.parametrize("content", [b"", b"{}", b"[" * 9999], ids=["empty", "object", "nested"])
def test_damaged_result_gives_a_short_error(before, tmp_path, name, content):
    archive = write_archive(tmp_path / "a.zip", before, {f"results/s/{name}": content})
    with pytest.raises(StudyError, match=f"a.zip: results/s/{name} is damaged"):
        compare_sources(archive, before)


def test_checksums_and_limits_of_an_archive_apply(before, tmp_path, monkeypatch):
    edited = {"results/s/fits.json": b'{"fits": {}}'}
    with pytest.raises(StudyError, match="does not match SHA256SUMS"):
        compare_sources(write_archive(tmp_path / "a.zip", before, edited, False), before)
    archive = write_archive(tmp_path / "b.zip", before)
    with pytest.raises(StudyError, match="raise --max-gigabytes"):
        compare_sources(archive, before, max_gigabytes=1e-6)
    monkeypatch.setattr("fitstudy.archive.reader.MAX_METADATA_BYTES", 2000)
    with pytest.raises(StudyError, match="larger than the limit"):
        compare_sources(archive, before)


def test_directory_without_results_is_refused(before, tmp_path):
    with pytest.raises(StudyError, match="has no studies/ and results/"):
        compare_sources(tmp_path, before)


def test_short_form_appears_only_after_a_change(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = build_results(tmp_path)
    previous_run = PreviousRun([study])
    build_results(tmp_path, title="Another title")
    assert previous_run.describe_changes() == []
    build_results(tmp_path, FRAME[:60])
    [section] = previous_run.describe_changes()
    heading, rows, selection, score = section.splitlines()
    assert heading == "Changes in s since the previous run"
    assert rows == "  Rows: 80 -> 60 (training 80 -> 60, test 0)"
    assert selection == "  Selected model: line, unchanged"
    assert score.startswith("  RMSE of line, cross-validation: ")
    previous_run = PreviousRun([study.model_copy(update={"target": "z"})])
    build_results(tmp_path, target="z")
    [section] = previous_run.describe_changes()
    assert "RMSE" not in section
