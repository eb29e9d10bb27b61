"""Building the work directory that an archive holds.

Its studies read extracts, or whole tables below data/. The fitted results are copied from the
original work directory once the numeric tables are known to be equal. The pages are written again,
since the original ones quote skipped lines and name unused columns.
"""

import shutil
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from os.path import normpath
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import yaml

from fitstudy.archive.constants import DATA_DIRECTORY, is_in_data_directory
from fitstudy.archive.reduction import ExtractSummary, extract_cells, reduce_study
from fitstudy.archive.rerun import run_workflow
from fitstudy.atomic_io import read_json, write_text
from fitstudy.errors import StudyError
from fitstudy.lessons.common.pokemon_dataset import build_pokedex_study
from fitstudy.lessons.syllabus import POKEMON_PATH
from fitstudy.paths import COURSE, RESULTS, get_study_file, get_study_paths
from fitstudy.pipeline.hashing import get_table_digest, read_file_digest
from fitstudy.pipeline.jobs import get_table_paths
from fitstudy.pipeline.provenance import adopt_job, list_generated_files, list_job_files
from fitstudy.pipeline.work_directory import WorkDirectory, load_work_directory
from fitstudy.study.schema import Study
from fitstudy.tables.dataset_builder import load_dataset
from fitstudy.tables.readers import open_table
from fitstudy.tables.table_files import list_table_files

# The stages that depend on the tables only through the outputs of the `table` stage.
REUSED_STAGES = ("split", "expand", "resample", "fit", "evaluate")


class StagedTables(NamedTuple):
    """The tables of an archive."""

    extracts: list[ExtractSummary]
    whole_tables: dict[Path, Path]  # the path in the archive, by original path


class StudyDumper(yaml.SafeDumper):
    """Leaves numerals and booleans unquoted, since study files are parsed into strings."""

    yaml_implicit_resolvers = {
        first_character: [
            (tag, regex) for tag, regex in resolvers if tag.endswith(("null", "merge"))
        ]
        for first_character, resolvers in yaml.SafeDumper.yaml_implicit_resolvers.items()
    }


@contextmanager
def prepare_work_directory(
    work_directory: WorkDirectory, full_tables: bool
) -> Iterator[tuple[Path, StagedTables]]:
    """Yield an up-to-date work directory with the content of the archive, and its tables.

    Parameters
    ----------
    work_directory
        The studies and jobs of the current directory, which must be up to date.
    full_tables
        Whether to keep the tables whole.

    Raises
    ------
    StudyError
        If a study gives another numeric table or other CSV reports there than here.
    """
    table_paths = [
        path for study in work_directory.studies for path in get_table_paths(study).values()
    ]
    whole_tables = {
        path: _get_archived_path(path)
        for job in work_directory.jobs.values()
        for path in job.data.values()
        if full_tables
    }
    if full_tables and all(map(is_in_data_directory, table_paths)):
        yield Path.cwd(), StagedTables([], whole_tables)
        return
    with TemporaryDirectory(prefix="fitstudy-archive-") as temporary_directory:
        directory, extracts = Path(temporary_directory), []
        if full_tables:
            _copy_with_whole_tables(work_directory, directory, whole_tables)
        else:
            extracts = _write_extracts(work_directory, directory)
            _build_results(work_directory, directory)
        yield directory, StagedTables(extracts, whole_tables)


def _copy_with_whole_tables(
    work_directory: WorkDirectory, directory: Path, archived_paths: dict[Path, Path]
) -> None:
    """Copy the work directory with its tables moved. No result depends on a table's directory."""
    for study in work_directory.studies:
        if (content := _replace_table_paths(study)) == study.content:
            _copy_file(get_study_file(study.name), directory)
        else:
            _write_study(study.name, content, directory)
    links = {
        directory / normpath(archived_path / file.relative_to(path, walk_up=True)): file.resolve()
        for path, archived_path in archived_paths.items()
        for file in list_table_files(path)
    }
    for link, target in links.items():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)
    for path in list_generated_files(work_directory):
        _copy_file(path, directory)


