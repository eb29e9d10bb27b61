"""NIST's certified coefficients, from study files to coefficients.csv."""

import json

import numpy as np
import pandas as pd
import pytest
import yaml

pytestmark = pytest.mark.slow


def test_nist_coefficients_have_13_digits_through_study_files(make_workspace, reference_data):
    workspace = make_workspace()
    tables = json.loads((reference_data / "nist/certified.json").read_text())
    for name, certified in tables.items():
        model = {"kind": "linear"} | {key: certified[key] for key in ("degree", "intercept")}
        study = {key: certified[key] for key in ("target", "features")} | {
            "data": {"path": str(reference_data / f"nist/{name}.csv")},
            "split": "none",
            "models": {"fit": model},
        }
        workspace.write_file(f"studies/{name}.yaml", yaml.safe_dump(study))
    workspace.run_fitstudy("run")
    assert len(tables) == 11
    for name, certified in tables.items():
        actual = pd.read_csv(workspace / f"reports/{name}/coefficients.csv")
        expected = np.float64(certified["coefficients"])
        np.testing.assert_allclose(actual.query("model == 'fit'")["value"], expected, 1e-13)
