"""The input, parameter and resource functions of the rules."""

import json
import shlex
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from snakemake.exceptions import WorkflowError
from snakemake.io import ancient
from snakemake.ioflags import before_update
from snakemake.settings.types import DeploymentMethod

from fitstudy.errors import StudyError
from fitstudy.evaluation.compilation import MAX_WORKER_COUNT, list_missing_variants
from fitstudy.paths import COURSE, SITE, get_study_file
from fitstudy.pipeline.fingerprints import PACKAGE_DIRECTORIES
from fitstudy.pipeline.job_runner import COMPILE_JOB_NAME
from fitstudy.pipeline.jobs import Job
from fitstudy.pipeline.resources import ResourceEstimate
from fitstudy.pipeline.run_session import COMPILED_FLAG, TRIGGER, RunSession

type Wildcards = Any

CONDA_JOB_RUNNER = Path(__file__).with_name("conda_job_runner.py")
# Named inputs that only control when a job runs, and are not passed to its stage.
TRIGGER_INPUT_NAME = "triggers"
MAX_REPORT_THREADS = 4


class RuleFunctions:
    """Each `bind_*` method takes a stage name and returns the function for one directive.

    `workflow` is Snakemake's object of that name. With `--sdm conda`, jobs run with the Python of
    the rule's conda environment.
    """

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        deployment_methods = workflow.deployment_settings.deployment_method
        use_conda = DeploymentMethod.CONDA in deployment_methods
        # In a container or a conda environment, a job must run where its command was started.
        has_server = workflow.is_main_process and not deployment_methods
        with _convert_study_errors():
            self._session = RunSession(has_server=has_server)
        self.work_directory = self._session.work_directory
        # -P keeps the work directory off sys.path: a user's numpy.py must not replace NumPy.
        self._runner = (
            ["python", "-P", "-s", *map(str, (CONDA_JOB_RUNNER, *PACKAGE_DIRECTORIES.values()))]
            if use_conda
            else [sys.executable, "-P", "-m", "fitstudy.pipeline.job_runner"]
        )

    def start_run(self) -> None:
        with _convert_study_errors():
            self._session.start_run(is_local=self._workflow.local_exec)

    def get_job(self, stage: str, wildcards: Wildcards) -> Job:
        namespace = wildcards.get("study") or (COURSE if wildcards.get("chapter") else SITE)
        part = wildcards.get("shard") or wildcards.get("chapter") or ""
        return self._session.request_job(namespace, stage, part)

    def get_study_file(self, wildcards: Wildcards) -> list[str]:
        return _build_source_inputs([get_study_file(wildcards.study)])

    def get_compile_trigger(self, wildcards: Wildcards) -> str:
        return str(TRIGGER) if self._session.needs_kernels else ancient(TRIGGER)

    def count_compile_threads(self, wildcards: Wildcards) -> int:
        """With a warm cache, the job leaves the other cores to reading tables."""
        is_cached = not list_missing_variants(self.work_directory.ready_studies)
        return 1 if is_cached else MAX_WORKER_COUNT

    def format_compile_command(self, wildcards: Wildcards, threads: int) -> str:
        return shlex.join([*self._runner, COMPILE_JOB_NAME, str(threads), "{}", "{}"])

    def bind_data(self, stage: str) -> Callable[[Wildcards], list[str]]:
        """The user's tables that the job reads."""
        return lambda wildcards: _build_source_inputs(self.get_job(stage, wildcards).data.values())

    def bind_triggers(self, stage: str) -> Callable[[Wildcards], list[str]]:
        """The inputs that make a stale job run, after `compile` if it calls kernels.

        Only their flags depend on staleness, so Snakemake never sees a changed set of inputs.
        """

        def get_triggers(wildcards: Wildcards) -> list[str]:
            job = self.get_job(stage, wildcards)
            is_stale = self._session.is_stale(job)
            triggers = [str(TRIGGER) if is_stale else ancient(TRIGGER)]
            if job.uses_kernels:
                # `before_update` removes the edge: compiling for other jobs must not rerun this.
                has_edge = is_stale or not self._session.needs_kernels
                triggers.append(str(COMPILED_FLAG) if has_edge else before_update(COMPILED_FLAG))
            return triggers

        return get_triggers

    def bind_command(self, stage: str) -> Callable[..., str]:
        """The command that passes the rule's named inputs and outputs to the stage."""

        def format_command(wildcards: Wildcards, input: Any, output: Any, threads: int) -> str:
            job_name = self.get_job(stage, wildcards).name
            files = [_format_named_files(input), _format_named_files(output)]
            return shlex.join([*self._runner, job_name, str(threads), *files])

        return format_command

    def bind_threads(self, stage: str) -> Callable[[Wildcards], int]:
        return lambda wildcards: self._get_resources(stage, wildcards).compute_thread_count(stage)

    def count_report_threads(self) -> int:
        """Figures are drawn side by side, unless other studies keep the cores busy."""
        return max(1, MAX_REPORT_THREADS // max(1, len(self.work_directory.ready_studies)))

    def bind_memory(self, stage: str) -> Callable[[Wildcards, int], int]:
        def get_memory_mb(wildcards: Wildcards, attempt: int) -> int:
            return self._get_resources(stage, wildcards).compute_memory_mb(stage, attempt)

        return get_memory_mb

    def bind_runtime(self, stage: str) -> Callable[[Wildcards, int], int]:
        def get_runtime_minutes(wildcards: Wildcards, attempt: int) -> int:
            return self._get_resources(stage, wildcards).compute_runtime_minutes(stage, attempt)

        return get_runtime_minutes

    def bind_group(self, stage: str) -> Callable[[Wildcards], str | None]:
        """On a cluster, all stages of a small study or of a chapter form one job."""

        def get_group(wildcards: Wildcards) -> str | None:
            job = self.get_job(stage, wildcards)
            return job.namespace if job.resources.is_grouped else None

        return get_group

    def _get_resources(self, stage: str, wildcards: Wildcards) -> ResourceEstimate:
        return self._session.get_resources(self.get_job(stage, wildcards))


def _build_source_inputs(paths: Iterable[Path]) -> list[str]:
    """Return the user's files `paths` as `ancient` inputs; the manifests track their content.

    Those that Snakemake cannot take are left out. It reads braces as wildcards, and fails a job
    that has an input dated in the future, as files unpacked from another time zone can be.
    """
    return [
        ancient(path)
        for path in paths
        if path.exists()
        and not set("{}") & set(str(path))
        and max(path.stat().st_mtime, path.lstat().st_mtime) <= time.time()
    ]


def _format_named_files(files: Any) -> str:
    named = {name: value for name, value in files.items() if name != TRIGGER_INPUT_NAME}
    return json.dumps(named, ensure_ascii=False)


@contextmanager
def _convert_study_errors() -> Iterator[None]:
    """Snakemake prints a WorkflowError without a traceback."""
    try:
        yield
    except StudyError as error:
        raise WorkflowError(str(error)) from None
