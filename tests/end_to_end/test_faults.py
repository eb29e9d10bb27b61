"""A failed or interrupted run loses nothing, and the next one produces the same bytes."""

import fcntl
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from fitstudy.report.study.summary import load_summary
from fitstudy.report.study.terminal import format_study_summary

pytestmark = pytest.mark.slow

EXIT_TIMEOUT_SECONDS = 120


@pytest.fixture
def start_blocked_run(workspace, wait_until):
    """Start a run of `line` from resampling on. Its resample job waits for the returned lock."""

    def start_run(*command):
        for name in ("results/line/resamples/0.npz", "logs/line/resample-0.log"):
            (workspace / name).unlink()
        lock = (workspace / ".fitstudy/locks/line/resample-0.lock").open("w")
        fcntl.flock(lock, fcntl.LOCK_EX)
        process = workspace.start_module(*command)
        wait_until((workspace / "logs/line/resample-0.log").exists)
        return process, lock

    return start_run


def start_run_and_wait_for_job(workspace, wait_until):
    def list_logs():
        return {(log, log.stat().st_mtime_ns) for log in workspace.path.glob("logs/*/*.log")}

    def has_job_started():
        with suppress(FileNotFoundError):  # Snakemake removes a log before its job starts
            return list_logs() - earlier_logs or process.poll() is not None

    earlier_logs, process = list_logs(), workspace.start_module("fitstudy", "run")
    wait_until(has_job_started)
    return process


def test_runs_interrupted_at_random_times_end_in_the_same_bytes(
    unbuilt_workspace, reference_workspace, wait_until
):
    expected, generator = reference_workspace.read_files(), random.Random(5)
    interruptions = [
        (os.killpg, signal.SIGKILL),
        (os.killpg, signal.SIGINT),  # Ctrl-C
        (os.kill, signal.SIGKILL),  # Snakemake alone: its jobs keep running
    ]
    for send_signal, number in interruptions * 3:
        process = start_run_and_wait_for_job(unbuilt_workspace, wait_until)
        time.sleep(generator.uniform(0, 1.5))
        with suppress(ProcessLookupError):
            send_signal(process.pid, number)
        process.wait()
        for name, content in expected.items():
            with suppress(FileNotFoundError):
                assert (unbuilt_workspace / name).read_bytes() == content
    unbuilt_workspace.run_fitstudy("run")
    assert unbuilt_workspace.list_differences(reference_workspace) == []


@pytest.mark.parametrize(
    ("command", "send_signal", "number"),
    [
        (("fitstudy", "run"), os.killpg, signal.SIGINT),
        (("fitstudy", "run"), os.kill, signal.SIGTERM),
        (("snakemake", "-c1"), os.kill, signal.SIGINT),
        (("snakemake", "-c1"), os.kill, signal.SIGTERM),
    ],
)
def test_signal_ends_the_run_and_a_job_that_would_never_end(
    workspace, reference_workspace, start_blocked_run, command, send_signal, number
):
    process, lock = start_blocked_run(*command)
    with lock:
        children = psutil.Process(process.pid).children(recursive=True)
        send_signal(process.pid, number)
        output, _ = process.communicate(timeout=EXIT_TIMEOUT_SECONDS)
        _, survivors = psutil.wait_procs(children, timeout=0)
    assert children
    assert [child for child in survivors if child.status() != psutil.STATUS_ZOMBIE] == []
    assert process.returncode == (128 + number if "fitstudy" in command else 1), output
    blocked_job_files = {"results/line/resamples/0.npz", "results/line/receipts/resample-0.json"}
    assert set(workspace.list_differences(reference_workspace)) == blocked_job_files


def test_editing_the_study_during_a_run_fails_it(workspace, start_blocked_run):
    process, lock = start_blocked_run("fitstudy", "run")
    with lock:
        workspace.edit_file("studies/line.yaml", "{kind: linear}", "{kind: linear, degree: 3}")
    output, _ = process.communicate()
    assert process.returncode == 1
    assert "studies/line.yaml changed during the run" in output
    refusal = workspace.run_fitstudy(
        "predict", "line", "line", "data/line.csv", expect_failure=True
    )
    assert "the study changed" in refusal


def test_second_run_in_the_same_directory_is_refused(
    workspace, reference_workspace, start_blocked_run
):
    process, lock = start_blocked_run("fitstudy", "run")
    with lock:
        assert "Another run" in workspace.run_fitstudy("run", expect_failure=True)
        workspace.run_module("snakemake", "-c1", "--nolock", expect_failure=True)
    output, _ = process.communicate()
    assert process.returncode == 0, output
    assert workspace.list_differences(reference_workspace) == []


