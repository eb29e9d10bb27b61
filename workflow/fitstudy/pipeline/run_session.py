"""What surrounds the jobs of one Snakemake process: the lock, the triggers, the checks, the backup.

The manifests decide which jobs run. Snakemake decides by timestamps, so it would miss a change that
keeps an old timestamp and rerun after a `touch`. A session translates one into the other:

- It rewrites the file TRIGGER, which every job has as an input. The rules mark it `ancient`, like
  the study file and the tables, unless the job is stale.
- It adjusts the timestamps of generated files, so that all are older than TRIGGER and no output
  of an up-to-date job is older than its inputs.

The edges between jobs stay ordinary inputs, so Snakemake itself reruns everything downstream of a
stale or forced job.
"""

import atexit
import gc
import os
import threading
import uuid
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from fitstudy.errors import StudyError
from fitstudy.paths import COMPILE_LOG, COURSE, LOGS, REPORTS, RESULTS, SITE, STATE, get_study_paths
from fitstudy.pipeline.backups import create_backup, restore_unfinished_jobs
from fitstudy.pipeline.job_client import acquire_server
from fitstudy.pipeline.jobs import Job, format_job_name
from fitstudy.pipeline.locks import WorkDirectoryLockedError, lock_work_directory
from fitstudy.pipeline.manifests import read_output_digests
from fitstudy.pipeline.ownership import (
    is_owned,
    remove_partial_files,
    require_no_user_files,
    update_markers,
)
from fitstudy.pipeline.provenance import StalenessChecker
from fitstudy.pipeline.resources import ResourceEstimate, refine_resources
from fitstudy.pipeline.signals import SignalHandler
from fitstudy.pipeline.snapshot import SNAPSHOT_PATH, write_snapshot
from fitstudy.pipeline.work_directory import load_work_directory

TRIGGER = STATE / "trigger"
COMPILED_FLAG = STATE / "compiled"
TIMESTAMP_RESOLUTION_NS = 2 * 10**9  # of the coarsest file systems

# Closed at exit, not in `onsuccess` and `onerror`: Snakemake skips those when there is nothing to
# do, and a handler in the user's Snakefile would replace ours.
session_cleanup = ExitStack()
atexit.register(session_cleanup.close)
atexit.register(gc.freeze)  # A last collection of Snakemake's objects would only delay the exit.
signal_handler = SignalHandler("job_runner", "job_server")


