import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from fitstudy.commands.init import init
from fitstudy.commands.run import resolve_targets
from fitstudy.errors import StudyError
from fitstudy.lessons.syllabus import CHAPTERS
from fitstudy.pipeline.work_directory import load_work_directory


def list_chapter_jobs():
    return [job.part for job in load_work_directory().jobs.values() if job.stage == "course"]


def test_missing_table_is_an_error_of_its_study_alone(unbuilt_workflow):
    unbuilt_workflow.edit_file("studies/one.yaml", "one.csv", "onne.csv")
    work_directory = load_work_directory()
    assert {job.namespace for job in work_directory.jobs.values()} == {"two", "_site"}
    with pytest.raises(StudyError, match=r"one.yaml, data.path: .* data/onne.csv.*'data/one.csv'"):
        work_directory.require_valid_studies()


def test_study_name_resolves_to_its_page(unbuilt_workflow):
    work_directory = load_work_directory()
    arguments = ["one", "studies/two.yaml", "reports/all"]
    expected = ["reports/one/index.html", "reports/two/index.html", "reports/all"]
    assert resolve_targets(work_directory, arguments) == (expected, [])
    with pytest.raises(StudyError, match="Did you mean 'two'"):
        resolve_targets(work_directory, ["twoo"])


def test_invalid_study_is_an_error_only_when_requested(unbuilt_workflow):
    Path("studies/one.yaml").write_text("data: [")
    work_directory = load_work_directory()
    pages, errors = ["reports/two/index.html"], [work_directory.errors["one"]]
    assert resolve_targets(work_directory, []) == (pages, errors)
    assert resolve_targets(work_directory, ["one", "two"]) == (pages, errors)
    assert resolve_targets(work_directory, ["two"]) == (pages, [])


def test_study_that_is_not_fetched_is_skipped(unbuilt_workflow):
    download = f"absent.csv, url: 'https://example.org/t.csv', sha256: {'a' * 64}"
    unbuilt_workflow.edit_file("studies/one.yaml", "one.csv", download)
    assert [study.name for study in load_work_directory().ready_studies] == ["two"]
    unbuilt_workflow.run_stale_jobs()
    assert not Path("reports/one").exists()


def test_directory_without_studies_raises(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(StudyError, match="fitstudy new"):
        load_work_directory()


def test_yml_suffix_is_an_error_and_hidden_files_are_ignored(unbuilt_workflow):
    Path("studies/.#one.yaml").touch()
    assert load_work_directory().errors == {}
    Path("studies/one.yaml").rename("studies/one.yml")
    assert "one.yml" in load_work_directory().errors["one"]


def test_course_has_jobs_only_with_all_its_inputs(unbuilt_workflow):
    shutil.copy("studies/one.yaml", "studies/water.yaml")
    assert list_chapter_jobs() == []
    Path("studies/water.yaml").unlink()
    CliRunner().invoke(init, ["."])
    assert list_chapter_jobs() == list(CHAPTERS)
    unbuilt_workflow.edit_file("studies/water.yaml", "qda2", "renamed")
    assert list_chapter_jobs() == []


def test_staleness_check_imports_no_numeric_library(workflow):
    script = (
        "import sys; from fitstudy.pipeline.run_session import RunSession; "
        "assert not RunSession().needs_kernels; print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"matplotlib", "numba", "numpy", "pandas", "pyarrow"} & set(modules)
