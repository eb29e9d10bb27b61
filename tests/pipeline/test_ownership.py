import shutil
from pathlib import Path

import pytest

from fitstudy.atomic_io import write_json, write_text
from fitstudy.errors import StudyError
from fitstudy.pipeline.manifests import read_output_digests
from fitstudy.pipeline.ownership import LOG_HEADER, claim_output


def list_reports():
    return {path.as_posix() for path in Path("reports").rglob("*") if path.is_file()}


def test_removed_study_loses_its_reports_and_user_files_stay(workflow):
    user_files = {"reports/README.md", "reports/one/notes.txt", "reports/drafts/index.html"}
    for name in user_files:
        write_text(Path(name), "mine")
    Path("studies/one.yaml").unlink()
    workflow.run_stale_jobs()
    assert list_reports() == user_files | {
        "reports/all",
        "reports/index.html",
        "reports/two/index.html",
    }
    listed = [line.split()[1] for line in Path("reports/all").read_text().splitlines()]
    assert listed == ["index.html", "two/index.html"]


def test_name_that_is_no_longer_generated_is_the_users_again(workflow):
    Path("studies/one.yaml").unlink()
    workflow.run_stale_jobs()
    write_text(Path("reports/one/index.html"), "mine")
    workflow.edit_file("data/two.csv", "4", "5")
    workflow.run_stale_jobs()
    assert Path("reports/one/index.html").read_text() == "mine"


def test_files_of_a_killed_job_are_removed(workflow):
    expected = list_reports()
    figure = Path("reports/one/figures/old.svg")
    claim_output(figure)
    write_text(figure, "")
    write_text(figure.with_name(f".{'a1' * 16}.partial"), "")
    workflow.edit_file("data/one.csv", "4", "5")
    workflow.run_stale_jobs()
    assert list_reports() == expected
    assert not figure.parent.exists()


def test_readded_study_does_not_overwrite_a_user_file_at_its_former_path(workflow):
    Path("studies/one.yaml").rename("one.yaml")
    workflow.run_stale_jobs()
    write_text(Path("reports/one/index.html"), "mine")
    Path("one.yaml").rename("studies/one.yaml")
    with pytest.raises(StudyError, match=r"reports/one/index\.html"):
        workflow.run_stale_jobs()


def test_obsolete_report_that_the_user_edited_is_kept(workflow):
    Path("reports/one/index.html").write_text("mine")
    Path("studies/one.yaml").unlink()
    workflow.run_stale_jobs()
    assert Path("reports/one/index.html").read_text() == "mine"


@pytest.mark.parametrize(
    "name",
    [
        "reports/index.html",
        "reports/all",
        "reports/one",
        "reports/two/metrics.csv",
        "results/one/models.json",
        "results/one/resamples/0.npz",
        "results/one/receipts/fit.json",
        "logs/one/fit.log",
        "logs/compile.log",
    ],
)
def test_user_file_at_an_output_path_raises_before_any_job(unbuilt_workflow, name):
    write_text(Path(name), "mine")
    with pytest.raises(StudyError, match=f"overwrite {name}, which fitstudy did not write"):
        unbuilt_workflow.run_stale_jobs()
    assert Path(name).read_text() == "mine"
    assert not Path("results/one/table.npy").exists()


def test_claiming_a_user_figure_or_dangling_link_raises(workflow):
    write_text(Path("reports/one/figures/roc.svg"), "mine")
    Path("reports/one/figures/link.svg").symlink_to("absent")
    for name in ("roc.svg", "link.svg"):
        with pytest.raises(StudyError, match=name):
            claim_output(Path("reports/one/figures", name))


@pytest.mark.parametrize("removed", [[".fitstudy"], ["results"], [".fitstudy", "results"]])
def test_generated_files_are_recognized_after_state_is_deleted(workflow, removed):
    for directory in removed:
        shutil.rmtree(directory)
    workflow.edit_file("studies/one.yaml", "A line", "Another")
    workflow.run_stale_jobs()
    assert workflow.find_stale_jobs() == {}


@pytest.mark.parametrize(
    "content",
    [
        "",
        f"{LOG_HEADER}one/fit\n",
        "one/fit: 0.52 s, threads: 1\n",
        'Traceback:\n  File "/lib/fitstudy/pipeline/runner.py", line 23, in main\n',
    ],
)
def test_logs_of_any_version_are_no_conflict(unbuilt_workflow, content):
    write_text(Path("logs/one/fit.log"), content)
    unbuilt_workflow.run_stale_jobs()
    assert unbuilt_workflow.find_stale_jobs() == {}


def test_manifest_cannot_claim_a_file_outside_results_and_reports(workflow):
    manifest_path = Path("results/one/receipts/report.json")
    names = ["data/two.csv", "reports/../data/two.csv", "/reports/index.html", "reports/own.csv"]
    write_json(manifest_path, {"files": dict.fromkeys(names, "digest")})
    assert read_output_digests(manifest_path) == {Path("reports/own.csv"): "digest"}
