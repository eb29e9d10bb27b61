"""Processes that import the libraries once for a local run, and fork a process for each job.

Usage: python -m fitstudy.pipeline.job_server FILE_SOCKET KERNEL_SOCKET

The arguments are the descriptors of listening sockets; see `job_client`. One process
serves the jobs that call kernels and one the others, so that they import side by side. While no job
waits, they import the libraries of the later stages. They end when standard input is closed.
"""

import gc
import json
import os
import select
import signal
import socket
import sys
import threading
import warnings
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import NoReturn

from fitstudy.pipeline.job_client import KERNEL_STAGES, parse_stage
from fitstudy.pipeline.job_runner import limit_threads, run_command
lazy from fitstudy.pipeline.fingerprints import compute_source_digests

# Of fitstudy's own modules, a server imports only those that every job imports. A manifest records
# the modules of its process, so any other would make results stale that do not depend on it.
_COMMON_MODULE = "fitstudy.pipeline.execution"
_ARROW_MODULES = ("pyarrow.compute", "pyarrow.csv", "pandas")  # pyarrow imports pandas on first use
_PLOTTING_MODULES = (
    "matplotlib.figure",
    "matplotlib.backends.backend_pdf",
    "matplotlib.backends.backend_svg",
    "jinja2.ext",
)
_STAGE_MODULES = {  # in running order
    "table": _ARROW_MODULES,
    "split": ("numba",),
    "resample": ("multiprocessing", "concurrent.futures.process"),
    "fit": ("scipy.special",),
    "report": (*_ARROW_MODULES, *_PLOTTING_MODULES, "concurrent.futures.process"),
    "course": _PLOTTING_MODULES,
}


@cache
def _preload_stage(stage: str) -> None:
    with suppress(Exception):  # The job meets the same error, and reports it.
        for name in _STAGE_MODULES.get(stage, ()):
            import_module(name)
        if stage in KERNEL_STAGES:  # numba loads its implementations before the first kernel
            import_module("numba.core.registry").cpu_target.target_context.refresh()


def _serve_jobs(listener: socket.socket, stages: list[str]) -> None:
    """Start a job for each connection to `listener`, until standard input is closed."""
    while True:
        ready, _, _ = select.select([listener, sys.stdin], [], [], 0 if stages else None)
        if sys.stdin in ready:
            return
        if ready:
            with listener.accept()[0] as connection:
                _start_job(listener, connection)
        else:
            _preload_stage(stages.pop(0))


def _start_job(listener: socket.socket, connection: socket.socket) -> None:
    _, descriptors, _, _ = socket.recv_fds(connection, 1, 3)
    with connection.makefile("rb") as stream:
        line = stream.readline()
    if line.endswith(b"\n"):  # Otherwise the client was killed.
        request = json.loads(line)
        _preload_stage(parse_stage(request["arguments"][0]))
        gc.freeze()  # so that the collector does not copy the shared pages
        if os.fork() == 0:
            listener.close()
            _run_job(connection, descriptors, **request)
    for descriptor in descriptors:
        os.close(descriptor)


def _run_job(
    connection: socket.socket,
    descriptors: list[int],
    arguments: list[str],
    directory: str,
    environment: dict[str, str],
) -> NoReturn:
    """Run the client's job, and send it the exit status."""
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for number, descriptor in enumerate(descriptors):
            os.dup2(descriptor, number)
            os.close(descriptor)
        os.chdir(directory)
        os.environ.clear()
        os.environ.update(environment)
        limit_threads(int(arguments[1]))
        if config := sys.modules.get("numba.core.config"):
            config.reload_config()
        threading.Thread(target=_exit_with_client, args=[connection], daemon=True).start()
        connection.send(bytes([run_command(arguments)]))
    finally:
        os._exit(0)


def _exit_with_client(connection: socket.socket) -> None:
    connection.recv(1)
    os._exit(1)


def _reap_jobs(*_: object) -> None:
    """Wait for the finished jobs, so that their CPU time and memory count as the run's."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def main() -> NoReturn:
    """Run the two servers that `sys.argv` describes."""
    file_descriptor, kernel_descriptor = sys.argv[1:]
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGCHLD, _reap_jobs)
    # The only other threads are those of pyarrow, which supports forks.
    warnings.filterwarnings("ignore", ".* is multi-threaded", DeprecationWarning)
    gc.disable()  # Imports create many objects and little garbage.
    limit_threads(sys.maxsize)
    compute_source_digests()  # before the imports, so that an edit during the run makes jobs stale
    import_module(_COMMON_MODULE)
    kernel_server = os.fork()
    has_kernels = kernel_server == 0
    os.close(int(file_descriptor if has_kernels else kernel_descriptor))
    with socket.socket(
        fileno=int(kernel_descriptor if has_kernels else file_descriptor)
    ) as listener:
        _serve_jobs(
            listener, [stage for stage in _STAGE_MODULES if (stage in KERNEL_STAGES) == has_kernels]
        )
    if not has_kernels:
        with suppress(ChildProcessError):
            os.waitpid(kernel_server, 0)
    os._exit(0)


if __name__ == "__main__":
    main()
