"""`diff`, and the files of statistical packages, through the real commands."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

pytestmark = pytest.mark.slow

STUDY = """\
data: {path: survey.sav, exclude: {site: [pilot]}, missing: {unused: [9]}}
target: y
features: [age, children]
split: {test_path: later.dta}
models: {line: {kind: linear}}
"""
LABELS = {
    "site": {1: "main", 2: "pilot"},
    "children": {1: "0", 2: "1 or 2", 3: "30"},
    "age": {70: "70 or older"},
}


def build_survey(row_count, seed):
    generator = np.random.default_rng(seed)
    age = generator.integers(20, 71, row_count)
    return pd.DataFrame(
        {
            "site": 1 + (np.arange(row_count) < 3),
            "age": age,
            "children": generator.integers(1, 4, row_count),
            "unused": 9,
            "y": age / 10 + generator.normal(size=row_count),
        }
    )


def test_labeled_tables_are_archived_and_compared(make_workspace):
    workspace = make_workspace()
    workspace.write_file("studies/survey.yaml", STUDY)
    later = build_survey(20, seed=1)
    later.loc[5, "children"] = 4  # a code without a label
    pyreadstat.write_dta(later, workspace / "later.dta", variable_value_labels=LABELS)
    path = workspace / "survey.sav"
    pyreadstat.write_sav(build_survey(60, seed=0), path, variable_value_labels=LABELS)
    assert "since the previous run" not in workspace.run_fitstudy("run")
    workspace.run_fitstudy("archive", "first.zip")
    assert workspace.run_fitstudy("diff", "first.zip").startswith("Nothing changed")

    pyreadstat.write_sav(build_survey(80, seed=0), path, variable_value_labels=LABELS)
    assert "stale" in workspace.run_fitstudy("diff", "first.zip", expect_failure=True)
    rows = "Rows: 74 -> 94 (training 57 -> 77, test 17)"
    assert rows in workspace.run_fitstudy("run", "survey")
    output = workspace.run_fitstudy("diff", "first.zip")
    assert rows in output
    assert "Settings" not in output
    assert "edited after" not in output


def test_edit_after_the_other_run_is_noted(workspace, reference_workspace):
    workspace.edit_file("studies/line.yaml", "[2, 3]", "[2, 4]")
    output = reference_workspace.run_fitstudy("diff", str(workspace.path))
    assert "models.curve.degree: [2, 4] -> [2, 3]" in output
    assert "edited after its last run" in output
    assert "classes: no change" in output
