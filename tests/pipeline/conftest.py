from pathlib import Path

import pytest

from fitstudy import atomic_io
from fitstudy.paths import CHECKSUMS, INDEX_PAGE, get_manifest_path, get_study_paths
from fitstudy.pipeline import execution, fingerprints
from fitstudy.pipeline.provenance import find_stale_jobs
from fitstudy.pipeline.run_session import RunSession, session_cleanup
from fitstudy.pipeline.snapshot import SNAPSHOT_PATH
from fitstudy.pipeline.work_directory import load_work_directory

STUDY_TEMPLATE = """\
title: A line
data: {{path: data/{name}.csv, credit: Made up}}
target: y
features: [x]
models:
  line: {{kind: linear, l2: 1}}
"""
STAGES = ["table", "split", "expand", "resample", "fit", "evaluate", "report"]


def get_stub_output(study_name, stage):
    paths = get_study_paths(study_name)
    outputs = [paths.table, paths.split, paths.expansions, *paths.score_tables, paths.models]
    return str([*outputs, paths.evaluation, paths.page][STAGES.index(stage)])


class StubWorkflow:
    """Two studies whose jobs run in this process, with stages that compute nothing."""

    def __init__(self):
        for name in ("one", "two"):
            atomic_io.write_text(Path(f"studies/{name}.yaml"), STUDY_TEMPLATE.format(name=name))
            atomic_io.write_text(Path(f"data/{name}.csv"), "x,y\n1,2\n3,4\n")

    def find_stale_jobs(self):
        return find_stale_jobs(load_work_directory().jobs.values())

    def list_stale_stages(self, namespace):
        names = (name.split("/") for name in self.find_stale_jobs())
        return [stage for prefix, stage in names if prefix == namespace]

    def start_session(self):
        session = RunSession()
        for job in session.work_directory.jobs.values():
            session.request_job(job.namespace, job.stage, job.part)
        session.start_run()
        return session

    def run_stale_jobs(self):
        with session_cleanup:
            self.start_session()
            for name in self.find_stale_jobs():
                self.run_job(name)
        SNAPSHOT_PATH.unlink()  # so that a test may edit a file and call run_job

    def run_job(self, name):
        work_directory = load_work_directory()
        job = work_directory.jobs[name]
        reports = [str(get_manifest_path(f"{s.name}/report")) for s in work_directory.ready_studies]
        if job.stage == "index":
            inputs, outputs = {"reports": reports}, {"file": str(INDEX_PAGE)}
        elif job.stage == "checksums":
            index = str(get_manifest_path("_site/index"))
            inputs = {"study_manifests": reports, "chapter_manifests": [], "index_manifest": index}
            outputs = {"checksums": str(CHECKSUMS)}
        else:
            earlier_stages = STAGES[: STAGES.index(job.stage)]
            inputs = {stage: get_stub_output(job.namespace, stage) for stage in earlier_stages}
            outputs = {"file": get_stub_output(job.namespace, job.stage)}
        execution.run_job(name, inputs, outputs)

    def edit_file(self, file, old, new):
        text = Path(file).read_text()
        assert old in text
        Path(file).write_text(text.replace(old, new))


@pytest.fixture
def unbuilt_workflow(tmp_path, monkeypatch):
    run_real_stage = execution._run_stage

    def run_stub_stage(job, inputs, outputs):
        if job.stage == "checksums":
            run_real_stage(job, inputs, outputs)
        else:
            tables = "".join(path.read_text() for path in job.data.values() if path.is_file())
            atomic_io.write_text(outputs.file, f"{job.name} {job.settings_digest} {tables}")

    sources = {"fitstudy/errors.py": fingerprints.get_source_digest("fitstudy/errors.py")}
    monkeypatch.setattr(fingerprints, "compute_source_digests", lambda: sources)
    monkeypatch.setattr(execution, "_run_stage", run_stub_stage)
    monkeypatch.setattr(atomic_io.os, "fsync", lambda descriptor: None)
    monkeypatch.chdir(tmp_path)
    with session_cleanup:
        yield StubWorkflow()


@pytest.fixture
def workflow(unbuilt_workflow):
    unbuilt_workflow.run_stale_jobs()
    return unbuilt_workflow
