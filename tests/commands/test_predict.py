import contextlib
import csv
import io
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression

from fitstudy.cli import main

pytestmark = pytest.mark.slow

GENERATOR = np.random.default_rng(0)
X, RED = GENERATOR.normal(size=80), GENERATOR.integers(0, 2, 80)
AMOUNT = 2 * X + RED + GENERATOR.normal(size=80)
STUDY = "data: {{path: t.csv}}\ntarget: {}\nfeatures: [x, color]\nsplit: none\nmodels: {}\n"
# Other order, case and separator; a missing number, an unseen level, and an all-missing row.
NEW_ROWS = "Color;extra;x\n RED;a;0,5\nblue;b;\ngreen;c;-1\nNA;;NA\n"
KEYED_STUDIES = {
    "keyed": "target: amount\nmodels: {m: {kind: linear}}",
    "sign": "target: sign\ndecision_threshold: 0.2\nmodels: {m: {kind: logistic}}",
}
IMPUTED_ROWS = [[0.5, 1], [X.mean(), 0], [-1, RED.mean()], [X.mean(), RED.mean()]]


@pytest.fixture(scope="module")
def work_directory(tmp_path_factory, fault_inputs):
    directory = tmp_path_factory.mktemp("fitted")
    rows = (
        f"{x},{['blue', 'red'][red]},{amount},{'=1+1' if amount > 0 else 'low'}\n"
        for x, red, amount in zip(X, RED, AMOUNT, strict=True)
    )
    (directory / "t.csv").write_text("x,color,amount,label\n" + "".join(rows))
    (directory / "new.csv").write_text(NEW_ROWS)
    (directory / "studies").mkdir()
    (directory / "studies/amount.yaml").write_text(STUDY.format("amount", "{m: {kind: linear}}"))
    (directory / "studies/label.yaml").write_text(
        STUDY.format(
            "label", "{m: {kind: logistic}, q: {kind: qda}, curved: {kind: lda, degree: 2}}"
        )
    )
    (directory / "keyed.csv").write_text(
        "key,x,amount,sign\n"
        + "".join(f"{n:03},{X[n]},{y},{'yes' if y > 0 else 'no'}\n" for n, y in enumerate(AMOUNT))
    )
    for name, keys in KEYED_STUDIES.items():
        (directory / f"studies/{name}.yaml").write_text(
            f"data: {{path: keyed.csv, id: key}}\nfeatures: [x]\n{keys}"
        )
    shutil.copy(fault_inputs / "members.yaml", directory / "studies")
    for file_name in ("members.csv", "german.tsv", "gbk.csv"):
        shutil.copy(fault_inputs / file_name, directory)
    with contextlib.chdir(directory):
        for arguments in (["german.tsv"], ["gbk.csv", "--exclude", "city"]):
            assert CliRunner().invoke(main, ["new", *arguments, "--target", "y"]).exit_code == 0
    models = [f"results/{path.stem}/models.json" for path in (directory / "studies").iterdir()]
    subprocess.run(
        [Path(sys.executable).with_name("fitstudy"), "run", *models], cwd=directory, check=True
    )
    return directory


@pytest.fixture(autouse=True)
def current_directory(work_directory, monkeypatch):
    monkeypatch.chdir(work_directory)


def run_predict(*arguments):
    return CliRunner().invoke(main, ["predict", *arguments], catch_exceptions=False)


def get_column(result, name):
    return [row[name] for row in csv.DictReader(io.StringIO(result.stdout))]


def test_every_row_gets_the_prediction_of_scikit_learn(monkeypatch):
    monkeypatch.setattr("fitstudy.commands.predict.BATCH_ROW_COUNT", 3)
    result = run_predict("amount", "m", "new.csv")
    expected = LinearRegression().fit(np.column_stack([X, RED]), AMOUNT).predict(IMPUTED_ROWS)
    assert get_column(result, "row") == ["1", "2", "3", "4"]
    assert list(map(float, get_column(result, "prediction"))) == pytest.approx(expected)
    assert "such as 'green', in 1 of 4 rows" in result.stderr
    assert "'x' is missing in 2 of 4 rows" in result.stderr


def test_classes_come_with_probabilities_and_stay_text():
    result = run_predict("label", "m", "new.csv")
    reference = LogisticRegression(alpha=0, tol=1e-10).fit(np.column_stack([X, RED]), AMOUNT > 0)
    expected = reference.predict_proba(IMPUTED_ROWS)[:, 1]
    assert list(map(float, get_column(result, "p_=1+1"))) == pytest.approx(expected, abs=1e-6)
    assert get_column(result, "prediction") == ["'=1+1" if p > 0.5 else "low" for p in expected]


def test_baseline_predicts_every_row():
    predictions = get_column(run_predict("amount", "baseline", "new.csv"), "prediction")
    assert list(map(float, predictions)) == pytest.approx([AMOUNT.mean()] * 4)


