import os
import subprocess
import sys
from pathlib import Path

from fitstudy.pipeline.job_runner import limit_threads


def test_threads_are_capped_at_the_usable_cores(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    assert limit_threads(10_000) == os.process_cpu_count()
    assert os.environ["NUMBA_NUM_THREADS"] == str(os.process_cpu_count())
    assert os.environ["OPENBLAS_NUM_THREADS"] == "1"
    assert limit_threads(1) == 1


def test_error_is_one_line_on_stderr_and_a_traceback_in_the_log(unbuilt_workflow):
    unbuilt_workflow.edit_file("studies/one.yaml", "features:", "feature:")
    arguments = ["one/table", "1", "{}", "{}", "job.log"]
    command = [sys.executable, "-m", "fitstudy.pipeline.job_runner", *arguments]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert "studies/one.yaml, line 4: feature" in line
    assert "Traceback" in Path("job.log").read_text()
