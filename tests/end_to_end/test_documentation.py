"""The manual's commands, studies and programs run as they are printed."""

import os
import re
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.neighbors import NearestCentroid

from fitstudy.dataset import Column, Dataset, Table
from fitstudy.models.fitting import fit_model
from fitstudy.models.registry import MODEL_KINDS, parse_hyperparameters
from fitstudy.models.training_set import TrainingSet
from fitstudy_kernels.runtime.cache import get_cache_directory

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WORKED_EXAMPLE = ROOT / "docs/worked-example.md"


def list_code_blocks(language, pages=PAGES):
    pattern = re.compile(rf"```{language}\n(.*?)```", re.DOTALL)
    return [block for page in pages for block in pattern.findall(page.read_text(encoding="utf-8"))]


def run_script(script, directory):
    """Run `script` with `sh`, and return its standard output and error."""
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "NUMBA_CACHE_DIR": str(get_cache_directory().parent),  # otherwise `verify` recompiles
    }
    command = ["sh", "-ec", f"exec 2>&1\n{script}"]
    result = subprocess.run(command, cwd=directory, env=environment, stdout=subprocess.PIPE)
    output = result.stdout.decode()
    assert result.returncode == 0, output
    return output


@pytest.mark.slow
def test_worked_example_runs_as_described(tmp_path):
    output = run_script("".join(list_code_blocks("sh", [WORKED_EXAMPLE])), tmp_path)
    for expected in (
        "'speed' can be computed exactly from 'total'",
        "Changes in speed since the previous run",
        "From ../first-run to the present",
        "Columns removed: total",
        "Scores of 'best' against 'speed'",
        "Verified ../speed.zip",
        "Nothing changed since ../speed.zip",
    ):
        assert expected in output
    assert "these scores include" not in output
    assert "group: number" in (tmp_path / "speed/studies/speed.yaml").read_text("utf-8")


@pytest.mark.slow
def test_documented_commands_and_studies_run(make_workspace):
    """All but `make`, which CI runs itself, and Slurm's, which need a cluster."""
    workspace = make_workspace()
    workspace.run_fitstudy("init", ".")
    workspace.write_table("sales.csv", 80)
    workspace.edit_file("sales.csv", "side", "churned")
    workspace.write_table("data/patients.csv", 80)
    workspace.edit_file("data/patients.csv", "z,y,side", "apache_score,y,died")
    outside_page = ROOT / "docs/outside-models.md"
    studies = list_code_blocks("yaml", [page for page in PAGES if page != outside_page])
    for number, study in enumerate(studies):
        workspace.write_file(f"studies/example{number}.yaml", study)
    blocks = list_code_blocks("sh", [page for page in PAGES if page != WORKED_EXAMPLE])
    scripts = [script for script in blocks if not re.search(r"\bmake\b|slurm", script)]
    assert len(scripts) >= 5
    for script in scripts:
        run_script(script, workspace.path)
    assert (workspace / "reports/example1/index.html").exists()
    # This study comes last, since `verify` exits with 4 if there is an outside estimator.
    workspace.write_file("studies/outside.yaml", *list_code_blocks("yaml", [outside_page]))
    workspace.run_fitstudy("run")
    assert (workspace / "reports/outside/index.html").exists()


@pytest.mark.slow
def test_python_page_runs(make_workspace):
    workspace = make_workspace()
    workspace.run_fitstudy("init", ".")
    workspace.environment["PATH"] = f"{workspace.python.parent}{os.pathsep}{os.environ['PATH']}"
    programs = list_code_blocks("python", [ROOT / "docs/python.md"])
    workspace.write_file("examples.py", "\n".join(programs))
    assert "StudyResult(target='speed'" in workspace.run_module("examples")
    assert (workspace / "ranking.png").exists()
    assert (workspace / "analysis/reports/speed/index.html").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", ["README.md", "docs/outside-models.md", "docs/penalties.md", "docs/kernels.md"]
)
def test_other_programs_run(make_workspace, page):
    workspace = make_workspace()
    workspace.write_table("sales.csv", 80)
    workspace.edit_file("sales.csv", "side", "churned")
    rows = (f"{'abc'[row % 3]},{row},{'yes' if row % 5 < 2 else 'no'}\n" for row in range(60))
    workspace.write_file("data/patients.csv", "ward,age,died\n" + "".join(rows))
    [program] = list_code_blocks("python", [ROOT / page])
    checks = {
        "README.md": "result.selected_model",
        "docs/outside-models.md": "{'forest', 'svm'} <= set(result.metrics.model)",
        "docs/penalties.md": "coefficients.shape == (3, 10)",
        "docs/kernels.md": "sum_squares(np.full((100_000, 64), 2.0)) == 25_600_000",
    }
    workspace.write_file("example.py", f"{program}assert {checks[page]}\nprint('checked')\n")
    assert "checked" in workspace.run_module("example")


def test_estimator_example_runs():
    [program], names = list_code_blocks("python", [ROOT / "docs/models.md"]), {}
    exec(program, names)
    assert names["search"].best_score_ > 0.95


def test_model_kind_example_matches_scikit_learn(monkeypatch):
    page, module = [ROOT / "docs/architecture.md"], ModuleType("fitstudy.models.nearest_mean")
    exec(list_code_blocks("python", page)[0], vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setitem(MODEL_KINDS, *eval(f"{{{list_code_blocks('text', page)[0]}}}").popitem())
    x, y = load_wine(return_X_y=True)
    table = Table(tuple(Column(str(j)) for j in range(x.shape[1])), x)
    dataset = Dataset(table, list(table.column_indices), y, "abc")
    hyperparameters = parse_hyperparameters({"kind": "nearest_mean"})
    model = fit_model(TrainingSet(dataset, np.arange(len(y))), hyperparameters)
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    predicted = model.predict_class_indices(table)
    np.testing.assert_array_equal(predicted, NearestCentroid().fit(z, y).predict(z))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        text = (page.parent / name if name else page).read_text("utf-8")
        headings = re.findall(r"^#+ (.*)", text.lower(), re.MULTILINE)
        anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
        assert anchor in ("", *anchors)