@pytest.mark.parametrize(
    ("model", "rows", "message"),
    [
        ("mm", NEW_ROWS, "Did you mean 'm'"),
        ("m", "x,hue\n1,red\n", "no column 'color'"),
        ("m", "x,color\n1,red\none,red\n", "row 2 (line 3), column 'x'"),
    ],
)
def test_bad_input_prints_no_predictions(tmp_path, model, rows, message):
    (tmp_path / "bad.csv").write_text(rows)
    result = run_predict("amount", model, str(tmp_path / "bad.csv"))
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


@pytest.mark.parametrize(("study", "model"), [("amount", "m"), ("label", "q"), ("label", "curved")])
def test_overflow_is_reported_without_predictions(tmp_path, study, model):
    (tmp_path / "huge.csv").write_text("x,color\n1.7e308,red\n")
    result = run_predict(study, model, str(tmp_path / "huge.csv"))
    assert "huge.csv, row" in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [("t.csv", "red", "blue"), ("studies/amount.yaml", "linear", "linear, l2: 1")],
)
def test_stale_model_is_rejected(file, old, new):
    original = Path(file).read_text()
    Path(file).write_text(original.replace(old, new, 1))
    try:
        assert (
            "changed after the models were fitted" in run_predict("amount", "m", "new.csv").stderr
        )
    finally:
        Path(file).write_text(original)


def test_study_may_be_named_by_its_file():
    by_file = run_predict("studies/amount.yaml", "m", "new.csv")
    assert (by_file.exit_code, by_file.stdout) == (0, run_predict("amount", "m", "new.csv").stdout)


@pytest.mark.parametrize(
    ("study", "model", "file_name", "expected"),
    [
        ("german", "linear", "german_new.tsv", 54.80),
        ("gbk", "linear", "gbk_new.csv", 10.14),
        ("members", "lin", "members_new.csv", 109.9),
    ],
)
def test_new_rows_are_read_by_the_stored_schema(fault_inputs, study, model, file_name, expected):
    result = run_predict(study, model, str(fault_inputs / file_name))
    assert result.stdout.startswith("row,prediction\n")
    assert float(get_column(result, "prediction")[0]) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("file_name", "name", "description"),
    [
        ("members_new_percent.csv", "rate", "percentages"),
        ("members_new_serial.csv", "joined", "dates"),
    ],
)
def test_column_in_another_format_is_rejected(fault_inputs, file_name, name, description):
    result = run_predict("members", "lin", str(fault_inputs / file_name))
    assert (result.exit_code, result.stdout) == (1, "")
    assert f"column '{name}'" in result.stderr
    assert f"held {description}" in result.stderr


def test_rows_far_outside_the_training_range_are_flagged(fault_inputs, tmp_path, monkeypatch):
    monkeypatch.setattr("fitstudy.commands.predict.BATCH_ROW_COUNT", 1)
    header, row = (fault_inputs / "members_new.csv").read_text().splitlines()
    old_row = row.replace("40,", "700,", 1)
    (tmp_path / "new.csv").write_text(
        "\n".join([header, row, old_row, old_row.replace("12%", "900%")])
    )
    result = run_predict("members", "lin", str(tmp_path / "new.csv"))
    warnings = get_column(result, "warning")
    assert [re.findall(r"'(\w+)' is far", text) for text in warnings] == [
        [],
        ["age"],
        ["age", "rate"],
    ]
    assert "flags 2 of 3 rows" in result.stderr


def test_best_is_refitted_to_all_rows_and_copies_the_identifier():
    result = run_predict("keyed", "best", "keyed.csv")
    expected = LinearRegression().fit(X[:, None], AMOUNT).predict(X[:, None])
    assert result.stdout.startswith("row,key,prediction\n1,000,")
    assert get_column(result, "key") == [f"{number:03}" for number in range(80)]
    assert list(map(float, get_column(result, "prediction"))) == pytest.approx(expected)
    assert run_predict("keyed", "best", "new.csv").stdout.startswith("row,prediction\n")


def test_failed_refit_is_reported(monkeypatch):
    content = json.loads(Path("results/keyed/models.json").read_text())
    del content["models"]["best"]
    monkeypatch.setattr("fitstudy.models.serialization.read_json", lambda _: content)
    assert "could not be refitted" in run_predict("keyed", "best", "keyed.csv").stderr


def test_prediction_follows_the_decision_threshold():
    result = run_predict("sign", "best", "keyed.csv")
    probabilities = np.array(get_column(result, "p_yes"), float)
    assert ((probabilities > 0.2) & (probabilities < 0.5)).any()
    assert get_column(result, "prediction") == np.where(probabilities >= 0.2, "yes", "no").tolist()


def test_interval_covers_new_rows(tmp_path):
    generator = np.random.default_rng(1)
    x = generator.normal(size=2_000)
    amount = 2 * x + generator.integers(0, 2, len(x)) + generator.normal(size=len(x))
    (tmp_path / "x.csv").write_text("x\n" + "\n".join(map(str, x)))
    result = run_predict("keyed", "best", str(tmp_path / "x.csv"), "--interval", "0.8")
    low, high = (np.array(get_column(result, name), float) for name in ("low", "high"))
    # The coverage of a quantile of 60 errors has a standard deviation of 0.05.
    assert np.mean((low <= amount) & (amount <= high)) == pytest.approx(0.8, abs=0.1)


