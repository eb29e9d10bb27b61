"""The threads, memory and runtime that the jobs of a study request."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from fitstudy.atomic_io import read_json
from fitstudy.study.schema import Study
from fitstudy.study.workload import (
    MAX_THREAD_COUNT,
    TableShape,
    Workload,
    count_splits,
    estimate_workload,
)
from fitstudy.tables.size_estimate import estimate_file_size

SECONDS_PER_SHARD = 300
RESAMPLES_PER_SHARD = 2_500
MAX_SHARD_COUNT = 64
MEGABYTES_PER_THREAD = 4  # below this, a thread costs more to start than it saves
MAX_GROUPED_MEGABYTES = 50
WORKER_BASE_MEGABYTES = 150
FITTING_STAGES = ("resample", "fit", "evaluate")

BASE_MINUTES = 10
# The runtimes in a group add up, so its stages share BASE_MINUTES. The last stage gets the largest
# share, because it runs whenever another does. Stages that are not listed get one minute.
GROUPED_BASE_MINUTES = {"report": 4, "lessons": 5, "course": 5}
RUNTIME_SAFETY_FACTOR = 4  # a job that overruns is killed; one that ends early costs nothing


class ResourceEstimate(NamedTuple):
    """The size of a study. The default describes a negligible job."""

    table_megabytes: float = 0.0  # of the float64 matrix
    workload: Workload = Workload()
    shard_count: int = 1
    has_outside_models: bool = False

    @property
    def is_grouped(self) -> bool:
        """Whether the stages are so short that a cluster runs them as one job."""
        return self.shard_count == 1 and self.table_megabytes < MAX_GROUPED_MEGABYTES

    def compute_thread_count(self, stage: str) -> int:
        count = max(1, min(MAX_THREAD_COUNT, int(self.table_megabytes / MEGABYTES_PER_THREAD)))
        # Outside estimators get worker processes only in `resample`.
        has_workers = stage == "resample" if self.has_outside_models else stage in FITTING_STAGES
        return max(count, self.workload.thread_count) if has_workers else count

    def compute_memory_mb(self, stage: str, attempt: int) -> int:
        """Return the memory of `stage`. It doubles with each `attempt` (from 1)."""
        megabytes, workload = 1000 + 2.5 * self.table_megabytes, self.workload
        if stage in FITTING_STAGES:  # The sum so far has room for one copy of the table.
            megabytes += max(workload.design_megabytes - self.table_megabytes, 0)
            worker_megabytes = WORKER_BASE_MEGABYTES + 1.5 * workload.design_megabytes
            megabytes += (workload.worker_count - 1) * worker_megabytes
        return math.ceil(megabytes) * 2 ** (attempt - 1)

    def compute_runtime_minutes(self, stage: str, attempt: int) -> int:
        """Return the time limit of `stage`. It doubles with each `attempt` (from 1)."""
        base = GROUPED_BASE_MINUTES.get(stage, 1) if self.is_grouped else BASE_MINUTES
        seconds = self.table_megabytes / 10
        if stage in FITTING_STAGES:
            seconds += self.workload.seconds / self.shard_count
        return (base + round(RUNTIME_SAFETY_FACTOR * seconds / 60)) * 2 ** (attempt - 1)


def estimate_resources(study: Study, table_paths: Iterable[Path]) -> ResourceEstimate:
    """Return the estimate for `study` before its table is read.

    It is the same on every machine, and so are the shards.
    """
    sizes = list(map(estimate_file_size, table_paths))
    feature_count = len(study.features) if study.features else sizes[0].column_count - 1
    shape = TableShape(sum(size.row_count for size in sizes), feature_count)
    workload = estimate_workload(study, shape)
    shard_count = max(
        workload.seconds / SECONDS_PER_SHARD, study.resamples / RESAMPLES_PER_SHARD, 1
    )
    max_shard_count = min(count_splits(study) * len(study.models), MAX_SHARD_COUNT)
    return ResourceEstimate(
        sum(size.megabytes for size in sizes),
        workload,
        min(math.ceil(shard_count), max_shard_count),
        bool(study.outside_models),
    )


def refine_resources(
    estimate: ResourceEstimate, study: Study, table_path: Path, metadata_path: Path
) -> ResourceEstimate:
    """Return `estimate` for the rows, features and levels of the study's stored table."""
    metadata, byte_count = read_json(metadata_path), table_path.stat().st_size
    row_count = byte_count // (8 * len(metadata["columns"]))
    shape = TableShape.from_columns(
        row_count, metadata["features"], metadata["columns"], study.target
    )
    return estimate._replace(
        table_megabytes=byte_count / 1e6, workload=estimate_workload(study, shape)
    )
