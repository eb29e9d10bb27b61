"""The resampling of the drafted study on two cores, against one."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.timing import BenchmarkResult, measure_alternately, time_call
from benchmarks.work_directories import create_drafted_study, make_numeric_table, run_snakemake
from fitstudy import run_study
from fitstudy_kernels.runtime.state import get_thread_count, set_thread_count

TABLE_SHAPES = ((1_000, 10), (200, 20_000), (200_000, 4))
TARGET = "results/study/models.json"


def run_suite() -> Iterator[BenchmarkResult]:
    """Yield one result for a small, a wide and a long table, and one for the Python API."""
    for shape in TABLE_SHAPES:
        with create_drafted_study(make_numeric_table(*shape)) as directory:
            run_snakemake(directory, TARGET)  # compiles the kernels
            sides = [partial(_time_resampling, directory, core_count) for core_count in (2, 1)]
            two_cores, one_core = measure_alternately(sides, round_count=3)
        name = "{:,} × {:,}".format(*shape)
        yield BenchmarkResult("Resampling on two cores", name, two_cores, "one core", one_core, 1.7)
    table = make_numeric_table(*TABLE_SHAPES[0])
    sides = [partial(_time_python_study, table, thread_count) for thread_count in (2, 1)]
    sides[1]()  # loads the kernels
    two_cores, one_core = measure_alternately(sides, round_count=3)
    name = "{:,} × {:,}".format(*TABLE_SHAPES[0])
    yield BenchmarkResult("run_study on two cores", name, two_cores, "one core", one_core, 1.7)


def _time_python_study(table: pd.DataFrame, thread_count: int) -> float:
    original_count = get_thread_count()
    set_thread_count(thread_count)
    seconds, _ = time_call(partial(run_study, table, "target", progress=False))
    set_thread_count(original_count)
    return seconds


def _time_resampling(directory: Path, core_count: int) -> float:
    """Return the seconds of the `resample` jobs, including loading the table and kernels."""
    shards = [
        str(path.relative_to(directory)) for path in directory.glob("results/study/resamples/*")
    ]
    run_snakemake(directory, *shards, f"-c{core_count}", "--forcerun", "resample")
    logs = (path.read_text() for path in directory.glob("logs/study/resample-*.log"))
    return sum(float(re.findall(r": ([\d.]+) s, threads", log)[-1]) for log in logs)
