import datetime as dt
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fitstudy
from fitstudy import StudyError
from fitstudy.api.frame_study import define_study
from fitstudy.cli import main
from fitstudy.paths import get_study_file
from fitstudy.study.loader import load_study
from fitstudy.tables.dataset_builder import load_dataset


@pytest.fixture
def survey(make_frame):
    """A table with an identifier, groups, a missing-value code, free text and two classes."""
    return make_frame(
        visit_id=[f"v{number:03}" for number in range(120)],
        patient=[f"p{number // 4}" for number in range(120)],
        age=[*range(20, 58), -999, -999] * 3,
        remark=[f"remark {number}" for number in range(120)],
        ward=["north", "south", "east"] * 40,
        y=lambda frame: np.where(frame["y"] + np.sin(np.arange(120)) * 3 > 1, "ill", "well"),
    )


def test_fit_matches_least_squares(make_frame, run_linear):
    frame = make_frame()
    result = run_linear(frame)
    is_test = frame.index.isin(result.predictions["row"] - 1)
    reference = LinearRegression().fit(frame[~is_test][["x", "z"]], frame["y"][~is_test])
    errors = reference.predict(frame[is_test][["x", "z"]]) - frame["y"][is_test]
    scores = result.metrics.set_index(["model", "split", "metric"])["value"]
    assert result.selected_model == "line"
    assert scores["line", "test", "rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))


def test_choices_are_those_of_new(survey, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    survey.to_csv("survey.csv", index=False)
    assert CliRunner().invoke(main, ["new", "survey.csv", "--target", "y"]).exit_code == 0
    expected, source = load_study(get_study_file("survey")), define_study(survey, {"target": "y"})
    for key in ("task", "split", "metric", "positive", "models"):
        assert getattr(source.study, key) == getattr(expected, key)
    assert (source.study.data.id, source.study.split.group) == ("visit_id", "patient")
    assert source.study.data.missing == expected.data.missing == {"age": ("-999",)}
    np.testing.assert_array_equal(source.load_dataset().values, load_dataset(expected).values)
    assert all(
        any(name in note for note in source.notes) for name in ("visit_id", "patient", "999")
    )


def test_stated_keys_override_only_their_own_choices(survey):
    keys = {"target": "y", "positive": "well", "weight": "w", "split": {"test_fraction": 0.4}}
    source = define_study(survey.assign(w=[1, 2] * 60), keys | {"data": {"id": None}})
    study = source.study
    assert (study.split.test_fraction, study.split.group) == (0.4, "patient")
    assert (study.positive, study.data.id) == ("well", None)
    assert source.load_dataset().report.features == ("x", "z", "age", "ward")
    assert not any("visit_id" in note for note in source.notes)
    keeps_codes = define_study(survey, {"target": "y", "data": {"missing": []}})
    assert keeps_codes.load_dataset().values[2].min() == -999
    assert define_study(survey, {"target": "y", "split": "none"}).study.split.group == "patient"
    assert define_study(survey, {"target": "y", "split": {"group": None}}).study.split.group is None


def test_repeated_identifier_in_the_index_is_the_group(survey):
    source = define_study(survey.set_index(["patient", "x"]), {"target": "y"})
    assert source.study.split.group == "patient"
    assert source.load_dataset().report.features == ("z", "age", "ward")


def test_saved_study_with_generated_keys_has_the_same_numbers(survey, assert_round_trip):
    result = fitstudy.run_study(survey, target="y", cv={"folds": 3, "repeats": 1})
    assert assert_round_trip(result).data.id == "visit_id"


def test_saved_study_with_test_frame_has_the_same_numbers(
    make_frame, run_linear, assert_round_trip
):
    frame = make_frame(code=["01", "1", "NA"] * 40, w=[1, 2, 0.5, 1] * 30)
    models = {
        "ridge": {"kind": "linear", "l2": np.logspace(-7, 1, 3), "degree": range(1, 3)},
        "line": {"kind": "linear"},
        "both": {"kind": "ensemble"},
    }
    split = {"test_path": frame[90:]}
    result = run_linear(frame[:90], split=split, models=models, weight="w", resamples=3)
    assert set(result.predictions["row"]) == set(range(1, 31))
    assert_round_trip(result)


def test_estimator_objects_get_the_folds_of_the_built_in_kinds(make_frame, run_linear, tmp_path):
    pipeline = make_pipeline(StandardScaler(), LinearRegression())
    frame = make_frame()
    result = run_linear(frame, models={"pipeline": pipeline, "line": {"kind": "linear"}})
    scores = result.metrics.query("metric == 'rmse'").set_index(["model", "split"])["value"]
    np.testing.assert_allclose(scores["pipeline"], scores["line"])
    np.testing.assert_allclose(*(result.predict(frame, name) for name in ("pipeline", "line")))
    assert not hasattr(pipeline[-1], "coef_")
    with pytest.raises(StudyError, match="pipeline"):
        result.save_study(tmp_path, "pipeline")
    assert list(tmp_path.iterdir()) == []


def test_estimator_object_is_saved_as_it_was_run(make_frame, run_linear, assert_round_trip):
    estimator = Ridge(alpha=30.0)
    swept = {"kind": "sklearn", "estimator": Ridge(), "params": {"alpha": np.array([0.1, 10])}}
    named = {"kind": "sklearn", "estimator": "sklearn.svm.SVR", "params": {"kernel": "linear"}}
    result = run_linear(make_frame(), models={"ridge": estimator, "swept": swept, "named": named})
    estimator.set_params(alpha=1.0)
    assert_round_trip(result)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"feature": ["x"]}, "^feature: unknown key. Did you mean 'features'?"),
        ({"target": "Y1"}, "^the DataFrame has no column 'Y1'"),
        ({"target": None}, "^target: this key is missing"),
        ({"target": pd.Series([1.0])}, "^target: .* got Series. To use a column, give its name."),
        ({"features": ["x", "y"]}, "^features: 'y' is the target"),
        ({"data": "sales.csv"}, "^data: expected a dict"),
        ({"data": {"path": "sales.csv"}}, "^data.path: this applies to files"),
        ({"split": 0.2}, "^split: expected keys with values"),
        ({"split": {"test_from": dt.date(2024, 1, 1)}}, "^split: column goes together"),
        ({"cv": {"folds": 1}}, "^cv.folds: expected greater than or equal to 2"),
        ({"metric": len}, "^metric: expected text, .* got builtin_function_or_method"),
        ({"metric": "accuracy"}, "^metric: for regression"),
        ({"task": "ranking"}, "^task: expected classification or regression"),
        ({"models": [Ridge()]}, "^models: expected a dict by name"),
        ({"models": {"a": Ridge}}, "^models.a.estimator: expected an estimator object"),
        ({"models": {"a": {"kind": "linear", "l2": -1}}}, "^models.a.l2: "),
    ],
)
@pytest.mark.parametrize("models", [None, {"line": {"kind": "linear"}}], ids=["new", "listed"])
def test_invalid_keyword_gets_a_short_error(keys, message, models, make_frame):
    with pytest.raises(StudyError, match=message) as info:
        fitstudy.run_study(make_frame(), **{"target": "y", "models": models} | keys)
    assert "\n" not in str(info.value)


