"""Jobs, and the part of a study that each stage depends on.

A job knows nothing of the jobs before it. The rules define the graph.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from fitstudy.paths import get_log_path, get_manifest_path, get_study_paths
from fitstudy.pipeline.fingerprints import (
    COMPUTING_LIBRARIES,
    PLOTTING_LIBRARIES,
    READING_LIBRARIES,
)
from fitstudy.pipeline.hashing import compute_value_digest
from fitstudy.pipeline.resources import ResourceEstimate, estimate_resources
from fitstudy.study.schema import Study

STUDY_STAGE_LIBRARIES = {
    "table": READING_LIBRARIES,
    "split": COMPUTING_LIBRARIES,
    "expand": COMPUTING_LIBRARIES,
    "resample": COMPUTING_LIBRARIES,
    "fit": COMPUTING_LIBRARIES,
    "evaluate": COMPUTING_LIBRARIES,
    "report": PLOTTING_LIBRARIES,
}
MODEL_STAGES = ("expand", "resample", "fit", "evaluate")  # these call outside estimators
SHARD_DEPENDENT_STAGES = ("resample", "fit", "evaluate")
# Keys of a study that are first read by resampling, and keys of `data` that only the page shows.
RESAMPLING_KEYS = ("metric", "cv", "resamples")
DESCRIPTIVE_DATA_KEYS = ("credit", "url", "sha256")


class Job(NamedTuple):
    """One run of a stage."""

    namespace: str  # a study name, COURSE or SITE
    stage: str  # the rule, and the module in fitstudy.stages
    part: str = ""  # a shard index or a chapter name
    arguments: Mapping[str, Any] = {}  # of `run_stage`, besides the inputs and outputs
    settings_digest: str = ""  # of the resolved study options that it depends on
    document_digest: str = ""  # only for `fit`; see `compute_document_digest`
    shard_count: int | None = None  # if its outputs depend on it
    data: Mapping[str, Path] = {}  # the user's tables that it reads
    libraries: tuple[str, ...] = ()
    resources: ResourceEstimate = ResourceEstimate()
    reserved_paths: tuple[Path, ...] = ()  # the declared outputs of its study, chapter or site

    @property
    def name(self) -> str:
        return format_job_name(self.namespace, self.stage, self.part)

    @property
    def manifest_path(self) -> Path:
        return get_manifest_path(self.name)

    @property
    def log_path(self) -> Path:
        return get_log_path(self.name)

    @property
    def uses_kernels(self) -> bool:
        return "numba" in self.libraries


def format_job_name(namespace: str, stage: str, part: str = "") -> str:
    return f"{namespace}/{stage}-{part}" if part else f"{namespace}/{stage}"


def get_table_paths(study: Study) -> dict[str, Path]:
    """Return the tables of `study`, by the key that names them in the study file."""
    paths = {"data.path": study.data.path, "split.test_path": study.split.test_path}
    return {key: Path(path) for key, path in paths.items() if path is not None}


def build_study_jobs(study: Study, directory: Path = Path()) -> dict[str, Job]:
    """Return the jobs of `study` by name, in an order in which they can run.

    Their paths are relative to the work directory `directory`.
    """
    tables = get_table_paths(study)
    resources = estimate_resources(study, [directory / path for path in tables.values()])
    shard_count = resources.shard_count
    settings_digests = compute_settings_digests(study)
    reserved_paths = tuple(get_study_paths(study.name, shard_count).list_files())
    model_libraries = sorted(
        {name for grid in study.models.values() for name in grid[0].hyperparameters.libraries}
    )
    jobs = []
    for stage, libraries in STUDY_STAGE_LIBRARIES.items():
        job = Job(
            study.name,
            stage,
            arguments={"study": study},
            settings_digest=settings_digests[stage],
            document_digest=compute_document_digest(study) if stage == "fit" else "",
            shard_count=shard_count if stage in SHARD_DEPENDENT_STAGES else None,
            data=tables if stage == "table" else {},
            libraries=(*libraries, *model_libraries) if stage in MODEL_STAGES else libraries,
            resources=resources,
            reserved_paths=reserved_paths,
        )
        if stage != "resample":
            jobs.append(job)
            continue
        for index in range(shard_count):
            arguments = {"study": study, "shard_index": index, "shard_count": shard_count}
            jobs.append(job._replace(part=str(index), arguments=arguments))
    return {job.name: job for job in jobs}


def compute_settings_digests(study: Study) -> dict[str, str]:
    """Return, by stage, the digest of the options that it and the stages before it read.

    Defaults are filled in, so spelling one out changes no digest and a changed default does.
    A key that is not listed in this module counts for every stage.
    """
    options = _strip_table_directories(study, study.model_dump(mode="json"))
    computed = _drop_descriptive_keys(options)
    columns = dict.fromkeys((key[-1], names) for key, names in study.list_column_options() if names)
    uses_study_features = any(item.hyperparameters.features is None for item in study.candidates)
    table_options = _drop_keys(computed, "models", *RESAMPLING_KEYS)
    table = compute_value_digest([table_options, list(columns), uses_study_features])
    expand = compute_value_digest([table, computed["models"]])
    fit = compute_value_digest([expand, _drop_keys(computed, "models")])
    return {
        "table": table,
        "split": table,
        "expand": expand,
        "resample": fit,
        "fit": fit,
        "evaluate": fit,
        "report": compute_value_digest([fit, _drop_keys(options, "models")]),
    }


def compute_document_digest(study: Study) -> str:
    """Return the digest of the options that affect the models, as the study file spells them.

    Unlike a settings digest, it stays the same when a new version adds an option or changes a
    default. Its definition must not change, or stored models would be refused after an upgrade.
    """
    content = _drop_descriptive_keys(_strip_table_directories(study, study.content))
    return compute_value_digest(json.dumps(content, sort_keys=True))


def _strip_table_directories(study: Study, options: Mapping[str, Any]) -> dict[str, Any]:
    """Keep only the file name of each table, so that moving a table changes no digest."""
    stripped = dict(options)
    for key, path in get_table_paths(study).items():
        section, option = key.split(".")
        stripped[section] = {**stripped[section], option: path.name}
    return stripped


def _drop_descriptive_keys(options: Mapping[str, Any]) -> dict[str, Any]:
    data = _drop_keys(options["data"], *DESCRIPTIVE_DATA_KEYS)
    return {**_drop_keys(options, "title"), "data": data}


def _drop_keys(options: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in options.items() if key not in keys}