def _write_extracts(work_directory: WorkDirectory, directory: Path) -> list[ExtractSummary]:
    """Write the extracts, and the studies that read them, to `directory`."""
    extracts = [_extract_course_table(directory)] if work_directory.chapters else []
    for study in work_directory.studies:
        if study in work_directory.ready_studies:
            content, summaries = reduce_study(study, directory)
            extracts += summaries
        else:
            content = _replace_table_paths(study)
        _write_study(study.name, content, directory)
    return extracts


def _write_study(name: str, content: dict[str, Any], directory: Path) -> None:
    """Write a study file without comments, which may quote paths, cells and unused columns."""
    text = yaml.dump(
        content, Dumper=StudyDumper, allow_unicode=True, default_flow_style=None, sort_keys=False
    )
    write_text(directory / get_study_file(name), text)


def _extract_course_table(directory: Path) -> ExtractSummary:
    """Reduce data/pokemon.csv to the rows and columns that the lessons read."""
    study = build_pokedex_study(Path(POKEMON_PATH))
    dataset = load_dataset(study)
    with open_table(POKEMON_PATH, study.data) as reader:
        return extract_cells(
            reader, dataset.columns, dataset.row_numbers, directory, Path(POKEMON_PATH)
        )


def _get_archived_path(table_path: Path) -> Path:
    """Return a path below data/ that keeps the file name but not the original directory."""
    if is_in_data_directory(table_path):
        return table_path
    digest = get_table_digest(table_path) or "unfetched"
    return Path(DATA_DIRECTORY, digest[:12], table_path.name)


def _replace_table_paths(study: Study) -> dict[str, Any]:
    """Return the content of `study` with every table below data/."""
    content = dict(study.content)
    for key, path in get_table_paths(study).items():
        if not is_in_data_directory(path):
            section, option = key.split(".")
            content[section] = content[section] | {option: _get_archived_path(path).as_posix()}
    return content


def _build_results(work_directory: WorkDirectory, directory: Path) -> None:
    """Bring `directory`, which holds the extracts, up to date without fitting a model again."""
    names = [study.name for study in work_directory.ready_studies]
    reused_jobs = [job for job in work_directory.jobs.values() if job.stage in REUSED_STAGES]
    try:
        run_workflow(directory, [str(get_study_paths(name).table) for name in names])
        for name in names:
            _check_same_table(name, directory)
        for job in reused_jobs:
            for path in list_job_files(job):
                _copy_file(path, directory)
        with chdir(directory):
            staged_jobs = load_work_directory().jobs
            for job in reused_jobs:
                adopt_job(staged_jobs[job.name])
        run_workflow(directory)
        for path in list_generated_files(work_directory):
            if path.suffix == ".csv" or path.parent == RESULTS / COURSE:
                _check_same_file(path, directory)
    except StudyError as error:
        raise StudyError(
            f"The extracts do not reproduce the results, so no archive was written.\n{error}\n"
            "--full-tables packs the tables whole, with the rows and columns that no study uses."
        ) from None


def _check_same_table(study_name: str, directory: Path) -> None:
    """Raise StudyError unless later stages and `predict` get the same input in `directory`."""
    paths = get_study_paths(study_name)
    original, staged = (read_json(root / paths.table_metadata) for root in (Path(), directory))
    for key in ("columns", "features", "counts", "schema"):
        if original[key] != staged[key]:
            raise StudyError(f"{paths.table_metadata} would differ in '{key}'.")
    _check_same_file(paths.table, directory)
    _check_same_file(paths.rows, directory)


def _check_same_file(path: Path, directory: Path) -> None:
    if read_file_digest(path) != read_file_digest(directory / path):
        raise StudyError(f"{path} would differ.")


def _copy_file(path: Path, directory: Path) -> None:
    (directory / path).parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(path, directory / path)
