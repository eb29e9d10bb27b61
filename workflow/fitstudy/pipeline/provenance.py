"""Deciding from the manifests which results are stale. Timestamps are never consulted."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from fitstudy.errors import StudyError, format_suggestion
from fitstudy.paths import STUDIES, get_manifest_path, get_study_file, get_study_paths
from fitstudy.pipeline.fingerprints import get_library_versions, get_source_digest
from fitstudy.pipeline.hashing import get_file_digest, get_table_digest
from fitstudy.pipeline.jobs import Job, build_study_jobs, format_job_name
from fitstudy.pipeline.manifests import (
    Digests,
    JobManifest,
    compute_file_digests,
    read_manifest,
    read_output_digests,
    write_manifest,
)
from fitstudy.study.loader import load_study
from fitstudy.study.schema import Study
lazy from fitstudy.pipeline.migration import read_legacy_model_provenance
lazy from fitstudy.pipeline.work_directory import WorkDirectory, load_work_directory


def compute_data_digests(job: Job) -> Digests:
    """Return the present digests of the tables that `job` reads."""
    return {key: get_table_digest(path) for key, path in job.data.items()}


class StalenessChecker:
    """Compares jobs with their manifests. It hashes each file once, so it sees one version.

    Given a work directory `directory`, it only reads. Otherwise it checks the current directory,
    and uses its digest cache.
    """

    def __init__(self, directory: Path | None = None) -> None:
        root, use_cache = directory or Path(), directory is None
        self._directory = root
        self._get_file_digest = cache(lambda path: get_file_digest(root / path, use_cache))
        self._get_table_digest = cache(lambda path: get_table_digest(root / path, use_cache))
        self.manifests: dict[str, JobManifest] = {}  # of the up-to-date jobs, by job name

    def get_data_digests(self, job: Job) -> Digests:
        return {key: self._get_table_digest(path) for key, path in job.data.items()}

    def find_stale_jobs(self, jobs: Iterable[Job]) -> dict[str, str]:
        """Return the reason for each of `jobs` that must run, by job name.

        `jobs` must be in running order. A job is also stale if one of the inputs in its manifest
        is not the output of an up-to-date job.
        """
        reasons = {}
        fresh_outputs: set[str] = set()
        for job in jobs:
            manifest = read_manifest(self._directory / job.manifest_path)
            if manifest is None:
                reasons[job.name] = "it has not run with this version of fitstudy"
            elif stale_inputs := manifest.inputs.keys() - fresh_outputs:
                reasons[job.name] = f"its input {min(stale_inputs)} is stale"
            elif reason := self._find_change(job, manifest):
                reasons[job.name] = reason
            else:
                self.manifests[job.name] = manifest
                fresh_outputs.update(manifest.files, [str(job.manifest_path)])
        return reasons

    def _find_change(self, job: Job, manifest: JobManifest) -> str | None:
        if manifest.settings != job.settings_digest:
            return "the study changed"
        if manifest.shard_count != job.shard_count:
            return "the number of shards changed"
        if manifest.libraries != get_library_versions(job.libraries, in_conda=manifest.in_conda):
            return "the version of a library changed"
        for name, digest in manifest.code.items():
            if digest != get_source_digest(name):
                return f"{name} changed"
        if manifest.data != self.get_data_digests(job):
            return "the data changed"
        for name, digest in (manifest.inputs | manifest.files).items():
            if digest != self._get_file_digest(Path(name)):
                return f"{name} was changed or removed"
        return None


def find_stale_jobs(jobs: Iterable[Job]) -> dict[str, str]:
    """Return the reason for each of `jobs` (in running order) that must run, by job name."""
    return StalenessChecker().find_stale_jobs(jobs)


def require_fresh_results() -> WorkDirectory:
    """Return the work directory. Raises StudyError if a study is invalid or a job is stale."""
    work_directory = load_work_directory()
    work_directory.require_valid_studies()
    for name, reason in find_stale_jobs(work_directory.jobs.values()).items():
        raise StudyError(f"The results are stale ({name}: {reason}). Run `fitstudy run` first.")
    return work_directory


def require_fresh_evaluation(directory: Path, study_name: str) -> Study:
    """Return a study of `directory`, or raise StudyError if a job before its report is stale."""
    study = _load_named_study(directory, study_name)
    jobs = (job for job in build_study_jobs(study, directory).values() if job.stage != "report")
    for name, reason in StalenessChecker(directory).find_stale_jobs(jobs).items():
        raise StudyError(
            f"The results are missing or stale ({name}: {reason}). Run `fitstudy run` in "
            f"{directory.absolute()} first."
        )
    return study


def _load_named_study(directory: Path, study_name: str) -> Study:
    names = sorted(path.stem for path in (directory / STUDIES).glob("*.yaml"))
    path = directory / get_study_file(study_name)
    if study_name not in names:
        hint = (
            format_suggestion(str(study_name), names)
            if names
            else f"Change to the directory that has {STUDIES}/."
        )
        raise StudyError(f"There is no {path}. {hint}")
    return load_study(path)


def list_job_files(job: Job) -> list[Path]:
    """Return the outputs of the finished `job`, and last its manifest."""
    return [*read_output_digests(job.manifest_path), job.manifest_path]


def list_generated_files(work_directory: WorkDirectory) -> list[Path]:
    """Return the outputs and manifests of all jobs, which must have finished."""
    return [path for job in work_directory.jobs.values() for path in list_job_files(job)]


def adopt_job(job: Job) -> None:
    """Declare that the outputs of `job`, copied from an equivalent study, are up to date.

    The manifest, copied with them, gets the present settings and input digests. The caller is
    responsible for the equivalence.
    """
    manifest = read_manifest(job.manifest_path)
    if manifest is None:
        raise StudyError(f"{job.manifest_path} is missing or damaged. Run `fitstudy run` first.")
    updated = manifest._replace(
        settings=job.settings_digest,
        document=job.document_digest,
        data=compute_data_digests(job),
        inputs=compute_file_digests(manifest.inputs),
    )
    write_manifest(job.manifest_path, updated)


def require_fresh_models(study_name: str) -> Path:
    """Return the path of a study's models, if they were fitted to its present options and data.

    Unlike a report, a model stays usable after an upgrade and without its training data.
    """
    models_path = get_study_paths(study_name).models
    if reason := _find_model_change(_load_named_study(Path(), study_name), models_path):
        raise StudyError(f"{models_path}: {reason}. Run `fitstudy run` first.")
    return models_path


def require_training_data(study: Study, label: str) -> None:
    """Raise StudyError unless refitting the stored model `label` would repeat its original fit."""
    paths = get_study_paths(study.name)
    manifest = read_manifest(get_manifest_path(format_job_name(study.name, "fit")))
    inputs, versions = (manifest.inputs, manifest.libraries) if manifest else ({}, {})
    problems = [
        f"{path} {'is missing' if digest is None else 'has changed'}"
        for path in (paths.table, paths.table_metadata, paths.split)
        if (digest := get_file_digest(path)) is None or digest != inputs.get(str(path))
    ]
    libraries = {name for each in study.candidates for name in each.hyperparameters.libraries}
    problems += [
        f"{name} is now version {version}, not {versions.get(name)}"
        for name, version in get_library_versions(sorted(libraries)).items()
        if version != versions.get(name)
    ]
    if problems:
        raise StudyError(
            f"'{label}' uses an outside estimator, which is not stored but refitted to the "
            f"training data, and {problems[0]}. Run `fitstudy run`, which needs {study.data.path}."
        )


def _find_model_change(study: Study, models_path: Path) -> str | None:
    jobs = build_study_jobs(study)
    table_job, fit_job = (jobs[format_job_name(study.name, stage)] for stage in ("table", "fit"))
    table, fit = read_manifest(table_job.manifest_path), read_manifest(fit_job.manifest_path)
    if table and fit:
        is_same_study = (
            fit.settings == fit_job.settings_digest or fit.document == fit_job.document_digest
        )
        is_same_table = all(fit.inputs.get(name, new) == new for name, new in table.files.items())
        data_digests = table.data
    elif legacy := read_legacy_model_provenance(study.name, study.content):
        is_same_study, is_same_table, data_digests = legacy
    else:
        return "the models have not been fitted yet"

    if not is_same_study:
        return "the study changed after the models were fitted"
    for key, digest in compute_data_digests(table_job).items():
        if digest not in (None, data_digests.get(key)):
            return f"{table_job.data[key]} changed after the models were fitted"
    if not is_same_table:
        return "the table was read again after the models were fitted"
    models_digest = get_file_digest(models_path)
    if models_digest is None:
        return "the file is missing"
    if models_digest != read_output_digests(fit_job.manifest_path).get(models_path):
        return "the file changed after the models were fitted"
    return None
