import datetime
import re
import subprocess
import sys

import pytest

from fitstudy.errors import StudyError
from fitstudy.study.loader import load_study

HEAD = "data: {path: t.csv}\ntarget: y\n"
MODEL = "models: {m: {kind: lda}}\n"


@pytest.fixture
def load(tmp_path):
    def write_and_load(text, name="study"):
        path = tmp_path / f"{name}.yaml"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return load_study(path)

    return write_and_load


@pytest.mark.parametrize(
    ("kind", "task", "metric"),
    [
        ("lda", "classification", "log_loss"),
        ("svm", "classification", "auc"),
        ("linear", "regression", "rmse"),
    ],
)
def test_defaults_are_inferred_from_kinds(load, kind, task, metric):
    study = load(f"{HEAD}models: {{m: {{kind: {kind}}}}}")
    assert (study.title, study.task, study.metric) == ("study", task, metric)
    assert list(study.models) == ["m", "baseline"]
    assert study.split.test_fraction == 0.25


def test_scalars_keep_their_spelling(load):
    study = load(
        "data: {path: t.csv, where: {no: [Yes, No, 007, 1e-3, null], 2020: 1.10}}\n"
        "target: off\nmodels: {m: {kind: linear, l2: 1e-3, intercept: no, features: 007}}"
    )
    assert study.data.where == {"no": ("Yes", "No", "007", "1e-3", "null"), "2020": ("1.10",)}
    assert study.target == "off"
    hyperparameters = study.models["m"][0].hyperparameters
    assert (hyperparameters.l2, hyperparameters.intercept, hyperparameters.features) == (
        0.001,
        False,
        ("007",),
    )


def test_option_lists_are_sweeps_except_column_lists(load):
    options = "kind: linear, features: [a, b], degree: [1, 2], l2: [0.1, 1e1], intercept: [true]"
    candidates = load(f"{HEAD}models: {{m: {{{options}}}}}").models["m"]
    assert [candidate.label for candidate in candidates] == [
        f"m[degree={degree} l2={l2}]" for degree in (1, 2) for l2 in (0.1, 10)
    ]
    assert candidates[3].swept_options == {"degree": 2, "l2": 10}
    assert {candidate.hyperparameters.features for candidate in candidates} == {("a", "b")}


def test_split_forms(load):
    assert load(f"{HEAD}{MODEL}split: none").split.test_fraction == 0
    by_date = load(f"{HEAD}{MODEL}split: {{column: d, test_from: 2024-03-01}}")
    assert by_date.split.test_from == datetime.date(2024, 3, 1)


def test_merge_keys_follow_yaml_precedence(load):
    study = load(
        f"{HEAD}models:\n"
        "  a: &first {kind: linear, l2: 1, degree: 2}\n"
        "  b: &second {kind: linear, l2: 2, intercept: false}\n"
        "  c: {degree: 3, <<: [*first, *second]}\n"
        "  d: {<<: *first, l2: null}\n"
    )
    c, d = (study.models[name][0].hyperparameters for name in "cd")
    assert (c.kind, c.l2, c.degree, c.intercept) == ("linear", 1, 3, False)
    assert (d.l2, d.degree) == (0, 2)


def test_null_selects_the_default_unless_quoted_or_a_cell_value(load):
    assert load(f"{HEAD}{MODEL}split: {{group: null}}\nfeatures: ~").split.group is None
    assert load(f"{HEAD}{MODEL}split: {{group: 'null'}}").split.group == "null"
    study = load(f"data: {{path: t.csv, exclude: {{c: null}}, where: null}}\ntarget: y\n{MODEL}")
    assert (study.data.exclude, study.data.where) == ({"c": ("null",)}, {})


def test_all_errors_are_reported_in_line_order(load):
    with pytest.raises(StudyError) as raised:
        load(
            "data: {path: t.csv, separater: ';'}\ntarget: y\nfeaturs: [a]\ncv: {folds: 1}\n"
            "models:\n  a: {kind: logistc}\n  b: {kind: logistic, l2: -1, degre: [1, 2]}\n"
        )
    locations = re.findall(r"line (\d+): ([\w.]+):", str(raised.value))
    assert [line for line, _ in locations] == ["1", "3", "4", "6", "7", "7"]
    assert {key for _, key in locations} >= {"data.separater", "cv.folds", "models.b.l2"}


