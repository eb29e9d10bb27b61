"""Starting the `job_server` of a run, and handing a job over to it.

Every job's command imports this module before anything else, so it imports little.
"""

import json
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
lazy import subprocess
lazy from tempfile import TemporaryDirectory

DIRECTORY_VARIABLE = "FITSTUDY_JOB_SERVER"  # It holds the sockets.
KERNEL_STAGES = ("compile", "split", "expand", "resample", "fit", "evaluate", "lessons")
KILLED_STATUS = 137  # as a shell reports SIGKILL
_SOCKET_NAMES = ("files", "kernels")


class JobServer(ExitStack):
    """The server of one run. It starts its imports at once, and `close` ends it."""

    def __init__(self) -> None:
        super().__init__()
        self._process: subprocess.Popen[bytes] | None = None
        self._is_used = False
        # If the path is too long for a socket, each job imports its own libraries.
        with suppress(OSError), ExitStack() as listeners:
            self._directory = self.enter_context(TemporaryDirectory(prefix="fitstudy-"))  # mode 700
            descriptors = []
            for name in _SOCKET_NAMES:
                listener = socket.create_server(f"{self._directory}/{name}", family=socket.AF_UNIX)
                descriptors.append(listeners.enter_context(listener).fileno())
            module = "fitstudy.pipeline.job_server"
            command = [sys.executable, "-P", "-m", module, *map(str, descriptors)]
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=descriptors,
            )
            self.enter_context(self._process)
            self.callback(self._kill_unused_process, self._process)

    def accept_jobs(self) -> None:
        """Serve the jobs that this process starts from now on."""
        if self._process:
            os.environ[DIRECTORY_VARIABLE], self._is_used = self._directory, True
            self.callback(os.environ.pop, DIRECTORY_VARIABLE)

    def _kill_unused_process(self, process: subprocess.Popen[bytes]) -> None:
        """A run without jobs need not wait for the imports."""
        if not self._is_used:
            process.kill()


_prestarted_servers: list[JobServer] = []


@contextmanager
def prestart_server() -> Iterator[None]:
    """Start the server that `acquire_server` will return, so that its imports overlap with ours."""
    with JobServer() as server:
        _prestarted_servers.append(server)
        server.callback(_prestarted_servers.clear)
        yield


def acquire_server() -> JobServer:
    """Return the prestarted server, or else a new one. The caller closes it."""
    return _prestarted_servers.pop() if _prestarted_servers else JobServer()


def parse_stage(job_name: str) -> str:
    """Return the stage in a name such as `water/resample-0`."""
    return job_name.rpartition("/")[2].partition("-")[0]


def submit_job(arguments: list[str]) -> int | None:
    """Run a job on the server and return its exit status, or return None if there is no server.

    The job gets this process's standard streams, directory and environment, and ends with it.
    """
    request = {"arguments": arguments, "directory": os.getcwd(), "environment": dict(os.environ)}  # noqa: PTH109
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            name = _SOCKET_NAMES[parse_stage(arguments[0]) in KERNEL_STAGES]
            connection.connect(f"{os.environ[DIRECTORY_VARIABLE]}/{name}")
        except KeyError, OSError:
            return None
        with suppress(ConnectionError):
            socket.send_fds(connection, [b"\0"], [0, 1, 2])
            connection.sendall(json.dumps(request).encode() + b"\n")
            if status := connection.recv(1):
                return status[0]
    return KILLED_STATUS
