"""Under plain Snakemake, reruns depend on content."""

import os
import shutil
import subprocess

import pytest

from fitstudy.pipeline.fingerprints import PACKAGE_DIRECTORIES

pytestmark = pytest.mark.slow

STAGES = ["table", "split", "expand", "resample-0", "fit", "evaluate", "report"]
SITE_JOBS = {"_site/index", "_site/checksums"}
FUTURE_TIME = 4e9


def list_jobs_from(first_stage, *studies):
    stages = STAGES[STAGES.index(first_stage) :]
    return SITE_JOBS | {f"{study}/{stage}" for study in studies for stage in stages}


def set_future_timestamps(workspace):
    for age, path in enumerate(sorted(workspace.path.rglob("*"))):
        os.utime(path, (FUTURE_TIME - age, FUTURE_TIME - age))


@pytest.fixture
def code_directory(workspace, tmp_path):
    """A copy of both packages that the workspace runs, and that a test may edit."""
    for name, directory in PACKAGE_DIRECTORIES.items():
        shutil.copytree(directory, tmp_path / "code" / name)
    workspace.environment["PYTHONPATH"] = str(tmp_path / "code")
    return tmp_path / "code"


def test_second_run_does_nothing_after_touching_every_file_or_moving_a_table(workspace):
    assert workspace.run_snakemake() == set()
    set_future_timestamps(workspace)
    (workspace / "data/line.csv").rename(workspace / "line.csv")
    workspace.edit_file("studies/line.yaml", "data/line.csv", "line.csv")
    shutil.rmtree(workspace / ".fitstudy")
    assert workspace.run_snakemake() == set()


def test_second_run_does_nothing_with_the_default_rerun_triggers(workspace):
    shutil.rmtree(workspace / "profiles")
    (workspace / "results/line/evaluation.json").unlink()
    assert workspace.run_snakemake() == list_jobs_from("evaluate", "line")
    assert workspace.list_pending_jobs() == set()


def test_forced_job_runs_while_kernels_compile_for_a_stale_one(workspace, reference_workspace):
    (workspace / "results/line/evaluation.json").unlink()
    # A forced job has the flag as an input, but may start at any time during `compile`.
    prefix = 'shell.prefix("test -e .fitstudy/compiled || exit 1; ")'
    workspace.write_file("Snakefile", f"{(workspace / 'Snakefile').read_text()}\n{prefix}\n")
    jobs = workspace.run_snakemake("--forcerun", "fit")
    assert jobs == list_jobs_from("fit", "line", "classes")
    assert workspace.list_differences(reference_workspace) == []


def test_reports_all_lists_every_other_report_file(reference_workspace):
    command = ["sha256sum", "--check", "all"]
    output = subprocess.check_output(command, cwd=reference_workspace / "reports", text=True)
    names = {f"reports/{line.removesuffix(': OK')}" for line in output.splitlines()}
    assert names == reference_workspace.read_files("reports").keys() - {"reports/all"}


def test_changed_data_reruns_despite_old_timestamp_and_lost_state(workspace, reference_workspace):
    status = (workspace / "data/line.csv").stat()
    workspace.edit_file("data/line.csv", "\n0.", "\n1.")
    os.utime(workspace / "data/line.csv", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert workspace.list_pending_jobs() == list_jobs_from("table", "line")
    for directory in (".snakemake", ".fitstudy"):
        shutil.rmtree(workspace / directory)
    set_future_timestamps(workspace)  # the table, the study and the outputs are in the future
    assert workspace.run_snakemake() == list_jobs_from("table", "line")
    assert "reports/line/coefficients.csv" in workspace.list_differences(reference_workspace)


def test_deleted_figure_is_rebuilt(workspace, reference_workspace):
    next((workspace / "reports/line").rglob("*.svg")).unlink()
    assert workspace.run_snakemake() == list_jobs_from("report", "line")
    assert workspace.list_differences(reference_workspace) == []


def test_deleted_results_are_rebuilt(workspace):
    for directory in ("results", "reports"):
        shutil.rmtree(workspace / directory)
    assert workspace.list_pending_jobs() == list_jobs_from("table", "line", "classes")


def test_each_stale_job_runs_regardless_of_the_others(workspace):
    workspace.edit_file("studies/line.yaml", "target:", "metric: mae\ntarget:")
    workspace.edit_file("studies/classes.yaml", "target:", "title: Sides\ntarget:")
    expected = list_jobs_from("resample-0", "line") | list_jobs_from("report", "classes")
    assert workspace.list_pending_jobs() == expected
    one_study = workspace.run_snakemake("--dry-run", target="reports/classes/metrics.csv")
    assert one_study == {"classes/report"}


def test_forcerun_reruns_the_rule_and_all_after_it(workspace, reference_workspace):
    forced = list_jobs_from("evaluate", "line", "classes")
    assert workspace.run_snakemake("--forcerun", "evaluate") == forced
    assert workspace.list_differences(reference_workspace) == []
    workspace.edit_file("studies/line.yaml", "target:", "metric: mae\ntarget:")
    expected = forced | list_jobs_from("resample-0", "line")
    assert workspace.list_pending_jobs("--forcerun", "evaluate") == expected


def test_intermediate_file_is_a_target_and_the_table_is_its_input(unbuilt_workspace):
    output = unbuilt_workspace.run_module("snakemake", "-c1", "results/line/table.npy")
    assert "input: studies/line.yaml, data/line.csv" in output
    assert (unbuilt_workspace / "results/line/table.npy").exists()
    expected = list_jobs_from("split", "line") | list_jobs_from("table", "classes")
    assert unbuilt_workspace.list_pending_jobs() == expected


def test_removed_model_or_study_leaves_no_obsolete_report(workspace):
    workspace.write_file("reports/README.md", "mine")
    workspace.edit_file("studies/line.yaml", "  curve: {kind: linear, degree: [2, 3]}\n", "")
    (workspace / "studies/classes.yaml").unlink()
    assert workspace.run_snakemake() == list_jobs_from("expand", "line")
    clean = workspace.copy_to(workspace.path.with_name("clean"), with_results=False)
    clean.run_snakemake()
    expected = clean.read_files("reports") | {"reports/README.md": b"mine"}
    assert workspace.read_files("reports") == expected
    assert not (workspace / "reports/classes").exists()


@pytest.mark.parametrize("file", ["report/plotting/svg.py", "report/templates/style.css"])
def test_editing_report_code_refits_nothing(workspace, code_directory, file):
    with (code_directory / "fitstudy" / file).open("a") as source:
        source.write("\n")
    assert workspace.list_pending_jobs() == list_jobs_from("report", "line", "classes")


def test_editing_a_callee_kernel_recompiles_and_refits(
    workspace, code_directory, reference_workspace
):
    (workspace / "studies/line.yaml").unlink()
    workspace.environment["NUMBA_CACHE_DIR"] = str(code_directory / "cache")
    workspace.run_snakemake("--forceall")  # fills the kernel cache
    with (code_directory / "fitstudy_kernels/elementary.py").open("a") as callee:
        callee.write("_DOUBLED_EXP_SERIES[-2] += 0.002\n")
    assert "classes/fit" in workspace.run_snakemake()
    assert "reports/classes/predictions.csv" in workspace.list_differences(reference_workspace)


def test_run_builds_only_the_named_study(workspace):
    for name in ("line", "classes"):
        (workspace / f"reports/{name}/metrics.csv").unlink()
    assert "line (reports/line/index.html)" in workspace.run_fitstudy("run", "line", "-c2")
    assert workspace.list_pending_jobs() == list_jobs_from("report", "classes")
