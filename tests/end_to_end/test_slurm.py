"""Runs on a real one-node Slurm cluster."""

import re
import shutil
from pathlib import Path

import pytest

pytestmark = [
    pytest.mark.slow,
    pytest.mark.usefixtures("require_mount_namespace"),
    pytest.mark.skipif(not shutil.which("sbatch"), reason="Slurm is not installed"),
]

ONE_NODE_PROFILE = Path(__file__).parents[2] / "profiles/one-node"
CANCEL_THIRD_JOB = """
    (until [ "$(squeue --noheader --jobs 3 --format %t 2>/dev/null)" = R ]; do sleep 0.05; done
     scancel 3) &
"""
RUN_AND_LIST_JOBS = """
    "$@"; status=$?
    squeue --noheader --states all --format 'job: %T %m %l %k'; exit $status
"""


def run_on_slurm(workspace, script, *arguments, **options):
    """Return the state, megabytes, minutes and name of each Slurm job."""
    workspace.prefix = [ONE_NODE_PROFILE / "with-slurm", "sh", "-c", script, "-"]
    arguments = ("--slurm", "--workflow-profile", ONE_NODE_PROFILE, *arguments)
    output = workspace.run_fitstudy("run", *arguments, **options)
    jobs = re.findall(r"^job: (\w+) (\d+)M ([\d:]+):00 (.*)$", output, re.MULTILINE)
    return [(state, int(memory), limit, name) for state, memory, limit, name in jobs]


def test_slurm_run_with_a_canceled_job_gives_the_local_bytes(workspace, tmp_path):
    workspace.edit_file("studies/classes.yaml", "target:", "resamples: 2600\ntarget:")
    workspace.run_snakemake()
    cluster = workspace.copy_to(tmp_path / "sur la grappe", with_results=False)
    jobs = run_on_slurm(cluster, CANCEL_THIRD_JOB + RUN_AND_LIST_JOBS)

    assert cluster.list_differences(workspace) == []
    ((memory, canceled),) = [(mb, name) for state, mb, _, name in jobs if state == "CANCELLED"]
    completed = [(mb, name) for state, mb, _, name in jobs if state == "COMPLETED"]
    assert (2 * memory, canceled) in completed
    assert sum("line" in name for _, name in completed) == 1
    assert sum("rule_resample" in name for _, name in completed) == 2


def test_failed_slurm_group_keeps_earlier_results(workspace, reference_workspace):
    workspace.edit_file("data/line.csv", "\n0.", "\nO.")
    jobs = run_on_slurm(workspace, RUN_AND_LIST_JOBS, "--retries", "0", expect_failure=True)
    assert [(state, limit) for state, _, limit, name in jobs if "line" in name] == [
        ("FAILED", "10")
    ]
    assert workspace.list_differences(reference_workspace) == []
