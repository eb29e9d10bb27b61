import os
import shutil
from pathlib import Path

import pytest

from fitstudy.errors import StudyError
from fitstudy.pipeline import execution, jobs, provenance
from fitstudy.pipeline.provenance import adopt_job, require_fresh_models, require_fresh_results
from fitstudy.pipeline.work_directory import load_work_directory

STAGES = ["table", "split", "expand", "resample-0", "fit", "evaluate", "report"]


def test_nothing_is_stale_after_a_run_or_after_touching_every_file(workflow):
    assert workflow.find_stale_jobs() == {}
    for path in Path().rglob("*"):
        os.utime(path, (2e9, 2e9))
    assert workflow.find_stale_jobs() == {}


def test_changed_data_is_noticed_with_the_same_size_and_mtime(workflow):
    before = Path("data/one.csv").stat()
    workflow.edit_file("data/one.csv", "4", "5")
    os.utime("data/one.csv", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert workflow.list_stale_stages("one") == STAGES
    assert workflow.list_stale_stages("two") == []


@pytest.mark.parametrize(
    ("old", "new", "first"),
    [
        ("A line", "Another", "report"),
        ("Made up", "Invented", "report"),
        ("target: y", "target: y\nmetric: mae", "resample-0"),
        ("target: y", "target: y\ncv: {folds: 3}", "resample-0"),
        ("l2: 1", "l2: [1, 2]", "expand"),
        ("models:", "models:\n  curve: {kind: linear, degree: 2}", "expand"),
        ("l2: 1", "l2: 1, features: [z]", "table"),
        ("l2: 1", "l2: 1, by: z", "table"),
        ("credit:", "where: {z: [a]}, credit:", "table"),
        ("target: y", "target: y\nsplit: {test_fraction: 0.5}", "table"),
    ],
)
def test_edit_reruns_from_the_first_stage_that_reads_it(workflow, old, new, first):
    workflow.edit_file("studies/one.yaml", old, new)
    assert workflow.list_stale_stages("one") == STAGES[STAGES.index(first) :]
    assert workflow.list_stale_stages("two") == []


def test_comments_spelled_out_defaults_and_a_moved_table_rerun_nothing(workflow):
    workflow.edit_file("studies/one.yaml", "l2: 1", "l2: 1.0, degree: 1")
    workflow.edit_file("studies/one.yaml", "target: y", "target: y  # the outcome")
    workflow.edit_file("studies/one.yaml", "data/one.csv", "one.csv")
    Path("data/one.csv").rename("one.csv")
    assert workflow.find_stale_jobs() == {}
    assert require_fresh_models("one") == Path("results/one/models.json")


@pytest.mark.parametrize("damaged", ["models.json", "receipts/fit.json"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text("[1")])
def test_damaged_or_removed_result_is_rebuilt(workflow, damaged, damage):
    damage(Path("results/one", damaged))
    assert workflow.list_stale_stages("one") == ["fit", "evaluate", "report"]


def test_run_that_stopped_halfway_leaves_the_later_stages_stale(workflow):
    workflow.edit_file("data/one.csv", "4", "5")
    workflow.run_job("one/table")
    assert workflow.list_stale_stages("one") == STAGES[1:]


def test_other_code_or_another_library_version_makes_results_stale(workflow, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(provenance, "get_source_digest", lambda name: "edited")
        assert workflow.find_stale_jobs()["one/table"] == "fitstudy/errors.py changed"
    get_versions = provenance.get_library_versions
    monkeypatch.setattr(
        provenance,
        "get_library_versions",
        lambda names, in_conda: (
            get_versions(names) | {name: "0" for name in names if name == "matplotlib"}
        ),
    )
    assert workflow.list_stale_stages("one") == ["report"]


def test_data_that_changes_while_it_is_read_leaves_no_valid_manifest(workflow, monkeypatch):
    monkeypatch.setattr(
        execution, "_run_stage", lambda *_: workflow.edit_file("data/one.csv", "4", "5")
    )
    with pytest.raises(StudyError, match="changed while one/table"):
        workflow.run_job("one/table")
    assert "one/table" in workflow.find_stale_jobs()


def test_stored_models_stay_usable_after_an_upgrade_or_a_new_title_and_without_data(
    workflow, monkeypatch
):
    monkeypatch.setattr(provenance, "get_source_digest", lambda name: "upgraded")
    new_defaults = dict.fromkeys(jobs.STUDY_STAGE_LIBRARIES, "changed")
    monkeypatch.setattr(jobs, "compute_settings_digests", lambda study: new_defaults)
    workflow.edit_file("studies/one.yaml", "A line", "Another")
    shutil.rmtree("data")
    assert require_fresh_models("one") == Path("results/one/models.json")


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("studies/one.yaml", "l2: 1", "l2: 2", "the study changed"),
        ("data/one.csv", "4", "5", "data/one.csv changed"),
        ("results/one/models.json", "one/fit", "one/fat", "the file changed"),
    ],
)
def test_stale_models_are_refused(workflow, file, old, new, message):
    workflow.edit_file(file, old, new)
    with pytest.raises(StudyError, match=f"{message}.*fitstudy run"):
        require_fresh_models("one")