def test_invalid_frame_gets_a_short_error(make_frame):
    frame = make_frame()
    with pytest.raises(TypeError, match="frame must be a pandas DataFrame, got ndarray"):
        fitstudy.run_study(frame.to_numpy(), "y")
    with pytest.raises(TypeError, match="test_path must be a pandas DataFrame, got str"):
        fitstudy.run_study(frame, "y", split={"test_path": "test.csv"})
    with pytest.raises(StudyError, match=r"is empty: its shape is \(0, 3\)"):
        fitstudy.run_study(frame[:0], "y")
    with pytest.raises(StudyError, match=r"120 different numerals\. Convert it"):
        fitstudy.run_study(frame.astype({"y": "str"}), "y")


class TerminalStream(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream_class", "progress", "is_shown"),
    [(TerminalStream, True, True), (TerminalStream, False, False), (io.StringIO, True, False)],
)
def test_progress_is_shown_on_a_terminal_only(
    stream_class, progress, is_shown, make_frame, run_linear, monkeypatch
):
    monkeypatch.setattr("fitstudy.progress_display.BAR_DELAY_SECONDS", 0)
    monkeypatch.setattr(sys, "stderr", stream := stream_class())
    run_linear(make_frame(), progress=progress)
    assert bool(stream.getvalue()) == is_shown


def test_interrupt_stops_the_run_and_the_next_is_unaffected(make_frame, run_linear, monkeypatch):
    class InterruptedRidge(Ridge):
        def fit(self, X, y):
            raise KeyboardInterrupt

    expected = run_linear(make_frame()).metrics
    with pytest.raises(KeyboardInterrupt):
        run_linear(make_frame(), models={"ridge": InterruptedRidge()})
    assert run_linear(make_frame()).metrics.equals(expected)


def test_import_loads_no_other_module():
    program = "import sys; old = {*sys.modules}; import fitstudy; print(*{*sys.modules} - old)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "fitstudy\n"


STATE_PROGRAM = """
import os, random, signal, sys, warnings
import matplotlib, numpy as np, pandas as pd, scipy.special  # SciPy adds a filter on import
import fitstudy

def read_state():
    return {
        "directory": (os.getcwd(), os.listdir()),
        "environment": dict(os.environ),
        "rcParams": matplotlib.rcParams.copy()._get_backend_or_none(),
        "style": {key: matplotlib.rcParams[key] for key in matplotlib.rcParams if key != "backend"},
        "warnings": list(warnings.filters),
        "signals": [signal.getsignal(number) for number in signal.valid_signals()],
        "random": (random.getstate(), np.random.get_state()[1].tolist(), np.geterr()),
        "pyplot": "matplotlib.pyplot" in sys.modules,
        "frame": (frame.to_dict(), list(frame.dtypes), frame.index.names, frame.attrs),
    }

matplotlib.rcParams["font.size"] = 31
frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["x", "y"])
frame = frame.assign(label=["a", "b"] * 30).rename_axis("subject")
before = read_state()
result = fitstudy.run_study(frame, "y", models={"line": {"kind": "linear"}})
result.predict(frame), result.figures, result._repr_html_(), repr(result)
after = read_state()
print({key: (before[key], after[key]) for key in before if before[key] != after[key]})
"""


def test_new_process_keeps_its_global_state(tmp_path):
    process = subprocess.run(
        [sys.executable, "-c", STATE_PROGRAM], cwd=tmp_path, capture_output=True, text=True
    )
    assert (process.stdout, process.stderr) == ("{}\n", "")