@pytest.mark.parametrize(
    ("study", "level", "message"),
    [
        ("sign", "0.9", "applies to regression"),
        ("keyed", "90", "between 0 and 1"),
        ("keyed", "0", "between 0 and 1"),
        ("keyed", "nan", "between 0 and 1"),
        ("keyed", "0.999", "The highest level for this model is 0.98"),
    ],
)
def test_unsupported_interval_is_rejected(study, level, message):
    result = run_predict(study, "best", "keyed.csv", "--interval", level)
    assert result.stdout == ""
    assert message in result.stderr


def parse_score(result, title):
    """Return the value, the lower bound and the upper bound in the row `title` of the scores."""
    line = next(line for line in result.stderr.splitlines() if line.startswith(title))
    numbers = re.findall(r"(\d+\.\d+)(%?)", line)
    return [float(number) / (100 if percent else 1) for number, percent in numbers]


def test_regression_scores_match_scikit_learn_despite_bad_targets(tmp_path, monkeypatch):
    monkeypatch.setattr("fitstudy.commands.predict.BATCH_ROW_COUNT", 7)
    x, y = X[:30] + 0.01, AMOUNT[:30]
    cells = ["", "NA", "tbd", *y[3:]]
    rows = "".join(f"{value},red,{cell}\n" for value, cell in zip(x, cells, strict=True))
    (tmp_path / "scored.csv").write_text(f"x,color,amount\n{rows}")
    result = run_predict("amount", "m", str(tmp_path / "scored.csv"))
    predicted = list(map(float, get_column(result, "prediction")))
    assert (result.exit_code, len(predicted)) == (0, 30)
    for title, score in (
        ("RMSE (the study's metric)", metrics.root_mean_squared_error),
        ("MAE", metrics.mean_absolute_error),
        ("R²", metrics.r2_score),
    ):
        value, low, high = parse_score(result, title)
        assert value == pytest.approx(score(y[3:], predicted[3:]), rel=1e-3)
        assert low < value < high
    assert "on 27 of 30 rows" in result.stderr
    assert "2 of 30 rows without a value for 'amount'" in result.stderr
    assert "1 of 30 rows with an invalid value for 'amount', such as 'tbd'" in result.stderr
    assert "training rows" not in result.stderr


def test_classifier_scores_leave_out_unknown_classes(tmp_path):
    x, is_yes = X[:40] + 0.01, AMOUNT[:40] > 0
    labels = ["maybe", *np.where(is_yes, "YES", "no")[1:]]
    rows = "".join(f"{value},{label}\n" for value, label in zip(x, labels, strict=True))
    (tmp_path / "scored.csv").write_text(f"x,sign\n{rows}")
    result = run_predict("sign", "m", str(tmp_path / "scored.csv"))
    probabilities = list(map(float, get_column(result, "p_yes")))[1:]
    is_flagged = np.array(get_column(result, "prediction"))[1:] == "yes"
    for title, expected in (
        ("log loss", metrics.log_loss(is_yes[1:], probabilities)),
        ("average precision", metrics.average_precision_score(is_yes[1:], probabilities)),
        ("specificity", metrics.recall_score(~is_yes[1:], ~is_flagged)),
    ):
        assert parse_score(result, title)[0] == pytest.approx(expected, abs=1e-3)
    assert "1 of 40 rows with a class that the model does not know" in result.stderr


@pytest.mark.parametrize("cells", [("", ""), ("12%", "13%"), ("1e300", "-1e300"), ("a", "b")])
def test_unusable_target_does_not_stop_predictions(tmp_path, cells):
    rows = "".join(f"0.5,red,{cell}\n" for cell in cells)
    (tmp_path / "scored.csv").write_text(f"x,color,amount\n{rows}")
    result = run_predict("amount", "m", str(tmp_path / "scored.csv"))
    assert (result.exit_code, get_column(result, "row")) == (0, ["1", "2"])
    assert "No scores" in result.stderr


def test_table_without_the_target_gets_no_scores():
    assert "cores" not in run_predict("amount", "m", "new.csv").stderr


def test_training_rows_are_recognized_in_another_file(tmp_path):
    header, *lines = Path("t.csv").read_text().splitlines()
    (tmp_path / "copy.csv").write_text("\n".join([header, "9,red,9,low", *lines[:10:-1]]))
    for study in ("amount", "label"):
        result = run_predict(study, "m", str(tmp_path / "copy.csv"))
        assert "these scores include 69 training rows" in result.stderr


@pytest.mark.parametrize(("model", "row_count"), [("m", 60), ("best", 80)])
def test_test_rows_are_training_rows_only_for_the_refitted_model(model, row_count):
    result = run_predict("keyed", model, "keyed.csv")
    assert re.search(r"include (\d+) training rows", result.stderr)[1] == str(row_count)
