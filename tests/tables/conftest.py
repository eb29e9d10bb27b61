from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import yaml

from fitstudy.dataset import Table
from fitstudy.study.loader import load_study
from fitstudy.study.schema import Study
from fitstudy.tables.dataset_builder import load_dataset
from fitstudy.tables.load_report import LoadReport
from fitstudy.tables.new_rows import open_prediction_input
from fitstudy.tables.schema import TableSchema
from fitstudy.tables.serialization import load_report, load_schema_json, load_table, save_dataset


def convert_to_dict(table):
    """Return each column as a list of numbers or level names, with None where missing."""
    return {
        name: [
            None if np.isnan(value) else levels[int(value)] if levels else value
            for value in table[name].tolist()
        ]
        for name, levels, _ in table.columns
    }


class NewRows(NamedTuple):
    columns: dict
    notes: list[str]
    row_warnings: dict
    identifiers: list[str] | None


class StoredDataset(NamedTuple):
    study: Study
    table: Table
    report: LoadReport
    schema: TableSchema
    rows: np.ndarray

    def to_dict(self):
        return convert_to_dict(self.table)

    def list_warning_codes(self):
        return [warning.code for warning in self.report.warnings]

    def read_new_rows(self, content, **overrides):
        """Read the features from text or a file, as `predict` does."""
        columns = [self.table.get_column(name) for name in self.report.features]
        path = write_content(content, "new.csv")
        with open_prediction_input(
            path, self.study.data, columns, self.schema, overrides, self.study.target
        ) as (_, result):
            row_warnings = {text: mask.tolist() for text, mask in result.row_warnings.items()}
        identifiers = result.identifiers and result.identifiers.to_pylist()
        return NewRows(convert_to_dict(result.table), result.notes, row_warnings, identifiers)


def write_content(content, file_name):
    """Return the path of `content`, after writing it to `file_name` if it is text or bytes."""
    if not isinstance(content, str | bytes):
        return str(content)
    Path(file_name).write_bytes(content.encode() if isinstance(content, str) else content)
    return file_name


@pytest.fixture
def read(tmp_path, monkeypatch):
    """A function that builds, saves and loads the dataset of text, bytes or a file.

    Its keyword arguments are study keys. The target is `y` by default.
    """
    monkeypatch.chdir(tmp_path)

    def read_dataset(content, *, file="t.csv", data=None, kind="linear", model=None, **keys):
        study_content = {
            "data": {"path": write_content(content, file), **(data or {})},
            "target": "y",
            "models": {"model": {"kind": kind, **(model or {})}},
            **keys,
        }
        Path("study.yaml").write_text(yaml.safe_dump(study_content))
        study = load_study(Path("study.yaml"))
        values_path, metadata_path, rows_path = (
            tmp_path / "results" / name for name in ("table.npy", "table.json", "rows.npy")
        )
        save_dataset(load_dataset(study), values_path, metadata_path, rows_path)
        return StoredDataset(
            study,
            load_table(values_path, metadata_path),
            load_report(metadata_path),
            TableSchema.model_validate(load_schema_json(metadata_path)),
            np.load(rows_path),
        )

    return read_dataset


@pytest.fixture
def read_column(read):
    """A function like `read` for a tab-separated table whose only feature `x` has `cells`."""

    def read_cells(cells, separator="\t", **keys):
        lines = (f"{cell}{separator}{number}\n" for number, cell in enumerate(cells))
        return read(f"x{separator}y\n{''.join(lines)}", **{"features": ["x"], **keys})

    return read_cells
