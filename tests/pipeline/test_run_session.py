"""The snapshot and the backup of a run. Deleting files stands for what Snakemake does."""

import errno
import shutil
from pathlib import Path

import pytest

from fitstudy.errors import StudyError
from fitstudy.paths import list_files
from fitstudy.pipeline import run_session
from fitstudy.pipeline.backups import BACKUP_DIRECTORY
from fitstudy.pipeline.locks import lock_job, lock_work_directory
from fitstudy.pipeline.run_session import TRIGGER, RunSession, session_cleanup


def read_outputs():
    paths = (*list_files(Path("results")), *list_files(Path("reports")))
    return {path: path.read_bytes() for path in paths}


@pytest.mark.parametrize(
    ("file", "old", "new", "job_name", "message"),
    [
        ("studies/one.yaml", "l2: 1", "l2: 2", "one/fit", "studies/one.yaml changed"),
        ("studies/one.yaml", "A line", "Another", "one/report", "studies/one.yaml changed"),
        ("studies/one.yaml", "l2: 1", "l2: 2", "_site/index", "A file in studies/ changed"),
        ("data/two.csv", "4", "5", "two/table", "data/two.csv changed"),
    ],
)
def test_job_raises_if_its_sources_changed_during_the_run(
    workflow, file, old, new, job_name, message
):
    workflow.start_session()
    workflow.edit_file(file, old, new)
    with pytest.raises(StudyError, match=f"{message} during the run"):
        workflow.run_job(job_name)


def test_edit_during_the_run_does_not_fail_a_job_that_it_does_not_affect(workflow):
    workflow.start_session()
    workflow.edit_file("studies/one.yaml", "A line", "Another")
    workflow.run_job("one/fit")
    assert workflow.list_stale_stages("one") == ["report"]


@pytest.mark.parametrize("has_hard_links", [True, False])
def test_outputs_of_a_failed_group_are_restored(workflow, monkeypatch, has_hard_links):
    def raise_link_error(path, target):
        raise OSError(errno.EXDEV, "cross-device link")

    if not has_hard_links:
        monkeypatch.setattr(Path, "hardlink_to", raise_link_error)
    expected = read_outputs()
    workflow.edit_file("data/one.csv", "4", "5")
    with session_cleanup:
        workflow.start_session()
        workflow.run_job("one/table")
        shutil.rmtree("results/one")
        shutil.rmtree("reports/one")
    assert read_outputs() == expected
    assert not BACKUP_DIRECTORY.exists()


def test_finished_job_is_kept_when_a_later_one_is_restored(workflow):
    workflow.edit_file("data/one.csv", "4", "5")
    with session_cleanup:
        workflow.start_session()
        workflow.run_job("one/table")
        for name in ("receipts/split.json", "split.npz"):
            Path("results/one", name).unlink()
    assert Path("results/one/split.npz").exists()
    assert workflow.list_stale_stages("one")[0] == "split"


def test_next_session_restores_after_a_kill_except_for_a_surviving_job(workflow, monkeypatch):
    with monkeypatch.context() as patch, session_cleanup:
        patch.setattr(run_session, "restore_unfinished_jobs", lambda: None)
        workflow.start_session()
        shutil.rmtree("results/one")
    with lock_job("one/fit"):
        RunSession()
    assert workflow.list_stale_stages("one") == ["fit", "evaluate", "report"]


def test_session_without_the_lock_changes_nothing_and_cannot_start(workflow):
    expected = TRIGGER.read_text()
    with lock_work_directory():
        session = RunSession()
    assert TRIGGER.read_text() == expected
    with pytest.raises(StudyError, match="Another run"):
        session.start_run()
