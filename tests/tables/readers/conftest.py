import openpyxl
import pyarrow as pa
import pytest

from fitstudy.study.data_options import DataOptions
from fitstudy.tables.readers import open_table


@pytest.fixture
def read_raw(tmp_path):
    """Return a function that reads text, bytes or a path into lists of cell text by name."""

    def read_raw_columns(content, names=None, training_format=None, **options):
        path = content
        if isinstance(content, str | bytes):
            path = tmp_path / "raw.csv"
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        data_options = DataOptions(path=str(path), **options)
        with open_table(str(path), data_options, training_format) as reader:
            names = names or reader.column_names
            indices = [reader.find_column(name) for name in names]
            columns = list(reader.read_columns(indices, indices))
        assert all(column.type == pa.large_string() for column in columns)
        return {name: column.to_pylist() for name, column in zip(names, columns, strict=True)}

    return read_raw_columns


@pytest.fixture
def write_workbook(tmp_path):
    """Return a function that saves rows, and further cells by reference, as an XLSX file."""

    def save_workbook(rows, merged=None, **cells):
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(row)
        for reference, value in cells.items():
            workbook.active[reference] = value
        if merged:
            workbook.active.merge_cells(merged)
        workbook.save(tmp_path / "t.xlsx")
        return tmp_path / "t.xlsx"

    return save_workbook
