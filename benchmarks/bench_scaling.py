"""Time and peak memory of a study that grows from one to ten million rows of Parquet."""

from collections.abc import Iterator

from pyarrow.parquet import ParquetWriter

from benchmarks.timing import BenchmarkResult
from benchmarks.work_directories import (
    ResourceUsage,
    create_work_directory,
    make_large_study,
    make_large_table,
    run_clean_build,
)


def run_suite() -> Iterator[BenchmarkResult]:
    """Yield the growth in time, and the peak memory relative to the table's size."""
    _run_study(1)  # compiles the kernels
    small, large, shape = _run_study(1), _run_study(10), "10,000,000 × 32"
    yield BenchmarkResult(
        "Workflow: Parquet", shape, large.seconds, "1,000,000 rows", small.seconds, 1 / 12
    )
    table_gigabytes = 10 * make_large_table().nbytes / 1e9
    yield BenchmarkResult(
        "Peak memory", shape, large.peak_gigabytes, "the table", table_gigabytes, 1 / 2.5, "GB"
    )


def _run_study(batch_count: int) -> ResourceUsage:
    with create_work_directory(make_large_study("data/large.parquet")) as directory:
        with ParquetWriter(directory / "data/large.parquet", make_large_table().schema) as writer:
            for batch in range(batch_count):
                writer.write_table(make_large_table(batch))
        return run_clean_build(directory)
