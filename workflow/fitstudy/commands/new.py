"""`fitstudy new`: write a study file for a table."""

import re
from pathlib import Path
from typing import Any

import click

from fitstudy.commands.options import add_reading_options, parse_data_options
from fitstudy.errors import StudyError
from fitstudy.paths import get_study_file
lazy from fitstudy.models.registry import Task
lazy from fitstudy.study.data_options import DataOptions
lazy from fitstudy.study.json_schema import SCHEMA_COMMENT, write_schema_file
lazy from fitstudy.study.loader import find_study_name_error
lazy from fitstudy.study_generator import generate_study

MAX_NAME_LENGTH = 64


@click.command()
@click.argument("table", type=click.Path(path_type=Path))
@click.option(
    "--target", required=True, metavar="COLUMN", help="Name or number of the column to predict."
)
@click.option("--name", help="Name of the study.  [default: that of TABLE]")
@click.option(
    "--task",
    type=click.Choice(["classification", "regression"]),
    help="[default: as the target suggests]",
)
@click.option(
    "--features",
    multiple=True,
    metavar="COLUMNS",
    help="Use only these columns. Repeatable, or comma-separated.  [default: detected]",
)
@click.option(
    "--exclude",
    multiple=True,
    metavar="COLUMNS",
    help="Leave these columns out. Repeatable, or comma-separated.",
)
@click.option("--categorical", multiple=True, metavar="COLUMN", help="Read as labels. Repeatable.")
@click.option("--missing", multiple=True, metavar="TEXT", help="Marks a missing value. Repeatable.")
@add_reading_options
def new(
    table: Path,
    target: str,
    name: str | None,
    task: Task | None,
    features: tuple[str, ...],
    exclude: tuple[str, ...],
    **options: Any,
) -> None:
    """Write studies/NAME.yaml, with sensible models for a TABLE.

    TABLE is a CSV, TSV or whitespace-separated file (compressed or not), a workbook or a Parquet
    file. How to read it is detected, and the options override that. Nothing is overwritten.
    """
    name = name or _get_default_name(table)
    if message := find_study_name_error(name):
        raise StudyError(f"'{name}': {message} Choose another with --name.")
    study_path = get_study_file(name)
    if study_path.exists(follow_symlinks=False):
        raise StudyError(f"{study_path} already exists. Choose another name with --name.")
    if table.is_relative_to(Path.cwd()):
        table = table.relative_to(Path.cwd())
    data = DataOptions(path=table.as_posix(), **parse_data_options(options))
    study = generate_study(name, data, target, task, features, exclude)
    study_path.parent.mkdir(exist_ok=True)
    # Mode "x" also protects a file that was created while the table was read.
    with study_path.open("x", encoding="utf-8") as stream:
        stream.write(SCHEMA_COMMENT + study.text)
    write_schema_file(Path())
    click.echo("\n".join([*study.notes, f"Wrote {study_path}. Look it over, then: fitstudy run"]))


def _get_default_name(table: Path) -> str:
    """Return the file name of `table` without suffixes, reduced to a valid study name."""
    stem = re.sub(r"(?i)(\.[a-z]+|\.sas7bdat)?(\.(gz|bz2|xz|zst|zip))?$", "", table.name, count=1)
    return re.sub(r"[^\w-]+", "_", stem).strip("_-")[:MAX_NAME_LENGTH] or "study"
