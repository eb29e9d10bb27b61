"""Snakemake's own commands, and the output of `fitstudy run`."""

import shutil

import pytest

pytestmark = pytest.mark.slow

RULES = ("table", "split", "expand", "resample", "fit", "evaluate", "report", "index")


def test_lint_finds_nothing(workspace):
    assert "good condition" in workspace.run_module("snakemake", "--lint")


def test_dag_shows_every_stage(workspace):
    graph = workspace.run_module("snakemake", "--dag")
    assert all(f'label = "{rule}' in graph for rule in RULES)


def test_snakemake_report_has_captions(workspace):
    workspace.run_module("snakemake", "--report", "report.html")
    page = (workspace / "report.html").read_text()
    assert "95% intervals" in page
    assert "Two runs agree if this file does" in page


def test_every_job_has_its_log(reference_workspace):
    logs = {path.stem.removesuffix("-0") for path in reference_workspace.path.glob("logs/*/*.log")}
    assert logs >= set(RULES)
    assert "line/fit" in (reference_workspace / "logs/line/fit.log").read_text()


def test_run_shows_progress_and_results_in_a_directory_without_snakefile(workspace):
    (workspace / "Snakefile").unlink()
    shutil.rmtree(workspace / "profiles")
    (workspace / "reports/line/metrics.csv").unlink()
    assert "Report:" not in workspace.run_fitstudy("run", "-n")
    assert not (workspace / "reports/line/metrics.csv").exists()

    output = workspace.run_fitstudy("run", "-c1")
    assert "[1/3] line/report" in output
    assert "RMSE, test rows" in output
    assert "curve[degree=" in output
    assert output.endswith(f"Report: {workspace / 'reports/index.html'}\n")