def test_plain_snakemake_continues_after_unlock(workspace, reference_workspace, start_blocked_run):
    process, lock = start_blocked_run("fitstudy", "run")
    with lock:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    assert "cannot be locked" in workspace.run_module("snakemake", "-c2", expect_failure=True)
    workspace.run_module("snakemake", "--unlock")
    workspace.run_snakemake()
    assert workspace.list_differences(reference_workspace) == []


@pytest.mark.parametrize(
    ("file", "old", "new", "expected_text"),
    [
        ("studies/line.yaml", "line.csv", "lines.csv", "data/lines.csv"),
        ("studies/line.yaml", "[x]", "[xx]", "'xx'"),
        ("studies/line.yaml", "target", "tagret", "tagret"),
        ("data/line.csv", "\n0.", "\nO.", "'x'"),
    ],
)
def test_broken_study_keeps_its_results_and_blocks_no_other(
    workspace, reference_workspace, file, old, new, expected_text
):
    workspace.edit_file(file, old, new)
    (workspace / "reports/classes/metrics.csv").unlink()
    plain_output = workspace.run_module("snakemake", "-c2", expect_failure=True)
    assert expected_text in plain_output
    assert "Traceback" not in plain_output
    assert workspace.list_differences(reference_workspace) == []

    brief_output = workspace.run_fitstudy("run", "-k", expect_failure=True)
    assert expected_text in brief_output
    assert "classes (reports/classes/index.html)" in brief_output
    assert "line (reports" not in brief_output
    summary = format_study_summary(load_summary(workspace / "reports/classes/summary.json"))
    assert summary in brief_output
    messages = brief_output.replace(summary, "")
    assert expected_text in messages
    assert len(messages.splitlines()) <= 12, brief_output
    assert workspace.list_differences(reference_workspace) == []
    workspace.edit_file(file, new, old)
    assert workspace.list_pending_jobs() == set()


def test_run_of_another_study_succeeds_beside_an_invalid_one(workspace):
    workspace.write_file("studies/draft.yaml", "data: [")
    output = workspace.run_fitstudy("run", "classes")
    assert "classes (reports/classes/index.html)" in output
    assert "Warning: studies/draft.yaml" in output
    plain_output = workspace.run_module(
        "snakemake", "-c1", "reports/draft/index.html", expect_failure=True
    )
    assert "Error: studies/draft.yaml" in plain_output


def test_user_files_at_output_paths_stop_the_run_untouched(unbuilt_workspace):
    names = ["logs/line/fit.log", "reports/index.html", "results/line/models.json"]
    for name in names:
        unbuilt_workspace.write_file(name, "mine")
    for command in (("snakemake", "-c1"), ("fitstudy", "run")):
        assert ", ".join(names) in unbuilt_workspace.run_module(*command, expect_failure=True)
        files = unbuilt_workspace.read_files("logs", "reports", "results")
        assert files == dict.fromkeys(names, b"mine")


def test_run_works_without_a_writable_home(workspace, reference_workspace, tmp_path):
    (tmp_path / "file").touch()
    workspace.environment |= {"HOME": str(tmp_path / "file/home")}
    workspace.environment.pop("XDG_CACHE_HOME", None)
    (workspace / "reports/line/metrics.csv").unlink()
    assert "Traceback" not in workspace.run_fitstudy("run")
    assert workspace.list_differences(reference_workspace) == []


@pytest.mark.usefixtures("require_mount_namespace")
def test_read_only_work_directory_gives_a_one_line_error(workspace):
    script = 'mount --bind -o ro "$PWD" "$PWD" && cd "$PWD" && exec "$@"'
    workspace.prefix = ["unshare", "--mount", "sh", "-c", script, "-"]
    (line,) = workspace.run_fitstudy("run", expect_failure=True).splitlines()
    assert f"{workspace.path} is not writable" in line


@pytest.mark.usefixtures("require_mount_namespace")
def test_full_disk_fails_the_run_and_damages_nothing(
    unbuilt_workspace, reference_workspace, tmp_path
):
    script = """
        mount -t tmpfs -o size=40k disk "$1" && cp -r "$2"/. "$1" && cd "$1" || exit
        for size in 100k 200k 300k; do
            mount -o remount,size=$size "$1"
            if "$3" -m fitstudy run; then echo "it fitted in $size"; exit 1; fi
        done
        mount -o remount,size=50m "$1"
        "$3" -m fitstudy run && cp -r results reports "$2"
    """
    disk = tmp_path / "disk"
    disk.mkdir()
    arguments = [disk, unbuilt_workspace.path, sys.executable]
    command = ["unshare", "--mount", "sh", "-c", script, "-", *arguments]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "No space left on device" in result.stderr
    assert unbuilt_workspace.list_differences(reference_workspace) == []