class RunSession:
    """Created when the Snakefile is parsed. It holds the work directory's lock until exit.

    If another process holds the lock, the session changes no file and cannot start. That is the
    case for a second run, and for the Snakemake process that runs a job on a cluster node.
    With `has_server`, local jobs are forked from a `JobServer`.
    """

    def __init__(self, *, has_server: bool = False) -> None:
        session_cleanup.close()
        self._server = session_cleanup.enter_context(acquire_server()) if has_server else None
        self.work_directory = load_work_directory()
        require_writable_work_directory()
        self._requested_jobs: dict[str, Job] = {}
        self._estimates: dict[str, ResourceEstimate] = {}  # by study name
        self._checker = StalenessChecker()
        self._has_lock = False
        with suppress(WorkDirectoryLockedError):
            session_cleanup.enter_context(lock_work_directory())
            self._has_lock = True
            restore_unfinished_jobs()  # of a run that was killed
            SNAPSHOT_PATH.unlink(missing_ok=True)
        jobs = self.work_directory.jobs.values()
        self._checker.find_stale_jobs(jobs)
        self.needs_kernels = any(job.uses_kernels and self.is_stale(job) for job in jobs)
        if self._has_lock:
            self._align_timestamps()

    def request_job(self, namespace: str, stage: str, part: str = "") -> Job:
        """Return a job, and record that it is in Snakemake's graph.

        For an invalid or unknown study this is a placeholder, which reports the error when it runs.
        """
        job = self.work_directory.jobs.get(format_job_name(namespace, stage, part))
        if job is None:
            paths = [] if namespace in (COURSE, SITE) else get_study_paths(namespace).list_files()
            job = Job(namespace, stage, part, reserved_paths=tuple(paths))
        self._requested_jobs[job.name] = job
        return job

    def is_stale(self, job: Job) -> bool:
        return job.name not in self._checker.manifests

    def get_resources(self, job: Job) -> ResourceEstimate:
        """Return the estimate from the study's stored table, once that is up to date.

        Snakemake asks again just before it starts a job.
        """
        table_job = self.work_directory.jobs.get(format_job_name(job.namespace, "table"))
        if table_job is None or job.namespace in self._estimates:
            return self._estimates.get(job.namespace, job.resources)
        paths = get_study_paths(job.namespace)
        with suppress(FileNotFoundError):  # while the table is being read
            if not self.is_stale(table_job) or self._has_run(table_job):
                self._estimates[job.namespace] = refine_resources(
                    job.resources, table_job.arguments["study"], paths.table, paths.table_metadata
                )
        return self._estimates.get(job.namespace, job.resources)

    def _has_run(self, job: Job) -> bool:
        return self._has_lock and job.manifest_path.stat().st_mtime_ns >= TRIGGER.stat().st_mtime_ns

    def start_run(self, is_local: bool = True) -> None:
        """Prepare for the first job. Raises StudyError if a file of the user is in the way."""
        if not self._has_lock:
            raise WorkDirectoryLockedError
        jobs = self._requested_jobs.values()
        if self._server and is_local:
            self._server.accept_jobs()
        manifest_paths = [job.manifest_path for job in jobs]
        update_markers({job.manifest_path for job in (*self.work_directory.jobs.values(), *jobs)})
        require_no_user_files(
            output_paths=[*manifest_paths, *(path for job in jobs for path in job.reserved_paths)],
            log_paths=[COMPILE_LOG, *(job.log_path for job in jobs)],
        )
        write_snapshot((job, self._checker.get_data_digests(job)) for job in jobs)
        session_cleanup.callback(restore_unfinished_jobs)
        session_cleanup.callback(remove_partial_files)
        create_backup(manifest_paths)
        session_cleanup.enter_context(signal_handler)
        threading.Thread(target=_cancel_scheduler_timers, daemon=True).start()

    def _align_timestamps(self) -> None:
        # New content, because Snakemake ignores a newer input whose checksum is unchanged.
        TRIGGER.write_text(uuid.uuid4().hex)
        trigger_time = TRIGGER.stat().st_mtime_ns
        # Jobs follow `compile` when it runs, but never because of its timestamp.
        COMPILED_FLAG.unlink(missing_ok=True)
        COMPILED_FLAG.touch()
        os.utime(COMPILED_FLAG, (1, 1))

        for job in self.work_directory.jobs.values():
            if manifest := self._checker.manifests.get(job.name):
                outputs = [job.manifest_path, *map(Path, manifest.files)]
                input_times = [Path(name).stat().st_mtime_ns for name in manifest.inputs]
                _clamp_timestamps(outputs, max(input_times, default=0), trigger_time)
            else:
                listed = read_output_digests(job.manifest_path)
                owned = filter(is_owned, (job.manifest_path, *job.reserved_paths))
                _clamp_timestamps([*listed, *owned], 0, trigger_time)


def require_writable_work_directory() -> None:
    """Raise StudyError if a directory that a run writes to is read-only."""
    for directory in (Path(), RESULTS, REPORTS, LOGS, STATE, Path(".snakemake")):
        if directory.is_dir() and not os.access(directory, os.W_OK):
            raise StudyError(
                f"{directory.absolute()} is not writable. Copy the studies to a writable directory."
            )


def _cancel_scheduler_timers() -> None:
    """Snakemake starts a timer of one second after each job, for which its exit would wait."""
    threading.main_thread().join()
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer) and thread.function.__module__.startswith(
            "snakemake."
        ):
            thread.cancel()


def _clamp_timestamps(paths: Iterable[Path], min_time: int, trigger_time: int) -> None:
    """Move each modification time (in ns) into the range [`min_time`, `trigger_time`)."""
    for path in paths:
        with suppress(FileNotFoundError, NotADirectoryError):
            if not min_time <= path.stat().st_mtime_ns < trigger_time:
                new_time = max(min_time, trigger_time - TIMESTAMP_RESOLUTION_NS)
                os.utime(path, ns=(new_time, new_time))
