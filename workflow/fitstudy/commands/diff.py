"""The `diff` command."""

from pathlib import Path

import click

from fitstudy.archive.constants import DEFAULT_MAX_GIGABYTES
from fitstudy.errors import StudyError
lazy from fitstudy.diff.sources import DirectorySource, open_source
lazy from fitstudy.diff.study_changes import format_diff
lazy from fitstudy.pipeline.provenance import find_stale_jobs
lazy from fitstudy.pipeline.work_directory import load_work_directory


@click.command()
@click.argument("other", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--max-gigabytes",
    type=click.FloatRange(min=0, min_open=True),
    default=DEFAULT_MAX_GIGABYTES,
    show_default=True,
    help="Refuse an archive that is larger than this when uncompressed.",
)
def diff(other: Path, max_gigabytes: float) -> None:
    """Show how the present results differ from those in OTHER.

    OTHER is an archive or another work directory. It is only read: nothing in it runs. For each
    study, this lists the changed rows, columns and settings, how far the scores and the leading
    coefficients moved against their earlier intervals, and whether another model is selected.
    The present results must be up to date.
    """
    study_names = _list_fresh_studies()
    with open_source(other, max_gigabytes) as source:
        click.echo(format_diff(source, DirectorySource(Path()), study_names))


def _list_fresh_studies() -> list[str]:
    """Return the studies that have their data. Raises StudyError if one is invalid or stale."""
    work_directory = load_work_directory()
    work_directory.require_valid_studies()
    names = [study.name for study in work_directory.ready_studies]
    jobs = (job for job in work_directory.jobs.values() if job.namespace in names)
    for name, reason in find_stale_jobs(jobs).items():
        raise StudyError(f"The results are stale ({name}: {reason}). Run `fitstudy run` first.")
    return names
