import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LinearRegression

from fitstudy import StudyError
from fitstudy.study.json_schema import format_schema
from fitstudy.tables.readers.dataframe import FrameColumns

MARKUP = '"><script>alert(1)</script>'


def list_elements(document):
    elements, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: elements.append((tag, dict(attributes)))
    parser.feed(document)
    return elements


@pytest.fixture(scope="module")
def result(make_frame, run_linear):
    frame = make_frame(label=["a", MARKUP] * 60).rename(columns={"z": MARKUP})
    return run_linear(frame, title=MARKUP)


def test_inline_report_is_an_isolated_page_that_needs_no_file(result):
    [(tag, attributes)] = list_elements(result._repr_html_())
    assert (tag, attributes["title"], attributes["sandbox"]) == ("iframe", MARKUP, None)
    assert attributes["srcdoc"] == result.to_html()
    elements = list_elements(result.to_html())
    assert "script" not in dict(elements)
    sources = [attributes["src"] for tag, attributes in elements if tag == "img"]
    assert len(sources) == len(result.figures)
    assert all(source.startswith("data:image/svg+xml") for source in sources)
    # In a frame, even a link to an anchor would load the notebook's own URL.
    assert "a" not in dict(elements)


def test_figures_are_drawn_by_jupyter_without_pyplot(result):
    figure = result.figures["ranking-test"]
    assert isinstance(figure, Figure)
    assert figure._repr_svg_().startswith("<svg")


def test_repr_is_the_ranking(result):
    first_line, *lines = repr(result).splitlines()
    assert first_line == "StudyResult(target='y', selected_model='line', models=2, warnings=0)"
    assert [line.split()[0] for line in lines[2:]] == ["line", "baseline"]


def test_warnings_have_codes(make_frame, run_linear):
    result = run_linear(make_frame(age=[*range(20, 58), -999, -999] * 3))
    assert result.warnings["code"].tolist() == ["missing_value_code"]


def test_study_without_test_rows_has_no_predictions(make_frame, run_linear):
    predictions = run_linear(make_frame(), split="none").predictions
    assert (list(predictions), len(predictions)) == (["model", "row", "truth", "prediction"], 0)


def test_best_model_is_refitted_to_all_rows(make_frame, run_linear):
    frame = make_frame()
    new_frame = frame[["z", "x"]].sample(5, random_state=0)
    predictions = run_linear(frame).predict(new_frame, interval=0.8)
    assert list(predictions) == ["row", "prediction", "low", "high"]
    assert predictions.index.equals(new_frame.index)
    expected = LinearRegression().fit(frame[["z", "x"]], frame["y"]).predict(new_frame)
    np.testing.assert_allclose(predictions["prediction"], expected)
    assert (predictions["low"] < expected).all()
    assert (expected < predictions["high"]).all()


def test_predict_flags_unseen_levels_and_extrapolation(make_frame, run_linear):
    result = run_linear(make_frame(label=["a", "b"] * 60))
    predictions = result.predict(pd.DataFrame({"x": [0, 1e3], "z": None, "label": ["NA", "a"]}))
    assert predictions["warning"].isna().tolist() == [True, False]
    assert any("unseen in training, such as 'NA'" in note for note in predictions.attrs["notes"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "lines"}, "no model 'lines'. Did you mean 'line'?"),
        ({"model": None}, "no model 'None'"),
        ({"interval": 90}, "interval must be a number between 0 and 1, such as 0.9, got 90"),
        ({"interval": "0.9"}, "interval must be a number between 0 and 1"),
        ({"interval": 0.9999}, "interval 0.9999 needs more training rows"),
        ({"new_frame": pd.DataFrame({"x": [1]})}, "new_frame has no column 'z'"),
        ({"new_frame": pd.DataFrame({"x": [], "z": []})}, "new_frame has no rows"),
    ],
)
def test_invalid_prediction_gets_a_short_error(options, message, make_frame, run_linear):
    with pytest.raises(StudyError, match=re.escape(message)) as info:
        run_linear(make_frame()).predict(**{"new_frame": make_frame()} | options)
    assert "--" not in str(info.value)


def test_saved_table_is_the_frame_at_the_time_of_the_run(run_linear, tmp_path):
    values = np.random.default_rng(0).normal(size=(2, 50))
    frame = pd.DataFrame(values.T, columns=["x", "y"], copy=False)
    expected, result = frame.copy(), run_linear(frame)
    values[:] = 0
    assert result.save_study(str(tmp_path), "line") == tmp_path / "studies/line.yaml"
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "data/line.parquet"), expected)


def test_saved_study_references_the_written_schema(result, tmp_path):
    study_path = result.save_study(tmp_path, "line")
    first_line = study_path.read_text().splitlines()[0]
    prefix, _, schema_path = first_line.partition("$schema=")
    assert prefix == "# yaml-language-server: "
    assert (study_path.parent / schema_path).read_text() == format_schema()


@pytest.mark.parametrize("name", ["studies/line.yaml", "data/line.parquet"])
def test_save_never_overwrites(name, result, tmp_path):
    path = tmp_path / name
    path.parent.mkdir()
    path.write_text("mine")
    with pytest.raises(FileExistsError, match=name):
        result.save_study(tmp_path, "line")
    assert set(tmp_path.rglob("*")) == {path.parent, path}
    assert path.read_text() == "mine"


@pytest.mark.parametrize("name", ["../line", "", "all", "line.yaml"])
def test_save_refuses_an_invalid_name(name, result, tmp_path):
    with pytest.raises(StudyError, match=r"^name="):
        result.save_study(tmp_path / "work", name)
    assert list(tmp_path.iterdir()) == []


def test_interrupted_save_leaves_no_file(result, tmp_path, monkeypatch):
    def write_part(_, stream):
        stream.write(b"PAR1")
        raise KeyboardInterrupt

    monkeypatch.setattr(FrameColumns, "write_parquet", write_part)
    with pytest.raises(KeyboardInterrupt):
        result.save_study(tmp_path, "line")
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []
