"""The entry point of a job's process.

Usage: python -m fitstudy.pipeline.job_runner JOB THREADS INPUTS OUTPUTS LOG

INPUTS and OUTPUTS are the rule's named files as JSON objects.
"""

import os
import sys
lazy import gc
lazy import json
lazy import signal
lazy import time
lazy import traceback
lazy from typing import NoReturn, TextIO

from fitstudy.pipeline.job_client import submit_job
lazy from fitstudy.errors import StudyError
lazy from fitstudy.evaluation.compilation import compile_kernels
lazy from fitstudy.parallel import JOB_VARIABLE, THREAD_COUNT_VARIABLE
lazy from fitstudy.pipeline.execution import run_job
lazy from fitstudy.pipeline.locks import lock_job
lazy from fitstudy.pipeline.ownership import LOG_HEADER
lazy from fitstudy.pipeline.progress_files import publish_progress
lazy from fitstudy.pipeline.work_directory import load_work_directory

COMPILE_JOB_NAME = "compile"
CLEAR_PROGRESS_BARS = "\r\x1b[J"  # erases from the start of the line to the end of the screen


def main(*, in_conda: bool = False) -> NoReturn:
    """Run the job that `sys.argv` describes, on the run's server if it has one, and exit."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # ends the process even inside compiled code
    gc.disable()  # imports create many objects and little garbage
    if in_conda or (exit_status := submit_job(sys.argv[1:])) is None:
        exit_status = run_command(sys.argv[1:], in_conda=in_conda)
    # Every result is on disk, and finalizing numba takes longer than most stages run.
    os._exit(exit_status)


def run_command(arguments: list[str], *, in_conda: bool = False) -> int:
    """Run a job in this process, which must then exit with the returned status."""
    name, requested_threads, inputs, outputs, log_path = arguments
    thread_count, os.environ[JOB_VARIABLE] = limit_threads(int(requested_threads)), name
    terminal, start_time = _redirect_output(log_path), time.perf_counter()

    def print_line(line: str) -> None:
        print(CLEAR_PROGRESS_BARS if terminal.isatty() else "", line, sep="", file=terminal)

    try:
        print(f"{LOG_HEADER}{name}", flush=True)
        with lock_job(name), publish_progress(name):
            if name == COMPILE_JOB_NAME:
                gc.enable()
                compile_kernels(load_work_directory().ready_studies, thread_count, print_line)
            else:
                run_job(name, json.loads(inputs), json.loads(outputs), in_conda=in_conda)
        elapsed_seconds = time.perf_counter() - start_time
        print(f"{name}: {elapsed_seconds:.2f} s, threads: {thread_count}", flush=True)
    except Exception as error:
        print_line(f"Error: {_format_error(error)}")
        traceback.print_exc()
        return 1
    return 0


def limit_threads(requested_count: int) -> int:
    """Set the libraries' thread variables. Returns the count, capped at the cores."""
    thread_count = min(requested_count, os.process_cpu_count() or 1)
    variables = (THREAD_COUNT_VARIABLE, "OMP_NUM_THREADS")  # pyarrow reads the second
    os.environ.update(dict.fromkeys(variables, str(thread_count)), OPENBLAS_NUM_THREADS="1")
    return thread_count


def _format_error(error: Exception) -> str:
    if isinstance(error, StudyError):
        return str(error)
    return traceback.format_exception_only(error)[0].splitlines()[0]


def _redirect_output(log_path: str) -> TextIO:
    """Send all output to the log, including that of C libraries. Returns the original stderr."""
    terminal = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
    descriptor = os.open(log_path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    return terminal


if __name__ == "__main__":
    main()
