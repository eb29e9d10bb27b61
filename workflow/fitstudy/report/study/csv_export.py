"""Write the results of a study as CSV files, with floats at full precision."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from fitstudy.atomic_io import open_atomic
from fitstudy.tables.csv_writer import CsvColumn, write_csv


def write_table_csv(path: Path, table: Mapping[str, CsvColumn]) -> None:
    """Write `table` to `path`."""
    write_tables_csv(path, [table])


def write_tables_csv(path: Path, tables: Iterable[Mapping[str, CsvColumn]]) -> None:
    """Write the rows of `tables`, which have the same columns, to `path` below one header."""
    with open_atomic(path) as stream:
        for index, table in enumerate(tables):
            write_csv(stream, table, header=index == 0)
