"""Running the stage of one job and writing its manifest."""

import gc
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

from fitstudy import atomic_io
from fitstudy.errors import StudyError
from fitstudy.paths import COURSE, SITE, get_study_file
from fitstudy.pipeline import fingerprints
from fitstudy.pipeline.jobs import Job, build_study_jobs
from fitstudy.pipeline.manifests import JobManifest, compute_file_digests, write_manifest
from fitstudy.pipeline.ownership import claim_output
from fitstudy.pipeline.provenance import compute_data_digests
from fitstudy.pipeline.snapshot import require_snapshot_version
from fitstudy.study.loader import load_study

# Lazy, so that a study's jobs do not depend on the syllabus.
lazy from fitstudy.pipeline.work_directory import load_work_directory

type NamedFiles = Mapping[str, str | list[str]]

# Inputs that are not the outputs of other jobs. The manifest covers them by content.
SOURCE_INPUT_NAMES = ("study", "data")


def run_job(name: str, inputs: NamedFiles, outputs: NamedFiles, *, in_conda: bool = False) -> None:
    """Run the job `name` on its rule's named `inputs` and `outputs`, and write its manifest.

    Raises StudyError if its study or tables are not those of the run's snapshot, or if an input
    changes while the stage runs.
    """
    # Hashed before the stage is imported, so that an edit during the job makes it stale.
    source_digests = fingerprints.compute_source_digests()
    job = _find_job(name)
    input_paths = [
        path
        for key, files in inputs.items()
        if key not in SOURCE_INPUT_NAMES
        for path in ([files] if isinstance(files, str) else files)
    ]
    data_digests, input_digests = compute_data_digests(job), compute_file_digests(input_paths)
    require_snapshot_version(job, data_digests)
    with _record_outputs() as written_paths:
        _run_stage(job, _to_namespace(inputs), _to_namespace(outputs))
        if (data_digests, input_digests) != (
            compute_data_digests(job),
            compute_file_digests(input_paths),
        ):
            raise StudyError(f"The data changed while {name} was reading it. Run again.")
        output_digests = compute_file_digests(written_paths)
        for path in (path for path, digest in output_digests.items() if digest is None):
            # A job can outlive a killed run, and the next run starts by deleting its outputs.
            raise StudyError(f"{path} was deleted while {name} was running. Run again.")
        manifest = JobManifest(
            settings=job.settings_digest,
            document=job.document_digest,
            shard_count=job.shard_count,
            data=data_digests,
            inputs=input_digests,
            in_conda=in_conda,
            libraries=fingerprints.get_library_versions(job.libraries),
            code=fingerprints.select_loaded_sources(source_digests),
            files=output_digests,
        )
        write_manifest(job.manifest_path, manifest)


def _find_job(name: str) -> Job:
    namespace = name.partition("/")[0]
    study_file = get_study_file(namespace)
    if namespace not in (COURSE, SITE) and study_file.exists():
        jobs = build_study_jobs(load_study(study_file))
    else:
        work_directory = load_work_directory()
        jobs = work_directory.jobs
        if namespace == SITE:
            # Fail rather than treat the reports of an invalid study as obsolete.
            work_directory.require_valid_studies()
        elif namespace != COURSE:
            raise StudyError(work_directory.describe_unavailable_study(namespace))
    if name not in jobs:
        raise StudyError(f"The studies define no job {name}, or changed during the run.")
    return jobs[name]


def _run_stage(job: Job, inputs: SimpleNamespace, outputs: SimpleNamespace) -> None:
    stage = import_module(f"fitstudy.stages.{job.stage}")
    gc.freeze()  # the imported objects stay alive, so the collector need not visit them
    gc.enable()
    stage.run_stage(inputs, outputs, **job.arguments)


def _to_namespace(files: NamedFiles) -> SimpleNamespace:
    return SimpleNamespace(
        {
            key: Path(value) if isinstance(value, str) else [Path(name) for name in value]
            for key, value in files.items()
        }
    )


@contextmanager
def _record_outputs() -> Iterator[set[Path]]:
    """Claim and collect every path written in the block, including figures that no rule lists."""
    paths: set[Path] = set()
    atomic_io.write_hooks[:] = [claim_output, paths.add]
    try:
        yield paths
    finally:
        atomic_io.write_hooks.clear()
