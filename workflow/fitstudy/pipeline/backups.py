"""Keeping the earlier outputs of jobs that do not finish.

Snakemake deletes a job's outputs before it starts, and on a cluster those of a whole group when one
member fails. So a run first hard-links them below .fitstudy/backup/, which copies no data.
A manifest is an output too: where it is missing afterwards, the job did not finish.
"""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fitstudy.paths import STATE, get_manifest_path, list_files
from fitstudy.pipeline.hashing import keep_cached_digest
from fitstudy.pipeline.locks import lock_job
from fitstudy.pipeline.manifests import read_output_digests
from fitstudy.pipeline.ownership import is_owned

BACKUP_DIRECTORY = STATE / "backup"


def create_backup(manifest_paths: Iterable[Path]) -> None:
    """Back up these manifests and the existing outputs that they list."""
    for manifest_path in manifest_paths:
        for path in (*read_output_digests(manifest_path), manifest_path):
            backup = BACKUP_DIRECTORY / path
            if not (is_owned(path) and path.is_file()) or backup.exists():
                continue
            backup.parent.mkdir(parents=True, exist_ok=True)
            with keep_cached_digest(path):
                try:
                    backup.hardlink_to(path)
                except OSError:  # results/ is on another file system, or there are no hard links
                    path.copy(backup, preserve_metadata=True)


def restore_unfinished_jobs() -> None:
    """Restore the outputs of each job that has no manifest now, and delete the backup."""
    for backup in list(BACKUP_DIRECTORY.glob(str(get_manifest_path("*/*")))):
        manifest_path = backup.relative_to(BACKUP_DIRECTORY)
        if manifest_path.exists():
            continue
        # A job that outlived its run still holds its lock, and is about to write its outputs.
        job_name = f"{manifest_path.parts[1]}/{manifest_path.stem}"
        with suppress(BlockingIOError), lock_job(job_name, blocking=False):
            for path in (*read_output_digests(backup), manifest_path):
                _restore_file(path)
    for backup in list_files(BACKUP_DIRECTORY):
        path = backup.relative_to(BACKUP_DIRECTORY)
        if path.is_file():
            with keep_cached_digest(path):
                backup.unlink()
    shutil.rmtree(BACKUP_DIRECTORY, ignore_errors=True)


def _restore_file(path: Path) -> None:
    backup = BACKUP_DIRECTORY / path
    if backup.exists() and not (path.exists() and path.samefile(backup)):
        path.parent.mkdir(parents=True, exist_ok=True)
        backup.move(path)