def test_models_are_refused_when_only_the_table_was_brought_up_to_date(workflow):
    workflow.edit_file("data/one.csv", "4", "5")
    workflow.run_job("one/table")
    with pytest.raises(StudyError, match="read again"):
        require_fresh_models("one")


def test_missing_models_and_a_mistyped_study_are_named(workflow):
    shutil.rmtree("results")
    with pytest.raises(StudyError, match="not been fitted"):
        require_fresh_models("one")
    with pytest.raises(StudyError, match="Did you mean 'one'"):
        require_fresh_models("onne")


def test_changed_shard_count_reruns_from_resampling(workflow, monkeypatch):
    estimate = jobs.estimate_resources
    monkeypatch.setattr(
        jobs, "estimate_resources", lambda *arguments: estimate(*arguments)._replace(shard_count=2)
    )
    assert workflow.list_stale_stages("one") == ["resample-0", "resample-1", *STAGES[4:]]
    assert require_fresh_models("one") == Path("results/one/models.json")


def test_require_fresh_results_raises_on_a_stale_or_invalid_study(workflow):
    assert [study.name for study in require_fresh_results().studies] == ["one", "two"]
    workflow.edit_file("data/one.csv", "4", "5")
    with pytest.raises(StudyError, match="one/table: the data changed"):
        require_fresh_results()
    Path("data/two.csv").unlink()
    with pytest.raises(StudyError, match=r"no file data/two\.csv"):
        require_fresh_results()


def test_adopted_jobs_are_up_to_date(workflow):
    workflow.edit_file("studies/one.yaml", "credit:", "exclude: {x: [9]}, credit:")
    workflow.run_job("one/table")
    for stage in STAGES[1:-1]:
        adopt_job(load_work_directory().jobs[f"one/{stage}"])
    assert workflow.list_stale_stages("one") == ["report"]


def test_manifests_after_an_edit_equal_those_of_a_clean_run(workflow):
    def read_manifests():
        return {path: path.read_bytes() for path in Path("results").glob("*/receipts/*")}

    workflow.edit_file("studies/one.yaml", "target: y", "target: y\nresamples: 3")
    workflow.run_stale_jobs()
    incremental = read_manifests()
    shutil.rmtree("results")
    workflow.run_stale_jobs()
    assert incremental == read_manifests()


def test_job_whose_output_is_deleted_meanwhile_writes_no_manifest(unbuilt_workflow, monkeypatch):
    run_stage = execution._run_stage

    def run_and_delete(job, inputs, outputs):
        run_stage(job, inputs, outputs)
        outputs.file.unlink()

    monkeypatch.setattr(execution, "_run_stage", run_and_delete)
    with pytest.raises(StudyError, match=r"table\.npy was deleted while one/table was running"):
        unbuilt_workflow.run_job("one/table")
    assert not load_work_directory().jobs["one/table"].manifest_path.exists()
