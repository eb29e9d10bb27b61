"""The course, every model kind and a table large enough for threads, built three ways."""

import getpass
import os
import platform
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from numpy._core._multiarray_umath import __cpu_dispatch__

from fitstudy.models.registry import MODEL_KINDS, get_model_spec

pytestmark = pytest.mark.slow

LARGE_STUDY = """\
data: {path: data/large.csv}
target: side
features: [x, z, y]
cv: {folds: 2}
models:
  curved: {kind: logistic, degree: 2}
  own: {kind: qda}
  lasso: {kind: logistic, degree: 2, l1: auto}
"""
HASWELL = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
    "NPY_DISABLE_CPU_FEATURES": " ".join(name for name in __cpu_dispatch__ if name != "X86_V3"),
    "OPENBLAS_CORETYPE": "Haswell",
    # Selects glibc's other exp and log. With `generic`, emulating every FMA would take minutes.
    "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-FMA,-AVX2",
    "LC_ALL": "de_DE.UTF-8",
    "TZ": "Pacific/Kiritimati",
    "PYTHONHASHSEED": "1",
}
DIRTY_MEMORY = {
    "PYTHONPATH": str(Path(__file__).with_name("dirty_memory")),
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0",  # blocks from that cache are not filled
}
GENERIC = {
    **DIRTY_MEMORY,
    "NUMBA_CPU_NAME": "generic",
    "NPY_DISABLE_CPU_FEATURES": " ".join(__cpu_dispatch__),
    "OPENBLAS_CORETYPE": "Nehalem",
    "LC_ALL": "C",
    "TZ": "America/St_Johns",
    "PYTHONHASHSEED": "2",
}


@pytest.fixture(scope="module")
def reference(make_workspace):
    workspace = make_workspace()
    workspace.run_fitstudy("init", ".")
    kinds = [kind for kind in MODEL_KINDS if get_model_spec(kind).task == "classification"]
    models = "".join(f"  {kind}: {{kind: {kind}}}\n" for kind in kinds)
    workspace.write_file(
        "studies/kinds.yaml", f"data: {{path: data/kinds.csv}}\ntarget: side\nmodels:\n{models}"
    )
    workspace.write_table("data/kinds.csv", rows=90)
    workspace.write_file("studies/large.yaml", LARGE_STUDY)
    workspace.write_table("data/large.csv", rows=170_000)
    workspace.run_snakemake("-c1")
    return workspace


def compile_german_locale(directory):
    """Return a LOCPATH with de_DE.UTF-8, which few machines have installed."""
    directory.mkdir()
    command = ["localedef", "-i", "de_DE", "-f", "UTF-8", directory / "de_DE.UTF-8"]
    if not shutil.which("localedef") or subprocess.run(command).returncode:
        pytest.skip("needs the sources of the system's locales")
    return str(directory)


@pytest.mark.parametrize("settings", [HASWELL, GENERIC], ids=["haswell", "generic"])
def test_cores_directory_locale_time_zone_and_processor_change_no_byte(
    reference, tmp_path, settings
):
    if "X86_V3" not in __cpu_dispatch__:
        pytest.skip("these are x86 targets")
    other = reference.copy_to(tmp_path / "elsewhere", with_results=False)
    other.environment |= settings | {"LOCPATH": compile_german_locale(tmp_path / "locales")}
    other.write_file("matplotlibrc", "lines.linewidth: 9\nfont.size: 30\n")
    other.run_snakemake("-c8")
    assert other.list_differences(reference) == []
    assert (
        f"threads: {min(2, os.process_cpu_count())}" in (other / "logs/large/fit.log").read_text()
    )

    # A node with this processor continues in the directory and kernel cache of another.
    shared = reference.copy_to(tmp_path / "shared")
    shared.environment = other.environment
    (shared / "results/kinds/models.json").unlink()
    assert "kinds/fit" in shared.run_snakemake()
    assert shared.list_differences(reference) == []


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc, to fill new memory")
def test_no_fit_reads_uninitialized_memory():
    def run_python(*arguments):
        command, tests = [sys.executable, *arguments], Path(__file__).parents[1]
        return subprocess.run(command, cwd=tests, env=os.environ | DIRTY_MEMORY).returncode == 0

    assert run_python("-c", "import numpy; assert numpy.isnan(numpy.empty(200)).all()")
    assert run_python("-m", "pytest", "--quiet", "--exitfirst", "kernels", "models", "evaluation")


def test_results_hold_no_date_path_host_or_user_name(reference):
    traces = [str(reference.path.parent), time.strftime("%Y-%m-%d")]
    traces += [name for name in (socket.gethostname(), getpass.getuser()) if len(name) > 7]
    for name, content in reference.read_files().items():
        assert [trace for trace in traces if trace.encode() in content] == [], name
