"""Temporary work directories, and measuring Snakemake runs in them."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import yaml

from benchmarks.datasets import LARGE, make_dataset

FEATURES = [f"x{j}" for j in range(LARGE.column_count)]


class ResourceUsage(NamedTuple):
    """The cost of one Snakemake run."""

    seconds: float
    peak_gigabytes: float  # of the largest process, including mapped files


@contextmanager
def create_work_directory(study: dict[str, Any] | None = None) -> Iterator[Path]:
    """Yield a work directory with `study` as its only study, or with the bundled studies."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        shutil.copy("Snakefile", directory)
        shutil.copytree("data", directory / "data")
        shutil.copytree("profiles/default", directory / "profiles/default")
        if study is None:
            shutil.copytree("studies", directory / "studies")
        else:
            (directory / "studies").mkdir()
            (directory / "studies/study.yaml").write_text(yaml.safe_dump(study))
        yield directory


@contextmanager
def create_drafted_study(table: pd.DataFrame) -> Iterator[Path]:
    """Yield a work directory whose only study is the one that `fitstudy new` writes for `table`."""
    with create_work_directory({}) as directory:
        (directory / "studies/study.yaml").unlink()
        table.to_csv(directory / "study.csv", index=False)
        command = [sys.executable, "-m", "fitstudy", "new", "study.csv", "--target", "target"]
        subprocess.run(command, cwd=directory, check=True, capture_output=True)
        yield directory


def run_snakemake(
    directory: Path, *arguments: str, program: str = "snakemake", **variables: str
) -> ResourceUsage:
    """Run `program` in `directory` on all cores, with the extra environment `variables`."""
    cores = f"-c{os.process_cpu_count()}"
    command = [sys.executable, "-m", *program.split(), cores, "--quiet=all", *arguments]
    start = time.perf_counter()
    environment = os.environ | variables
    with subprocess.Popen(
        command, cwd=directory, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        messages = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(messages)
    return ResourceUsage(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9)


def run_clean_build(directory: Path, *arguments: str, **variables: str) -> ResourceUsage:
    """Delete all outputs in `directory`, then `run_snakemake`."""
    for name in ("results", "reports", "baseline", ".snakemake", ".fitstudy"):
        shutil.rmtree(directory / name, ignore_errors=True)
    return run_snakemake(directory, *arguments, **variables)


def make_numeric_table(row_count: int, column_count: int) -> pd.DataFrame:
    """Return normal features, and a `target` that is nonlinear in the first four."""
    generator = np.random.default_rng(0)
    x = generator.normal(size=(row_count, column_count))
    target = x[:, 0] + np.sin(2 * x[:, 1]) + x[:, 2] * x[:, 3] + generator.normal(size=row_count)
    return pd.DataFrame(x.round(4)).add_prefix("x").assign(target=target)


def make_large_table(batch: int = 0) -> pa.Table:
    """Return a million rows of `FEATURES` and a binary target `y`."""
    x, y = make_dataset(LARGE.replace_class_count(2), batch)
    return pa.table([*x.T, y], [*FEATURES, "y"])


def make_large_study(table_path: str) -> dict[str, Any]:
    """Return a study of `make_large_table` with LDA and a logistic regression sweep."""
    models = {"shared": {"kind": "lda"}, "swept": {"kind": "logistic", "l2": [1, 100, 10_000]}}
    return {"data": {"path": table_path}, "target": "y", "features": FEATURES, "models": models}
