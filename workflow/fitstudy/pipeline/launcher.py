"""Starting Snakemake for `fitstudy run`: on all cores, with one line of output per job."""

import io
import logging
import os
import re
import sys
from argparse import ArgumentParser, Namespace
from contextlib import nullcontext, redirect_stderr
from pathlib import Path
from typing import NamedTuple

from snakemake.cli import args_to_api, parse_args
from snakemake.exceptions import CliException
from snakemake.logging import logger
from snakemake.settings.types import RerunTrigger
from snakemake_interface_logger_plugins.common import LogEvent

from fitstudy.errors import StudyError
from fitstudy.paths import LOGS, RESOURCES, STATE
from fitstudy.pipeline.progress_monitor import ProgressMonitor
from fitstudy.pipeline.run_session import session_cleanup, signal_handler
from fitstudy.pipeline.user_cache import is_user_cache_writable

DEFAULT_PROFILE = Path("profiles", "default")
SLURM_PROFILE = Path("profiles", "slurm")


class RunOutcome(NamedTuple):
    is_success: bool
    is_real_run: bool  # as opposed to --dry-run, --dag, --lint and the like


class ProgressFilter(logging.Filter):
    """With a `monitor`, replaces Snakemake's messages (some twenty lines per job) with one."""

    def __init__(self, monitor: ProgressMonitor | None) -> None:
        super().__init__()
        self._monitor = monitor
        self._has_job_failed = False  # the job prints its own error message
        self._started_count = self._total_count = 0
        self.has_workflow_started = False

    def filter(self, record: logging.LogRecord) -> bool:
        """Return whether Snakemake should print `record` itself."""
        fields = vars(record)
        event = fields.get("event")
        self.has_workflow_started |= event == LogEvent.WORKFLOW_STARTED
        if not (self._monitor and self.has_workflow_started):
            return "unrestricted shared filesystem" not in record.getMessage()
        if signal_handler.signal_number:
            return False
        if event == LogEvent.RUN_INFO and "stats" in fields:
            self._total_count = fields["stats"]["total"] - fields["stats"].get("all", 0)
        elif event == LogEvent.JOB_INFO and fields["log"]:
            self._started_count += 1
            name = _parse_job_name(Path(fields["log"][0]))
            self._monitor.print_line(f"[{self._started_count}/{self._total_count}] {name}")
        elif event == LogEvent.JOB_ERROR:
            log_path = Path(fields["log"][0])
            self._monitor.discard_job(_parse_job_name(log_path))
            self._monitor.print_line(_describe_failure(log_path))
        self._has_job_failed |= fields.get("exception") == "RuleException"
        return record.levelno >= logging.WARNING and not self._has_job_failed


def parse_options(options: list[str], *, use_slurm: bool) -> tuple[ArgumentParser, Namespace]:
    """Parse Snakemake's `options` with the work directory's profiles, else the bundled ones."""
    options = ["--snakefile", str(RESOURCES / "Snakefile"), *options]
    parser, settings = _parse_quietly(options)
    directory = Path(settings.directory or ".").absolute()
    profile_options = []
    if use_slurm:
        root = directory if (directory / SLURM_PROFILE).exists() else RESOURCES
        profile_options += ["--profile", str(root / SLURM_PROFILE)]
    if settings.directory and not settings.workflow_profile:
        root = directory if (directory / DEFAULT_PROFILE).exists() else RESOURCES
        profile_options += ["--workflow-profile", str(root / DEFAULT_PROFILE)]
    return _parse_quietly([*profile_options, *options]) if profile_options else (parser, settings)


def run_snakemake(parser: ArgumentParser, settings: Namespace) -> RunOutcome:
    """Run Snakemake in this process and the current directory. Exits on SIGINT or SIGTERM."""
    if not is_user_cache_writable():  # Snakemake and the jobs keep their caches there.
        os.environ["XDG_CACHE_HOME"] = str((STATE / "cache").absolute())
    is_local = settings.executor in (None, "local")
    if is_local and settings.cores is None and settings.jobs is None:
        settings.cores = os.process_cpu_count()
    # As in the bundled profiles/default. The work directory may have that of an earlier version.
    settings.keep_going = True
    settings.rerun_triggers = {RerunTrigger.MTIME, RerunTrigger.SOFTWARE_ENV}
    output_options = (settings.dryrun, settings.verbose, settings.printshellcmds, settings.quiet)
    # On a cluster, Snakemake's messages hold the job IDs and the paths of the cluster's logs.
    monitor = ProgressMonitor() if is_local and not any(output_options) else None
    progress = ProgressFilter(monitor)
    logger.addFilter(progress)
    try:
        with monitor or nullcontext(), session_cleanup:
            is_success = args_to_api(settings, parser)
    except KeyboardInterrupt:
        if not signal_handler.signal_number:
            raise
    finally:
        logger.removeFilter(progress)
    if signal_handler.signal_number:
        print("Interrupted. Run the same command to continue.", file=sys.stderr)
        sys.exit(128 + signal_handler.signal_number)
    return RunOutcome(is_success, progress.has_workflow_started and not settings.dryrun)


def _parse_quietly(options: list[str]) -> tuple[ArgumentParser, Namespace]:
    """Suppress Snakemake's notes on profiles, and its pages of usage before an error."""
    output = io.StringIO()
    try:
        with redirect_stderr(output):
            return parse_args(options)
    except SystemExit as system_exit:
        if not system_exit.code:
            raise
        message = re.split("[Ee]rror: ", output.getvalue())[-1].strip(".\n")
    except CliException as error:
        message = str(error)
    raise StudyError(f"{message}. See `snakemake --help`.")


def _parse_job_name(log_path: Path) -> str:
    return log_path.relative_to(LOGS).with_suffix("").as_posix().lstrip("_")


def _describe_failure(log_path: Path) -> str:
    name = _parse_job_name(log_path)
    if log_path.is_file() and b"Traceback" in log_path.read_bytes():
        return f"{name} failed. Its log is {log_path}."
    return f"{name} was stopped. Unless you stopped it, memory or disk space ran out."
