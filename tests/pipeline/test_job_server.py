import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from fitstudy.pipeline import job_client
from fitstudy.pipeline.job_client import DIRECTORY_VARIABLE, JobServer
from fitstudy.pipeline.locks import lock_job
from fitstudy.pipeline.work_directory import load_work_directory

COMMAND = [sys.executable, "-m", "fitstudy.pipeline.job_runner", "one/table", "1", "{}", "{}"]


@pytest.fixture
def server(unbuilt_workflow):
    with JobServer() as server:
        server.accept_jobs()
        yield server


def find_waiting_job():
    """Return the process that has opened job.log, once there is one."""
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        for process in psutil.Process().children(recursive=True):
            if Path(f"/proc/{process.pid}/fd/1").resolve().name == "job.log":
                return process
        time.sleep(0.02)
    raise TimeoutError


def test_served_job_has_the_clients_directory_streams_and_status(server, unbuilt_workflow):
    unbuilt_workflow.edit_file("studies/one.yaml", "features:", "feature:")
    Path("other").mkdir()
    Path("studies").rename("other/studies")
    result = subprocess.run([*COMMAND, "job.log"], cwd="other", capture_output=True, text=True)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert "studies/one.yaml, line 4: feature" in line
    assert "Traceback" in Path("other/job.log").read_text()


def test_job_ends_with_its_client(server):
    with lock_job("one/table"), subprocess.Popen([*COMMAND, "job.log"]) as client:
        job = find_waiting_job()
        assert "fitstudy.pipeline.job_server" in job.cmdline()
        client.kill()
        assert psutil.wait_procs([job], 30)[1] == []


def test_client_fails_if_its_job_is_killed(server):
    with lock_job("one/table"), subprocess.Popen([*COMMAND, "job.log"]) as client:
        find_waiting_job().kill()
        assert client.wait(30) == job_client.KILLED_STATUS


def test_closed_server_leaves_no_process_file_or_variable(unbuilt_workflow):
    children = set(psutil.Process().children(recursive=True))
    with JobServer() as server:
        server.accept_jobs()
        directory = Path(os.environ[DIRECTORY_VARIABLE])
        assert directory.stat().st_mode & 0o077 == 0
    assert set(psutil.Process().children(recursive=True)) <= children
    assert not directory.exists()
    assert job_client.submit_job(["one/table"]) is None


def test_prestarted_server_is_acquired_once_and_never_outlives_its_context():
    children = set(psutil.Process().children())
    with job_client.prestart_server():
        started = set(psutil.Process().children()) - children
        with job_client.acquire_server():
            assert set(psutil.Process().children()) - children == started
        with job_client.acquire_server():
            assert len(set(psutil.Process().children()) - children - started) == 1
    with job_client.prestart_server():
        assert len(set(psutil.Process().children()) - children) == 1
    assert set(psutil.Process().children()) <= children


def test_jobs_run_by_themselves_if_the_socket_path_is_too_long(tmp_path, monkeypatch):
    (directory := tmp_path / ("long" * 30)).mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(directory))
    with JobServer() as server:
        server.accept_jobs()
        assert DIRECTORY_VARIABLE not in os.environ


def test_kernel_stages_are_those_of_the_jobs(unbuilt_workflow):
    for name, job in load_work_directory().jobs.items():
        assert (job_client.parse_stage(name) in job_client.KERNEL_STAGES) == job.uses_kernels
