from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fitstudy.paths import get_study_paths
from fitstudy.pipeline.resources import estimate_resources, refine_resources
from fitstudy.pipeline.work_directory import load_work_directory
from fitstudy.stages import run_study_stages
from fitstudy.study.loader import load_study


@pytest.fixture
def write_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write_files(frame, model, suffix=".csv"):
        path = Path(f"table{suffix}")
        frame.to_csv(path, index=False)
        Path("example.yaml").write_text(
            f"data: {{path: {path}}}\ntarget: y\ntask: regression\nmodels: {{m: {model}}}\n"
        )
        study = load_study(Path("example.yaml"))
        return study, estimate_resources(study, [path])

    return write_files


def make_frame(row_count, column_count):
    values = np.random.default_rng(0).integers(100, size=(row_count, column_count + 1))
    return pd.DataFrame(values).add_prefix("x").rename(columns={"x0": "y"})


def test_larger_table_gets_more_resources_and_a_retry_twice_the_memory(unbuilt_workflow):
    study = load_work_directory().studies[0].model_copy(update={"resamples": 300})
    table = Path("data/one.csv")
    small = estimate_resources(study, [table])
    table.write_bytes(b"1.5,2.5,3.5\n" * 200_000)
    with table.open("ab") as stream:
        stream.truncate(3 * 10**9)
    large = estimate_resources(study, [table])
    assert (small.compute_thread_count("fit"), small.shard_count, small.is_grouped) == (1, 1, True)
    assert min(large.compute_thread_count("table"), large.shard_count) > 8
    assert not large.is_grouped
    assert large.workload.worker_count == 1  # each would hold a copy of the table
    assert large.compute_memory_mb("fit", 1) > 2.5 * 6000 > small.compute_memory_mb("fit", 1)
    assert large.compute_runtime_minutes("fit", 1) > 10
    assert large.compute_memory_mb("fit", 2) == 2 * large.compute_memory_mb("fit", 1)


def test_stages_of_a_small_study_request_ten_minutes_in_all(unbuilt_workflow):
    jobs = [job for job in load_work_directory().jobs.values() if job.namespace == "one"]
    assert sum(job.resources.compute_runtime_minutes(job.stage, 1) for job in jobs) == 10


@pytest.mark.parametrize(
    "model", ["{kind: linear, degree: 3}", "{kind: gradient_boosting}", "{kind: linear, l1: auto}"]
)
def test_costly_model_of_a_small_file_gets_threads_for_its_fits(write_study, model):
    frame = make_frame(2_000, 40)
    _, cheap = write_study(frame, "{kind: linear}")
    _, costly = write_study(frame, model)
    assert cheap.compute_thread_count("resample") == costly.compute_thread_count("table") == 1
    assert costly.compute_thread_count("resample") >= 2
    assert costly.compute_memory_mb("resample", 1) > cheap.compute_memory_mb("resample", 1)


def test_many_terms_of_a_small_file_are_sharded(write_study):
    _, estimate = write_study(make_frame(20_000, 40), "{kind: linear, degree: 3}")
    assert estimate.table_megabytes < 10
    assert estimate.shard_count > 1


def test_stored_table_adds_the_levels_of_categories(write_study):
    frame = make_frame(20_000, 10)
    frame = frame.assign(
        **{name: "level" + (frame[name] % 30).astype(str) for name in frame.columns[1:]}
    )
    study, planned = write_study(frame, "{kind: linear}")
    paths = get_study_paths(study.name)
    run_study_stages(study, paths, ["table"])
    refined = refine_resources(planned, study, paths.table, paths.table_metadata)
    assert refined.workload.design_megabytes == pytest.approx(20_000 * 300 * 8e-6, rel=0.01)
    assert refined.compute_thread_count("fit") > planned.compute_thread_count("fit") == 1
    assert refined.shard_count == planned.shard_count
