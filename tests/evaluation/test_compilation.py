import os
import subprocess
import sys

import pytest

PROGRAM = """
import os, sys
from pathlib import Path
import numpy as np, pandas as pd
from fitstudy import run_study
from fitstudy.api import running

compile_kernels = running.compile_kernels

def compile_and_list(studies, worker_count, print_line):
    compile_kernels(studies, 2, print)
    print(*list_kernels())

def list_kernels():
    return [path.name.partition("-")[0] for path in Path(sys.argv[1]).rglob("*.nbc")]

running.compile_kernels = compile_and_list
x = np.random.default_rng(0).normal(size=(80, 2))
run_study(pd.DataFrame(x, columns=["x", "y"]), "y", models={"line": {"kind": "linear"}})
print(*list_kernels())
"""


@pytest.mark.slow
def test_study_compiles_its_own_kernels_in_advance_and_says_so_once(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", PROGRAM, str(tmp_path)]
    first, second = (
        subprocess.check_output(command, env=environment, text=True).splitlines() for _ in range(2)
    )
    message, compiled, used = first
    assert message == "Compiling kernels for baseline, linear on 2 cores. Later runs reuse them."
    assert sorted(compiled.split()) == sorted(used.split())
    assert "compute_precise_gram" in compiled.split()
    assert not {"minimize_objective", "add_boosted_trees"} & set(compiled.split())
    assert second == [used, used]
