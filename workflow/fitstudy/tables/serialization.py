"""Reading and writing table.npy, table.json and rows.npy."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fitstudy.atomic_io import open_atomic, read_json, write_json
from fitstudy.dataset import Column, Table
from fitstudy.errors import StudyWarning
from fitstudy.tables.load_report import LoadReport, RowCounts
lazy from fitstudy.tables.dataset_builder import LoadedDataset

BATCH_CELLS = 131_072  # a batch fits in the CPU cache while it is transposed


def save_dataset(
    dataset: LoadedDataset, values_path: Path, metadata_path: Path, rows_path: Path
) -> None:
    """Write `dataset` to table.npy (`values_path`), table.json and rows.npy."""
    _save_matrix(values_path, dataset.values)
    report = dataset.report
    metadata = {
        "columns": [(column.name, column.levels, column.has_missing) for column in dataset.columns],
        "features": report.features,
        "counts": report.counts._asdict(),
        "notes": report.notes,
        "warnings": [{"code": item.code, "message": item.message} for item in report.warnings],
        "schema": dataset.schema.model_dump(mode="json", exclude_defaults=True),
    }
    write_json(metadata_path, metadata)
    with open_atomic(rows_path) as stream:
        np.save(stream, np.column_stack([dataset.row_numbers, dataset.is_test]).astype("<i8"))


def load_table(values_path: Path, metadata_path: Path) -> Table:
    """Return the table of table.npy (memory-mapped) with the columns of table.json."""
    columns = tuple(
        Column(name, None if levels is None else tuple(levels), has_missing)
        for name, levels, has_missing in read_json(metadata_path)["columns"]
    )
    return Table(columns, np.asarray(np.load(values_path, mmap_mode="r")))


def load_report(metadata_path: Path) -> LoadReport:
    """Return the load report in table.json."""
    metadata = read_json(metadata_path)
    return LoadReport(
        tuple(metadata["features"]),
        RowCounts(**metadata["counts"]),
        tuple(metadata["notes"]),
        tuple(StudyWarning(**item) for item in metadata.get("warnings", ())),
    )


def load_schema_json(metadata_path: Path) -> dict[str, Any] | None:
    """Return the serialized `TableSchema` in table.json, which models.json stores unchanged."""
    return read_json(metadata_path).get("schema")


def _save_matrix(path: Path, columns: Sequence[np.ndarray]) -> None:
    """Write `columns` as a row-major float64 matrix, without a second copy in memory."""
    row_count, column_count = len(columns[0]), len(columns)
    batch_size = max(512, BATCH_CELLS // column_count)
    with open_atomic(path) as stream:
        header = {"descr": "<f8", "fortran_order": False, "shape": (row_count, column_count)}
        np.lib.format.write_array_header_1_0(stream, header)
        for start in range(0, row_count, batch_size):
            batch = np.column_stack([column[start : start + batch_size] for column in columns])
            stream.write(batch.astype("<f8", copy=False).data)