def test_aliases_are_resolved(load):
    study = load(f"{HEAD}features: &both [a, b]\nmodels: {{m: {{kind: lda, features: *both}}}}")
    assert study.models["m"][0].hyperparameters.features == ("a", "b")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("featurs: [a]", "featurs: unknown key. Did you mean 'features'"),
        ("name: other", "name: unknown key"),
        ("split: {test_fracton: 0.2}", "split.test_fracton: unknown key. Did you mean"),
        ("target: z", "target: already given on line 2"),
        ("title:", "title: the value is missing"),
        ("title: a: b", "mapping values are not allowed"),
        ("title: !!python/name:os.getcwd ''", "title: the tag"),
        ("title: *star", r"title: \*star has no anchor"),
        ("features: [a, y]", "features: 'y' is the target"),
        ("features: [a, a]", "features: 'a' is listed twice"),
        ("features: []", "features: the list is empty"),
        ("features: [[a]]", "features: expected one value"),
        ("decision_threshold: 1.5", "decision_threshold: expected a probability"),
        ("decision_threshold: {recall: 0.9}", "decision_threshold: .* The goals are sensitivity"),
        ("task: clustering", "task: expected classification or regression"),
        ("metric: rmse", "metric: for classification, use accuracy"),
        ("resamples: many", "resamples: expected a valid integer, not 'many'"),
        ("split: 0.2", "split: expected keys with values, such as {test_fraction"),
        ("cv: 10", "cv: expected keys with values, such as {folds: 10}"),
        ("cv: {folds:10}", "cv.folds:10: put a space after the colon"),
        ("split: {test_fraction: 25}", "split.test_fraction: expected less than 1"),
        ("split: {test_path: u.csv, test_fraction: 0.25}", "split: .* both choose the test rows"),
        ("split: {test_from: 3}", "split: column goes together"),
        ("split: {column: c}", "split: column goes together"),
        ("split: {column: c, test_from: nan}", "split.test_from: expected a number, or a date"),
        ("split: {group: y}", "split.group: the target cannot"),
        ("split: {test_path: t.csv}", "split.test_path: this is the training table"),
    ],
)
def test_errors_name_file_line_and_key(load, line, message):
    with pytest.raises(StudyError, match=f"study.yaml, line 4: {message}"):
        load(f"{HEAD}{MODEL}{line}\n")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("b: {kind: logistc}", "Did you mean 'logistic'"),
        ("b: {kind: logistic, degre: 2}", "Did you mean 'degree'"),
        ("b: {kind: logistic, l2: [1, -1]}", "b.l2: expected auto or a number of at least 0"),
        ("b: {kind: logistic, l2: [1, 1.0]}", r"b\[l2=1\] twice"),
        ("b: {kind: logistic, C: 1}", "no option 'C'. Use l2"),
        ("b: {kind: logistic, l2: []}", "the list is empty"),
        ("b: {kind: [lda, qda]}", "takes one value"),
        ("b: {kind: linear}", "linear is for regression, but the task is classification"),
        ("b: {kind: lda, by: y}", "'y' is the target"),
        ("b: {kind: lda, features: [a], by: c, by_features: [z]}", "not among the features"),
        ("b: lda", "expected the model's options"),
        ("a b: {kind: lda}", "for a model's name"),
        ("baseline: {kind: lda}", "this name is taken"),
    ],
)
def test_model_errors_name_their_line(load, model, message):
    with pytest.raises(StudyError, match=f"line 5: models.*{message}"):
        load(f"{HEAD}models:\n  a: {{kind: lda}}\n  {model}\n")


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("encoding: klingon", "is unknown"),
        ("encoding: hex", "is unknown"),
        ("where: red", "expected columns with values"),
        ("separator: ab", "one character"),
        ("url: 'https://localhost/t.csv'", "url and sha256 go together"),
        ("url: 'https://localhost/t.csv', sha256: abc", "64 digits"),
        (f"url: 'file:///t.csv', sha256: {'a' * 64}", "must start with https"),
    ],
)
def test_data_options_are_validated(load, option, message):
    with pytest.raises(StudyError, match=f"line 1: data.*{message}"):
        load(f"data: {{path: t.csv, {option}}}\ntarget: y\n{MODEL}")


def test_log_loss_requires_probabilities(load):
    with pytest.raises(StudyError, match="'m' gives no probabilities"):
        load(f"{HEAD}metric: log_loss\nmodels: {{m: {{kind: svm}}}}")


VALUES = str(list(range(1, 31)))
BAD_FILES = {
    "expected one study": "",
    "target: this key is missing": f"data: {{path: t.csv}}\n{MODEL}",
    "name at least one model": HEAD,
    "not UTF-8": "title: café".encode("cp1252") + b"s",
    "larger than 10,000,000 bytes": "#" * 10_000_001,
    "nested more than 16 deep": "title: " + "[" * 100,
    "more than 500,000 values": "a0: &a0 [x, x]\n"
    + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
    "27,000 points": "models: {m: {kind: network, l2: V, seed: V, hidden: V}}".replace("V", VALUES),
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_invalid_or_oversized_file_raises(load, message):
    with pytest.raises(StudyError, match=message):
        load(BAD_FILES[message])


@pytest.mark.parametrize("name", ["all", "course", "_x", "a b", "-x", "a.b"])
def test_unsafe_study_name_raises(load, name):
    with pytest.raises(StudyError, match="Rename the file"):
        load(HEAD + MODEL, name)


def test_loader_does_not_import_numpy():
    script = "import sys, fitstudy.study.loader; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_task_is_required_if_no_kind_implies_it(load):
    with pytest.raises(StudyError, match="since no model's kind implies one"):
        load(f"{HEAD}models: {{m: {{kind: random_forest}}}}\n")
