import multiprocessing
import os
import subprocess
import sys
import textwrap
import warnings

import numpy as np
import pytest

from fitstudy_kernels.design_matrix import INPUT_DTYPE, NUMBER, DesignMatrixSpec

TIMEOUT = 600  # seconds; only reached if a process hangs, and long enough to compile


@pytest.fixture(scope="session")
def make_design():
    """Return a function that builds the design of a constant and each column of a matrix."""

    def build_design(x):
        column_count = x.shape[1]
        values = np.array(x, np.float64).reshape(-1)
        values.flags.writeable = False
        inputs = np.array(
            [(j, NUMBER, 0, np.nan, 0, 0, 0) for j in range(column_count)], INPUT_DTYPE
        )
        factors = np.arange(-1, column_count).reshape(-1, 1)
        unseen_levels = np.empty((0, 2), np.int64)
        return DesignMatrixSpec(
            values, column_count, column_count, 1, unseen_levels, inputs, factors
        )

    return build_design


@pytest.fixture(scope="session")
def run_forked():
    """Return a function that calls its argument in a forked child and returns the exit code."""

    def run_function(function):
        process = multiprocessing.get_context("fork").Process(target=function)
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            process.start()
        process.join(TIMEOUT)
        process.kill()
        process.join()
        return process.exitcode

    return run_function


@pytest.fixture
def run_script(tmp_path):
    """Return a function that runs source code in a new interpreter and returns its output."""

    def run_source(source, **environment):
        path = tmp_path / "script.py"
        path.write_text(textwrap.dedent(source))
        process = subprocess.run(
            [sys.executable, path],
            cwd=tmp_path,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
        )
        assert process.returncode == 0, process.stderr
        return process.stdout.strip()

    return run_source
