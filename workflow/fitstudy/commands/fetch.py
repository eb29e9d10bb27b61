"""The `fetch` command."""

import click

from fitstudy.errors import StudyError
from fitstudy.paths import STUDIES
lazy from fitstudy.study.loader import load_study
lazy from fitstudy.tables.download import fetch_table


@click.command()
def fetch() -> None:
    """Download the tables that studies declare by url and sha256.

    A table that is in the directory FITSTUDY_DATA_DIR is copied from there. No other command uses
    the network.
    """
    study_paths = sorted(STUDIES.glob("[!.]*.yaml"))
    if not study_paths:
        raise StudyError(
            f"There is no {STUDIES}/NAME.yaml. Change to the directory that has {STUDIES}/."
        )
    errors, fetched_count = [], 0
    for study_path in study_paths:
        try:
            if (options := load_study(study_path).data).url:
                click.echo(fetch_table(options))
                fetched_count += 1
        except StudyError as error:
            errors.append(str(error))
    if errors:
        raise StudyError("\n".join(errors))
    if not fetched_count:
        click.echo("No study declares a url, so there is nothing to fetch.")
