"""Reducing a study's tables and options to the rows and columns that it uses."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fitstudy.archive.constants import DATA_DIRECTORY
from fitstudy.dataset import Column
from fitstudy.paths import get_study_paths
from fitstudy.study.data_options import ALL_COLUMNS
from fitstudy.study.schema import Study
from fitstudy.tables.extract_metadata import ExtractMetadata
from fitstudy.tables.new_rows import open_new_table
from fitstudy.tables.raw_column import find_present_columns
from fitstudy.tables.readers import open_table
from fitstudy.tables.readers.base import TableReader
from fitstudy.tables.readers.extract import write_extract
from fitstudy.tables.schema import TableSchema
from fitstudy.tables.serialization import load_report, load_schema_json, load_table
from fitstudy.tables.size_estimate import estimate_file_size

# These keys describe the original file, and the filters quote cells of rows that are left out.
REMOVED_DATA_KEYS = ("url", "sha256", "where", "exclude")


class ExtractSummary(NamedTuple):
    """What an extract holds of its original file. It is printed, and never stored."""

    source_path: Path
    extract_path: Path
    kept_row_count: int
    omitted_row_count: int
    kept_columns: list[str]
    omitted_columns: list[str]


def reduce_study(
    study: Study, output_directory: Path
) -> tuple[dict[str, Any], list[ExtractSummary]]:
    """Write an extract of each table of `study` below `output_directory`.

    The rows and columns are those of the stored table, which must be up to date. Each study gets
    its own extracts: one table for several studies would hold the columns of one in the rows of
    another.

    Returns
    -------
    content
        The content of a study file that reads the extracts.
    summaries
        One for `data.path`, then one for `split.test_path` if the study has it.
    """
    paths = get_study_paths(study.name)
    table, report = load_table(paths.table, paths.table_metadata), load_report(paths.table_metadata)
    schema = TableSchema.model_validate(load_schema_json(paths.table_metadata))
    sources = {each.name: Column(each.source) for each in schema.columns if each.source is not None}
    columns = [sources.get(column.name, column) for column in table.columns]
    row_numbers, test_flags = np.load(paths.rows).T
    is_test = test_flags == 1
    test_path, counts = study.split.test_path, report.counts
    directory = Path(DATA_DIRECTORY, study.name)

    with open_table(study.data.path, study.data) as reader:
        summary = extract_cells(
            reader,
            columns,
            row_numbers[~is_test] if test_path else row_numbers,
            output_directory,
            directory / _get_extract_name(Path(study.data.path)),
            # The report shows the totals of both files, which the first extract therefore stores.
            dropped_counts=(counts.filtered_out, counts.without_target, counts.zero_weight),
        )
    summaries = [summary]
    content = dict(study.content)
    content["data"] = _reduce_data_options(study, output_directory, summary.extract_path)
    # Detection could choose differently among fewer columns.
    if report.features:  # a study of provided predictions may have none
        content["features"] = list(report.features)
    if test_path:
        extract_path = directory / "test" / _get_extract_name(Path(test_path))
        with open_new_table(test_path, study.data, reader.file_format, [study.target]) as reader:
            # Only the identifier can be absent from a test file.
            columns = [column for column in columns if reader.match_columns(column.name)]
            test_summary = extract_cells(
                reader, columns, row_numbers[is_test], output_directory, extract_path
            )
        summaries.append(test_summary)
        content["split"] = content["split"] | {"test_path": test_summary.extract_path.as_posix()}
    elif study.split.column is not None and study.split.test is not None:
        # split.test may name values that occur only in dropped rows. "" matches missing cells.
        levels = table.get_column(study.split.column).levels or ()
        codes = np.unique(table[study.split.column][is_test])
        test_levels = ["" if np.isnan(code) else levels[int(code)] for code in codes]
        if set(test_levels) != set(study.split.test):
            content["split"] = content["split"] | {"test": test_levels}
    return content, summaries


def extract_cells(
    reader: TableReader,
    columns: Sequence[Column],
    row_numbers: np.ndarray,
    output_directory: Path,
    extract_path: Path,
    *,
    dropped_counts: tuple[int, int, int] = (0, 0, 0),
) -> ExtractSummary:
    """Copy some rows and columns of a table to an extract.

    Parameters
    ----------
    reader
        The open table. It may itself be an extract.
    columns
        The columns to keep. Those with levels keep their text.
    row_numbers
        The rows to keep, as rows.npy numbers them.
    output_directory, extract_path
        The extract is written to `output_directory / extract_path`.
    dropped_counts
        The values of `filtered_out`, `without_target` and `zero_weight` in `ExtractMetadata`.
    """
    source_path = Path(reader.path)
    indices = sorted({reader.find_column(column.name) for column in columns})
    text_indices = {reader.find_column(c.name) for c in columns if c.levels is not None}
    reader.expected_levels |= {reader.find_column(c.name): c.levels for c in columns}
    row_indices = _find_row_indices(reader, row_numbers)
    cells, row_count = {}, 0
    for index, array in zip(indices, reader.read_columns(indices, text_indices), strict=True):
        cells[reader.column_names[index]], row_count = array.take(row_indices), len(array)
    file_size = estimate_file_size(source_path)
    metadata = ExtractMetadata(
        file_format=reader.file_format,
        decimal=reader.number_format.decimal,
        is_decimal_certain=reader.number_format.is_certain,
        numeric_columns=tuple(
            index for index, array in enumerate(cells.values()) if array.type != pa.large_string()
        ),
        categorical_columns=tuple(
            number for number, index in enumerate(indices) if index in reader.categorical_indices
        ),
        filtered_out=dropped_counts[0],
        without_target=dropped_counts[1],
        zero_weight=dropped_counts[2],
        table_megabytes=file_size.megabytes,
        column_count=file_size.column_count,
    )
    write_extract(output_directory / extract_path, metadata, row_numbers, cells)
    return ExtractSummary(
        source_path,
        extract_path,
        kept_row_count=len(row_numbers),
        omitted_row_count=row_count - len(row_numbers),
        kept_columns=list(cells),
        omitted_columns=[name for name in reader.column_names if name not in cells],
    )


def _find_row_indices(reader: TableReader, row_numbers: np.ndarray) -> np.ndarray:
    if origin := reader.read_row_origin():
        return np.flatnonzero(np.isin(origin.row_numbers, row_numbers))
    return row_numbers - 1


def _get_extract_name(table_path: Path) -> str:
    """Return `sales.csv` for `sales.xlsx` or `sales.tsv.gz`."""
    return f"{table_path.name.partition('.')[0] or 'table'}.csv"


def _reduce_data_options(
    study: Study, output_directory: Path, extract_path: Path
) -> dict[str, Any]:
    """Return the `data` section for the extract, without the options of omitted columns."""
    data = {
        key: value for key, value in study.content["data"].items() if key not in REMOVED_DATA_KEYS
    }
    data["path"] = extract_path.as_posix()
    missing = data.get("missing")
    marker_names = list(missing) if isinstance(missing, dict) else []
    with open_table(str(output_directory / extract_path), study.data) as reader:
        kept_names = {
            name
            for name in (*study.data.categorical, *study.data.verbatim, *marker_names)
            if name == ALL_COLUMNS or find_present_columns(reader, [name])
        }
    for key in data.keys() & {"categorical", "verbatim"}:
        data[key] = [name for name in getattr(study.data, key) if name in kept_names]
    if isinstance(missing, dict):
        data["missing"] = {name: missing[name] for name in marker_names if name in kept_names}
    return data
