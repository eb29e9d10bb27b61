"""The `archive` command."""

from collections.abc import Sequence
from pathlib import Path

import click

lazy from fitstudy.archive.reduction import ExtractSummary
lazy from fitstudy.archive.writer import write_archive

MAX_LISTED_COLUMNS = 30


@click.command()
@click.argument("output_path", metavar="FILE.zip", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--full-tables",
    is_flag=True,
    help="Pack the table files whole, with the sheets, rows and columns that no study uses.",
)
def archive(output_path: Path, full_tables: bool) -> None:
    """Pack the studies, data, code and results into one zip file.

    It holds only the rows and columns that the studies use, and no other file from this
    directory. The results must be up to date.
    """
    summary = write_archive(output_path, full_tables)
    for path, archived_path in summary.tables.whole_tables.items():
        click.echo(f"{path} -> {archived_path}\n  kept: the whole file, with all rows and columns")
    for extract in summary.tables.extracts:
        click.echo(_describe_extract(extract))
    megabytes = output_path.stat().st_size / 1e6
    click.echo(f"Wrote {output_path}: {summary.file_count:,} files, {megabytes:,.1f} MB.")


def _describe_extract(extract: ExtractSummary) -> str:
    return (
        f"{extract.source_path} -> {extract.extract_path}\n"
        f"  kept: {_describe_shape(extract.kept_row_count, extract.kept_columns)}\n"
        f"  left out: {_describe_shape(extract.omitted_row_count, extract.omitted_columns)}"
    )


def _describe_shape(row_count: int, column_names: Sequence[str]) -> str:
    """Return a phrase such as `20 rows, 2 columns (name, ssn)`."""
    column_count = len(column_names)
    ending = ", …" if column_count > MAX_LISTED_COLUMNS else ""
    names = f" ({', '.join(column_names[:MAX_LISTED_COLUMNS])}{ending})" if column_names else ""
    return (
        f"{row_count:,} row{'s' * (row_count != 1)}, "
        f"{column_count:,} column{'s' * (column_count != 1)}{names}"
    )
