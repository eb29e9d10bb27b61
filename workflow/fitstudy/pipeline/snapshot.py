"""The version of each study and table at the start of a run, to which its jobs are held."""

from collections.abc import Iterable

from fitstudy.atomic_io import read_json, write_json
from fitstudy.errors import StudyError
from fitstudy.paths import STATE, STUDIES, get_study_file
from fitstudy.pipeline.jobs import Job
from fitstudy.pipeline.manifests import Digests

SNAPSHOT_PATH = STATE / "snapshot.json"


def write_snapshot(jobs: Iterable[tuple[Job, Digests]]) -> None:
    """Record the settings of each job, paired with the digests of its tables."""
    content = {
        job.name: {"settings": job.settings_digest, "shard_count": job.shard_count, "data": data}
        for job, data in jobs
    }
    write_json(SNAPSHOT_PATH, content)


def require_snapshot_version(job: Job, data_digests: Digests) -> None:
    """Raise StudyError if the settings or tables of `job` differ from those in the snapshot."""
    expected = read_json(SNAPSHOT_PATH).get(job.name) if SNAPSHOT_PATH.exists() else None
    if expected is None:
        return  # the job was not started by a run
    changed: list[object] = [
        path for key, path in job.data.items() if data_digests[key] != expected["data"].get(key)
    ]
    if job.settings_digest != expected["settings"]:
        is_study_job = "study" in job.arguments
        changed.append(get_study_file(job.namespace) if is_study_job else f"A file in {STUDIES}/")
    elif job.shard_count != expected["shard_count"]:
        changed.append(f"The table of {job.namespace}")
    if changed:
        raise StudyError(f"{changed[0]} changed during the run. Run again.")
