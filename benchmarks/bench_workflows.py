"""Whole Snakemake runs, where start-up and reading take longer than the kernels."""

import compileall
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow.csv
import yaml

from benchmarks.timing import BenchmarkResult, measure_alternately
from benchmarks.work_directories import (
    ResourceUsage,
    create_work_directory,
    make_large_study,
    make_large_table,
    make_numeric_table,
    run_clean_build,
    run_snakemake,
)

BASELINE_SNAKEFILE = Path(__file__).parent / "baseline/Snakefile"
WATER_MODELS = ("qda2", "qda7", "lda7", "logistic7")
RELEASE_COMMIT = "46d4149"  # 0.1.0
SMALL_STUDY = {
    "data": {"path": "data/small.csv"},
    "target": "target",
    "models": {"ols": {"kind": "linear"}, "ridge": {"kind": "linear", "l2": 10}},
}


def run_suite() -> Iterator[BenchmarkResult]:
    """Yield the small study, two comparisons with the baseline, and the bundled studies."""
    with create_work_directory(SMALL_STUDY) as directory:
        make_numeric_table(1_000, 6).to_csv(directory / "data/small.csv", index=False)
        run_snakemake(directory)  # compiles the kernels
        for program in ("snakemake", "fitstudy run"):
            run, task = partial(run_clean_build, program=program), f"Two linear models: {program}"
            yield _compare_with_empty(directory, run, task, "1,000 × 6", 3)
    study = yaml.safe_load(Path("studies/water.yaml").read_text())
    study["models"] = {name: study["models"][name] for name in WATER_MODELS}
    with create_work_directory(study) as directory:
        run_snakemake(directory)
        yield _compare_with_baseline(directory, "Workflow: the Water study", "210 × 7", 1, 2, 5)
    with create_work_directory(make_large_study("data/large.csv")) as directory:
        pyarrow.csv.write_csv(make_large_table(), directory / "data/large.csv")
        task, core_count = "Workflow: CSV, nested sweep", os.process_cpu_count() or 1
        yield _compare_with_baseline(directory, task, "1,000,000 × 32", core_count, 3, 1)
    with create_work_directory() as directory:
        yield _compare_compilation(directory)
        yield _compare_with_empty(
            directory, run_snakemake, "Up-to-date run", "bundled studies", 1.5
        )


def _compare_with_empty(
    directory: Path, run: Callable[[Path], ResourceUsage], task: str, shape: str, max_ratio: float
) -> BenchmarkResult:
    (directory / "empty.smk").write_text("rule all:\n    input: 'Snakefile'\n")
    seconds, empty_seconds = measure_alternately(
        [
            lambda: run(directory).seconds,
            lambda: run_snakemake(directory, "-s", "empty.smk").seconds,
        ],
        round_count=9,
    )
    return BenchmarkResult(task, shape, seconds, "an empty Snakefile", empty_seconds, 1 / max_ratio)


def _compare_with_baseline(
    directory: Path, task: str, shape: str, thread_count: int, target_ratio: float, round_count: int
) -> BenchmarkResult:
    arguments = ("-s", str(BASELINE_SNAKEFILE), "--config", f"threads={thread_count}")
    accuracies = {}

    def time_baseline() -> float:
        seconds = run_clean_build(directory, *arguments).seconds
        for path in directory.glob("baseline/*.json"):
            accuracies[path.stem] = pd.read_json(path, typ="series")["accuracy"]
        return seconds

    def time_study() -> float:
        seconds = run_clean_build(directory).seconds
        metrics = pd.read_csv(directory / "reports/study/metrics.csv", index_col=[0, 1, 2])["value"]
        for model, expected in accuracies.items():
            if abs((actual := metrics[model, "test", "accuracy"]) - expected) > 0.02:
                raise RuntimeError(
                    f"{task}: {model} has accuracy {actual}, the baseline {expected}."
                )
        return seconds

    reference_seconds, seconds = measure_alternately([time_baseline, time_study], round_count)
    reference_name = "pandas and scikit-learn"
    return BenchmarkResult(task, shape, seconds, reference_name, reference_seconds, target_ratio)


def _compare_compilation(directory: Path) -> BenchmarkResult:
    """The release runs from the repository's history, with this interpreter's libraries."""
    with tempfile.TemporaryDirectory() as release:
        archive = subprocess.run(
            ["git", "archive", RELEASE_COMMIT], check=True, capture_output=True
        )
        subprocess.run(["tar", "-x", "-C", release], input=archive.stdout, check=True)
        compileall.compile_dir(release, quiet=1)
        search_path = f"{release}/kernels:{release}/workflow"
        sides = [
            partial(_time_compilation, directory),
            partial(_time_compilation, Path(release), PYTHONPATH=search_path),
        ]
        seconds, release_seconds = measure_alternately(sides, round_count=2)
    return BenchmarkResult("Compilation", "bundled studies", seconds, "0.1.0", release_seconds, 1.5)


def _time_compilation(directory: Path, **variables: str) -> float:
    """Return how much longer a build takes with an empty kernel cache than with a full one."""
    with tempfile.TemporaryDirectory() as cache:
        first, second = (
            run_clean_build(directory, NUMBA_CACHE_DIR=cache, **variables) for _ in range(2)
        )
    return first.seconds - second.seconds
